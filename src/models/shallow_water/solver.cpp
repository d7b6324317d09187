#include "models/shallow_water/solver.hpp"

#include <cmath>
#include <shoal/transfer.hpp>
#include <tuple>

#include "support/fail.hpp"

namespace shoal {

detail::ShallowWaterSolver::ShallowWaterSolver(const Grid& on, const Setup& setup)
    : grid(on),
      sea_level(setup.sea_level),
      sea_edges(on, setup),
      gauges(on, setup),
      arrivals(on, setup.arrival_threshold),
      w(on, centers, "surface") {}

GridArray detail::ShallowWaterSolver::take(Cells& values, const std::string& name, double datum) const {
  GridArray array(grid, centers, name);
  for (double& value : values) value -= datum;
  models::set_cells(array, values);
  values = Cells();
  return array;
}

void detail::ShallowWaterSolver::check_finite(double since) const {
  if (std::isfinite(amax(abs(w.values())).item())) return;
  throw Diverged(fmt::format("the solution became non-finite between t = {:g} s and {:g} s, {}; try shorter steps",
                             since, clock.time, locate({grid, centers, !isfinite(w.values())})));
}

namespace models {

CellBlock all_cells(const Grid& grid) { return {.north = grid[Axis::y].cells(), .east = grid[Axis::x].cells()}; }

CellBlock own_cells(const Grid& grid) {
  const Shape shape = grid.shape();
  CellBlock mine = all_cells(grid);
  std::tie(mine.west, mine.east) = grid.device().share(shape, shape.rank() - 1);
  if (shape.rank() > 1) std::tie(mine.south, mine.north) = grid.device().share(shape, 0);
  return mine.size() > 1 ? mine : all_cells(grid);
}

void set_cells(GridArray& array, const ShallowWater::Cells& values) {
  if (values.size() == 1) array = values[0];
  if (values.size() <= 1) return;
  const Grid grid = Field(array).grid();
  if (std::ssize(values) == grid.shape().count()) return array.upload(values);
  const CellBlock mine = own_cells(grid);
  const View<Dynamic> columns = slice_axis(array.view(), -1, range(mine.west, mine.east));
  upload(columns.rank() == 1 ? columns : columns(range(mine.south, mine.north)), values);
}

double cell_size(const Grid& grid, Axis axis, std::int64_t row) {
  const double radius = grid.geometry().radius, width = grid[axis].width(0);
  if (radius == 0) return width;
  return width * radians_per_degree * radius *
         (axis == Axis::x ? std::cos(grid[Axis::y].center(row) * radians_per_degree) : 1);
}

void check_step(double dt, double longest, const char* reason) {
  if (dt <= longest * (1 + 1e-9)) return;
  const double digit = std::pow(10, std::floor(std::log10(longest)) - 3);
  fail("dt = {:g} s is unstable: {} steps of at most {:.4g} s; shorten it, or leave it out", dt, reason,
       std::floor(longest / digit) * digit);
}

}  // namespace models
}  // namespace shoal
