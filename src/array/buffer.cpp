#include "array/buffer.hpp"

#include <mutex>
#include <unordered_set>

#include "array/recording.hpp"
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

/// The lowest and the highest offset of an element from the first.
ir::Interval reach(const Shape& shape, const Shape& strides) {
  constexpr std::int64_t farthest = std::int64_t{1} << 56U;
  ir::Interval offsets;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] <= 1) continue;
    if (!ir::Interval{-farthest / shape[axis], farthest / shape[axis]}.contains(strides[axis])) {
      fail("wrap: strides {} reach beyond any memory; they count elements, not bytes", ir::to_string(strides));
    }
    (strides[axis] < 0 ? offsets.first : offsets.last) += strides[axis] * (shape[axis] - 1);
  }
  return offsets;
}

}  // namespace

Buffer::Buffer(runtime::Backend& owner, const ir::Layout& placement, const runtime::Memory& block)
    : backend(owner), layout(placement), memory_(block) {}

Buffer::Buffer(runtime::Backend& owner, const ir::Layout& placement)
    : Buffer(owner, placement,
             is_recording() ? runtime::Memory() : owner.allocate(execute::stored_bytes(owner, placement))) {}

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

void check_lengths(const Shape& shape) {
  if (std::ranges::any_of(shape, [](std::int64_t length) { return length < 0; })) {
    fail("the shape {} has a negative length; lengths must be 0 or more", ir::to_string(shape));
  }
}

std::shared_ptr<Buffer> allocate_buffer(runtime::Backend& backend, DType type, const Shape& shape) {
  check_lengths(shape);
  const auto layout = execute::decomposed(backend, ir::Layout::owned(type, shape));
  try {
    return std::make_shared<Buffer>(backend, layout);
  } catch (const OutOfMemory& cause) {
    throw OutOfMemory(
        fmt::format("can't make the {} array of shape {}: {}", ir::name(type), ir::to_string(shape), cause.what()));
  }
}

std::shared_ptr<Buffer> borrow_buffer(runtime::Backend& backend, void* address, DType type, const Shape& shape,
                                      const Shape* strides) {
  check_lengths(shape);
  auto layout = ir::Layout::dense(type, shape);
  if (strides != nullptr && strides->rank() != shape.rank()) {
    fail("wrap: shape {} and strides {} differ in rank; give one stride for each axis", ir::to_string(shape),
         ir::to_string(*strides));
  }
  if (shape.count() == 0) return allocate_buffer(backend, type, shape);
  if (address == nullptr) fail("wrap: the address is null, but the shape {} has elements", ir::to_string(shape));
  if (strides != nullptr) layout.strides = *strides;

  const int size = ir::size_of(type);
  const ir::Interval offsets = reach(shape, layout.strides);
  std::byte* lowest = static_cast<std::byte*>(address) + offsets.first * size;
  const auto bytes = static_cast<std::size_t>(offsets.count() * size);
  const auto ends = reinterpret_cast<std::uintptr_t>(lowest) | bytes;
  if (backend.target().is_gpu() && ends % static_cast<std::size_t>(size) != 0) {
    fail("wrap: {} needs a {} address to be a multiple of {} bytes", backend.name(), ir::name(type), size);
  }

  const runtime::Memory memory = backend.borrow(lowest, bytes);
  const auto skipped = static_cast<std::int64_t>(memory.offset) / size;
  layout.origin = skipped - offsets.first;
  layout.elements = skipped + offsets.count();
  layout.alignment = 1 << std::countr_zero(ends | memory.offset | 64U);
  auto buffer = std::make_shared<Buffer>(backend, layout, memory);
  buffer->pin(lowest, bytes);
  return buffer;
}

}  // namespace shoal::detail
