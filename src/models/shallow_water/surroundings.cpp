#include "models/shallow_water/surroundings.hpp"

#include <cmath>

#include "models/shallow_water/solver.hpp"

namespace shoal::models {
namespace {

CellBlock cells_under(const Grid& parent, const Grid& nest) {
  CellBlock cells = all_cells(parent);
  for (const Axis axis : parent.axes()) {
    const auto face = [&](std::int64_t fine) {
      return std::llround((nest[axis].face(fine) - parent[axis].face(0)) / parent[axis].width(0));
    };
    cells = cells.with(axis, face(0), face(nest[axis].cells()));
  }
  return cells;
}

std::vector<GridSide> inner_sides(const Grid& parent, const CellBlock& cells) {
  std::vector<GridSide> sides;
  for (const Axis axis : parent.axes()) {
    if (cells.first(axis) > 0) sides.push_back({axis, Side::lower});
    if (cells.end(axis) < parent[axis].cells()) sides.push_back({axis, Side::upper});
  }
  return sides;
}

Expr limited(const Expr& value, const Expr& most) { return min(max(value, -most), most); }

Expr minmod(const Expr& a, const Expr& b) { return where(a * b > 0, where(abs(a) < abs(b), a, b), 0); }

}  // namespace

Footprint::Footprint(const Grid& parent, const Grid& nest)
    : cells(cells_under(parent, nest)),
      fine_cells(all_cells(nest)),
      coarse(parent, cells, inner_sides(parent, cells)),
      fine(nest, fine_cells, coarse.sides()) {}

std::vector<Expr> Footprint::strands(const Expr& values, Axis axis) const {
  const int along = axis == Axis::x ? values.rank() - 1 : 0;
  if (ratio(axis) == 1) return {values};
  std::vector<Expr> slices;
  for (std::int64_t k = 0; k < ratio(axis); ++k)
    slices.push_back(slice_axis(values, along, range(k, values.shape()[along], ratio(axis))));
  return slices;
}

Surroundings::Surroundings(const Grid& parent, const Footprint& footprint, double gravity)
    : footprint_(footprint),
      gravity_(gravity),
      coarse_inflow_(footprint.coarse.line("most_inflow")),
      most_inflow_(footprint.fine.line("most_inflow")),
      rate_(zeros({}, parent.precision(), parent.device()).named("side_rate")) {
  for (std::size_t part = 0; part < parts; ++part) {
    start_[part] = footprint.coarse.line("parent_before");
    end_[part] = footprint.coarse.line("parent_after");
    now_[part] = footprint.fine.line("outside");
  }
  for (const Axis axis : parent.axes()) {
    const double size =
        std::max(cell_size(parent, axis, footprint.cells.south), cell_size(parent, axis, footprint.cells.north - 1));
    inverse_spacing_[index_of(axis)] = static_cast<double>(footprint.ratio(axis)) / size;
  }
  double face = -1;
  parent_face_ = footprint.fine.line(DType::int32, [&](const GridSide& side, std::int64_t k) {
    return face += k % footprint.ratio(side.along()) == 0 ? 1 : 0;
  });
  offset_ = footprint.fine.line(parent.precision(), [&](const GridSide& side, std::int64_t k) {
    const std::int64_t ratio = footprint.ratio(side.along());
    const bool at_corner = k < ratio || k >= footprint.fine.size(side) - ratio;  // The next in line is of another side.
    return at_corner ? 0 : (static_cast<double>(k % ratio) + 0.5) / static_cast<double>(ratio) - 0.5;
  });
  faces_x_ =
      footprint.coarse.line(DType::int32, [](const GridSide& side, std::int64_t) { return side.axis == Axis::x; });
}

Expr Surroundings::nests_depth(const Snapshot& nest, const Expr& heights, const Expr& most) const {
  const Perimeter& coarse = footprint_.coarse;
  return coarse.join([&](const GridSide& side) {
    const Field ground = nest.has_fixed_coast ? nest.depth : nest.surface - nest.depth;
    Expr total = 0;
    for (const Expr& each : footprint_.strands(edge(ground, side.axis, side.side), side.along()))
      total += min(nest.has_fixed_coast ? each : max(coarse.part(heights, side) - each, 0), coarse.part(most, side));
    return total / static_cast<double>(footprint_.ratio(side.along()));
  });
}

void Surroundings::sample(const Snapshot& parent, const Snapshot& nest, const Expr& spare) {
  const Perimeter& coarse = footprint_.coarse;
  const auto outer = [&](const Field& f) {
    return coarse.join([&](const GridSide& side) { return coarse.outside(side).of(f); });
  };
  const auto inner = [&](const Field& f) {
    return coarse.join([&](const GridSide& side) { return coarse.inside(side).of(f); });
  };
  const Expr across =
      coarse.join([&](const GridSide& side) { return coarse.faces(side).of(parent.face_flow[index_of(side.axis)]); });
  const Expr along = coarse.join([&](const GridSide& side) {
    const Field& flow = parent.flow[index_of(side.along())];
    return coarse.outside(side).of(flow) + coarse.inside(side).of(flow);
  });
  const Expr outer_depth = outer(parent.depth), inner_depth = inner(parent.depth), height = outer(parent.surface);
  const Expr both = outer_depth + inner_depth + 1e-30, shallower = min(outer_depth, inner_depth);
  // Halfway between the two cells, unless one is dry or they are no single body of water.
  const Expr climb = inner(parent.surface) - height, rise = 0.5 * limited(climb, shallower);
  for (std::size_t part = 0; part < parts; ++part) start_[part] = end_[part];
  end_[surface] = height + rise;
  end_[depth] = outer_depth;
  // Where the nest's ground lies lower than the parent's, the same speed would carry more water than the parent sent,
  // and the two would pump each other up.
  constexpr double most_quickening = 1.5;
  const Expr own_depth = 0.5 * (outer_depth + rise + max(inner_depth + rise - climb, 0));
  const Expr quickening = own_depth / (nests_depth(nest, end_[surface], 2 * end_[depth]) + 1e-30);
  // At a fixed coast the flow knows nothing of how little water there is to carry it, or whether there is any.
  const auto speed = [&](const Expr& flows) {
    return parent.has_fixed_coast ? limited(flows / both, sqrt(gravity_ * (outer_depth + inner_depth))) : flows / both;
  };
  end_[normal] = speed(2 * across) * min(quickening, most_quickening);
  end_[tangent] = speed(along);
  coarse_inflow_ = spare * cast(inverse_span_, spare.dtype());

  const Expr celerity = sqrt(gravity_ * shallower), normal_signal = abs(end_[normal]) + celerity,
             tangent_signal = abs(end_[tangent]) + celerity;
  rate_ = amax(where(faces_x_ != 0, normal_signal, tangent_signal) * inverse_spacing_[0] +
               where(faces_x_ != 0, tangent_signal, normal_signal) * inverse_spacing_[1]);
}

void Surroundings::set_window(double start, double end) {
  start_time_ = start;
  inverse_span_ = 1 / (end - start);
}

void Surroundings::update(const Expr& time) {
  const Expr share = cast((time - start_time_) * inverse_span_, rate_.dtype());
  const auto coarse = [&](std::size_t part) { return start_[part] + share * (end_[part] - start_[part]); };
  const auto beside = [](const Expr& line, int distance) { return shift(clamped(line), 0, distance); };
  const Expr depths = coarse(depth), shallowest = min(depths, min(beside(depths, -1), beside(depths, 1)));
  for (const Part part : {surface, tangent}) {
    const Expr values = coarse(part), slope = minmod(values - beside(values, -1), beside(values, 1) - values);
    now_[part] = values(parent_face_) + offset_ * (part == surface ? limited(slope, shallowest) : slope)(parent_face_);
  }
  now_[normal] = coarse(normal)(parent_face_);  // With a slope, uneven ground would let more through than was sent.
  now_[depth] = 2 * depths(parent_face_);
  most_inflow_ = coarse_inflow_(parent_face_);
}

Outside Surroundings::at(const GridSide& side) const {
  const auto part = [&](const Expr& line) { return footprint_.fine.part(line, side); };
  Outside outside{.surface = part(now_[surface]), .most_depth = part(now_[depth]), .most_inflow = part(most_inflow_)};
  outside.velocity[index_of(side.axis)] = part(now_[normal]);
  outside.velocity[index_of(side.along())] = part(now_[tangent]);
  return outside;
}

}  // namespace shoal::models
