#include "models/shallow_water/nest_setup.hpp"

#include <algorithm>
#include <cmath>

#include "models/shallow_water/solver.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

using Setup = ShallowWater::Setup;
using Cells = ShallowWater::Cells;

/// The nest takes the share of a river that comes in through its own part of the span.
ShallowWater::Edge edge_of(const GridSide& side, const Grid& nest, const Grid& parent, const Setup& parents) {
  ShallowWater::Edge edge = side.of(parents);
  if (!edge.discharge) return edge;
  const std::array own = span_on(nest, side, edge), whole = span_on(parent, side, edge);
  const double share = (own[1] - own[0]) / (whole[1] - whole[0]);
  constexpr double slack = 1e-9;
  if (share < slack) return {.wall = true};
  if (share > 1 - slack) return edge;
  if (parents.equations == ShallowWater::Equations::linear) {
    fail("it holds only part of the span of the discharge at the {} side; in a linear grid it must hold all or none",
         side.name());
  }
  edge.discharge = [share, all = edge.discharge](const Expr& time) { return share * all(time); };
  return edge;
}

}  // namespace

bool holds(const Grid& grid, const ShallowWater::Point& point) {
  return std::ranges::all_of(grid.axes(), [&](Axis axis) {
    const double at = axis == Axis::x ? point.x : point.y, slack = 1e-6 * grid[axis].width(0);
    return at >= grid[axis].face(0) - slack && at <= grid[axis].face(grid[axis].cells()) + slack;
  });
}

std::size_t finest_under(const std::vector<ShallowWater::NestedGrid>& grids, const ShallowWater::Point& point) {
  std::size_t finest = grids.size() - 1;
  while (finest > 0 && !holds(grids[finest].grid, point)) --finest;
  return finest;
}

Cells interpolated(const Cells& values, const Grid& parent, const Footprint& footprint) {
  if (values.size() <= 1) return values;
  CellBlock near = footprint.cells;
  for (const Axis axis : parent.axes()) {
    near = near.with(axis, std::max<std::int64_t>(near.first(axis) - 1, 0),
                     std::min(near.end(axis) + 1, parent[axis].cells()));
  }
  GridArray whole(Grid(parent.geometry(), DType::float64, parent.device()));  // Other ranks may hold the nest's part.
  set_cells(whole, values);
  const std::vector<double> coarse = near.of(whole).to_vector();

  struct Bracket {
    std::int64_t below, above;
    double share;
  };
  const auto bracket = [&](Axis axis, std::int64_t fine) {
    const double at = (static_cast<double>(fine) + 0.5) / static_cast<double>(footprint.ratio(axis)) - 0.5;
    const std::int64_t below = footprint.cells.first(axis) + std::llround(std::floor(at));
    return Bracket{std::max(below, near.first(axis)), std::min(below + 1, near.end(axis) - 1), at - std::floor(at)};
  };
  Cells fine;
  fine.reserve(static_cast<std::size_t>(footprint.fine_cells.size()));
  for (std::int64_t row = 0; row < footprint.fine_cells.north; ++row) {
    const Bracket y = bracket(Axis::y, row);
    for (std::int64_t column = 0; column < footprint.fine_cells.east; ++column) {
      const Bracket x = bracket(Axis::x, column);
      const auto along = [&](std::int64_t j) {
        return std::lerp(coarse[near.index(j, x.below)], coarse[near.index(j, x.above)], x.share);
      };
      fine.push_back(std::lerp(along(y.below), along(y.above), y.share));
    }
  }
  return fine;
}

Setup setup_of(const ShallowWater::NestedGrid& nest, const Footprint& footprint, const Grid& parent,
               const Setup& parents) {
  ShallowWater::Fields own = parents.nest_fields ? parents.nest_fields(nest) : ShallowWater::Fields();
  const auto field = [&](Cells& given, const Cells& coarse) {
    return given.empty() ? interpolated(coarse, parent, footprint) : std::move(given);
  };
  Setup setup{.equations = nest.equations,
              .bathymetry = field(own.bathymetry, parents.bathymetry),
              .elevation = field(own.elevation, parents.elevation),
              .u = field(own.u, parents.u),
              .v = field(own.v, parents.v),
              .manning = field(own.manning, parents.manning),
              .coriolis = parents.coriolis,
              .gravity = parents.gravity,
              .sea_level = parents.sea_level,
              .dry_depth = parents.dry_depth,
              .arrival_threshold = parents.arrival_threshold,
              .cfl = parents.cfl,
              .max_dt = parents.max_dt,
              .dispersion = parents.dispersion,
              .rain = parents.rain,
              .dry_unconnected = parents.dry_unconnected,
              .nest_fields = parents.nest_fields};
  for (const GridSide& side : sides_of(nest.grid))
    side.of(setup) =
        footprint.fine.has(side) ? ShallowWater::Edge{.wall = true} : edge_of(side, nest.grid, parent, parents);
  return setup;
}

}  // namespace shoal::models
