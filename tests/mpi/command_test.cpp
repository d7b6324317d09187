// `shoal run` under the launcher that SHOAL_TEST_LAUNCH names. Most runs use the interpreter, which needs no compiler
// and divides the work just the same.
#include <fmt/format.h>
#include <sys/wait.h>

#include <cmath>

#include "models/cases.hpp"
#include "mpi/settings.hpp"
#include "runtime/system.hpp"

namespace shoal::models {
namespace {

using test::Overlapping;
using testing::HasSubstr;
using testing::Not;

const std::string bay = R"toml(model = "shallow_water"
coriolis = 1e-3
grid = { x = [0, 1800], y = [0, 4300], cells = [18, 43], bathymetry = "x / 100 - 14 + y / 4000 + noise()" }
boundary = { west = { elevation = "0.2 * sin(t / 9)" }, south = "open", north = "wall" }
initial.elevation = "exp(-((x - 600)^2 + (y - 2100)^2) / 400^2)"
gauge = [{ name = "south", x = 300, y = 60 }, { name = "middle", x = 700, y = 2100 }, { name = "hill", x = 1750, y = 4200 }]
time.end = 60
output = { every = 20, gauges_every = 2, checkpoint_every = 20 }
compute.tune = false
[[fault]]
x = 500
y = 3000
depth = 300
reference = "top center"
strike = 10
dip = 20
rake = 90
slip = 1
length = 900
width = 400
rupture_time = 10
)toml";

const std::string box = R"toml(model = "ocean"
advection = "upwind3"
viscosity = 0.01
tracers = ["b"]
buoyancy = "b"
precision = "float64"
grid = { x = [0, 4], y = [0, 3], z = [-9, 0], cells = [4, 5, 17], topology = ["periodic", "bounded", "bounded"] }
initial = { u = "0.5 * noise()", b = "0.1 * z" }
time = { end = 0.4, dt = 0.1 }
output = { every = 0.2, series_every = 0.2, profiles = { height = "b" } }
compute.tune = false
)toml";

const std::string launch = runtime::environment("SHOAL_TEST_LAUNCH");

class Ranks : public CaseTest {
 protected:
  /// Returns the exit status. What it prints goes to the file "log".
  int run_on(int ranks, const std::string& output, const std::string& arguments,
             const std::string& device = "reference") {
    const std::string command =
        fmt::format("cd '{}' && {} -n {} '{}' run case.toml --device {} --output {} {} >log 2>&1", folder.string(),
                    launch, ranks, SHOAL_COMMAND, device, output, arguments);
    return WEXITSTATUS(std::system(command.c_str()));  // NOLINT(bugprone-command-processor): our own words.
  }

  void expect_same_files(const std::string& one, const std::string& other) {
    for (const char* name : {"/fields.nc", "/gauges.csv", "/checkpoint.bin", "/max_elevation.png"})
      EXPECT_TRUE(contents(one + name) == contents(other + name)) << other << name;
  }

  void expect_same_water(const std::string& arguments, std::initializer_list<int> counts,
                         const std::string& device = "reference") {
    write("case.toml", bay);
    ASSERT_EQ(run_on(1, "1", arguments, device), 0) << contents("log");
    for (const int ranks : counts) {
      ASSERT_EQ(run_on(ranks, std::to_string(ranks), arguments, device), 0) << contents("log");
      expect_same_files("1", std::to_string(ranks));
    }
  }

  void expect_same_ocean(const std::string& arguments, std::initializer_list<int> counts) {
    write("case.toml", box);
    ASSERT_EQ(run_on(1, "1", arguments), 0) << contents("log");
    for (const int ranks : counts) {
      ASSERT_EQ(run_on(ranks, std::to_string(ranks), arguments), 0) << contents("log");
      for (const char* name : {"u", "v", "b"}) {
        EXPECT_THAT(variable(name, std::to_string(ranks)),
                    testing::Pointwise(testing::DoubleNear(1e-13), variable(name, "1")));
      }
    }
  }

  [[nodiscard]] std::size_t times_said(const std::string& words) const {
    const std::string log = contents("log");
    std::size_t count = 0;
    for (std::size_t at = log.find(words); at != std::string::npos; at = log.find(words, at + 1)) ++count;
    return count;
  }
};

