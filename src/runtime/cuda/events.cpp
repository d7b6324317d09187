#include "runtime/cuda/events.hpp"

#include <deque>
#include <utility>

#include "runtime/tally.hpp"

namespace shoal::runtime::cuda {
namespace {

Event make_event(unsigned flags) {
  Event event = nullptr;
  check(driver().event_create(&event, flags), "make an event");
  return event;
}

bool has_happened(Event event) {
  const Result result = driver().event_query(event);
  if (result != not_ready) check(result, "finish its work");
  return result == success;
}

class EventClock final : public QueueClock {
 public:
  explicit EventClock(const Queue& queue) : queue_(queue) {}
  ~EventClock() override {
    const ContextScope scope(queue_);
    if (taken_) driver().event_destroy(taken_);
    for (Event event : marks_) driver().event_destroy(event);
    for (Event event : spare_) driver().event_destroy(event);
  }

  void mark() override {
    const ContextScope scope(queue_);
    if (spare_.empty()) spare_.push_back(make_event(event_with_timing));
    check(driver().event_record(spare_.back(), queue_.stream), "record an event");
    marks_.push_back(spare_.back());
    spare_.pop_back();
  }

  bool has_passed(std::size_t marks) override {
    const ContextScope scope(queue_);
    return has_happened(marks_.at(marks - 1));
  }

  // The driver's answer is a float, which is exact enough only between neighbours.
  double take() override {
    const ContextScope scope(queue_);
    Event event = marks_.at(0);
    check(driver().event_wait(event), "finish its work");
    float milliseconds = 0;
    if (taken_) {
      check(driver().event_milliseconds(&milliseconds, taken_, event), "time its work");
      spare_.push_back(taken_);
    }
    taken_ = event;
    marks_.pop_front();
    return milliseconds * 1e-3;
  }

 private:
  Queue queue_;
  Event taken_ = nullptr;
  std::deque<Event> marks_;
  std::vector<Event> spare_;
};

class StreamCopy final : public SideCopy {
 public:
  explicit StreamCopy(const Queue& queue) : queue_(queue), event_(make_event(event_without_timing)) {}
  ~StreamCopy() override {
    const ContextScope scope(queue_);
    driver().event_wait(event_);
    driver().event_destroy(event_);
  }

  // A stream waits for the record that an event held at the call, so one event serves for both ends.
  void start(Stream side, Address to, Address from, std::size_t bytes) {
    check(driver().event_record(event_, queue_.stream), "record an event");
    check(driver().stream_wait_for_event(side, event_, 0), "order a copy");
    check(driver().copy(to, from, bytes, side), "copy between host and device");
    check(driver().event_record(event_, side), "record an event");
  }

  bool is_done() override {
    const ContextScope scope(queue_);
    return has_happened(event_);
  }

  void wait() override {
    const ContextScope scope(queue_);
    check(driver().event_wait(event_), "finish a copy");
  }

 private:
  Queue queue_;
  Event event_;
};

}  // namespace

std::unique_ptr<QueueClock> make_event_clock(const Queue& queue) { return std::make_unique<EventClock>(queue); }

Stream open_side_stream(const Queue& queue) {
  const ContextScope scope(queue);
  Stream stream = nullptr;
  check(driver().stream_create(&stream, stream_apart_from_default), "make a stream");
  return stream;
}

std::unique_ptr<SideCopy> start_copy(const Queue& queue, Stream side, Address to, Address from, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  const ContextScope scope(queue);
  auto copy = std::make_unique<StreamCopy>(queue);
  copy->start(side, to, from, bytes);
  count_transfer({.bytes = bytes});
  return copy;
}

}  // namespace shoal::runtime::cuda
