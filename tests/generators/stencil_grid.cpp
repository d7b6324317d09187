#include "generators/stencil_grid.hpp"

#include <algorithm>

namespace shoal::test {
namespace {

/// From one cell to several tiles along each axis, yet few enough cells for the interpreter.
Shape random_cells(Dice& dice, Schedule schedule) {
  const bool is_resident = schedule == Schedule::resident;
  const int rank = is_resident ? dice.pick({1, 1, 1, 2, 2, 3}) : dice.pick({1, 2, 2, 2, 2, 2, 3, 3, 3});
  std::vector<std::int64_t> most;
  if (dice.chance(0.12)) {
    most.assign(static_cast<std::size_t>(rank), dice.pick({2, 5, 9}));
  } else if (rank == 1) {
    most = {is_resident ? dice.pick({100, 700, 1500}) : dice.pick({300, 5000, 30'000})};
  } else if (is_resident) {
    most = rank == 2 ? std::vector<std::int64_t>{36, 40} : std::vector<std::int64_t>{9, 11, 14};
  } else if (rank == 2) {
    most = dice.pick<std::vector<std::int64_t>>({{70, 90}, {160, 330}, {36, 1700}, {700, 60}});
  } else {
    most = dice.pick<std::vector<std::int64_t>>({{20, 24, 40}, {16, 90, 45}, {14, 22, 220}, {100, 20, 30}});
  }
  Shape cells;
  for (const std::int64_t limit : most) {
    const std::int64_t length = dice.between(limit < 10 ? 1 : limit / 2, limit);
    cells.push_back(length > 16 && dice.chance(0.2) ? length / 16 * 16 : length);
  }
  return cells;
}

}  // namespace

StencilGrid::StencilGrid(Dice& dice, Schedule schedule) : StencilGrid(dice, random_cells(dice, schedule), 4) {}

StencilGrid::StencilGrid(Dice& dice, const Shape& cells, int longest_radius)
    : dice_(dice),
      cells_(cells),
      radius_(std::min(dice.pick({1, 1, 1, 1, 1, 2, 2, 3, 4}), longest_radius)),
      has_diagonals_(dice.chance(0.4)),
      is_staggered_(dice.chance(0.5)) {
  const auto kind = [&] { return dice.pick({"", "", "", "periodic", "periodic", "clamped", "mirrored", "padded"}); };
  const bool differs_by_axis = dice.chance(0.35);
  boundaries_.emplace_back(kind());
  for (int axis = 1; axis < rank(); ++axis) boundaries_.push_back(differs_by_axis ? kind() : boundaries_[0]);
}

Shape StencilGrid::zero() const { return std::vector<int>(cells_.size(), 0); }

Shape StencilGrid::field_shape() {
  Shape shape = cells_;
  const int axis = dice_.below(rank());
  if (is_staggered_ && boundaries_[axis] != "periodic" && dice_.chance(0.7)) ++shape[axis];
  return shape;
}

Box StencilGrid::updated_box(const Shape& shape) {
  Box box{zero(), shape};
  for (int axis = 0; axis < rank(); ++axis) {
    const std::int64_t extra = shape[axis] - cells_[axis];
    const std::int64_t margin = keeps_inside(axis) ? radius_ : dice_.chance(0.1) ? 1 : 0;
    if (shape[axis] <= 2 * margin + extra) continue;
    box.start[axis] = std::max(margin, extra);
    box.stop[axis] -= std::max(margin, extra);
  }
  return box;
}

Shape StencilGrid::offset() {
  Shape move = zero();
  const int main_axis = dice_.below(rank());
  for (int axis = 0; axis < rank(); ++axis) {
    if (axis != main_axis && !(has_diagonals_ && dice_.chance(0.5))) continue;
    const std::int64_t distance = dice_.between(1, radius_);
    move[axis] = dice_.chance(0.5) ? distance : -distance;
  }
  return move;
}

std::int64_t StencilGrid::position(std::int64_t length) {
  return dice_.chance(0.3) ? dice_.pick<std::int64_t>({0, length - 1}) : dice_.between(0, length - 1);
}

Term StencilGrid::bounded(const Term& values, int axis) const {
  if (boundaries_[axis] != "padded")
    return call_along(keeps_inside(axis) ? "clamped" : boundaries_[axis], values, axis);
  return padded(values, values.is_boolean() ? Term(Expr(true), "true") : Term(axis), axis);
}

std::optional<Term> StencilGrid::read(const Patch& patch, const Box& box, const Shape& offset) const {
  Term values = patch.values;
  Box part = box;
  for (int axis = 0; axis < rank(); ++axis) {
    const std::int64_t extent = box.stop[axis] - box.start[axis];
    const std::int64_t slack = values.shape()[axis] - extent;
    if (slack < 0) return std::nullopt;
    const std::int64_t wanted = box.start[axis] + offset[axis] - patch.origin[axis];
    part.start[axis] = std::clamp<std::int64_t>(wanted, 0, slack);
    part.stop[axis] = part.start[axis] + extent;
    if (wanted != part.start[axis] && !keeps_inside(axis)) {
      values = shift(bounded(values, axis), axis, wanted - part.start[axis]);
    }
  }
  return part.start == zero() && part.stop == values.shape() ? values : values(slices(part));
}

Term StencilGrid::read(const Term& array, const Box& box, const Shape& offset, const std::vector<Term>& at) const {
  Term values = array;
  Subscripts cell;
  for (int axis = 0; axis < rank(); ++axis) {
    const bool leaves = box.start[axis] + offset[axis] < 0 || box.stop[axis] + offset[axis] > array.shape()[axis];
    if (leaves) values = bounded(values, axis);
    cell.emplace_back(offset[axis] == 0 ? at[axis] : at[axis] + offset[axis]);
  }
  return values(cell);
}

Subscripts slices(const Box& box) {
  Subscripts ranges;
  for (int axis = 0; axis < box.start.rank(); ++axis) ranges.emplace_back(range(box.start[axis], box.stop[axis]));
  return ranges;
}

}  // namespace shoal::test
