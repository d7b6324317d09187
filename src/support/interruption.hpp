#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <utility>

namespace shoal {

/// Compiling or tuning was given up. The statement or run that needed it has changed nothing, and can be made again.
class Interrupted : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "interrupted while compiling"; }
};

/// While one lives, its thread asks `wants_stop` now and then as it compiles or tunes, and throws Interrupted on a yes.
/// Work of several statements or runs may thus end between two of them.
class Interruptible {
 public:
  static constexpr std::chrono::milliseconds interval{50};

  explicit Interruptible(std::function<bool()> wants_stop)
      : wants_stop_(std::move(wants_stop)), outer_(std::exchange(innermost_, this)) {}
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible() { innermost_ = outer_; }

  /// Long work calls this often.
  static void check() {
    if (innermost_ == nullptr || Clock::now() - innermost_->asked_ < interval) return;
    innermost_->asked_ = Clock::now();
    if (innermost_->wants_stop_()) throw Interrupted();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static inline thread_local Interruptible* innermost_ = nullptr;

  std::function<bool()> wants_stop_;
  Interruptible* outer_;
  Clock::time_point asked_ = Clock::now();
};

}  // namespace shoal
