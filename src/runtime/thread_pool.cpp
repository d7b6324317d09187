#include "runtime/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <system_error>
#include <thread>

#include "runtime/host.hpp"
#include "support/float_mode.hpp"

namespace shoal::runtime {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t most_pieces_in_share = 16;
constexpr auto time_before_yielding = 30us;
constexpr auto time_before_sleeping = 300us;

struct Interval {
  std::int64_t first = 0;
  std::int64_t end = 0;
  [[nodiscard]] std::int64_t size() const { return end - first; }
};

std::uint32_t pack(Interval pieces) { return static_cast<std::uint32_t>(pieces.first << 16 | pieces.end); }
Interval unpack(std::uint32_t bits) { return {bits >> 16, bits & 0xffff}; }

/// What `chosen` covers when `whole` is cut into nearly equal parts.
Interval portion(Interval whole, std::int64_t parts, Interval chosen) {
  const std::int64_t each = whole.size() / parts, longer = whole.size() % parts;
  const auto start = [&](std::int64_t part) { return whole.first + part * each + std::min(part, longer); };
  return {start(chosen.first), start(chosen.end)};
}

Interval share_of(std::int64_t tasks, int workers, int owner) {
  return portion({0, tasks}, workers, {owner, owner + 1});
}
std::int64_t pieces_in(Interval share) { return std::min(share.size(), most_pieces_in_share); }

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Whether `ready` came true in time. After a while it offers the core to whoever else needs it.
template <class Condition>
bool spin_until(const Condition& ready) {
  for (std::chrono::steady_clock::time_point start;;) {
    for (int turn = 0; turn < 64; ++turn) {
      if (ready()) return true;
      relax();
    }
    const auto now = std::chrono::steady_clock::now();
    if (start == std::chrono::steady_clock::time_point()) start = now;
    if (now - start > time_before_sleeping) return false;
    if (now - start > time_before_yielding) std::this_thread::yield();
  }
}

/// Threads started meanwhile leave the process's signals to the program's own threads.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    ::sigfillset(&blocked);
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) ::sigdelset(&blocked, own);
    ::pthread_sigmask(SIG_BLOCK, &blocked, &saved_);
  }
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

 private:
  sigset_t saved_{};
};

std::atomic<ThreadPool*> current_pool{nullptr};
std::mutex starting;

ThreadPool& start_pool() {
  static const int workers = [] {
    const int threads = usable_threads();
    // Threads do not survive a fork, so the child abandons the pool in whatever state it was.
    ::pthread_atfork([] { starting.lock(); }, [] { starting.unlock(); },
                     [] {
                       current_pool = nullptr;
                       starting.unlock();
                     });
    return threads;
  }();
  const std::lock_guard lock(starting);
  if (!current_pool) current_pool = new ThreadPool(workers);
  return *current_pool;
}

}  // namespace

ThreadPool::ThreadPool(int workers) : shares_(static_cast<std::size_t>(workers)) {
  const SignalsBlocked blocked;
  try {
    for (int worker = 1; worker < workers; ++worker) std::thread(&ThreadPool::serve, this, worker).detach();
  } catch (const std::system_error&) {  // The shares of those that could not start get stolen.
  }
}

void ThreadPool::run(const Job& job) {
  if (job.tasks <= 1 || workers() == 1) {
    const FloatMode mode(job.flush_subnormals);
    if (job.tasks > 0) job.function(job.words, 0, job.tasks, 0);
    return;
  }
  const std::lock_guard lock(turn_);
  job_ = job;
  const std::int64_t pieces = std::min(job.tasks, workers() * most_pieces_in_share);
  unfinished_pieces_.store(static_cast<int>(pieces), std::memory_order_relaxed);
  for (int owner = workers() - 1; owner >= 0; --owner)
    shares_[owner].untaken.store(pack({0, pieces_in(share_of(job.tasks, workers(), owner))}),
                                 std::memory_order_release);
  if (anyone_asleep_.exchange(0)) anyone_asleep_.notify_all();

  work(0);
  while (!spin_until([&] { return unfinished_pieces_.load(std::memory_order_acquire) == 0; }))
    if (const int seen = unfinished_pieces_.load()) unfinished_pieces_.wait(seen);
}

void ThreadPool::serve(int worker) {
  ::pthread_setname_np(::pthread_self(), "shoal worker");
  for (;;) {
    await_share(worker);
    work(worker);
  }
}

void ThreadPool::await_share(int worker) {
  const auto offered = [&] { return unpack(shares_[worker].untaken.load(std::memory_order_relaxed)).size() > 0; };
  while (!spin_until(offered)) {
    anyone_asleep_.exchange(1);
    if (!offered()) anyone_asleep_.wait(1);
  }
}

void ThreadPool::work(int worker) {
  for (int step = 0; step < workers(); ++step) {
    const int owner = (worker + step) % workers();
    int done = 0;
    while (const int pieces = take_from(owner, worker)) done += pieces;
    if (done == 0 || unfinished_pieces_.fetch_sub(done) != done) continue;
    if (worker != 0) unfinished_pieces_.notify_one();
    return;
  }
}

/// Runs half of what is left of a share, and says how many pieces that was.
int ThreadPool::take_from(int owner, int worker) {
  std::atomic<std::uint32_t>& untaken = shares_[owner].untaken;
  std::uint32_t seen = untaken.load(std::memory_order_relaxed);
  Interval taken, left;
  do {
    taken = left = unpack(seen);
    const std::int64_t half = (left.size() + 1) / 2;
    if (half == 0) return 0;
    if (owner == worker) {
      taken.end = left.first += half;
    } else {
      taken.first = left.end -= half;
    }
  } while (!untaken.compare_exchange_weak(seen, pack(left), std::memory_order_acquire, std::memory_order_relaxed));

  const Interval share = share_of(job_.tasks, workers(), owner);
  const Interval tasks = portion(share, pieces_in(share), taken);
  const FloatMode mode(job_.flush_subnormals);
  job_.function(job_.words, tasks.first, tasks.end, worker);
  return static_cast<int>(taken.size());
}

ThreadPool& thread_pool() {
  ThreadPool* const pool = current_pool.load(std::memory_order_acquire);
  return pool ? *pool : start_pool();
}

}  // namespace shoal::runtime
