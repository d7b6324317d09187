// Each thread of a block is a fiber. The order of things is the least kind that CUDA allows: a warp runs all the way to
// the next barrier before another starts, warps and blocks take turns in an order that changes, and an asynchronous
// copy spoils its target at once and arrives only when it is waited for.
#undef _FORTIFY_SOURCE  // Its longjmp refuses to change stacks.
#include "grid.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <span>

#include "support/float_mode.hpp"

namespace {

constexpr std::size_t page = 4096, fence_bytes = 256 * page, stack_bytes = std::size_t{1} << 20U;
constexpr std::size_t most_shared_bytes = 64 * page;
constexpr unsigned warp_lanes = 32;
constexpr int junk = 0x7b;

std::size_t in_whole_pages(std::size_t bytes) { return (bytes + page - 1) / page * page; }

std::byte* map_fenced(std::size_t bytes) {
  void* const all =
      mmap(nullptr, bytes + 2 * fence_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (all == MAP_FAILED) return nullptr;
  std::byte* const start = static_cast<std::byte*>(all) + fence_bytes;
  return mprotect(start, bytes, PROT_READ | PROT_WRITE) == 0 ? start : nullptr;
}

void require(bool holds, const char* otherwise, int line = 0) {
  if (holds) return;
  std::fprintf(stderr, line > 0 ? "mock GPU: %s, at line %d of its kernel\n" : "mock GPU: %s\n", otherwise, line);
  std::abort();
}

class Thread final : public MockThread {
 public:
  enum class State : std::uint8_t { ready, at_shuffle, at_barrier, ended };

  void start(const MockLaunch& launch, unsigned number, unsigned of_block, std::byte* memory) {
    launch_ = &launch;
    thread = {number}, block = {of_block}, threads = {launch.threads}, blocks = {launch.blocks};
    shared = reinterpret_cast<unsigned char*>(memory);
    state = State::ready;
    copies_.clear();
    groups_ = 0;
  }

  /// Until it meets others, or ends.
  void resume() {
    *launch_->kernel->current = this;
    if (!launch_->kernel->has_meetings) return run();
    if (_setjmp(scheduler_) != 0) return;
    if (has_stack_) _longjmp(own_, 1);
    has_stack_ = true;
    starting = this;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = map_fenced(stack_bytes), .ss_size = stack_bytes};
    makecontext(&context, &Thread::run_forever, 0);
    setcontext(&context);
  }

  void meet_block(int at) override { pause(State::at_barrier, at); }

  unsigned long long shuffle(unsigned long long mine, int lanes_on, int at) override {
    bits = mine;
    distance = lanes_on;
    pause(State::at_shuffle, at);
    return bits;
  }

  void start_copy(unsigned to, const void* from, int bytes) override {
    const auto size = static_cast<unsigned>(bytes);
    require(to % size == 0 && reinterpret_cast<std::uintptr_t>(from) % size == 0, "a copy is not aligned");
    require(to < launch_->shared_bytes && to + size <= launch_->shared_bytes, "a copy ends outside shared memory");
    std::memset(shared + to, junk, size);
    copies_.push_back({to, from, size, groups_});
  }
  void commit_copies() override { ++groups_; }
  void wait_for_copies(int pending) override {
    for (; !copies_.empty() && copies_.front().group < groups_ - pending; copies_.pop_front())
      std::memcpy(shared + copies_.front().to, copies_.front().from, copies_.front().bytes);
  }

  State state = State::ended;
  int line = 0;  ///< At which it waits.
  unsigned long long bits = 0;
  int distance = 0;

 private:
  struct Copy {
    unsigned to;
    const void* from;
    unsigned bytes;
    int group;
  };

  static void run_forever() {
    for (Thread* const self = starting;; self->pause(State::ended, 0)) self->run();
  }

  void run() {
    launch_->kernel->run(launch_->words.data());
    state = State::ended;
  }

  /// Unlike swapcontext, these make no system call.
  void pause(State now, int at) {
    state = now;
    line = at;
    if (_setjmp(own_) == 0) _longjmp(scheduler_, 1);
  }

  static inline Thread* starting = nullptr;
  const MockLaunch* launch_ = nullptr;
  bool has_stack_ = false;
  std::jmp_buf own_{}, scheduler_{};
  std::deque<Copy> copies_;
  int groups_ = 0;
};

void run_to_barrier(std::span<Thread> warp) {
  const auto shuffles = [](const Thread& lane) { return lane.state == Thread::State::at_shuffle; };
  for (;;) {
    for (Thread& lane : warp) {
      if (lane.state != Thread::State::ended) lane.resume();
    }
    const auto first = std::ranges::find_if(warp, shuffles);
    if (first == warp.end()) return;
    const auto is_there = [&](const Thread& lane) { return shuffles(lane) && lane.line == first->line; };
    require(std::ranges::count_if(warp, is_there) == warp_lanes, "only a part of a warp shuffles", first->line);
    std::array<unsigned long long, warp_lanes> shown{};
    std::ranges::transform(warp, shown.begin(), &Thread::bits);
    for (unsigned lane = 0; lane < warp_lanes; ++lane) {
      const unsigned other = lane + static_cast<unsigned>(warp[lane].distance);
      if (other < warp_lanes) warp[lane].bits = shown[other];
    }
  }
}

void run_block(std::span<Thread> threads, bool backwards) {
  const std::size_t warps = (threads.size() + warp_lanes - 1) / warp_lanes;
  for (;;) {
    for (std::size_t turn = 0; turn < warps; ++turn) {
      const std::size_t first = (backwards ? warps - 1 - turn : turn) * warp_lanes;
      run_to_barrier(threads.subspan(first, std::min<std::size_t>(warp_lanes, threads.size() - first)));
    }
    const auto waiting = std::ranges::find(threads, Thread::State::at_barrier, &Thread::state);
    if (waiting == threads.end()) return;
    for (const Thread& thread : threads) {
      require(thread.state == Thread::State::at_barrier && thread.line == waiting->line,
              "only a part of a block comes to a barrier", waiting->line);
    }
  }
}

}  // namespace

void run_grid(const MockLaunch& launch) {
  static auto& threads = *new std::array<Thread, 1024>;
  static std::byte* const shared_end = map_fenced(most_shared_bytes) + most_shared_bytes;
  static unsigned launches = 0;
  const shoal::FloatMode mode(launch.kernel->flushes_subnormals);
  std::byte* const shared = shared_end - (launch.shared_bytes + 15) / 16 * 16;
  ++launches;
  for (unsigned turn = 0; turn < launch.blocks; ++turn) {
    const unsigned block = launches % 2 == 0 ? turn : launch.blocks - 1 - turn;
    std::memset(shared, junk, launch.shared_bytes);
    for (unsigned number = 0; number < launch.threads; ++number) threads[number].start(launch, number, block, shared);
    run_block(std::span(threads).first(launch.threads), (launches / 2 + turn) % 2 == 1);
  }
}

std::byte* allocate_fenced(std::size_t bytes) {
  constexpr std::size_t most_junk = std::size_t{32} << 20U;
  std::byte* const start = map_fenced(in_whole_pages(bytes));
  if (start != nullptr) std::memset(start, junk, std::min(in_whole_pages(bytes), most_junk));
  return start;
}

void free_fenced(std::byte* start, std::size_t bytes) {
  munmap(start - fence_bytes, in_whole_pages(bytes) + 2 * fence_bytes);
}
