#pragma once

#include <span>

#include "array/access.hpp"

/// The arithmetic of subscripts, which views and expressions share.
namespace shoal::detail {

Selection select_all(const Shape& shape);
/// `base` under further subscripts. Errors name `buffer`, if there is one.
Selection subscripted(const Selection& base, std::span<const Subscript> subscripts, const Buffer* buffer);
Selection subscripted_along(const Selection& base, int axis, const Subscript& subscript, const Buffer* buffer);
Selection interior_of(const Selection& base, std::int64_t width, const Buffer* buffer);
Selection transposed(const Selection& base);
/// With an axis of length 1 before `axis`, as NumPy's None adds. `base` has no arrays of positions.
Selection with_new_axis(const Selection& base, int axis);

/// An axis that may count from the last, counted from the first. `what` names the operation in the error.
int settle_axis(const Shape& shape, int axis, std::string_view what, int added_axes = 0);

/// Where the selected elements lie in memory, in elements from its handle.
struct Placement {
  std::int64_t first = 0;
  Shape strides;
};
Placement place(const Selection& selection, const ir::Layout& layout);
/// Whether two of the selected elements can have one address.
bool overlaps_itself(const Selection& selection, const ir::Layout& layout);

/// A Range with its bounds settled.
struct Run {
  std::int64_t first;
  std::int64_t step;
  std::int64_t count;
};
Run run_between(std::int64_t start, std::int64_t stop, const RangeParts& range);

}  // namespace shoal::detail
