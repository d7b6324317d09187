#include "runtime/recycler.hpp"

#include <algorithm>

#include "support/counters.hpp"
#include "support/fail.hpp"
#include "support/readable.hpp"

namespace shoal::runtime {
namespace {

constexpr std::size_t most_idle_blocks = 4096;  // A gradient has checkpoints by the thousand.
/// So that blocks of sizes no longer asked for add little to the peak.
constexpr std::size_t idle_bytes_beside_new_block = std::size_t{256} << 20;

}  // namespace

Recycler::Recycler(std::string device, std::int64_t device_bytes, Supplier supplier)
    : device_(std::move(device)),
      device_bytes_(static_cast<std::size_t>(device_bytes)),
      supplier_(std::move(supplier)) {
  idle_.reserve(most_idle_blocks + 1);
}

Memory Recycler::allocate(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  Memory memory{.bytes = bytes};
  const auto match =
      std::find_if(idle_.rbegin(), idle_.rend(), [&](const Memory& idle) { return idle.bytes == bytes; });
  if (match == idle_.rend()) {
    memory.handle = obtain(bytes);
  } else {
    memory.handle = match->handle;
    idle_.erase(std::next(match).base());
    idle_bytes_ -= bytes;
  }
  live_bytes_ += bytes;
  counters.allocations.fetch_add(1, std::memory_order_relaxed);
  return memory;
}

std::size_t Recycler::room() const {
  return std::min(device_bytes_ - live_bytes_, static_cast<std::size_t>(supplier_.unused_bytes()) + idle_bytes_);
}

std::int64_t Recycler::available_bytes() {
  const std::lock_guard lock(mutex_);
  return static_cast<std::int64_t>(room());
}

void* Recycler::obtain(std::size_t bytes) {
  // Systems promise memory that they don't have, so the total is checked here as well.
  if (bytes <= device_bytes_ - live_bytes_) {
    for (const std::size_t kept : {idle_bytes_beside_new_block, std::size_t{0}}) {
      keep_at_most(kept, most_idle_blocks);
      if (void* const handle = supplier_.obtain(std::max<std::size_t>(bytes, 1))) return handle;
    }
  }
  const auto text = [](std::size_t count) { return readable_bytes(static_cast<double>(count)); };
  const std::size_t available = room();
  const std::string limit =
      supplier_.largest_block < available ? fmt::format(" ({} in one array)", text(supplier_.largest_block)) : "";
  throw OutOfMemory(
      fmt::format("out of memory on {}: {} asked for, but {} available{}, with {} held by arrays; "
                  "use smaller arrays or a narrower type, or free those no longer needed",
                  device_, text(bytes), text(available), limit, text(live_bytes_)));
}

void Recycler::release(const Memory& memory) noexcept {
  if (!memory.handle) return;
  const std::lock_guard lock(mutex_);
  live_bytes_ -= memory.bytes;
  idle_bytes_ += memory.bytes;
  idle_.push_back(memory);
  keep_at_most(device_bytes_ / supplier_.idle_one_in, most_idle_blocks);
}

void Recycler::keep_at_most(std::size_t bytes, std::size_t blocks) noexcept {
  while (idle_bytes_ > bytes || idle_.size() > blocks) {
    supplier_.dispose(idle_.front());
    idle_bytes_ -= idle_.front().bytes;
    idle_.erase(idle_.begin());
  }
}

}  // namespace shoal::runtime
