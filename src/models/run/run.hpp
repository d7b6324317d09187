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
};

struct RunSummary {
  bool interrupted = false;
  double time = 0;
  std::int64_t steps = 0;  ///< Of this run alone, if it was resumed.
  std::int64_t cells = 0;
  double setup_seconds = 0, compile_seconds = 0, step_seconds = 0, write_seconds = 0;
  std::vector<std::pair<std::string, std::string>> findings;
  std::filesystem::path picture, report;
};

/// Sets up a case, runs it and writes its results. Bad input is an Error, raised before any file is touched.
RunSummary run_case(const CaseFile& file, const RunRequest& request);

}  // namespace shoal::models
