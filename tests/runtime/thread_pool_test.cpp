#include "runtime/thread_pool.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

namespace shoal::runtime {
namespace {

constexpr int crowd = 7;

/// More workers than most machines that run the tests have cores.
ThreadPool& crowded_pool() {
  static auto& pool = *new ThreadPool(crowd);
  return pool;
}

bool runs_each_task_once(ThreadPool& pool, int tasks) {
  std::vector<int> runs(tasks);
  pool.for_ranges(tasks, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t task = first; task < end; ++task) ++runs[task];
  });
  return std::count(runs.begin(), runs.end(), 1) == tasks;
}

TEST(ThreadPool, RunsEachTaskOnceForSeveralCallers) {
  std::array<std::jthread, 3> callers;
  for (std::jthread& caller : callers)
    caller = std::jthread([] {
      for (int round = 0; round < 3000; ++round) ASSERT_TRUE(runs_each_task_once(crowded_pool(), round % 300)) << round;
    });
}

TEST(ThreadPool, CountsPast32Bits) {
  constexpr std::int64_t tasks = (std::int64_t{1} << 62) + 5;
  std::atomic<std::int64_t> total{0};
  crowded_pool().for_ranges(tasks, [&](std::int64_t first, std::int64_t end) { total += end - first; });
  EXPECT_EQ(total, tasks);
}

TEST(ThreadPool, WakesEveryWorkerForItsOwnShare) {
  static std::array<std::int64_t, crowd> task_of;
  static std::atomic<int> arrived;
  const auto meet = [](const std::uint64_t*, std::int64_t task, std::int64_t, int worker) {
    task_of.at(worker) = task;
    for (++arrived; arrived < crowd;) std::this_thread::yield();
  };
  for (int round = 0; round < 3; ++round) {
    arrived = 0;
    task_of.fill(-1);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    crowded_pool().run({meet, nullptr, crowd});
    for (int worker = 0; worker < crowd; ++worker) EXPECT_EQ(task_of.at(worker), worker);
  }
}

TEST(ThreadPool, WorksInTheChildOfAForkMadeWhileItIsBusy) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "the sanitizers can't follow a fork of several threads";
#endif
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(runs_each_task_once(thread_pool(), 1000));
  });
  for (int round = 0; round < 10; ++round) {
    EXPECT_TRUE(runs_each_task_once(thread_pool(), 1000));
    const pid_t child = ::fork();
    if (child == 0) {
      ::alarm(30);
      ::_exit(runs_each_task_once(thread_pool(), 1000) ? 0 : 1);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
}

}  // namespace
}  // namespace shoal::runtime
