#pragma once

#include <filesystem>
#include <functional>
#include <shoal/device.hpp>

#include "models/run/simulation.hpp"

namespace shoal::models {

struct RunRequest {
  /// What to do about earlier results in the folder.
  enum class Earlier : std::uint8_t { refuse, overwrite, resume };

  std::filesystem::path folder;
  Device device;
  Earlier earlier = Earlier::refuse;
  Warn warn = [](const std::string&) {};
  /// Called about once a second or more. If it returns false, the run writes a checkpoint and stops.
  std::function<bool(double time, double end)> go_on = [](double, double) { return true; };
  /// Asked often while the model is set up and compiled, by each rank alone. A yes throws Interrupted.
  std::function<bool()> wants_stop = [] { return false; };
  /// By the wall clock. Checkpoints that are slow to write come less often, but at least every four minutes.
  double seconds_between_checkpoints = 30;
};

struct RunSummary {
  bool interrupted = false;
  double time = 0;
  std::int64_t steps = 0;  ///< Of this run alone, if it was resumed.
  std::int64_t cells = 0;
  double cell_steps = 0;  ///< On all grids.
  double setup_seconds = 0, compile_seconds = 0, step_seconds = 0, write_seconds = 0;
  std::vector<std::pair<std::string, std::string>> findings;
  std::filesystem::path picture, report;
};

/// Which of the inputs of a case that has been set up is the same file as `path`, by whatever name.
std::optional<std::string> key_that_reads(const CaseFile& file, const std::filesystem::path& path);

/// Sets up a case, runs it and writes its results. Bad input is an Error, raised before any file is touched.
RunSummary run_case(const CaseFile& file, const RunRequest& request);

}  // namespace shoal::models
