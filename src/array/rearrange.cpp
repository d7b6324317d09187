// Operations along axes: shifts, boundaries, changes of shape and reductions.
#include <shoal/math.hpp>

#include "array/recording.hpp"
#include "array/selection.hpp"
#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace {

using detail::Access;
using detail::make_node;
using detail::Node;
using detail::NodePtr;
using detail::Outside;
using detail::settle_axis;
using ir::Op;

/// A node with the type, shape and boundaries of `source`.
std::shared_ptr<Node> along(Node::Kind kind, const NodePtr& source, int axis, const NodePtr& second = {}) {
  auto node = make_node(kind, source->type, source->shape, {source, second});
  node->weak = source->weak;
  node->open_axes = source->open_axes;
  node->axis = axis;
  return node;
}

Expr wrap_axis(Outside outside, const Expr& a, int axis, const NodePtr& padding = {}) {
  auto node = along(Node::Kind::boundary, Access::node(a), settle_axis(a.shape(), axis, "a boundary"), padding);
  node->outside = outside;
  node->open_axes |= ir::bit(node->axis);
  return Access::expr(node);
}

Expr wrap_all(Outside outside, Expr a, const NodePtr& padding = {}) {
  for (int axis = 0; axis < a.rank(); ++axis) a = wrap_axis(outside, a, axis, padding);
  return a;
}

NodePtr padding_for(const Expr& a, const Expr& value) {
  if (value.rank() != 0) {
    fail("padded: the value outside must be one number, but it has the shape {}; join arrays with concatenate",
         ir::to_string(value.shape()));
  }
  return detail::make_cast(Access::node(value), a.dtype());
}

Expr reduce(Op op, const Expr& a, std::optional<int> axis, bool average = false) {
  const std::string_view what = op != Op::add ? (op == Op::min ? "amin" : "amax") : average ? "mean" : "sum";
  const int folded = axis ? settle_axis(a.shape(), *axis, what) : -1;
  Shape kept;
  std::int64_t count = 1;
  for (int i = 0; i < a.rank(); ++i) {
    const std::int64_t length = a.shape()[static_cast<std::size_t>(i)];
    if (axis && i != folded) {
      kept.push_back(length);
    } else {
      count *= length;
    }
  }
  if (count == 0 && op != Op::add)
    fail("{} of no elements has no value: the shape is {}", what, ir::to_string(a.shape()));

  const bool widens = op == Op::add && !ir::is_float(a.dtype());
  const DType wide = average ? DType::float64 : DType::int64;
  auto node = make_node(Node::Kind::reduce, widens ? wide : a.dtype(), kept, {Access::node(a)});
  node->op = op;
  node->axis = folded;
  node->divisor = average ? count : 1;
  node->made = detail::now();
  return Access::expr(node);
}

Expr join(const Expr& first, const Expr& second, int axis) {
  const auto joined = static_cast<std::size_t>(axis);
  Shape a = first.shape();
  Shape b = second.shape();
  const std::int64_t length = std::exchange(a[joined], 1) + std::exchange(b[joined], 1);
  Shape shape = detail::broadcast(a, b, fmt::format("concatenate, apart from axis {}", axis));
  shape[joined] = length;
  const DType type = detail::promote(first.dtype(), second.dtype());
  auto node = make_node(Node::Kind::concatenate, type, shape,
                        {detail::make_cast(Access::node(first), type), detail::make_cast(Access::node(second), type)});
  node->axis = axis;
  return Access::expr(node);
}

}  // namespace

Expr shift(const Expr& a, int axis, std::int64_t distance) {
  constexpr std::int64_t farthest = std::int64_t{1} << 48U;
  if (distance < -farthest || distance > farthest)
    fail("shift: the distance is at most {}, not {}", farthest, distance);
  auto node = along(Node::Kind::shift, Access::node(a), settle_axis(a.shape(), axis, "shift"));
  node->distance = distance;
  return Access::expr(node);
}

Expr periodic(const Expr& a) { return wrap_all(Outside::periodic, a); }
Expr periodic(const Expr& a, int axis) { return wrap_axis(Outside::periodic, a, axis); }
Expr clamped(const Expr& a) { return wrap_all(Outside::clamped, a); }
Expr clamped(const Expr& a, int axis) { return wrap_axis(Outside::clamped, a, axis); }
Expr mirrored(const Expr& a) { return wrap_all(Outside::mirrored, a); }
Expr mirrored(const Expr& a, int axis) { return wrap_axis(Outside::mirrored, a, axis); }
Expr padded(const Expr& a, const Expr& value) { return wrap_all(Outside::padded, a, padding_for(a, value)); }
Expr padded(const Expr& a, const Expr& value, int axis) {
  return wrap_axis(Outside::padded, a, axis, padding_for(a, value));
}

