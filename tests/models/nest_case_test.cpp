// Nests, tides, rivers and rain, from case files.
#include <numeric>

#include "models/cases.hpp"

namespace shoal::models {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;
using Earlier = RunRequest::Earlier;

const std::string coast = R"toml(model = "shallow_water"
manning = 0.02
grid = { x = [0, 2000], cells = 40, bathymetry = "x / 200 - 9" }
boundary = { west = "wall", east = "wall" }
fault = [{ x = 400, depth = 200, strike = 0, dip = 30, rake = 90, slip = 1, length = 2000, width = 200, reference = "centroid", rise_time = 12 }]
gauge = [{ name = "buoy", x = 600 }, { name = "pier", x = 1795 }]
nest = [{ name = "town", x = [1750, 1900], resolution = "8 m" }]
time.end = 300
output = { every = 100, checkpoint_every = 130 }
)toml";

const std::string basin = R"toml(model = "shallow_water"
equations = "nonlinear"
precision = "float64"
grid = { x = [0, 300], y = [0, 200], cells = [3, 2], bathymetry = -1 }
boundary = { west = "wall", east = "wall", south = "wall", north = "wall" }
time.end = 100
)toml";

class NestedCase : public CaseTest {
 protected:
  RunSummary go(const std::string& text, const Settings& settings = {}, const std::string& output = "out",
                RunRequest request = {.earlier = Earlier::overwrite}) {
    request.device = Device("reference");
    return run(write("case.toml", text), settings, output, request);
  }

  /// The mean height of the basin's water after a run.
  double level(const Settings& settings) {
    const CaseFile file(basin, folder / "case.toml", settings);
    const auto simulation =
        open_simulation(file, Device("reference"), [&](const std::string& warning) { warnings.push_back(warning); });
    simulation->advance(file.root().at("time").at("end").number(), 1000);
    const std::vector<double> heights = read(*simulation, "elevation");
    return std::accumulate(heights.begin(), heights.end(), 0.0) / 6;
  }
};

