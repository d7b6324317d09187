#pragma once

#include <functional>

namespace shoal::queue {

/// A line of the user's.
struct Line {
  const char* file = nullptr;
  int number = 0;
};

/// What the interpreter that the library runs in, if any, does for the queue.
struct Interpreter {
  Line (*line_of_caller)() = nullptr;
  /// Asked now and then while the queue runs.
  bool (*wants_stop)() = nullptr;
  /// Calls `wait` without the interpreter's own lock, which the queue's holder may need.
  void (*stand_aside)(const std::function<void()>& wait) = nullptr;
  /// A thread that asks for that lock may now be put to sleep for good, and so must not hold the queue's meanwhile.
  bool is_ending = false;
};
inline Interpreter interpreter;

/// The queue and all stores belong to one thread at a time. It nests.
class Lock {
 public:
  Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();
};

}  // namespace shoal::queue