Expr concatenate(const std::vector<Expr>& pieces, int axis) {
  if (pieces.empty()) fail("concatenate needs at least one piece");
  axis = settle_axis(pieces[0].shape(), axis, "concatenate");
  Expr result = pieces[0];
  for (const Expr& piece : std::span(pieces).subspan(1)) {
    if (piece.rank() != result.rank()) {
      fail("concatenate: the shapes {} and {} differ in rank; slice with range(i, i + 1) to keep an axis",
           ir::to_string(pieces[0].shape()), ir::to_string(piece.shape()));
    }
    result = join(result, piece, axis);
  }
  return result;
}

Expr stack(const std::vector<Expr>& pieces, int axis) {
  if (pieces.empty()) fail("stack needs at least one piece");
  Expr common = pieces[0];
  for (const Expr& piece : pieces) {
    detail::broadcast(common.shape(), piece.shape(), "stack");
    common = where(true, common, piece);
  }
  axis = settle_axis(common.shape(), axis, "stack", 1);
  std::vector<Expr> layers;
  layers.reserve(pieces.size());
  for (const Expr& piece : pieces)
    layers.push_back(expand_dims(broadcast_to(cast(piece, common.dtype()), common.shape()), axis));
  return concatenate(layers, axis);
}

Expr slice_axis(const Expr& a, int axis, const detail::Subscript& subscript) {
  return Access::expr(detail::make_select(
      Access::node(a), detail::subscripted_along(detail::select_all(a.shape()), axis, subscript, nullptr)));
}

Expr expand_dims(const Expr& a, int axis) { return slice_axis(a, axis, new_axis); }

Expr broadcast_to(const Expr& a, const Shape& shape) {
  detail::check_countable(shape);
  if (a.rank() > shape.rank() || !detail::broadcasts_to(a.shape(), shape)) {
    fail(
        "broadcast_to: the shape {} does not broadcast to {}; from the last on, each axis must be equal or of length 1",
        ir::to_string(a.shape()), ir::to_string(shape));
  }
  detail::Selection selection{.shape = shape};
  for (std::size_t axis = 0; axis < a.shape().size(); ++axis) {
    const std::size_t paired = axis + shape.size() - a.shape().size();
    if (a.shape()[axis] == shape[paired]) selection.picks[axis] = {.step = 1, .axis = static_cast<int>(paired)};
  }
  return Access::expr(detail::make_select(Access::node(a), selection));
}

Expr reshape(const Expr& a, const Shape& shape) {
  Shape settled = shape;
  const std::int64_t count = a.shape().count();
  const auto open = static_cast<std::size_t>(std::ranges::find(shape, -1) - shape.begin());
  if (open < shape.size()) settled[open] = 1;
  detail::check_countable(settled);
  if (open < shape.size() && settled.count() > 0) settled[open] = count / settled.count();
  if (settled.count() != count) {
    fail("reshape: the {} elements of the shape {} don't fill the shape {}", count, ir::to_string(a.shape()),
         ir::to_string(shape));
  }
  if (count == 0) return broadcast_to(cast(0, a.dtype()), settled);
  auto node = make_node(Node::Kind::reshape, a.dtype(), settled, {Access::node(a)});
  node->weak = Access::node(a)->weak;
  return Access::expr(node);
}

Expr interior(const Expr& a, std::int64_t width) {
  return Access::expr(
      detail::make_select(Access::node(a), detail::interior_of(detail::select_all(a.shape()), width, nullptr)));
}

Expr transpose(const Expr& a) {
  return Access::expr(detail::make_select(Access::node(a), detail::transposed(detail::select_all(a.shape()))));
}

Expr sum(const Expr& a) { return reduce(Op::add, a, {}); }
Expr sum(const Expr& a, int axis) { return reduce(Op::add, a, axis); }
Expr mean(const Expr& a) { return reduce(Op::add, a, {}, true); }
Expr mean(const Expr& a, int axis) { return reduce(Op::add, a, axis, true); }
Expr amin(const Expr& a) { return reduce(Op::min, a, {}); }
Expr amin(const Expr& a, int axis) { return reduce(Op::min, a, axis); }
Expr amax(const Expr& a) { return reduce(Op::max, a, {}); }
Expr amax(const Expr& a, int axis) { return reduce(Op::max, a, axis); }

}  // namespace shoal