TEST_F(NestedCase, EachGridWritesItsOwnFields) {
  const RunSummary summary = go(coast);
  EXPECT_THAT(summary.findings, Contains(Pair("Nest town", HasSubstr("18 cells of 8.333 m"))));
  EXPECT_THAT(summary.findings, Contains(Pair("Volume", HasSubstr("m³ at the start, 0 in, 0 out"))));
  for (const char* grid : {"out", "out/town-level1", "out/town"}) {
    EXPECT_THAT(variable("time", grid), ElementsAre(0, 100, 200, 300));
    EXPECT_TRUE(exists(folder / grid / "max_elevation.png"));
  }
  EXPECT_GT(variable("runup", "out/town").at(0), 0.1);
  EXPECT_THAT(variable("gauge_x", "out/town"), ElementsAre(1795));
  EXPECT_NEAR(highest(gauges(), 1).height, variable("max_elevation", "out/town").at(5), 0.02);
  EXPECT_THAT(contents("out/report.html"), HasSubstr(R"("name":"town","nests":[])"));
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_F(NestedCase, ARunThatDiesResumesBitForBit) {
  go(coast, {}, "whole");
  const auto dies = [](double time, double) { return time < 220 ? true : throw std::runtime_error("died"); };
  EXPECT_THROW(go(coast, {}, "broken", {.go_on = dies}), std::runtime_error);
  EXPECT_THAT([&] { go(coast, {"nest[0].resolution=10"}, "broken", {.earlier = Earlier::resume}); },
              ThrowsMessage<Error>(HasSubstr("nest[0].resolution")));
  go(coast, {}, "broken", {.earlier = Earlier::resume});
  for (const std::string file : {"/gauges.csv", "/fields.nc", "/town/fields.nc", "/checkpoint.bin"})
    EXPECT_TRUE(contents("whole" + file) == contents("broken" + file)) << file;
}

TEST_F(NestedCase, ANestsResultsAreNotReplacedUnasked) {
  create_directories(folder / "out/town");
  write("out/town/fields.nc", "mine");
  EXPECT_THAT([&] { go(coast, {}, "out", {}); }, ThrowsMessage<Error>(HasSubstr("town/fields.nc already exists")));
  EXPECT_EQ(contents("out/town/fields.nc"), "mine");
}

TEST_F(NestedCase, LinearGridsDoNotPumpEachOtherUpOverRoughGround) {
  const auto simulation = open(R"toml(model = "shallow_water"
grid = { x = [0, 6e4], y = [0, 5e4], resolution = 1000, bathymetry = "700 * noise() - 500" }
boundary = { west = "wall", east = "wall", south = "wall", north = "wall" }
initial.elevation = "(z < -100) * exp(-((x - 15e3)^2 + (y - 2e4)^2) / 3000^2)"
nest = [{ name = "shelf", x = [3e4, 5e4], y = [15e3, 33e3], resolution = 333, equations = "linear" }]
time.end = 4e4
compute.tune = false
)toml");
  while (simulation->time() < 4e4) simulation->advance(4e4, 10'000);
  EXPECT_THAT(simulation->read("max_elevation", 1).to_vector(),
              AllOf(Contains(testing::Gt(0.01)), testing::Not(Contains(testing::Gt(0.5)))));
}

TEST_F(NestedCase, BadNestsAreRefused) {
  for (const char* name : {"../up", ".hidden", "''", "Fields.NC"})
    EXPECT_THAT(refusal(coast, {std::string("nest[0].name=") + name}), HasSubstr("names the nest's folder")) << name;
  EXPECT_THAT(refusal(coast, {"nest[0].x=[1900, 2100]"}), AllOf(HasSubstr("nest"), HasSubstr("outside the grid")));
  EXPECT_THAT(refusal(coast, {"nest[0].lon=[1, 2]"}), HasSubstr("as the grid does, by x and y"));
  EXPECT_THAT(refusal(coast, {"nest[0].resolution=[1, 2]"}), HasSubstr("one size, or one for each axis"));
  EXPECT_THAT(refusal(coast, {"nest[0].resolution=25", "nest[0].equations=linear"}), HasSubstr("no friction"));
  EXPECT_THAT(refusal(basin, {"dispersion=true"}), HasSubstr("only the linear equations"));
}

TEST_F(NestedCase, RainAndRiversComeAsQuantitiesFormulasAndTables) {
  write("rain.csv", "time (s),rain (mm/h)\n10,36\n40,72\n60,0\n");
  write("river.csv", "time,discharge\n50,12\n80,6\n");
  EXPECT_THAT(level({"rain=36 mm/h"}), DoubleNear(1e-3, 1e-12));
  EXPECT_THAT(level({"rain=1e-7 * t * (x < 100)"}), DoubleNear(5e-4 / 3, 1e-12));
  EXPECT_THAT(level({"rain=rain.csv", "time.max_dt=2"}), DoubleNear(6.5e-4, 6e-7));
  EXPECT_THAT(level({"boundary.west={discharge='500 l/s'}"}), DoubleNear(50 / 6e4, 1e-12));
  EXPECT_THAT(level({"boundary.north={discharge='river.csv', span=[20, 130]}"}), DoubleNear(990 / 6e4, 1e-6));
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_F(NestedCase, ALevelIsAboveTheDatumAndKeepsItsLastRow) {
  write("tide.csv", "time,level\n0,0.6\n3000,0.7\n");
  EXPECT_NEAR(level({"sea_level=0.6", "boundary.west={level='tide.csv'}", "time.end=6000"}), 0.7, 0.01);
  EXPECT_THAT(warnings, testing::IsEmpty());
  level({"boundary.west={level='tide.csv'}"});
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("starts at 0.6 m and the sea at 0 m")));
}

TEST_F(NestedCase, BadForcingIsRefused) {
  EXPECT_THAT(refusal(basin, {"rain=20"}), HasSubstr("give its unit"));
  EXPECT_THAT(refusal(basin, {"rain=1e-5 * sin(t)"}), HasSubstr("must be 0 or more"));
  EXPECT_THAT(refusal(basin, {"boundary.west={level=0, discharge=1}"}), HasSubstr("give one of"));
  EXPECT_THAT(refusal(basin, {"boundary.west={level=0, span=[0, 1]}"}), HasSubstr("is for a discharge"));
  EXPECT_THAT(refusal(basin, {"boundary.west={discharge=1, span=[250, 280]}"}), HasSubstr("no part of the west side"));
}

}  // namespace
}  // namespace shoal::models
