#include "ir/field.hpp"

#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal::ir {
namespace {

constexpr int cache_line = 64;

Layout with_row_multiple(DType type, const Shape& shape, std::int64_t multiple) {
  // Keeps every byte count, and every sum of a few, far inside 64 bits.
  constexpr std::int64_t most_elements = std::int64_t{1} << 56U;
  Layout layout{.type = type, .shape = shape, .strides = shape, .elements = 1, .alignment = cache_line};
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    layout.strides[axis] = layout.elements;
    if (shape[axis] > most_elements || (shape[axis] > 0 && layout.elements > most_elements / shape[axis])) {
      throw OutOfMemory(fmt::format(
          "an array of shape {} would need more memory than any device has; check its lengths", to_string(shape)));
    }
    layout.elements *= axis + 1 == shape.size() ? round_up(shape[axis], multiple) : shape[axis];
  }
  layout.elements = round_up(std::max<std::int64_t>(layout.elements, 1), cache_line / size_of(type));
  return layout;
}

}  // namespace

Layout Layout::owned(DType type, const Shape& shape) {
  const bool long_rows = shape.rank() > 1 && shape[shape.size() - 1] >= 4 * cache_line / size_of(type);
  return with_row_multiple(type, shape, long_rows ? cache_line / size_of(type) : 1);
}

Layout Layout::dense(DType type, const Shape& shape) { return with_row_multiple(type, shape, 1); }

Box Field::extent() const {
  Box box;
  int axis = 0;
  for (const std::int64_t length : layout.shape) box[axis++] = Interval::below(length);
  return box;
}

bool Field::can_trade_with(const Field& other) const {
  return is_anchored() || other.is_anchored() ? version_of == other.version_of && is_anchored() == other.is_anchored()
                                              : layout == other.layout;
}

}  // namespace shoal::ir
