#include "array/queue/placement.hpp"

#include "array/queue/queue.hpp"
#include "array/recording.hpp"
#include "array/selection.hpp"
#include "array/transfer.hpp"
#include "support/fail.hpp"

namespace shoal::queue {

using detail::Access;
using detail::Pick;
using detail::Selection;

bool Placement::is_everything() const {
  if (whole.padding == 0)
    return cells_of(shape) == cells_of(whole.shape) && Strided{{}, 0, shape, steps}.is_contiguous();
  const Steps strides = whole.steps();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && steps[axis] != strides[axis]) return false;
  }
  return shape == whole.shape;
}

std::optional<Selection> Placement::as_slices() const {
  if (shape == whole.shape && is_everything()) return detail::select_all(shape);
  Selection selection{.shape = shape};
  if (cells_of(shape) == 0) return selection;
  const Steps strides = whole.steps();
  const std::size_t rank = whole.shape.size();
  for (std::size_t axis = 0; axis < rank; ++axis) selection.picks[axis].start = whole.position_of(offset, axis);
  for (std::size_t own = 0; own < shape.size(); ++own) {
    if (shape[own] == 1 || steps[own] == 0) continue;
    const auto runs_along = [&](std::size_t axis) {
      const Pick& pick = selection.picks[axis];
      const std::int64_t last = pick.start + steps[own] / strides[axis] * (shape[own] - 1);
      return pick.axis < 0 && steps[own] % strides[axis] == 0 && last >= 0 && last < whole.shape[axis];
    };
    std::size_t axis = 0;
    while (axis < rank && !runs_along(axis)) ++axis;
    if (axis == rank) return {};
    selection.picks[axis].step = steps[own] / strides[axis];
    selection.picks[axis].axis = static_cast<int>(own);
  }
  return selection;
}

Expr Placement::offsets() const {
  detail::NodePtr number = Access::node(broadcast_to(offset, shape));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    Selection along{.shape = shape};
    along.picks[0] = {.step = 1, .axis = static_cast<int>(axis)};
    const detail::NodePtr index = detail::make_node(detail::Node::Kind::position, DType::int64, {shape[axis]});
    number = Access::node(Access::expr(number) + Access::expr(detail::make_select(index, along)) * steps[axis]);
  }
  return Access::expr(number);
}

Selection Placement::selection() const {
  const std::optional<Selection> slices = as_slices();
  return slices ? *slices : selection_at(whole, offsets());
}

Selection selection_at(const Frame& whole, const Expr& offsets) {
  const Steps strides = whole.steps();
  std::vector<detail::Subscript> subscripts;
  for (std::size_t axis = 0; axis < whole.shape.size(); ++axis) {
    const Expr row = strides[axis] == 1 ? offsets : floor_div(offsets, strides[axis]);
    subscripts.emplace_back(axis == 0 ? row : row % whole.padded()[axis]);
  }
  return detail::subscripted(detail::select_all(whole.shape), subscripts, nullptr);
}

detail::AnyView view_of(const Strided& array) {
  flush("an array for a statement or a Program");
  const std::shared_ptr<detail::Buffer>& buffer = array.store->buffer();
  return Access::view(buffer, Placement{array.store->frame, array.offset, array.shape, array.steps}.selection());
}

Strided copy_of(const Expr& values) {
  if (detail::is_in_loop()) detail::refuse_while_recording("making an array");
  runtime::Backend* const backend = Access::node(values)->backend;
  if (backend != nullptr && backend != &device()) {
    fail("an array on {} meets one of shoal.numpy's, which are on {}; move it with to(device)", backend->name(),
         device().name());
  }
  const detail::AnyView copy = detail::allocate_dense(values.dtype(), values.shape(), Access::device(device()));
  detail::submit({.target = Access::node(copy), .value = Access::node(values)});
  return Strided::of(Store::on(Access::buffer(copy)));
}

}  // namespace shoal::queue
