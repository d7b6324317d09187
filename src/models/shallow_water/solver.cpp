#include "models/shallow_water/solver.hpp"

#include <cmath>
#include <shoal/transfer.hpp>

#include "support/fail.hpp"

namespace shoal {

detail::ShallowWaterSolver::ShallowWaterSolver(const Grid& on, const Setup& setup)
    : grid(on), sea_level(setup.sea_level), gauges(on, setup), w(on, centers, "surface") {}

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

std::pair<std::int64_t, std::int64_t> own_rows(const Grid& grid) {
  const std::int64_t rows = grid[Axis::y].cells();
  return rows < 2 * std::int64_t{grid.device().ranks()} ? std::pair(std::int64_t{0}, rows) : grid.device().share(grid.shape(), 0);
}

void set_cells(GridArray& array, const ShallowWater::Cells& values) {
  if (values.size() == 1) array = values[0];
  if (values.size() <= 1) return;
  const Grid grid = Field(array).grid();
  if (std::ssize(values) == grid.shape().count()) return array.upload(values);
  const auto [first, end] = own_rows(grid);
  if (grid.precision() == DType::float64) return upload(array.view<double>()(range(first, end)), values);
  upload(array.view<float>()(range(first, end)), std::vector<float>(values.begin(), values.end()));
}

const ShallowWater::Edge& edge_of(const ShallowWater::Setup& setup, Axis axis, Side side) {
  if (axis == Axis::x) return side == Side::lower ? setup.west : setup.east;
  return side == Side::lower ? setup.south : setup.north;
}

double cell_size(const Grid& grid, Axis axis, std::int64_t row) {
  const double radius = grid.geometry().radius, width = grid[axis].width(0);
  if (radius == 0) return width;
  return width * radians_per_degree * radius *
         (axis == Axis::x ? std::cos(grid[Axis::y].center(row) * radians_per_degree) : 1);
}

}  // namespace models
}  // namespace shoal
