#pragma once

#include <chrono>
#include <optional>

#include "workload.hpp"

namespace shoal::bench {

struct Result {
  std::string workload;
  std::string failure;  ///< Why there is no time, or why it is not to be believed.
  Shape cells;
  std::int64_t steps = 1;
  double bytes = 0;  ///< Of a run that makes one pass over memory each step.
  double ms = 0;
  std::string baseline;  ///< "plain", "depth 1", "map", or another workload.
  std::optional<double> baseline_ms;
  std::optional<double> untuned_ms;
  double error = 0;  ///< The largest difference from the baseline's result, over its largest value.
  double prepare_seconds = 0;
  std::int64_t launches = 0;  ///< Of one run.
  std::string plan;
};

/// Times the workload and its baseline by turns, and compares their results.
Result measure(const Definition& definition, const Device& device, Sizes sizes, const Options& options);

/// What a small statement costs outside compile(): when its kernel is at hand, and when it is new.
Result measure_cached_statement(const Device& device);
Result measure_new_statement(const Device& device);

/// From an idle device to an idle device.
template <class Work>
double time_ms(const Device& device, const Work& work) {
  device.synchronize();
  const auto start = std::chrono::steady_clock::now();
  work();
  device.synchronize();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values);

}  // namespace shoal::bench
