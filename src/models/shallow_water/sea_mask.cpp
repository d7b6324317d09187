#include "models/shallow_water/sea_mask.hpp"

#include <algorithm>

#include "models/shallow_water/solver.hpp"

namespace shoal::models {
namespace {

using Setup = ShallowWater::Setup;

template <class Visit>
void for_each_cell(const CellBlock& cells, const Visit& visit) {
  for (std::int64_t row = cells.south; row < cells.north; ++row) {
    for (std::int64_t column = cells.west; column < cells.east; ++column) visit(row, column);
  }
}

}  // namespace

SeaMask::SeaMask(const Grid& grid, const Setup& setup) : grid_(grid), cells_(all_cells(grid)) {
  survey(setup);
  bool found = fill_from_forced_sides(setup);
  // A side that is left to its default may cut through a polder too. But none lies this deep.
  constexpr float deepest_polder = 20;
  std::vector<CellBlock> candidates;
  for (const GridSide& side : sides_of(grid)) {
    if (!side.of(setup).wall && !side.of(setup).discharge) candidates.push_back(cells_at(grid, side));
  }
  for (const CellBlock& cells : candidates) {
    for_each_cell(cells, [&](std::int64_t row, std::int64_t column) {
      if (depths_[cells_.index(row, column)] > deepest_polder) found |= fill(row, column, sea);
    });
  }
  // Failing those, the sea is the deepest water at a side, or else anywhere.
  for (const std::vector<CellBlock>& places : {candidates, std::vector{cells_}}) {
    float deepest = 0;
    std::array<std::int64_t, 2> cell{};
    for (const CellBlock& cells : found ? std::vector<CellBlock>() : places) {
      for_each_cell(cells, [&](std::int64_t row, std::int64_t column) {
        if (depths_[cells_.index(row, column)] > deepest)
          deepest = depths_[cells_.index(row, column)], cell = {row, column};
      });
    }
    if (deepest > 0) found = fill(cell[0], cell[1], sea);
  }
  depths_ = {};
}

SeaMask::SeaMask(const Grid& grid, const Setup& setup, const SeaMask& parent, const Footprint& footprint)
    : grid_(grid), cells_(all_cells(grid)) {
  survey(setup);
  depths_ = {};
  bool found = fill_from_forced_sides(setup);
  // Seeds the nest's cells where the parent's cell over them, or the one so far from it, is sea.
  const auto follow_parent = [&](const CellBlock& cells, std::int64_t north, std::int64_t east) {
    for_each_cell(cells, [&](std::int64_t row, std::int64_t column) {
      const std::size_t over = parent.cells_.index(footprint.cells.south + row / footprint.ratio(Axis::y) + north,
                                                   footprint.cells.west + column / footprint.ratio(Axis::x) + east);
      if (parent.kinds_[over] == sea) found |= fill(row, column, sea);
    });
  };
  for (const GridSide& side : footprint.fine.sides()) {
    const std::int64_t out = side.side == Side::lower ? -1 : 1;
    follow_parent(footprint.fine.inside(side), side.axis == Axis::y ? out : 0, side.axis == Axis::x ? out : 0);
  }
  if (!found) follow_parent(cells_, 0, 0);
}

void SeaMask::survey(const Setup& setup) {
  GridArray bed(grid_), surface(grid_);
  set_cells(bed, setup.bathymetry);
  set_cells(surface, setup.elevation.empty() ? ShallowWater::Cells{setup.sea_level} : setup.elevation);
  auto depths = zeros<float>(grid_.shape(), grid_.device());
  depths = where(surface - bed > setup.dry_depth, setup.sea_level - bed, -never).values();
  depths_ = depths.to_vector();
  kinds_.reserve(depths_.size());
  for (const float depth : depths_) kinds_.push_back(depth > 0 ? low_water : depth > -never ? high_water : dry);
}

bool SeaMask::fill(std::int64_t row, std::int64_t column, Kind kind) {
  std::vector<std::array<std::int64_t, 2>> front;
  const auto reach = [&](std::int64_t j, std::int64_t i) {
    if (grid_[Axis::y].topology() == Topology::periodic) j = (j + cells_.north) % cells_.north;
    if (grid_[Axis::x].topology() == Topology::periodic) i = (i + cells_.east) % cells_.east;
    if (j < 0 || j >= cells_.north || i < 0 || i >= cells_.east) return;
    if (at(j, i) != low_water && at(j, i) != high_water) return;
    at(j, i) = kind;
    front.push_back({j, i});
  };
  reach(row, column);
  const bool any = !front.empty();
  while (!front.empty()) {
    for (const auto& [j, i] : std::exchange(front, {}))
      reach(j - 1, i), reach(j + 1, i), reach(j, i - 1), reach(j, i + 1);
  }
  return any;
}

bool SeaMask::fill_from_forced_sides(const Setup& setup) {
  bool found = false;
  for (const GridSide& side : sides_of(grid_)) {
    const ShallowWater::Edge& edge = side.of(setup);
    if (edge.wall || edge.discharge || !(edge.open || edge.wave || edge.level)) continue;
    for_each_cell(cells_at(grid_, side),
                  [&](std::int64_t row, std::int64_t column) { found |= fill(row, column, sea); });
  }
  return found;
}

void SeaMask::dry_the_rest(Setup& setup) {
  for_each_cell(cells_, [&](std::int64_t row, std::int64_t column) {
    if (at(row, column) == low_water) fill(row, column, drained);
  });
  if (std::ranges::count(kinds_, drained) == 0) return;
  const auto bed = reader_of(grid_, setup.bathymetry), surface = reader_of(grid_, setup.elevation, setup.sea_level);
  ShallowWater::Cells heights;
  for_each_cell(std::ssize(setup.bathymetry) == cells_.size() ? cells_ : own_cells(grid_),
                [&](std::int64_t row, std::int64_t column) {
                  heights.push_back(at(row, column) == drained ? bed(row, column) : surface(row, column));
                });
  setup.elevation = std::move(heights);
}

}  // namespace shoal::models
