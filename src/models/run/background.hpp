#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace shoal::models {

/// Runs tasks in order on a thread of its own. After one has failed the rest are dropped, and each call throws.
class Background {
 public:
  /// Waiting tasks hold at most `budget` bytes, unless one alone holds more.
  explicit Background(std::size_t budget);
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  /// Finishes what was submitted.
  ~Background();

  /// Waits until there is room for a task that holds `bytes`.
  void submit(std::size_t bytes, std::function<void()> task);
  /// Waits for every task.
  void drain();

 private:
  struct Task {
    std::size_t bytes;
    std::function<void()> run;
  };

  void work();

  std::size_t budget_, held_ = 0;
  std::deque<Task> tasks_;  // The first is the one that is running.
  std::exception_ptr failure_;
  bool closing_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace shoal::models
