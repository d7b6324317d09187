#include "models/shallow_water/feedback.hpp"

#include <numeric>

namespace shoal::models {
namespace {

/// The parent's cells under the nest, as a grid of their own.
Grid covered_grid(const Grid& parent, const CellBlock& cells) {
  const auto part = [&](Axis axis) {
    const GridAxis& whole = parent[axis];
    if (cells.count(axis) == whole.cells()) return whole;
    return GridAxis(whole.face(cells.first(axis)), whole.face(cells.end(axis)), cells.count(axis));
  };
  return Grid({.x = part(Axis::x), .y = part(Axis::y)}, parent.precision(), parent.device());
}

CoarseWater coarse_water(const Grid& grid, bool is_staggered) {
  const auto array = [&](const char* name) { return GridArray(grid, centers, name); };
  const auto flow = [&](Axis axis) { return GridArray(grid, is_staggered ? faces(axis) : centers, "mean_flow"); };
  return {array("mean_surface"), array("mean_depth"), array("most_depth"), {flow(Axis::x), flow(Axis::y)}};
}

}  // namespace

Feedback::Feedback(const Grid& parent, const Footprint& footprint, bool is_staggered)
    : footprint_(footprint),
      is_staggered_(is_staggered),
      means_(coarse_water(covered_grid(parent, footprint.cells), is_staggered)),
      unclaimed_(footprint.coarse.line("unclaimed")) {
  const Perimeter& coarse = footprint.coarse;
  gain_ = coarse.line(parent.precision(), [&](const GridSide& side, std::int64_t k) {
    if (side.axis == Axis::x) return face_length(parent, Axis::x, k) / cell_area(parent, k);
    return face_length(parent, Axis::y, coarse.faces(side).south) / cell_area(parent, coarse.outside(side).south);
  });
}

template <class Join>
Expr Feedback::coarsened(const Expr& values, Axis axis, const Join& join) const {
  const std::vector<Expr> strands = footprint_.strands(values, axis);
  return std::accumulate(strands.begin() + 1, strands.end(), strands[0], join);
}

void Feedback::count_parent(const Crossings& crossed) {
  const Perimeter& coarse = footprint_.coarse;
  if (coarse.empty()) return;
  unclaimed_ += coarse.join(
      [&](const GridSide& side) { return side.inwards(coarse.faces(side).of(crossed[index_of(side.axis)])); });
}

void Feedback::count_nest(const Crossings& crossed) {
  if (footprint_.coarse.empty()) return;
  unclaimed_ -= footprint_.coarse.join([&](const GridSide& side) {
    const Expr taken = side.inwards(edge(crossed[index_of(side.axis)], side.axis, side.side));
    return coarsened(taken, side.along(), std::plus()) / static_cast<double>(footprint_.ratio(side.along()));
  });
}

Expr Feedback::spare(const Snapshot& parent) const {
  const Perimeter& coarse = footprint_.coarse;
  const Expr depth = coarse.join([&](const GridSide& side) { return coarse.outside(side).of(parent.depth); });
  return max(depth / gain_ + unclaimed_, 0);
}

void Feedback::average(const Snapshot& nest) {
  // Rows are joined first, in memory, since that part reads the whole nest and runs in vectors.
  const auto over_cell = [&](const Field& f, const auto& join) {
    const Expr rows = coarsened(f.values(), Axis::y, join);
    auto held = zeros(rows.shape(), rows.dtype(), f.grid().device());
    held = rows;
    return [this, join, values = Expr(held)] { return coarsened(values, Axis::x, join); };
  };
  const auto depths = over_cell(nest.depth, std::plus()), heights = over_cell(nest.surface, std::plus());
  const auto weighted = over_cell(nest.depth * nest.surface, std::plus());
  const auto least = over_cell(nest.depth, [](const Expr& a, const Expr& b) { return where(a < b, a, b); });
  const auto most = over_cell(nest.depth, [](const Expr& a, const Expr& b) { return where(a > b, a, b); });

  const double share = 1 / static_cast<double>(footprint_.ratio(Axis::x) * footprint_.ratio(Axis::y));
  // The plain mean keeps the volume, but at a shore dry ground and films would raise it above the sea.
  means_.surface = where(least() > 0.1 * share * depths(), share * heights(), weighted() / (depths() + 1e-30));
  means_.depth = share * depths();
  means_.most_depth = most();
  for (const Axis axis : {Axis::x, Axis::y}) {
    const std::size_t k = index_of(axis);
    if (!is_staggered_) {
      means_.flow[k] = share * over_cell(nest.flow[k], std::plus())();
      continue;
    }
    // Just what crosses the parent's faces. Other means would make eddies seem to pile water up, and so drive them.
    const Axis along = axis == Axis::x ? Axis::y : Axis::x;
    const Expr on_faces = footprint_.strands(nest.face_flow[k].values(), axis)[0];
    means_.flow[k] = coarsened(on_faces, along, std::plus()) / static_cast<double>(footprint_.ratio(along));
  }
}

void Feedback::apply(Solver& parent, const Snapshot& nest) {
  average(nest);
  const Perimeter& coarse = footprint_.coarse;
  for (const GridSide& side : coarse.sides()) {
    parent.add_water(coarse.outside(side), coarse.part(gain_ * unclaimed_, side));
    parent.amend_crossing(side.axis, coarse.faces(side), -side.inwards(coarse.part(unclaimed_, side)));
  }
  parent.cover(footprint_.cells, means_);
  if (!coarse.empty()) clear();
}

}  // namespace shoal::models