TEST_F(Ranks, LinearWaterHasTheSameBits) {
  expect_same_water("", {2, 3, 4});
  EXPECT_EQ(times_said("on reference on 4 ranks"), 1);
  EXPECT_EQ(times_said("the gauge \"hill\" is on land"), 1);
}

TEST_F(Ranks, NestsTidesRiversAndRainHaveTheSameBits) {
  write("case.toml", bay + R"toml([[nest]]
name = "cove"
x = [500, 1400]
y = [1800, 2600]
resolution = 50
)toml");
  const std::string arguments =
      "--set time.end=16 --set dispersion=true --set 'rain=1e-7 * x' --set 'boundary.west={level=\"t / 99\"}' "
      "--set 'boundary.south={discharge=900, span=[200, 900]}' --set initial.dry=unconnected";
  for (const int ranks : {1, 2, 4}) {
    const std::string output = std::to_string(ranks);
    ASSERT_EQ(run_on(ranks, output, arguments), 0) << contents("log");
    expect_same_files("1", output);
    EXPECT_TRUE(contents("1/cove/fields.nc") == contents(output + "/cove/fields.nc"));
  }
}

TEST_F(Ranks, NonlinearWaterHasTheSameBits) {
  expect_same_water("--set equations=nonlinear --set manning=0.03 --set time.end=20", {2, 3, 4});
}

TEST_F(Ranks, PeriodicWaterHasTheSameBits) {
  expect_same_water("--set boundary.south=periodic --set boundary.north=periodic", {3});
}

TEST_F(Ranks, WaterCutBothWaysHasTheSameBits) {
  // Four ranks cut this grid along both axes, and three along x alone.
  const std::string wide = "--set 'grid.cells=[90, 17]' --set time.end=20";
  const Overlapping overlapping(true);
  expect_same_water(wide, {3, 4});
  expect_same_water(wide + " --overwrite --set equations=nonlinear --set time.end=11", {4});
}

TEST_F(Ranks, ARasterIsReadCutBothWays) {
  std::string raster = "ncols 10\nnrows 22\nxllcorner -100\nyllcorner -50\ncellsize 200\n";
  for (int cell = 0; cell < 220; ++cell) raster += fmt::format("{}{}", -5 - cell % 7, cell % 10 == 9 ? '\n' : ' ');
  write("bed.asc", raster);
  expect_same_water("--set 'grid.cells=[90, 17]' --set time.end=2 --set grid.bathymetry=bed.asc", {4});
}

TEST_F(Ranks, CompiledWaterHasTheSameBits) { expect_same_water("", {2}, "cpu"); }

TEST_F(Ranks, ACheckpointResumesOnAnyNumberOfRanks) {
  write("case.toml", bay);
  ASSERT_EQ(run_on(1, "whole", ""), 0) << contents("log");
  ASSERT_EQ(run_on(3, "parts", "--set time.end=20"), 0) << contents("log");
  ASSERT_EQ(run_on(1, "parts", "--resume --set time.end=40"), 0) << contents("log");
  ASSERT_EQ(run_on(2, "parts", "--resume"), 0) << contents("log");
  expect_same_files("whole", "parts");
}

TEST_F(Ranks, ASignalToOneRankSavesTheRun) {
  write("case.toml", bay);
  write("rank", "echo $$ >pid.${OMPI_COMM_WORLD_RANK:-$PMI_RANK}; exec \"$@\"");
  // The output folder is made once the ranks are ready for the signal.
  const std::string command = fmt::format(
      "cd '{}' && {{ {} -n 3 sh rank '{}' run case.toml --device reference --set time.end=1e5 >log 2>&1 & }} && "
      "while [ ! -e output/gauges.csv ] && kill -0 $!; do sleep 0.1; done; kill -USR1 $(cat pid.1) && wait $!",
      folder.string(), launch, SHOAL_COMMAND);
  EXPECT_EQ(WEXITSTATUS(std::system(command.c_str())), 1);  // NOLINT(bugprone-command-processor): our own words.
  ASSERT_EQ(times_said("and saved; go on with --resume"), 1) << contents("log");
  const std::string log = contents("log");
  const int saved_at = std::stoi(log.substr(log.find("at t = ") + 7));
  const std::string end = fmt::format("--set time.end={}", saved_at / 20 * 20 + 40);
  ASSERT_EQ(run_on(2, "output", "--resume " + end), 0) << contents("log");
  ASSERT_EQ(run_on(1, "whole", end), 0) << contents("log");
  expect_same_files("whole", "output");
}

