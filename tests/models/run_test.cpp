#include <cmath>
#include <cstring>
#include <shoal/shallow_water.hpp>

#include "models/cases.hpp"
#include "models/run/clock.hpp"

namespace shoal::models {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Earlier = RunRequest::Earlier;

const std::string bay = R"toml(model = "shallow_water"
grid = { x = [0, 40], y = [0, 20], cells = [40, 20], bathymetry = "x / 20 - 1.6 + 0.1 * noise()" }
boundary = { west = { elevation = "0.1 * sin(t)" }, north = "wall" }
initial.elevation = "0.2 * exp(-((x - 15)^2 + (y - 8)^2) / 9)"
fault = [{ x = 20, y = 9, depth = 5, strike = 10, dip = 30, rake = 90, slip = 0.2, length = 10, width = 5, reference = "centroid", rupture_time = 3.3, rise_time = 2 }]
gauge = [{ name = "a", x = 10.2, y = 5.5 }, { name = "b", x = 25, y = 12 }]
time.end = 9
output = { every = 1, gauges_every = 0.07, checkpoint_every = 4 }
)toml";

class Running : public CaseTest, public testing::WithParamInterface<const char*> {
 protected:
  RunSummary go(const std::string& output, Settings settings = {}, const RunRequest& request = {}) {
    settings.push_back(std::string("equations=") + GetParam());
    if (!is_linear()) settings.emplace_back("manning=where(z > 0, 0.03, 0.02)");
    return run(file, settings, output, request);
  }

  static bool is_linear() { return GetParam() == std::string_view("linear"); }

  void expect_same(const std::string& a, const std::string& b) {
    EXPECT_EQ(contents(a + "/gauges.csv"), contents(b + "/gauges.csv"));
    EXPECT_TRUE(contents(a + "/fields.nc") == contents(b + "/fields.nc"));
    EXPECT_TRUE(contents(a + "/checkpoint.bin") == contents(b + "/checkpoint.bin"));
  }

  std::filesystem::path file = write("case.toml", bay);
};

INSTANTIATE_TEST_SUITE_P(Equations, Running, testing::Values("linear", "nonlinear"));

