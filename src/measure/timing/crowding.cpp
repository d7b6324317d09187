#include "measure/timing/crowding.hpp"

#include <fstream>

#include "measure/timing/stopwatch.hpp"
#include "runtime/thread_pool.hpp"

namespace shoal::measure {
namespace {

/// For which this thread has been ready to run, but not running.
double seconds_waited() {
  double running_nanoseconds = 0, waiting_nanoseconds = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running_nanoseconds >> waiting_nanoseconds;
  return waiting_nanoseconds * 1e-9;
}

}  // namespace

CrowdWatch::CrowdWatch() : start_(now()), waited_before_(seconds_waited()) {}

bool CrowdWatch::was_crowded() const {
  constexpr double notable_share = 0.15;
  return seconds_waited() - waited_before_ > notable_share * (now() - start_);
}

bool is_machine_crowded() {
  constexpr double moment = 0.05;
  const CrowdWatch watch;
  const double end = now() + moment;
  runtime::thread_pool().for_ranges(runtime::thread_pool().workers(), [&](std::int64_t, std::int64_t) {
    while (now() < end) {
    }
  });
  return watch.was_crowded();
}

}  // namespace shoal::measure
