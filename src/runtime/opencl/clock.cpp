#include "runtime/opencl/clock.hpp"

#include <algorithm>
#include <deque>

namespace shoal::runtime::opencl {
namespace {

class MarkerClock final : public QueueClock {
 public:
  explicit MarkerClock(cl_command_queue queue) : queue_(queue) {}
  ~MarkerClock() override {
    for (cl_event event : marks_) api().clReleaseEvent(event);
  }

  void mark() override {
    cl_event event = nullptr;
    check(api().clEnqueueMarkerWithWaitList(queue_, 0, nullptr, &event), "mark its queue");
    marks_.push_back(event);
    check(api().clFlush(queue_), "start its work");
  }

  bool has_passed(std::size_t marks) override {
    // What has failed is below it.
    return ask<cl_int>(api().clGetEventInfo, marks_.at(marks - 1), CL_EVENT_COMMAND_EXECUTION_STATUS) <= CL_COMPLETE;
  }

  double take() override {
    cl_event event = marks_.at(0);
    check(api().clWaitForEvents(1, &event), "finish its work");
    const std::uint64_t nanoseconds =
        std::max(taken_, ask<std::uint64_t>(api().clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END));
    api().clReleaseEvent(event);
    marks_.pop_front();
    const std::uint64_t elapsed = taken_ == 0 ? 0 : nanoseconds - taken_;
    taken_ = nanoseconds;
    return static_cast<double>(elapsed) * 1e-9;
  }

 private:
  cl_command_queue queue_;
  std::deque<cl_event> marks_;
  std::uint64_t taken_ = 0;
};

}  // namespace

std::unique_ptr<QueueClock> make_marker_clock(cl_command_queue queue) { return std::make_unique<MarkerClock>(queue); }

}  // namespace shoal::runtime::opencl
