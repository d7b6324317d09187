// `shoal run` as a process: exit statuses, signals and a full disk.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "models/cases.hpp"

namespace shoal::models {
namespace {

using testing::HasSubstr;
using namespace std::chrono_literals;

const std::string lagoon = R"toml(model = "shallow_water"
equations = "nonlinear"
grid = { x = [0, 400], cells = 400, bathymetry = "x / 200 - 1.6" }
boundary.west = "wall"
initial.elevation = "0.3 * exp(-((x - 150) / 20)^2)"
gauge = [{ name = "a", x = 100 }]
time.end = 6000
output = { every = 50, gauges_every = 1, checkpoint_every = 130 }
compute.tune = false
)toml";

class Command : public CaseTest {
 protected:
  /// Files can't grow past `disk_bytes`, as on a full disk.
  pid_t start(const std::string& output, Settings arguments = {}, rlim_t disk_bytes = RLIM_INFINITY) {
    arguments.insert(arguments.begin(), {SHOAL_COMMAND, "run", file, "--output", folder / output});
    std::vector<char*> words;
    for (std::string& argument : arguments) words.push_back(argument.data());
    words.push_back(nullptr);
    const std::string log = folder / "log";
    const pid_t child = fork();
    if (child < 0) throw std::runtime_error("can't fork");
    if (child > 0) return child;
    const rlimit limit{disk_bytes, disk_bytes};
    if (disk_bytes != RLIM_INFINITY) setrlimit(RLIMIT_FSIZE, &limit);
    dup2(::open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
    dup2(::open("/dev/null", O_WRONLY), STDOUT_FILENO);
    for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
    execv(words[0], words.data());
    _exit(127);
  }

  /// The exit status, or minus the signal.
  static int finish(pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }

  void await_checkpoint(const std::string& output) const {
    for (int k = 0; k < 60'000 && !exists(folder / output / "checkpoint.bin"); ++k) std::this_thread::sleep_for(1ms);
  }

  void expect_resumes_to_whole_run(const std::string& output) {
    EXPECT_EQ(finish(start(output, {"--resume"})), 0) << contents("log");
    EXPECT_TRUE(contents(output + "/gauges.csv") == contents("whole/gauges.csv"));
    EXPECT_TRUE(contents(output + "/fields.nc") == contents("whole/fields.nc"));
  }

  std::filesystem::path file = write("case.toml", lagoon);
  std::map<std::string, std::string> environment;
};

TEST_F(Command, ExitStatusTellsBadInputFromFailure) {
  EXPECT_EQ(finish(start("a", {"--set", "time.end=2 min"})), 0);
  EXPECT_EQ(gauges("a").times.back(), 120);
  EXPECT_EQ(finish(start("a")), 2);
  EXPECT_EQ(finish(start("b", {"--set", "time.edn=1"})), 2);
  EXPECT_THAT(contents("log"), HasSubstr("\"end\""));
  EXPECT_FALSE(exists(folder / "b"));
  EXPECT_EQ(finish(start("c", {"--set", "time.dt=5"})), 1);
  EXPECT_THAT(contents("log"), HasSubstr("unstable at t = 0 s"));
}

TEST_F(Command, AGoodRunPrintsNoDiagnostics) {
  EXPECT_EQ(finish(start("a", {"--set", "time.end=2 min", "--device", "cpu"})), 0);
  EXPECT_EQ(contents("log"), "");
}

TEST_F(Command, SeventeenStepsAndTwentyThreeMakeForty) {
  ASSERT_EQ(finish(start("whole", {"--set", "time.max_steps=40"})), 0);
  ASSERT_EQ(finish(start("parts", {"--set", "time.max_steps=17"})), 0);
  ASSERT_EQ(finish(start("parts", {"--set", "time.max_steps=40", "--resume"})), 0);
  const auto whole = io::Checkpoint::read(folder / "whole/checkpoint.bin"),
             parts = io::Checkpoint::read(folder / "parts/checkpoint.bin");
  for (const char* name : {"clock", "surface", "flow_x", "max_elevation"})
    EXPECT_TRUE(whole.text(name) == parts.text(name)) << name;
}

TEST_F(Command, UnderNohupAHangUpIsIgnored) {
  const auto before = std::signal(SIGHUP, SIG_IGN);
  const pid_t child = start("a");
  std::signal(SIGHUP, before);
  await_checkpoint("a");
  kill(child, SIGHUP);
  EXPECT_EQ(finish(child), 0);
}

TEST_F(Command, CtrlCDoesNotWaitForTheCompiler) {
  // It never finishes a kernel, and signals the run as soon as it is given one.
  const auto compiler = write(
      "compiler", "#!/bin/sh\ncase \"$*\" in *-shared*) kill -INT $PPID; exec sleep 1000;; esac\nexec c++ \"$@\"\n");
  permissions(compiler, std::filesystem::perms::owner_all);
  environment = {{"SHOAL_CXX", compiler}, {"SHOAL_CACHE", folder / "cache"}};
  EXPECT_EQ(finish(start("a", {"--device", "cpu"})), 1);
  EXPECT_THAT(contents("log"), HasSubstr("interrupted before the first step"));
  EXPECT_FALSE(exists(folder / "a"));
}

TEST_F(Command, SignalsAndAFullDiskLoseNothing) {
  ASSERT_EQ(finish(start("whole")), 0);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const std::string output = "signal " + std::to_string(signal);
    const pid_t child = start(output, {"--set", "time.end=1e7"});
    await_checkpoint(output);
    kill(child, signal);
    kill(child, signal);  // As from a shell, and again from its terminal.
    EXPECT_EQ(finish(child), 1);
    EXPECT_THAT(contents("log"), HasSubstr("--resume"));
    if (gauges(output).times.back() < 6000) expect_resumes_to_whole_run(output);
  }

  EXPECT_EQ(finish(start("full", {}, 200'000)), 1);
  EXPECT_THAT(contents("log"), HasSubstr("fields.nc"));
  EXPECT_GT(variable("time", "full").size(), 10);
  expect_resumes_to_whole_run("full");

  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    const pid_t child = start("killed", {"--resume"});
    await_checkpoint("killed");
    std::this_thread::sleep_for(random() % 150 * 1ms);
    kill(child, SIGKILL);
    finish(child);
    ASSERT_FALSE(variable("time", "killed").empty());
    ASSERT_NO_THROW(io::Checkpoint::read(folder / "killed/checkpoint.bin"));
  }
  expect_resumes_to_whole_run("killed");
}

TEST_F(Command, CopiesAnExampleButOverNothing) {
  const std::string copy =
      std::string(SHOAL_COMMAND) + " example chile2010 '" + (folder / "mine").string() + "' 2>/dev/null";
  const auto status = [&] { return std::system(copy.c_str()); };  // NOLINT(bugprone-command-processor): our words.
  ASSERT_EQ(status(), 0);
  EXPECT_EQ(file_size(folder / "mine/etopo5.nc"), file_size(examples / "chile2010/etopo5.nc"));
  write("mine/case.toml", "changed");
  EXPECT_NE(status(), 0);
  EXPECT_EQ(contents("mine/case.toml"), "changed");
}

}  // namespace
}  // namespace shoal::models
