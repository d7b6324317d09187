#include "models/shallow_water/budget.hpp"

#include <algorithm>

#include "models/shallow_water/solver.hpp"

namespace shoal::models {
namespace {

std::vector<GridSide> outlets(const Grid& grid, const ShallowWater::Setup& setup) {
  std::vector<GridSide> sides = sides_of(grid);
  std::erase_if(sides, [&](const GridSide& side) { return side.of(setup).wall; });
  return sides;
}

Array<double> areas_of(const Grid& grid) {
  std::vector<double> areas;
  for (std::int64_t row = 0; row < grid[Axis::y].cells(); ++row) areas.push_back(cell_area(grid, row));
  return from_vector(areas, grid.axes().size() == 1 ? Shape{1} : Shape{areas.size(), 1}, grid.device());
}

}  // namespace

VolumeBudget::VolumeBudget(const Grid& grid, const ShallowWater::Setup& setup, std::vector<CellBlock> covered,
                           bool counts)
    : grid_(grid),
      covered_(std::move(covered)),
      counts_(counts),
      sides_(grid, all_cells(grid), outlets(grid, setup)),
      areas_(areas_of(grid)) {
  if (!this->counts()) return;
  lengths_ = sides_.line(DType::float64, [&](const GridSide& side, std::int64_t k) {
    const CellBlock cell = sides_.inside(side).with(side.along(), k, k + 1);
    const bool is_covered = std::ranges::any_of(covered_, [&](const CellBlock& nest) {
      return nest.west <= cell.west && cell.east <= nest.east && nest.south <= cell.south && cell.north <= nest.north;
    });
    return is_covered ? 0 : face_length(grid, side.axis, side.axis == Axis::x ? k : sides_.faces(side).south);
  });
  totals_ = zeros({2, sides_.size()}, DType::float64, grid.device()).named("through_sides");
}

Expr VolumeBudget::volume(const Expr& depths, const CellBlock& cells) const {
  return sum(cells.of(broadcast_to(cast<double>(depths) * areas_, grid_.shape())));
}

Expr VolumeBudget::volume(const Expr& depths) const {
  Expr total = volume(depths, all_cells(grid_));
  for (const CellBlock& nest : covered_) total -= volume(depths, nest);
  return total;
}

void VolumeBudget::count(const Crossings& crossed) {
  if (!counts()) return;
  const Expr inflow = lengths_ * cast<double>(sides_.join([&](const GridSide& side) {
                        return side.inwards(edge(crossed[index_of(side.axis)], side.axis, side.side));
                      }));
  totals_ += stack({max(inflow, 0), max(-inflow, 0)});
}

}  // namespace shoal::models
