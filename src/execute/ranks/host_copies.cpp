#include "execute/ranks/host_copies.hpp"

#include <cstring>

namespace shoal::execute {
namespace {

/// Calls `copy(rows, dense_offset)` for as few sets of equally spaced rows as make up `place`.
template <class Copy>
void for_each_rows(const ir::Layout& place, const Copy& copy) {
  if (place.shape.count() == 0) return;
  const auto bytes = [&](std::int64_t elements) {
    return static_cast<std::size_t>(elements * ir::size_of(place.type));
  };
  std::size_t outer = place.shape.size();
  std::int64_t length = 1, rows = 1;
  for (; outer > 0 && place.strides[outer - 1] == length; --outer) length *= place.shape[outer - 1];
  const std::int64_t pitch = outer > 0 ? place.strides[outer - 1] : length;
  constexpr std::int64_t longest_pitch = std::int64_t{1} << 27U;  // Of a GPU's copy engine.
  for (; outer > 0 && place.strides[outer - 1] == pitch * rows && pitch <= longest_pitch; --outer)
    rows *= place.shape[outer - 1];

  for (std::int64_t set = 0; set < place.shape.count() / (rows * length); ++set) {
    std::int64_t first = place.origin, rest = set;
    for (std::size_t axis = outer; axis-- > 0; rest /= place.shape[axis])
      first += rest % place.shape[axis] * place.strides[axis];
    copy(runtime::Rows{bytes(first), bytes(length), static_cast<std::size_t>(rows), bytes(rows > 1 ? pitch : length)},
         bytes(set * rows * length));
  }
}

}  // namespace

void download(runtime::Backend& device, std::byte* to, const runtime::Memory& from, const ir::Layout& place) {
  for_each_rows(place, [&](const runtime::Rows& rows, std::size_t at) { device.download(to + at, from, rows); });
}

void upload(runtime::Backend& device, const runtime::Memory& to, const ir::Layout& place, const std::byte* from) {
  for_each_rows(place, [&](const runtime::Rows& rows, std::size_t at) { device.upload(to, rows, from + at); });
}

void gather(std::byte* to, const std::byte* from, const ir::Layout& place) {
  for_each_rows(place, [&](const runtime::Rows& rows, std::size_t at) {
    for (std::size_t row = 0; row < rows.count; ++row)
      std::memcpy(to + at + row * rows.bytes, from + rows.offset + row * rows.pitch, rows.bytes);
  });
}

void scatter(std::byte* to, const ir::Layout& place, const std::byte* from) {
  for_each_rows(place, [&](const runtime::Rows& rows, std::size_t at) {
    for (std::size_t row = 0; row < rows.count; ++row)
      std::memcpy(to + rows.offset + row * rows.pitch, from + at + row * rows.bytes, rows.bytes);
  });
}

std::size_t dense_bytes(const ir::Layout& place) {
  return static_cast<std::size_t>(place.shape.count() * ir::size_of(place.type));
}

}  // namespace shoal::execute
