#include "models/shallow_water/solver.hpp"

#include <cmath>
#include <shoal/adjoint.hpp>
#include <shoal/transfer.hpp>
#include <tuple>

#include "support/fail.hpp"

namespace shoal {

detail::ShallowWaterSolver::ShallowWaterSolver(const Grid& on, const Setup& setup, const models::Nesting& among)
    : grid(on),
      sea_level(setup.sea_level),
      filters_rises(setup.dispersion),
      sea_edges(on, setup),
      gauges(on, setup),
      arrivals(on, setup.arrival_threshold),
      w(on, centers, "surface"),
      nesting(among),
      budget(on, setup, among.covered, among.is_measured),
      first_volume(zeros<double>({}, on.device()).named("first_volume")) {
  if (setup.rain) rain.emplace(on, setup.rain);
}

std::vector<double> detail::ShallowWaterSolver::take_batch(double until, std::int64_t most) {
  const double start = clock.time;
  step.set_steps_run(0);
  std::vector<double> times = run_batch(until, std::min(most, models::batch_steps));
  clock.time = times.back();
  clock.steps += std::ssize(times);
  check_finite(start);
  return times;
}

std::vector<std::pair<std::string, View<Dynamic>>> detail::ShallowWaterSolver::totals() const {
  std::vector<std::pair<std::string, View<Dynamic>>> parts;
  if (budget.counts()) parts.emplace_back("through_sides", budget.state());
  if (rain) parts.emplace_back("rain", rain->total());
  return parts;
}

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

CellBlock cells_at(const Grid& grid, const GridSide& side) { return Perimeter(grid, all_cells(grid), {}).inside(side); }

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

GridArray following(GridArray array, const std::optional<Expr>& source) {
  if (source) array.view() += cast(*source - stop_gradient(*source), array.view().dtype());
  return array;
}

double cell_size(const Grid& grid, Axis axis, std::int64_t row) {
  const double radius = grid.geometry().radius, width = grid[axis].width(0);
  if (radius == 0) return width;
  return width * radians_per_degree * radius *
         (axis == Axis::x ? std::cos(grid[Axis::y].center(row) * radians_per_degree) : 1);
}

double cell_area(const Grid& grid, std::int64_t row) {
  return cell_size(grid, Axis::x, row) * face_length(grid, Axis::x, row);
}

double face_length(const Grid& grid, Axis axis, std::int64_t row) {
  if (axis == Axis::x) return grid[Axis::y].topology() == Topology::flat ? 1 : cell_size(grid, Axis::y, row);
  const double radius = grid.geometry().radius, width = grid[Axis::x].width(0);
  return radius == 0 ? width
                     : width * radians_per_degree * radius * std::cos(grid[Axis::y].face(row) * radians_per_degree);
}

std::unique_ptr<Solver> make_solver(const Grid& grid, ShallowWater::Setup& setup, const Options& options,
                                    const Nesting& nesting) {
  auto solver = setup.equations == ShallowWater::Equations::linear
                    ? make_linear_solver(grid, setup, options, nesting)
                    : make_nonlinear_solver(grid, setup, options, nesting);
  solver->refresh();
  solver->first_volume = solver->budget.volume(solver->exact_depths());
  return solver;
}

void check_step(double dt, double longest, const char* reason) {
  if (dt <= longest * (1 + 1e-9)) return;
  const double digit = std::pow(10, std::floor(std::log10(longest)) - 3);
  fail("dt = {:g} s is unstable: {} steps of at most {:.4g} s; shorten it, or leave it out", dt, reason,
       std::floor(longest / digit) * digit);
}

}  // namespace models
}  // namespace shoal
