#include <unistd.h>

#include <fstream>
#include <sstream>

#include "io/netcdf.hpp"
#include "io/output/series_file.hpp"
#include "models/ocean/case.hpp"
#include "models/run/run.hpp"
#include "ocean/support.hpp"

namespace shoal::test {
namespace {

namespace fs = std::filesystem;
using Earlier = models::RunRequest::Earlier;
using Settings = std::vector<std::string>;

constexpr const char* small_case = R"toml(model = "ocean"
advection = "upwind3"
closure = "amd"
tracers = ["b", "age"]
buoyancy = "b"
precision = "float64"
[grid]
x = [0, 4]
y = [0, 3]
z_faces = "-4 * (1 - s) * (1 - s / 3)"
cells = [4, 3, 4]
[initial]
u = "0.5 * noise()"
b = "0.1 * z"
[boundary]
bottom = "no_slip"
top.u = { flux = "-0.01 * (2 - u)" }
top.b = { flux = 0.01 }
[forcing]
age = 1
[time]
end = 4
[output]
every = 2
series_every = 0.7
slices = { surface = { z = 0 }, wall = { x = 0 } }
profiles = { height = "z" }
averages = { mean_age = "age" }
averaged_profiles = { clock = "t" }
)toml";

class OceanCase : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(root); }

  models::RunSummary run(const std::string& folder, const Settings& settings = {}, Earlier earlier = Earlier::refuse) {
    return run_case(models::CaseFile(small_case, "case.toml", settings), {root / folder, "reference", earlier});
  }

  Doubles variable(const std::string& name) {
    const io::Netcdf file(root / "whole/fields.nc");
    return file.find(name) != nullptr ? file.read(*file.find(name)) : Doubles();
  }

  std::string bytes_of(const fs::path& file) {
    return (std::ostringstream() << std::ifstream(root / file).rdbuf()).str();
  }

  fs::path root = fs::temp_directory_path() / ("shoal-ocean-" + std::to_string(getpid()));
};

TEST_F(OceanCase, WritesFieldsSlicesMeansAndSeries) {
  const models::RunSummary summary = run("whole");
  EXPECT_TRUE(fs::exists(summary.report) && fs::exists(summary.picture));
  EXPECT_EQ(variable("time"), (Doubles{0, 2, 4}));
  const Doubles b = variable("b"), z = variable("z"), height = variable("height");
  ASSERT_EQ(b.size(), 3 * 48);
  EXPECT_EQ(variable("surface_b").back(), b.back());
  EXPECT_EQ(variable("wall_b").back(), b[b.size() - 4]);
  EXPECT_LT(largest_difference({height.end() - 4, height.end()}, z), 1e-14);
  EXPECT_NEAR(variable("mean_age").back(), 3, 1e-12);
  EXPECT_LT(largest_difference(variable("clock"), {0, 0, 0, 0, 1, 1, 1, 1, 3, 3, 3, 3}), 1e-12);

  const io::SeriesColumns series = io::read_series_file(root / "whole/series.csv");
  EXPECT_THAT(series.names, testing::ElementsAre("kinetic_energy", "dissipation", "max_divergence", "mean_u", "mean_v",
                                                 "mean_w", "mean_b", "mean_age"));
  ASSERT_EQ(series.times.size(), 6);
  EXPECT_LT(largest_difference(series.columns[7], series.times), 1e-12);
  EXPECT_NEAR(series.columns[6][5] - series.columns[6][0], -0.01 * 3.5 / 4, 1e-14);
}

TEST_F(OceanCase, AResumedRunEqualsAnUnbrokenOne) {
  run("whole");
  run("parts", {"time.end=2"});
  const auto until_three = [](double time, double) { return time < 3; };
  const Settings often{"output.checkpoint_every=0.1"};
  const models::RunSummary broken =
      run_case(models::CaseFile(small_case, "case.toml", often),
               {.folder = root / "parts", .device = "reference", .earlier = Earlier::resume, .go_on = until_three});
  EXPECT_TRUE(broken.interrupted);
  run("parts", {}, Earlier::resume);
  EXPECT_EQ(bytes_of("parts/series.csv"), bytes_of("whole/series.csv"));
  EXPECT_TRUE(bytes_of("parts/fields.nc") == bytes_of("whole/fields.nc"));
}

