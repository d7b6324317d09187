#include "models/shallow_water/quake.hpp"

#include <cmath>

#include "models/shallow_water/case.hpp"
#include "models/shallow_water/solver.hpp"

namespace shoal::models {
namespace {

constexpr double same_moment = 1e-12;

}  // namespace

io::Lattice own_lattice(const Grid& grid) {
  io::Lattice cells = lattice_of(grid.geometry());
  const CellBlock mine = own_cells(grid);
  cells.rows_south = mine.south;
  cells.rows_north = cells.y.count - mine.north;
  cells.columns_west = mine.west;
  cells.columns_east = cells.x.count - mine.east;
  return cells;
}

Quake::Quake(ShallowWater& model, const std::vector<Fault>& faults, const std::optional<io::Dtopo>& dtopo)
    : model_(model) {
  for (const ShallowWater::NestedGrid& each : model.grids())
    floors_.emplace_back(faults, dtopo, own_lattice(each.grid), std::isfinite(model.dt()) ? model.dt() : 0);
  move_floor();
}

ShallowWater::Readings Quake::advance(double until, std::int64_t max_steps) {
  // A move that all but coincides with `until` waits for it, and leaves no sliver of a step.
  auto readings = model_.advance(next_move() < until * (1 - same_moment) ? next_move() : until, max_steps);
  if (move_floor()) {
    const ShallowWater::Readings moved = model_.gauges();
    readings.times.push_back(moved.times[0]);
    readings.heights.insert(readings.heights.end(), moved.heights.begin(), moved.heights.end());
  }
  return readings;
}

double Quake::next_move() const {
  const std::vector<double>& times = floors_[0].times();
  return moves < times.size() ? times[moves] : never;
}

bool Quake::move_floor() {
  const std::uint64_t before = moves;
  for (; next_move() <= model_.time() * (1 + same_moment); ++moves)
    model_.move_beds([&](std::size_t grid) { return floors_[grid].rise(moves); }, true);
  return moves > before;
}

}  // namespace shoal::models
