#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdio>

#include "commands.hpp"
#include "models/case/quantity.hpp"
#include "models/invert/invert.hpp"
#include "models/run/run.hpp"

namespace shoal::cli {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<Clock::time_point> stop_requested{};

/// The first signal asks for a checkpoint, and a later Ctrl-C or SIGTERM ends the process at once. One that follows on
/// its heels is the same request: `timeout` and batch systems signal both a process and its group.
void request_stop(int signal) {
  const Clock::time_point now = Clock::now();
  Clock::time_point first{};
  if (stop_requested.compare_exchange_strong(first, now) || now - first < std::chrono::milliseconds(250)) return;
  if (signal != SIGINT && signal != SIGTERM) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

bool wants_stop() { return stop_requested.load() != Clock::time_point(); }

void catch_stop_signals() {
  // Batch systems warn with the last three before a job's time is up.
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU}) std::signal(signal, request_stop);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) std::signal(SIGHUP, request_stop);  // Under nohup the run goes on.
}

/// Unlike fmt::print, it does not throw once the terminal has hung up.
void tell(const std::string& text) { std::fputs(text.c_str(), stderr); }

/// One line on a terminal, redrawn in place and wiped at the end.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { wipe(); }

  void show(double time, double end) {
    const auto now = Clock::now();
    if (first_time_ < 0) first_time_ = time, started_ = drawn_ = now;
    if (!on_terminal_ || now - drawn_ < std::chrono::milliseconds(100) || time <= first_time_) return;
    drawn_ = now;
    visible_ = true;
    constexpr int width = 24;
    const int filled = std::clamp(static_cast<int>(width * time / end), 0, width);
    const double left = std::chrono::duration<double>(now - started_).count() * (end - time) / (time - first_time_);
    tell(fmt::format("\r[{:#<{}}{:.<{}}] {:3.0f}%  at {}, {} left\x1b[K", "", filled, "", width - filled,
                     100 * time / end, models::readable_duration(time), models::readable_duration(std::ceil(left))));
  }

  void restart() {
    wipe();
    first_time_ = -1;
  }

  void wipe() {
    if (visible_) tell("\r\x1b[K");
    visible_ = false;
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0, visible_ = false;
  double first_time_ = -1;
  Clock::time_point started_, drawn_;
};

void print_summary(const models::RunSummary& run, const Device& device) {
  fmt::print("Reached {} in {} steps of {} cells on {}.\n", models::readable_duration(run.time), run.steps, run.cells,
             device.name());
  fmt::print("Setting up {:.2f} s, compiling {:.2f} s, stepping {:.2f} s ({:.4g} Gcell-steps/s), writing {:.2f} s.\n",
             run.setup_seconds, run.compile_seconds, run.step_seconds,
             run.steps > 0 ? run.cell_steps / run.step_seconds / 1e9 : 0, run.write_seconds);
  for (const auto& [name, value] : run.findings) fmt::print("{}: {}\n", name, value);
  fmt::print("Picture: {}\n", run.picture.string());
  if (!run.report.empty()) fmt::print("Report: {}\n", run.report.string());
}

int run_or_invert(const RunOptions& options, bool inverts) {
  using Earlier = models::RunRequest::Earlier;
  catch_stop_signals();
  const Device device = Device::distributed(options.device.empty() ? Device() : Device(options.device));
  const bool speaks = device.rank() == 0;
  auto file = models::CaseFile::read(options.case_file, options.settings);
  ProgressBar bar;
  const models::RunRequest request{
      .folder = options.output.empty() ? "output" : options.output,
      .device = device,
      .earlier = options.resume      ? Earlier::resume
                 : options.overwrite ? Earlier::overwrite
                                     : Earlier::refuse,
      .warn =
          [&](const std::string& warning) {
            if (speaks) tell(fmt::format("shoal: warning: {}\n", warning));
          },
      .go_on =
          [&](double time, double end) {
            if (speaks) bar.show(time, end);
            return !wants_stop();
          },
      .wants_stop = wants_stop,
  };
  const auto announce = [&](const std::string& stage) {
    bar.restart();
    tell(stage + "\n");
  };
  const models::RunSummary run =
      inverts ? models::invert_case(file, request, announce) : models::run_case(file, request);
  bar.wipe();
  if (!speaks) return exit_done;  // Or mpirun might end the first rank before it has spoken.
  if (run.interrupted) {
    tell(fmt::format("shoal: interrupted at t = {:g} s and saved; go on with --resume\n", run.time));
    return exit_failed;
  }
  print_summary(run, request.device);
  return exit_done;
}

}  // namespace

int run_command(const RunOptions& options) { return run_or_invert(options, false); }
int invert_command(const RunOptions& options) { return run_or_invert(options, true); }

}  // namespace shoal::cli
