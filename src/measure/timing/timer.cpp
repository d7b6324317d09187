#include "measure/timing/timer.hpp"

#include <algorithm>
#include <cmath>
#include <list>

#include "measure/timing/crowding.hpp"
#include "measure/timing/limits.hpp"
#include "measure/timing/stopwatch.hpp"
#include "runtime/thread_pool.hpp"
#include "support/counters.hpp"

namespace shoal::measure {
namespace {

constexpr double warm_up_seconds = 0.02, least_seconds = 0.05, most_seconds = 2, long_run_seconds = 0.5;
constexpr std::size_t fewest_samples = 3, enough_samples = 9;
constexpr double settled_error = 0.01;

double quantile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - static_cast<double>(below));
}

void summarise(const std::vector<double>& sorted, Timing& timing) {
  timing.samples = static_cast<int>(sorted.size());
  timing.median_seconds = quantile(sorted, 0.5);
  timing.spread = (quantile(sorted, 0.75) - quantile(sorted, 0.25)) / std::max(timing.median_seconds, 1e-12);
  // A median's standard error is about the interquartile range over the root of the number of samples.
  timing.stable = sorted.size() >= fewest_samples && timing.spread / std::sqrt(timing.samples) <= settled_error;
}

double warm_up(const Subject& subject) {
  double seconds = sample(subject, 1);
  if (seconds > long_run_seconds) return seconds;
  const double start = now();
  do {
    if (subject.needs_first_values) start_afresh(subject, seconds);
    seconds = std::min(seconds, sample(subject, 1));
  } while (now() - start < warm_up_seconds);
  return seconds;
}

/// Fills a device's caches with a block of its own.
class Evictor {
 public:
  explicit Evictor(runtime::Backend& device)
      : device_(device.direct()),
        block_(device_,
               static_cast<std::size_t>(std::max<std::int64_t>(
                   std::min({2 * device.target().last_cache_bytes(), device.available_bytes() / 4, most_bytes}), 1))) {
    device_.zero(block_);
  }

  void evict() const {
    if (device_.target().is_gpu()) {
      device_.zero(block_);
      return device_.wait();
    }
    // A CPU clears so large a block past its caches, so it is read instead.
    constexpr std::int64_t line = 64;
    const auto* const bytes = static_cast<const volatile char*>(block_.handle);
    runtime::thread_pool().for_ranges(static_cast<std::int64_t>(block_.bytes) / line,
                                      [&](std::int64_t first, std::int64_t end) {
                                        for (std::int64_t at = first; at < end; ++at)
                                          [[maybe_unused]] const char byte = bytes[at * line];
                                      });
  }

 private:
  static constexpr std::int64_t most_bytes = 1 << 30;
  runtime::Backend& device_;
  Block block_;
};

double cold_seconds(const Subject& subject, double warm_seconds) {
  std::list<Evictor> evictors;
  for (runtime::Backend* device : subject.devices()) evictors.emplace_back(*device);
  std::vector<double> seconds(warm_seconds > long_run_seconds ? 1 : fewest_samples);
  for (double& each : seconds) {
    if (subject.reset) subject.reset();
    subject.wait();
    for (const Evictor& evictor : evictors) evictor.evict();
    each = sample(subject, 1);
  }
  std::ranges::sort(seconds);
  return quantile(seconds, 0.5);
}

}  // namespace

double compile_seconds() { return static_cast<double>(counters.compile_nanoseconds) * 1e-9; }

int runs_in_sample(const Subject& subject, double seconds) {
  if (subject.needs_first_values) return 1;
  const std::vector<runtime::Backend*> devices = subject.devices();
  const bool has_queue =
      std::ranges::any_of(devices, [](runtime::Backend* device) { return device->target().is_gpu(); });
  return static_cast<int>(std::clamp((has_queue ? 2e-3 : 1e-4) / std::max(seconds, 1e-9), 1.0, 64.0));
}

void start_afresh(const Subject& subject, double seconds) {
  constexpr double longest_run_in_cache = 2e-3;
  if (!subject.reset) return;
  subject.reset();
  if (seconds < longest_run_in_cache && !subject.needs_first_values) subject.run();
  subject.wait();
}

double sample(const Subject& subject, int runs) {
  const double compiled = compile_seconds();
  const double seconds = seconds_of([&] {
    for (int run = 0; run < runs; ++run) subject.run();
    subject.wait();
  });
  return std::max(seconds - (compile_seconds() - compiled), 0.0) / runs;
}

Timing time_runs(const Subject& subject) {
  subject.wait();
  const double estimate = warm_up(subject);
  const int runs = runs_in_sample(subject, estimate);

  Timing timing;
  double host_allocations = 0;
  std::vector<double> sorted;
  const CrowdWatch watch;
  for (const double start = now();;) {
    start_afresh(subject, estimate);
    const Stats before = stats();
    const std::int64_t host_before = counters.host_allocations;
    const double seconds = sample(subject, runs);
    host_allocations += static_cast<double>(counters.host_allocations - host_before);
    const Stats after = stats();
    timing.launches += static_cast<double>(after.launches - before.launches);
    timing.device_allocations += static_cast<double>(after.allocations - before.allocations);
    timing.bytes_transferred += static_cast<double>(after.bytes_transferred - before.bytes_transferred);

    sorted.insert(std::ranges::upper_bound(sorted, seconds), seconds);
    summarise(sorted, timing);
    const double spent = now() - start;
    if (timing.stable && sorted.size() >= enough_samples && spent >= least_seconds) break;
    if (sorted.size() >= fewest_samples && spent >= most_seconds) break;
  }
  timing.crowded = watch.was_crowded();
  const double all_runs = static_cast<double>(timing.samples) * runs;
  for (double* total : {&timing.launches, &timing.device_allocations, &timing.bytes_transferred}) *total /= all_runs;
  if (counters.host_allocations > 0) timing.host_allocations = host_allocations / all_runs;
  timing.cold_seconds = cold_seconds(subject, estimate);
  return timing;
}

}  // namespace shoal::measure
