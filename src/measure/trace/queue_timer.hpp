#pragma once

#include <deque>
#include <functional>

#include "runtime/backend.hpp"

namespace shoal::measure {

/// On the host's clock.
struct Span {
  double start = 0, end = 0;
  [[nodiscard]] double seconds() const { return end - start; }
};

/// Learns when a device ran each piece of its queue, without making the host wait for it. For one thread at a time.
class QueueTimer {
 public:
  using Report = std::function<void(Span)>;
  using MakeClock = std::function<std::unique_ptr<runtime::QueueClock>()>;

  explicit QueueTimer(MakeClock make_clock) : make_clock_(std::move(make_clock)) {}

  /// Calls `enqueue` now, and `report` once the device has done that work. Returns whether a full queue held it up.
  bool time(const std::function<void()>& enqueue, Report report);
  /// Waits for the rest, and returns whether there was any.
  bool drain();

 private:
  struct Pending {
    double queued;
    Report report;
  };
  void report_oldest();
  void abandon() noexcept;

  MakeClock make_clock_;
  std::unique_ptr<runtime::QueueClock> clock_;
  std::deque<Pending> pending_;
  double last_mark_ = 0;
};

}  // namespace shoal::measure
