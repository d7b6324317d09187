#include "array/allocation.hpp"

#include "array/recording.hpp"
#include "execute/ranks/distributed_backend.hpp"
#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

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

void check_lengths(const Shape& shape) {
  if (std::ranges::any_of(shape, [](std::int64_t length) { return length < 0; })) {
    fail("the shape {} has a negative length; lengths must be 0 or more", ir::to_string(shape));
  }
}

std::shared_ptr<Buffer> allocate_buffer(runtime::Backend& backend, DType type, const Shape& shape) {
  check_lengths(shape);
  const auto layout = execute::decomposed(backend, ir::Layout::owned(type, shape));
  try {
    return std::make_shared<Buffer>(backend, layout, now());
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
  auto buffer = std::make_shared<Buffer>(backend, layout, now(), memory);
  buffer->pin(lowest, bytes);
  return buffer;
}

}  // namespace shoal::detail
