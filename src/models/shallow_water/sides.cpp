#include "models/shallow_water/sides.hpp"

#include <algorithm>
#include <cmath>

#include "models/run/ranks.hpp"
#include "models/shallow_water/solver.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

using Setup = ShallowWater::Setup;

bool has_wave(const Setup& setup, Axis axis) {
  return std::ranges::any_of(both_sides, [&](Side side) {
    const ShallowWater::Edge& edge = GridSide{axis, side}.of(setup);
    return edge.wave || edge.level;
  });
}

void check_forcing(const Grid& grid, const GridSide& at, const ShallowWater::Edge& edge) {
  if (!is_forced(edge)) return;
  const char* what = edge.wave ? "a wave" : edge.level ? "a tide" : "a river";
  if (edge.wall || grid[at.axis].topology() != Topology::bounded) {
    fail("{} comes in only through an open side of a bounded axis, and the {} side {}", what, at.name(),
         edge.wall ? "is a wall" : "is on an axis that is periodic or flat");
  }
  if ((edge.wave && edge.level) || (edge.discharge && (edge.wave || edge.level)))
    fail("the {} side takes only one of a wave, a level and a discharge", at.name());
  if (const auto [lower, upper] = span_on(grid, at, edge); edge.discharge && !(lower < upper)) {
    const GridAxis& along = grid[at.along()];
    fail("the discharge's span, {:g} to {:g}, is no part of the {} side, which runs from {:g} to {:g}", edge.span[0],
         edge.span[1], at.name(), along.face(0), along.face(along.cells()));
  }
}

/// Nothing lies beyond a pole. Were it open, a flow would arise there that carries no water, but turns what does.
void close_poles(const Grid& grid, Setup& setup) {
  const GridAxis& latitudes = grid[Axis::y];
  if (grid.geometry().radius == 0 || latitudes.topology() != Topology::bounded) return;
  const double pole = 90 - 1e-6 * latitudes.width(0);
  setup.south.wall |= latitudes.face(0) <= -pole;
  setup.north.wall |= latitudes.face(latitudes.cells()) >= pole;
}

}  // namespace

const char* GridSide::name() const {
  constexpr const char* names[2][2] = {{"west", "east"}, {"south", "north"}};
  return names[index_of(axis)][index_of(side)];
}

bool has_sources(const Setup& setup) {
  const std::array edges = {&setup.west, &setup.east, &setup.south, &setup.north};
  return setup.rain || std::ranges::any_of(edges, [](const auto* edge) { return edge->level || edge->discharge; });
}

std::vector<GridSide> sides_of(const Grid& grid) {
  std::vector<GridSide> sides;
  for (const Axis axis : grid.axes()) {
    if (grid[axis].topology() == Topology::bounded)
      sides.insert(sides.end(), {{axis, Side::lower}, {axis, Side::upper}});
  }
  return sides;
}

bool guides_a_wave(const Setup& setup, const GridSide& side) {
  const ShallowWater::Edge& edge = side.of(setup);
  return !edge.wall && !edge.open && !is_forced(edge) && has_wave(setup, side.along());
}

void settle_sides(const Grid& grid, Setup& setup) {
  for (const GridSide& side : sides_of(grid)) {
    if (side.of(setup).wall && side.of(setup).open) fail("the {} side can't be both a wall and open", side.name());
  }
  close_poles(grid, setup);
  for (const Axis axis : {Axis::x, Axis::y}) {
    for (const Side side : both_sides) check_forcing(grid, {axis, side}, GridSide{axis, side}.of(setup));
  }
  for (const GridSide& side : sides_of(grid)) {
    if (!guides_a_wave(setup, side)) continue;
    if (has_wave(setup, side.axis)) {
      fail("one incoming wave runs along the {} side and another meets it: say whether it is a wall or open",
           side.name());
    }
    side.of(setup).wall = true;
  }
}

SeaEdges::SeaEdges(const Grid& grid, const Setup& setup)
    : grid_(grid), negligible_(setup.dry_depth), sides_(sides_of(grid)) {
  std::erase_if(sides_, [&](const GridSide& side) { return side.of(setup).wall || is_forced(side.of(setup)); });
  if (sides_.empty()) return;
  const auto bed = reader_of(grid, setup.bathymetry), surface = reader_of(grid, setup.elevation, setup.sea_level);
  const CellBlock mine = own_cells(grid);
  for (std::int64_t j = mine.south; j < mine.north; ++j) {
    for (std::int64_t i = mine.west; i < mine.east; ++i)
      sea_.push_back(std::min(surface(j, i), setup.sea_level) - bed(j, i) > setup.dry_depth);
  }
}

std::optional<std::string> SeaEdges::cut(const ShallowWater::Cells& heights, double datum) const {
  if (sides_.empty()) return {};
  const auto height = reader_of(grid_, heights);
  const CellBlock mine = own_cells(grid_);
  const auto largest_in = [&](const CellBlock& cells) {
    double largest = 0;
    for (std::int64_t j = std::max(cells.south, mine.south); j < std::min(cells.north, mine.north); ++j) {
      for (std::int64_t i = std::max(cells.west, mine.west); i < std::min(cells.east, mine.east); ++i) {
        if (sea_[mine.index(j, i)]) largest = std::max(largest, std::abs(height(j, i) - datum));
      }
    }
    return largest_on_any_rank(grid_.device(), largest);
  };
  constexpr double most_at_a_side = 1.0 / 8;
  const double peak = largest_in(mine);
  double worst = std::max(most_at_a_side * peak, negligible_);
  std::optional<std::string> found;
  for (const GridSide& side : sides_) {
    const double there = largest_in(cells_at(grid_, side));
    if (there <= worst) continue;
    worst = there;
    found = fmt::format("is {:.3g} m at the {} side, and {:.3g} m at its largest", there, side.name(), peak);
  }
  return found;
}

void SeaEdges::trust_open_sides(const Setup& setup) {
  std::erase_if(sides_, [&](const GridSide& side) { return side.of(setup).open; });
}

}  // namespace shoal::models
