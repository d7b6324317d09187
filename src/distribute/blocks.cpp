#include "distribute/blocks.hpp"

#include "plan/normalize.hpp"

namespace shoal::distribute {

ir::Interval share_of(std::int64_t rows, int rank, int ranks) {
  const auto start = [&](int which) { return rows / ranks * which + rows % ranks * which / ranks; };
  return {start(rank), start(rank + 1) - 1};
}

std::int64_t margin_of(std::int64_t rows, int ranks) {
  return std::clamp<std::int64_t>(ir::round_up(rows / ranks / 16, 8), 8, 64);
}

ir::Box owned_by(const Shape& shape, int rank, int ranks) {
  ir::Box box = plan::extent_of({.layout = {.shape = shape}});
  if (shape.rank() > 0) box[0] = share_of(shape[0], rank, ranks);
  return box;
}

ir::Box intersection(ir::Box a, const ir::Box& b, int axes) {
  for (int axis = 0; axis < axes; ++axis) a[axis] = a[axis] & b[axis];
  return a;
}

Shape shape_of(const ir::Box& box, int axes) {
  Shape shape;
  for (int axis = 0; axis < axes; ++axis) shape.push_back(box[axis].count());
  return shape;
}

ir::Layout Part::layout_of(const ir::Box& inner) const {
  ir::Layout result = layout;
  result.shape = shape_of(inner, layout.shape.rank());
  for (int axis = 0; axis < layout.shape.rank(); ++axis)
    result.origin += (inner[axis].first - box[axis].first) * layout.strides[static_cast<std::size_t>(axis)];
  return result;
}

Part stored_part(const ir::Layout& whole, Ranks ranks) {
  Part part{owned_by(whole.shape, ranks.mine, ranks.count), whole};
  if (whole.shape.rank() == 0) return part;
  const std::int64_t length = whole.shape[0], margin = margin_of(length, ranks.count);
  ir::Interval& rows = part.box[0];
  rows = {rows.first - margin, rows.last + margin};
  if (length < shortest_ring) rows = rows & ir::Interval::below(length);
  part.layout.shape[0] = rows.count();
  part.layout.elements = ir::round_up(std::max<std::int64_t>(rows.count() * whole.strides[0], 1),
                                      whole.alignment / ir::size_of(whole.type));
  return part;
}

Part stored_rows(const ir::Layout& whole, Ranks ranks, ir::Interval rows) {
  const Part stored = stored_part(whole, ranks);
  if (whole.shape.rank() == 0) return stored;
  ir::Box box = stored.box;
  box[0] = rows.empty() ? ir::Interval{box[0].first, box[0].first} : rows;
  return {box, stored.layout_of(box)};
}

}  // namespace shoal::distribute
