// No run loses work or writes over what it can't make again.
#include <unistd.h>

#include <cmath>
#include <thread>

#include "models/cases.hpp"
#include "models/run/folder_lock.hpp"

namespace shoal::models {
namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::HasSubstr;
using testing::IsNan;
using testing::ThrowsMessage;
using enum RunRequest::Earlier;

const std::string sites = "name,x\npier,30\n";

class Safety : public CaseTest {
 protected:
  Safety() { write("gauges.csv", sites); }

  RunSummary go(RunRequest::Earlier earlier, const Settings& settings = {}, const std::string& output = "out") {
    return run(file, settings, output, {.device = "reference", .earlier = earlier});
  }

  /// As under kill -9, nothing more is written.
  void die_at(double when, RunRequest request = {}, const Settings& settings = {}) {
    request.device = "reference";
    request.go_on = [=](double time, double) { return time < when ? true : throw std::logic_error("died"); };
    EXPECT_THROW(run(file, settings, "out", request), std::logic_error);
  }

  void expect_refused(const Settings& settings, const char* words) {
    const std::string before = contents("out/fields.nc") + contents("out/gauges.csv");
    EXPECT_THAT([&] { go(resume, settings); }, ThrowsMessage<Error>(HasSubstr(words)));
    EXPECT_TRUE(contents("out/fields.nc") + contents("out/gauges.csv") == before);
  }

  fs::path file = write("case.toml", R"toml(model = "shallow_water"
gauges = "gauges.csv"
grid = { x = [0, 40], cells = 40, bathymetry = -1 }
initial.elevation = "0.1 * exp(-(x - 10)^2 / 9)"
time.end = 10
)toml");
};

TEST_F(Safety, ARunNeverWritesOverItsInput) {
  const auto refusal = ThrowsMessage<Error>(HasSubstr("its own input"));
  for (const auto earlier : {refuse, overwrite, resume}) EXPECT_THAT([&] { go(earlier, {}, "."); }, refusal);
  fs::create_directory_symlink(folder, folder / "alias");
  EXPECT_THAT([&] { go(overwrite, {}, "alias"); }, refusal);
  EXPECT_EQ(contents("gauges.csv"), sites);
  EXPECT_FALSE(exists(folder / "fields.nc"));

  go(refuse);
  EXPECT_THAT([&] { go(overwrite, {"boundary.west.elevation=out/gauges.csv"}); }, refusal);
  EXPECT_THAT([&] { go(overwrite, {"gauge=[{ name = 'a', x = 3, observed = 'out/gauges.csv' }]"}); }, refusal);
  file = write("report.html", contents("case.toml"));
  EXPECT_THAT([&] { go(overwrite, {"gauges=" + write("sites.csv", sites).string()}, "."); }, refusal);
}

TEST_F(Safety, AResumeKeepsAFileThatIsNoRuns) {
  fs::create_directory(folder / "out");
  write("out/gauges.csv", sites);
  EXPECT_THAT([&] { go(resume); }, ThrowsMessage<Error>(HasSubstr("from no run that can be resumed")));
  EXPECT_EQ(contents("out/gauges.csv"), sites);
}

TEST_F(Safety, CheckpointsComeByTheWallClockAndChangeNothing) {
  EXPECT_LE(RunRequest().seconds_between_checkpoints, 240);
  const std::int64_t steps = go(refuse, {}, "whole").steps;
  die_at(7, {.seconds_between_checkpoints = 0});
  EXPECT_LT(go(resume).steps, steps);
  for (const char* name : {"/fields.nc", "/gauges.csv", "/checkpoint.bin"})
    EXPECT_TRUE(contents(std::string("out") + name) == contents(std::string("whole") + name)) << name;
}

TEST_F(Safety, WithNoCheckpointOnlyTheSameRunMayStartAgain) {
  die_at(7);
  ASSERT_FALSE(exists(folder / "out/checkpoint.bin"));
  expect_refused({"gravity=3"}, "from another case");
  expect_refused({"time.end=5"}, "would erase");
  expect_refused({"time.end=30"}, "would erase");  // Its records come every 3 s.
  write("gauges.csv", "name,x\npier,31\n");
  expect_refused({}, "from another case");
  write("gauges.csv", sites);
  go(resume, {"title=Again"});
  EXPECT_EQ(variable("time").size(), 11);
}

TEST_F(Safety, AResumeKeepsTheRecordsAfterItsCheckpointUnlessItMakesThemAgain) {
  die_at(7, {}, {"output.checkpoint_every=4"});
  expect_refused({"time.end=5"}, "t = 6 s");
  write("gauges.csv", "name,x\npier,31\n");
  expect_refused({}, "gauge_x");
  write("gauges.csv", "name,x\nquay,30\n");
  expect_refused({}, "its columns");
}

TEST_F(Safety, AMapOfTheWholeRunIsTrueOrMissing) {
  die_at(7, {}, {"output.checkpoint_every=4"});
  EXPECT_THAT(variable("max_elevation"), Each(IsNan()));
  EXPECT_THAT(variable("bathymetry"), Each(-1));

  run(file, {}, "out",
      {.device = "reference", .earlier = resume, .go_on = [](double time, double) { return time < 6; }});
  EXPECT_GT(variable("max_elevation")[25], 0.04);
  die_at(9, {.earlier = resume});
  EXPECT_THAT(variable("max_elevation"), Each(IsNan()));
}

TEST_F(Safety, AFolderIsHeldAgainstAMachineThatLocksDoNotReach) {
  fs::create_directory(folder / "out");
  const std::string lock = std::string("out/") + FolderLock::file_name;
  write(lock, "1 elsewhere 0");
  {
    const std::jthread holder([&](const std::stop_token& stop) {
      for (int count = 1; !stop.stop_requested(); ++count, usleep(10'000))
        write(lock, "1 elsewhere " + std::to_string(count));
    });
    EXPECT_THAT([&] { go(overwrite); }, ThrowsMessage<Error>(HasSubstr("another run is writing")));
  }
  EXPECT_FALSE(exists(folder / "out/fields.nc"));
  EXPECT_EQ(go(overwrite).time, 10);  // Once the holder has died.
  EXPECT_FALSE(exists(folder / lock));
}

}  // namespace
}  // namespace shoal::models