TEST(OceanValues, VelocitiesTakeUnitsAndEndsTakeFormulas) {
  const Settings settings{"initial.u=5 cm/s", "boundary.top.v.value=3.6 km/h", "grid.x=['-2 * 3', '1 km']"};
  const models::CaseFile file(small_case, "case.toml", settings);
  const models::OceanCase model = models::read_ocean(file.root(), "reference");
  const Ocean::Place anywhere;
  EXPECT_DOUBLE_EQ(model.setup.initial.at("u")(anywhere).item(), 0.05);
  const auto lid = std::ranges::find_if(model.setup.conditions, [](const Ocean::Condition& condition) {
    return condition.field == "v" && condition.side == Side::upper;
  });
  ASSERT_NE(lid, model.setup.conditions.end());
  EXPECT_DOUBLE_EQ(lid->amount(anywhere).item(), 1);
  EXPECT_EQ(model.grid[Axis::x].face(0), -6);
  EXPECT_EQ(model.grid[Axis::x].face(4), 1000);
}

TEST_F(OceanCase, InFloatsSaltArrivesAndAResumeIsExact) {
  Settings settings{"precision=float32", "initial.age=35", "forcing.age=1e-7 * (1 + cos(t))"};
  run("whole", settings);
  const io::SeriesColumns series = io::read_series_file(root / "whole/series.csv");
  EXPECT_NEAR(series.columns[7][5] - series.columns[7][0], 1e-7 * (3.5 + std::sin(3.5)), 3e-10);
  settings.emplace_back("time.end=2");
  run("parts", settings);
  settings.pop_back();
  run("parts", settings, Earlier::resume);
  EXPECT_TRUE(bytes_of("parts/checkpoint.bin") == bytes_of("whole/checkpoint.bin"));
}

TEST_F(OceanCase, NamesEachMistake) {
  EXPECT_REFUSED(run("", {"advection=weno"}), "advection", "weno5");
  EXPECT_REFUSED(run("", {"buoyancy=T"}), "\"T\" is not listed in tracers");
  EXPECT_REFUSED(run("", {"tracers=['b', 'b']"}), "tracers[1]", "another field");
  EXPECT_REFUSED(run("", {"tracers=['b', '=cmd']"}), "a name is a letter");
  EXPECT_REFUSED(run("", {"initial.agee=1"}), "nearest known one is \"age\"");
  EXPECT_REFUSED(run("", {"tracers=['b', 'S', 'T']", "diffusivity.t=1"}), "nearest known one is \"T\"");
  EXPECT_REFUSED(run("", {"tracers=[]", "diffusivity.T=1"}), "none is listed in tracers");
  EXPECT_REFUSED(run("", {"forcing.u=-q"}), "forcing.u", "unknown name q");
  EXPECT_REFUSED(run("", {"forcing.u=noise()"}), "forcing.u", "noise()");
  EXPECT_REFUSED(run("", {"boundary.west=no_slip"}), "boundary.west", "bounded x");
  EXPECT_REFUSED(run("", {"boundary.top.w.value=1"}), "through a wall");
  EXPECT_REFUSED(run("", {"boundary.top.b.value=1"}), "one of value, gradient and flux");
  EXPECT_REFUSED(run("", {"closure=none"}), "boundary.bottom: no_slip", "give a viscosity");
  EXPECT_REFUSED(run("", {"closure=none", "viscosity=1", "boundary.top.age.value=1"}), "top.age.value", "diffusivity");
  EXPECT_REFUSED(run("", {"grid.z_faces=[0, 1]"}), "2 faces", "need 5");
  EXPECT_REFUSED(run("", {"grid.z_faces=-k"}), "grid.z_faces", "ascending");
  EXPECT_REFUSED(run("", {"grid.cells=[4, 4]"}), "grid.cells", "3 axes");
  EXPECT_REFUSED(run("", {"grid.cells=[1000000, 1000000, 100]"}), "GB of memory");
  EXPECT_REFUSED(run("", {"output.profiles.b=b"}), "second variable called b");
  EXPECT_REFUSED(run("", {"output.slices.surface.z=1"}), "must lie between -4 and");
  EXPECT_FALSE(fs::exists(root));
}

TEST(OceanExamples, AreRead) {
  for (const char* name :
       {"taylor_green", "cavity", "mixed_layer", "internal_wave", "turbulence_2d", "convection", "free_convection"}) {
    const auto file = models::CaseFile::read(fs::path(SHOAL_SOURCE_DIR) / "examples" / name / "case.toml");
    EXPECT_FALSE(models::read_ocean(file.root(), "reference").shown.empty()) << name;
  }
}

}  // namespace
}  // namespace shoal::test
