#pragma once

#include <shoal/options.hpp>
#include <string>
#include <vector>

namespace shoal::bench {

/// What `shoal bench` was asked for.
struct Request {
  std::vector<std::string> workloads;  ///< Names of workloads or of groups; by default the group "standard".
  std::string device;
  Options options;
  bool json = false;
  bool list = false;
  bool untuned = false;  ///< Time the cost model's own choice too.
  bool small = false;
  int job_passes = 0;  ///< Of the job that `transfer` weighs moving; 0 for several.
  int job_operations = 2;
};

/// Prints each row as soon as it is measured. Returns the exit status: 1 if any workload failed or was wrong.
int run(const Request& request);

}  // namespace shoal::bench