TEST_P(Running, ARunThatDiesResumesWithEachRecordOnce) {
  go("whole");
  const auto die_at_seven = [](double time, double) { return time < 7 ? true : throw std::runtime_error("died"); };
  EXPECT_THROW(go("broken", {}, {.go_on = die_at_seven}), std::runtime_error);
  EXPECT_EQ(variable("time", "broken").back(), 7);
  const RunSummary rest = go("broken", {}, {.earlier = Earlier::resume});
  EXPECT_LT(rest.steps, go("again").steps * 2 / 3);
  EXPECT_THAT(variable("time", "broken"), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
  expect_same("whole", "broken");
}

TEST_P(Running, InterruptionsAndCheckpointsChangeNothing) {
  go("whole");
  for (bool interrupted = true; interrupted;) {
    int calls = 0;
    interrupted = go("parts", {"output.checkpoint_every=0.37"},
                     {.earlier = Earlier::resume, .go_on = [&](double, double) { return ++calls < 8; }})
                      .interrupted;
  }
  expect_same("whole", "parts");
  go("extended", {"time.end=4"});
  go("extended", {}, {.earlier = Earlier::resume});
  expect_same("whole", "extended");
}

TEST_P(Running, EveryScheduleAndDeviceGivesTheSameBits) {
  go("default");
  go("map", {"compute.schedule=map"});
  go("deep", {"compute.schedule=stream", "compute.depth=3"});
  expect_same("default", "map");
  expect_same("default", "deep");
  // The sine comes from each device's own library.
  go("default", {"boundary.west.elevation=t / 90"}, {.earlier = Earlier::overwrite});
  go("reference", {"boundary.west.elevation=t / 90"}, {.device = "reference"});
  expect_same("default", "reference");
}

TEST_P(Running, EarlierResultsAreSafe) {
  go("out");
  const std::string before = contents("out/fields.nc");
  EXPECT_THAT([&] { go("out"); }, ThrowsMessage<Error>(AllOf(HasSubstr("--resume"), HasSubstr("--overwrite"))));
  EXPECT_THAT([&] { go("out", {"gravity=3"}, {.earlier = Earlier::resume}); },
              ThrowsMessage<Error>(HasSubstr("gravity = 3")));
  EXPECT_THROW(go("out", {"gravity=-1"}, {.earlier = Earlier::overwrite}), Error);
  EXPECT_TRUE(contents("out/fields.nc") == before);
}

TEST_F(CaseTest, AResumeRefusesAChangedInputButTakesNewObservations) {
  const auto file = write("case.toml", R"toml(model = "shallow_water"
grid = { x = [0, 40], cells = 40, bathymetry = -1 }
boundary.west.elevation = "wave.txt"
gauge = [{ name = "a", x = 10, observed = "seen.txt" }]
time.end = 2
)toml");
  write("wave.txt", "0 0\n9 0.1\n");
  write("seen.txt", "0 0\n1 0.1\n");
  run(file);
  const std::string before = contents("out/fields.nc");
  const auto resume = [&] { return run(file, {"time.end=4"}, "out", {.earlier = Earlier::resume}); };

  write("wave.txt", "0 0\n9 0.2\n");
  EXPECT_THAT(resume, ThrowsMessage<Error>(HasSubstr("wave.txt has changed")));
  EXPECT_TRUE(contents("out/fields.nc") == before);

  write("wave.txt", "0 0\n9 0.1\n");
  write("seen.txt", "0 0\n1 0.1\n4 0\n");
  EXPECT_EQ(resume().time, 4);
}

TEST_P(Running, ABlowUpSaysWhenAndWhereAndKeepsTheOutput) {
  EXPECT_THAT(
      [&] {
        go("out", {is_linear() ? "boundary.west.elevation=1e38 * min(t, 3)" : "time.dt=0.5", "time.end=100"});
      },
      ThrowsMessage<Diverged>(AllOf(HasSubstr("t = "), HasSubstr("near x = "))));
  EXPECT_EQ(variable("time").at(0), 0);
  EXPECT_FALSE(gauges().times.empty());
}

TEST_P(Running, TenStepsOfATenthMakeASecond) {
  EXPECT_EQ(go("out", {"time.dt=0.1", "time.end=1"}).steps, 10);
  EXPECT_EQ(go("often", {"time.dt=0.1", "time.end=0.7", "output.every=0.1"}).steps, 7);
  EXPECT_THAT(variable("time", "often"), ElementsAre(0, 0.1, 2 * 0.1, 3 * 0.1, 4 * 0.1, 5 * 0.1, 6 * 0.1, 7 * 0.1));
}

TEST(ShallowWaterSetup, WhatCouldHaveNoEffectIsRefused) {
  const auto refuses = [](Topology topology, const ShallowWater::Setup& setup, const char* message) {
    EXPECT_THAT([&] { ShallowWater(Grid({{0, 10, 10, topology}}), setup); }, ThrowsMessage<Error>(HasSubstr(message)));
  };
  const auto wave = [](const Expr& time) { return time; };
  refuses(Topology::bounded, {.bathymetry = {-1}, .east = {.wall = true, .wave = wave}}, "east side is a wall");
  refuses(Topology::periodic, {.bathymetry = {-1}, .west = {.wave = wave}}, "west side is on an axis that is periodic");
  refuses(Topology::bounded, {.bathymetry = {-1}, .north = {.wave = wave}}, "north side");
  refuses(Topology::bounded, {.bathymetry = {-1}, .manning = {-0.03}}, "manning can't be negative");
  refuses(Topology::bounded, {.bathymetry = {-1}, .sea_level = NAN}, "sea_level");
}

TEST(Clock, RecordsDoNotDrift) {
  const Ticks ticks{0.1};
  double time = 0;
  for (std::int64_t k = 1; k <= 1'000'000; ++k) {
    const Stride stride = plan_stride(time, ticks.after(time), 0.05, 0.05);
    time = stride.time_after(stride.steps);
    if (time != static_cast<double>(k) * 0.1 || stride.steps != 2 || stride.dt != 0.05) FAIL() << k;
  }
  EXPECT_EQ(ticks.count_until(1e5), 1'000'001);
}

TEST(Clock, StillMovesLateInAFloatRun) {
  for (const auto equations : {ShallowWater::Equations::linear, ShallowWater::Equations::nonlinear}) {
    ShallowWater model(Grid({{0, 1e3, 10}}), {.equations = equations, .bathymetry = {-1}, .dt = 1}, {.tune = false});
    std::map<std::string, std::vector<std::byte>> state;
    model.save([&](const std::string& name, std::span<const std::byte> bytes) {
      state[name] = {bytes.begin(), bytes.end()};
    });
    const double late = 0x1p25;
    std::memcpy(state["clock"].data(), &late, sizeof late);
    model.restore(
        [&](const std::string& name, std::span<std::byte> bytes) { std::ranges::copy(state[name], bytes.begin()); });
    EXPECT_THAT(model.advance(late + 3).times, ElementsAre(late + 1, late + 2, late + 3));
  }
}

}  // namespace
}  // namespace shoal::models
