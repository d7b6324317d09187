#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

namespace shoal::runtime {

/// Runs numbered tasks on the caller's thread, which is worker 0, and on others that wait for them.
///
/// Worker w always starts on the w-th contiguous share of the tasks, so it finds its data in its own cache. When done
/// it steals from the far ends of the other shares. The caller steals too, and thus never waits for a worker that
/// has not begun: on a crowded machine it simply does everything itself.
class ThreadPool {
 public:
  /// The arguments of a CPU kernel.
  using Function = void (*)(const std::uint64_t* words, std::int64_t first_task, std::int64_t end_task, int worker);
  struct Job {
    Function function = nullptr;
    const std::uint64_t* words = nullptr;
    std::int64_t tasks = 0;
    bool flush_subnormals = false;
  };

  /// The threads use the pool until the process ends, so it must never be destroyed.
  explicit ThreadPool(int workers);

  [[nodiscard]] int workers() const { return static_cast<int>(shares_.size()); }
  /// Returns when all tasks are done. Does not allocate. Callers on several threads take turns.
  void run(const Job& job);

  /// Calls `body(first_task, end_task)`, which must not throw.
  template <class Body>
  void for_ranges(std::int64_t tasks, const Body& body) {
    const auto call = [](const std::uint64_t* words, std::int64_t first, std::int64_t end, int /*worker*/) {
      (*reinterpret_cast<const Body*>(words[0]))(first, end);
    };
    const std::uint64_t address = reinterpret_cast<std::uintptr_t>(&body);
    run({call, &address, tasks});
  }

 private:
  struct alignas(128) Share {
    /// The range of its pieces that nobody has taken. Whoever takes one may read job_ until it reports it done.
    std::atomic<std::uint32_t> untaken{0};
  };

  void serve(int worker);
  void await_share(int worker);
  void work(int worker);
  int take_from(int owner, int worker);

  std::vector<Share> shares_;
  std::mutex turn_;
  alignas(128) Job job_;
  alignas(128) std::atomic<int> unfinished_pieces_{0};
  alignas(128) std::atomic<int> anyone_asleep_{0};
};

/// The process's pool, of usable_threads() workers. The child of a fork gets a new one.
ThreadPool& thread_pool();

}  // namespace shoal::runtime
