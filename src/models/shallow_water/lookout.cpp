#include "models/shallow_water/lookout.hpp"

#include <algorithm>
#include <cmath>

namespace shoal::models {

bool is_stirred(const Snapshot& water, const Snapshot& parent, const Footprint& footprint) {
  constexpr double least_fall = 1e-6;  // Less is the far field of an earthquake.
  Field stirred = abs(water.flow[0]) + abs(water.flow[1]) > 0;
  for (const Axis axis : water.depth.grid().axes()) {
    const Field climb = difference(water.surface.with(axis, {}, {}), axis), depth = water.depth.with(axis, {}, {});
    const Field higher = where(climb > 0, neighbor(depth, axis, Side::upper), neighbor(depth, axis, Side::lower));
    stirred = stirred || neighbor(abs(climb) > least_fall && higher > 0, axis, Side::upper);
  }
  const auto any = [](const Expr& tests) { return amax(cast<std::int32_t>(tests)).item() > 0; };
  const auto runs_through = [&](const GridSide& side) {
    const CellBlock outside = footprint.coarse.outside(side);
    const auto strands = [&](const Field& f) { return footprint.strands(edge(f, side.axis, side.side), side.along()); };
    const std::vector<Expr> surfaces = strands(water.surface), depths = strands(water.depth);
    Expr fall = 0;
    for (std::size_t k = 0; k < surfaces.size(); ++k) {
      const Expr climb = outside.of(parent.surface) - surfaces[k];
      fall = max(fall, where(where(climb > 0, outside.of(parent.depth), depths[k]) > 0, abs(climb), 0));
    }
    return fall > least_fall * static_cast<double>(footprint.ratio(side.axis));
  };
  return any(stirred.values()) || (!footprint.coarse.empty() && any(footprint.coarse.join(runs_through)));
}

Lookout::Lookout(Solver& solver, std::vector<GridSide> inlets)
    : solver_(solver), inlets_(std::move(inlets)), rest_(solver.grid, centers, "surface_at_rest") {
  rest_ = solver.w;
}

void Lookout::overlook(const std::function<void()>& move) {
  rest_ -= solver_.w;
  move();
  rest_ += solver_.w;
}

double Lookout::highest_wave() const { return amax(abs(solver_.w - rest_).values()).item(); }

std::int64_t Lookout::distance(const CellBlock& cells, double height) const {
  const Grid& grid = solver_.grid;
  auto nearest = static_cast<double>(std::max(grid[Axis::x].cells(), grid[Axis::y].cells()) + batch_steps);
  for (const GridSide& side : inlets_) {
    const std::int64_t gap =
        side.side == Side::lower ? cells.first(side.axis) : grid[side.axis].cells() - cells.end(side.axis);
    nearest = std::min(nearest, static_cast<double>(gap));
  }
  Expr apart = 0;
  for (const Axis axis : grid.axes()) {
    const GridAxis& along = grid[axis];
    const double middle = (along.face(cells.first(axis)) + along.face(cells.end(axis))) / 2;
    const double round = along.topology() == Topology::periodic ? static_cast<double>(along.cells()) : never;
    apart = max(apart, grid.profile(axis, centers, [&](double position) {
      const double offset = std::abs(position - middle) / along.width(0);
      return std::round(std::min(offset, round - offset) - static_cast<double>(cells.count(axis) + 1) / 2);
    }));
  }
  return std::llround(amin(where(abs(solver_.w - rest_).values() > height, min(apart, nearest), nearest)).item());
}

double Lookout::gain(const CellBlock& cells) const {
  return solver_.budget.volume(cast<double>(solver_.w.values()) - cast<double>(rest_.values()), cells).item();
}

}  // namespace shoal::models
