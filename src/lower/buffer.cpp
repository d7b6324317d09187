#include "lower/buffer.hpp"

#include <mutex>
#include <unordered_set>

#include "execute/ranks/distributed_backend.hpp"
#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

/// Only pinned buffers can overlap one another.
struct PinnedBuffers {
  std::mutex mutex;
  std::unordered_set<Buffer*> all;
};

PinnedBuffers& pinned_buffers() {
  static auto* const registry = new PinnedBuffers;  // Static arrays may outlive any static of ours.
  return *registry;
}

}  // namespace

Buffer::Buffer(runtime::Backend& owner, const ir::Layout& placement, const Moment& when, const runtime::Memory& block)
    : Identity{when}, backend(owner), layout(placement), memory_(block) {}

Buffer::Buffer(runtime::Backend& owner, const ir::Layout& placement, const Moment& when)
    : Buffer(owner, placement, when,
             when.recording != 0 ? runtime::Memory() : owner.allocate(execute::stored_bytes(owner, placement))) {}

runtime::Memory& Buffer::take_memory() const {
  memory_ = backend.allocate(execute::stored_bytes(backend, layout));
  backend.zero(memory_);
  return memory_;
}

Buffer::~Buffer() {
  if (pinned()) {
    const std::scoped_lock lock(pinned_buffers().mutex);
    pinned_buffers().all.erase(this);
  }
  if (memory_.handle != nullptr) backend.release(memory_);
}

void Buffer::upload(const void* from) const {
  if (execute::DistributedBackend* const ranks = execute::DistributedBackend::of(backend))
    return ranks->write(memory(), layout, ir::Field{layout}.extent(), static_cast<const std::byte*>(from));
  const auto bytes = static_cast<std::size_t>(layout.shape.count() * ir::size_of(layout.type));
  backend.upload(memory(), {.bytes = bytes, .pitch = bytes}, from);
}

void Buffer::pin(const void* address, std::size_t bytes) {
  const std::scoped_lock lock(pinned_buffers().mutex);
  if (pinned()) return;
  begin_ = reinterpret_cast<std::uintptr_t>(address);
  end_ = begin_ + bytes;
  for (Buffer* other : pinned_buffers().all) {
    if (overlaps(*other)) has_aliases_ = other->has_aliases_ = true;
  }
  pinned_buffers().all.insert(this);
}

void Buffer::advance_version() { version_.store(version() + 1, std::memory_order_relaxed); }

void Buffer::mark_written() {
  if (!has_aliases_.load(std::memory_order_relaxed)) return advance_version();
  const std::scoped_lock lock(pinned_buffers().mutex);
  for (Buffer* other : pinned_buffers().all) {
    if (overlaps(*other)) other->advance_version();
  }
}

std::string Buffer::describe() const {
  const std::string kind = fmt::format("{} array of shape {}", ir::name(layout.type), ir::to_string(layout.shape));
  return name.empty() ? "the " + kind : fmt::format("{} (the {})", name, kind);
}

void require_unreplaced(const Buffer& buffer) {
  if (!buffer.is_replaced) return;
  fail(
      "a view or a Program of {} is used after another array, with programs of its own, was moved into its variable; "
      "make it anew, or assign without std::move to copy the elements",
      buffer.describe());
}

}  // namespace shoal::detail
