#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Each command takes its parsed options and returns the exit status. One that throws a shoal::Error has met bad input;
// any other exception, or an io::WriteError, is a failure of the run. An empty `device` means the default one.
namespace shoal::cli {

constexpr int exit_done = 0;
constexpr int exit_failed = 1;
constexpr int exit_bad_input = 2;

struct RunOptions {
  std::string case_file;
  std::string device;
  std::string output;
  std::vector<std::string> settings;  ///< Each is "key=value".
  bool resume = false;
  bool overwrite = false;
};
int run_command(const RunOptions& options);
int invert_command(const RunOptions& options);

struct ExplainOptions {
  std::string subject;  ///< A workload's name, or a case file.
  std::string device;
  std::vector<std::string> settings;
  std::int64_t steps = 0;  ///< 0 for the subject's own number.
  std::string plot;
  bool json = false;
};
int explain_command(const ExplainOptions& options);

struct DevicesOptions {
  bool measure = false;  ///< Even if the limits are known.
  bool json = false;
};
int devices_command(const DevicesOptions& options);

struct InfoOptions {
  std::string raster;
  std::string variable;
  std::string encoding;
  bool json = false;
};
int info_command(const InfoOptions& options);

struct ExampleOptions {
  std::string name;    ///< Empty to list them.
  std::string folder;  ///< By default its name.
};
int example_command(const ExampleOptions& options);

struct CacheOptions {
  bool clear = false;
};
int cache_command(const CacheOptions& options);

}  // namespace shoal::cli
