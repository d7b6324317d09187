#include "measure/trace/queue_timer.hpp"

#include <algorithm>

#include "measure/timing/stopwatch.hpp"

namespace shoal::measure {
namespace {

/// Drivers block without saying so. The sign is a slow call into a long queue, during which the device made room.
constexpr double slow_call_seconds = 25e-6;
constexpr std::size_t long_queue = 64;
/// For a driver that would queue without limit.
constexpr std::size_t longest_queue = 4096;

}  // namespace

// Work lies between two marks of its own, so the time for which the device is idle belongs to none.
bool QueueTimer::time(const std::function<void()>& enqueue, Report report) {
  try {
    if (!clock_) {
      clock_ = make_clock_();
      last_mark_ = now();  // Too early if anything, which the first work mends; a late one would shift all that follow.
      clock_->mark();
      clock_->take();
    }
    const double start = now();
    if (pending_.size() >= longest_queue) report_oldest();
    clock_->mark();
    enqueue();
    clock_->mark();
    const bool was_slow = pending_.size() >= long_queue && now() - start > slow_call_seconds;
    const bool held_up = was_slow && (pending_.size() + 1 >= longest_queue || clock_->has_passed(2));
    pending_.push_back({start, std::move(report)});
    while (!pending_.empty() && clock_->has_passed(2)) report_oldest();
    return held_up;
  } catch (...) {
    abandon();
    throw;
  }
}

bool QueueTimer::drain() {
  const bool had_any = !pending_.empty();
  try {
    while (!pending_.empty()) report_oldest();
  } catch (...) {
    abandon();
    throw;
  }
  return had_any;
}

void QueueTimer::abandon() noexcept {
  pending_.clear();
  clock_.reset();
}

// The two clocks drift apart, but work can't start before it was queued, or end after it was seen to.
void QueueTimer::report_oldest() {
  const double idle = clock_->take(), busy = clock_->take();
  const double earliest = std::max(last_mark_, pending_.front().queued);
  const double start = std::max(earliest, std::min(last_mark_ + idle, now() - busy));
  last_mark_ = start + busy;
  pending_.front().report({start, last_mark_});
  pending_.pop_front();
}

}  // namespace shoal::measure