TEST_F(Ranks, CtrlCUnderMpirunSavesTheRun) {
  write("case.toml", box);
  // Under load, mpirun's one second of grace would make this a test of speed.
  const std::string command = fmt::format(
      "cd '{}' && {{ OMPI_MCA_odls_base_sigkill_timeout=3 {} -n 2 '{}' run case.toml --device reference --set "
      "time.end=1e5 "
      ">log 2>&1 & }} && while [ ! -e output/series.csv ] && kill -0 $!; do sleep 0.1; done; kill -INT $! && wait $!",
      folder.string(), launch, SHOAL_COMMAND);
  // Launchers differ in the status that they then give.
  EXPECT_TRUE(WIFEXITED(std::system(command.c_str())));  // NOLINT(bugprone-command-processor): our own words.
  EXPECT_GT(io::Checkpoint::read(folder / "output/checkpoint.bin").value<std::int64_t>("records"), 0);
}

TEST_F(Ranks, RanksThatAreGivenDifferentRunsAreRefused) {
  for (const char* rank : {"0", "1"}) {
    create_directory(folder / rank);
    write(rank + std::string("/case.toml"), bay);
    write(rank + std::string("/wave.txt"), std::string("0 0\n9 0.") + rank + "\n");
  }
  const auto expect_refused = [&](const std::string& first, const std::string& second, const char* words) {
    const std::string run =
        fmt::format("-n 1 '{}' run --device reference --set boundary.west.elevation=wave.txt", SHOAL_COMMAND);
    const std::string command =
        fmt::format("cd '{0}' && {1} {2} {3} : {2} {4} >log 2>&1", folder.string(), launch, run, first, second);
    EXPECT_EQ(WEXITSTATUS(std::system(command.c_str())), 2);  // NOLINT(bugprone-command-processor): our own words.
    EXPECT_THAT(contents("log"), HasSubstr(words));
    EXPECT_FALSE(exists(folder / "output"));
  };
  expect_refused("0/case.toml", "0/case.toml --set gravity=3", "different cases");
  expect_refused("0/case.toml", "0/case.toml --output other", "different folders");
  expect_refused("0/case.toml", "1/case.toml", "different input files");
}

TEST_F(Ranks, ABoundedOceanAgreesToRoundOff) { expect_same_ocean("", {2, 3, 4}); }

TEST_F(Ranks, AnOceanCutBothWaysAgreesToRoundOff) {
  const Overlapping overlapping(true);
  expect_same_ocean("--set 'grid.cells=[4, 31, 10]' --set time.end=0.2", {4});
}

TEST_F(Ranks, APeriodicOceanAgreesToRoundOff) {
  expect_same_ocean(R"(--set 'grid.topology=["periodic", "periodic", "periodic"]' --set 'initial.b=0.1 * noise()')",
                    {3});
}

TEST_F(Ranks, AnOceanThatTriesItsStepsAgreesToRoundOff) {
  expect_same_ocean("--set 'time={ end = 0.05 }' --set 'forcing.u=sin(20 * t) * b' --set boundary.top.b.flux=u", {3});
}

TEST_F(Ranks, AnErrorOnAllRanksIsToldOnce) {
  write("case.toml", bay);
  EXPECT_EQ(run_on(3, "out", "--set gravity=-1"), 2);
  EXPECT_EQ(times_said("shoal: "), 1) << contents("log");
  EXPECT_THAT(contents("log"), Not(HasSubstr("on rank")));
}

TEST_F(Ranks, AnErrorOnOneRankEndsAllWithItsMessage) {
  write("case.toml", bay);
  EXPECT_EQ(run_on(3, "out", "--set 'initial.u=sqrt(4200 - y)'"), 2);
  EXPECT_THAT(contents("log"), HasSubstr("shoal: on rank 2: "));
  EXPECT_THAT(contents("log"), HasSubstr("the formula gives"));
}

}  // namespace
}  // namespace shoal::models
