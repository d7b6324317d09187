#include "runtime/opencl/clock.hpp"

#include <algorithm>
#include <deque>

namespace shoal::runtime::opencl {
namespace {

class MarkerClock final : public QueueClock {
 public:
  explicit MarkerClock(Queue queue) : queue_(queue) {}
  ~MarkerClock() override {
    for (Event event : marks_) api().release_event(event);
  }

  void mark() override {
    Event event = nullptr;
    check(api().mark(queue_, 0, nullptr, &event), "mark its queue");
    marks_.push_back(event);
    check(api().flush(queue_), "start its work");
  }

  bool has_passed(std::size_t marks) override {
    constexpr Result complete = 0;  // What has failed is below it.
    return ask<Result>(api().event_info, marks_.at(marks - 1), EventInfo::status) <= complete;
  }

  double take() override {
    Event event = marks_.at(0);
    check(api().wait_for_events(1, &event), "finish its work");
    const std::uint64_t nanoseconds = std::max(taken_, ask<std::uint64_t>(api().event_time, event, EventTime::end));
    api().release_event(event);
    marks_.pop_front();
    const std::uint64_t elapsed = taken_ == 0 ? 0 : nanoseconds - taken_;
    taken_ = nanoseconds;
    return static_cast<double>(elapsed) * 1e-9;
  }

 private:
  Queue queue_;
  std::deque<Event> marks_;
  std::uint64_t taken_ = 0;
};

}  // namespace

std::unique_ptr<QueueClock> make_marker_clock(Queue queue) { return std::make_unique<MarkerClock>(queue); }

}  // namespace shoal::runtime::opencl
