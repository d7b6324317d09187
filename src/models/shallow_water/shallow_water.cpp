#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <shoal/shallow_water.hpp>

#include "grid/slabs.hpp"
#include "models/run/ranks.hpp"
#include "models/shallow_water/kajiura.hpp"
#include "models/shallow_water/nested_grids.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace {

void check_cells(const Grid& grid, const ShallowWater::Cells& values, const char* name) {
  const auto cells = static_cast<std::size_t>(grid.shape().count());
  if (values.size() > 1 && values.size() != cells && std::ssize(values) != models::own_cells(grid).size()) {
    fail("{} has {} values; give one for each of the {} cells, or one for all", name, values.size(), cells);
  }
  const double largest = grid.precision() == DType::float32 ? std::numeric_limits<float>::max() : models::never;
  const auto bad = std::ranges::find_if(values, [&](double value) { return !(std::abs(value) < largest); });
  if (bad != values.end()) fail("{} is {} in cell {}, but must be finite", name, *bad, bad - values.begin());
}

/// A step must also resolve the turning of the flow. The nonlinear scheme gains energy where it does not.
void limit_rotation(const Grid& grid, ShallowWater::Setup& setup) {
  double fastest = 0;
  for (std::int64_t j = 0; setup.coriolis && j < grid[Axis::y].cells(); ++j) {
    fastest = std::max(fastest, std::abs(setup.coriolis(grid[Axis::y].center(j))));
  }
  if (fastest == 0) return;
  constexpr double radians_per_step = 0.1;
  const double most_radians = setup.equations == ShallowWater::Equations::linear ? 1 : 0.3;
  setup.max_dt = std::min(setup.max_dt, radians_per_step / fastest);
  models::check_step(setup.dt, most_radians / fastest, "the Coriolis force needs");
}

bool is_even(const Device& device, const ShallowWater::Cells& values) {
  const auto [least, most] = values.empty() ? std::ranges::minmax_result<double>{} : std::ranges::minmax(values);
  const double highest = models::largest_on_any_rank(device, most);
  return highest == -models::largest_on_any_rank(device, -least);
}

bool is_height(ShallowWater::Quantity quantity) {
  using enum ShallowWater::Quantity;
  return quantity == elevation || quantity == bathymetry || quantity == max_elevation || quantity == runup;
}

/// What the names of a grid's parts start with in a checkpoint.
std::string prefix_of(std::size_t grid) { return grid == 0 ? "" : fmt::format("grid {} ", grid); }

}  // namespace

void models::check_setup(const Grid& grid, const ShallowWater::Setup& setup) {
  if (grid.axes()[0] != Axis::x || grid.axes().back() == Axis::z || grid[Axis::x].is_stretched() ||
      grid[Axis::y].is_stretched()) {
    fail("shallow water needs a grid of even cells along x, or x and y, with a flat z");
  }
  if (setup.bathymetry.empty()) fail("shallow water needs a bathymetry");
  check_cells(grid, setup.bathymetry, "bathymetry");
  check_cells(grid, setup.elevation, "elevation");
  check_cells(grid, setup.u, "u");
  check_cells(grid, setup.v, "v");
  check_cells(grid, setup.manning, "manning");
  if (std::ranges::any_of(setup.manning, [](double n) { return n < 0; })) fail("manning can't be negative");
  if (!std::isfinite(setup.sea_level) || !(setup.arrival_threshold >= 0)) {
    fail("sea_level must be finite, and arrival_threshold can't be negative");
  }
  if (!(setup.gravity > 0 && setup.dry_depth > 0 && setup.cfl > 0 && setup.max_dt > 0 && setup.dt >= 0)) {
    fail("gravity, dry_depth, cfl and max_dt must be above zero, and dt can't be negative");
  }
  if (setup.cfl > 1) fail("cfl = {:g} is unstable: it is a share of the longest stable step, so at most 1", setup.cfl);
}

ShallowWater::ShallowWater(const Grid& grid, Setup setup, const Options& options) {
  models::check_setup(grid, setup);
  models::settle_sides(grid, setup);
  limit_rotation(grid, setup);
  grids_ = lay_out(grid, setup);
  if (setup.dispersion && std::ranges::count(grids_, Equations::linear, &NestedGrid::equations) == 0)
    fail("only the linear equations have dispersion; choose those, with nonlinear nests at the shore");
  const auto& [bed, surface, u, v, n] = setup.sources;
  if ((bed || surface || u || v || n) && (grids_.size() > 1 || setup.dry_unconnected))
    fail("a model with nests or dry_unconnected has no gradient with respect to its fields yet");
  if (grids_.size() > 1) {
    nests_ = std::make_unique<detail::NestedGrids>(grids_, setup, options);
    return;
  }
  if (setup.dry_unconnected) models::SeaMask(grid, setup).dry_the_rest(setup);
  solver_ = models::make_solver(grid, setup, options, {.is_measured = models::has_sources(setup)});
}

ShallowWater::ShallowWater(ShallowWater&&) noexcept = default;
ShallowWater& ShallowWater::operator=(ShallowWater&&) noexcept = default;
ShallowWater::~ShallowWater() = default;

models::Solver& ShallowWater::solver(std::size_t grid) const {
  if (grid >= grids_.size()) fail("the model has {} grids, so none of number {}", grids_.size(), grid);
  return nests_ ? nests_->solver(grid) : *solver_;
}

ShallowWater::Readings ShallowWater::advance(double until, std::int64_t max_steps) {
  if (!std::isfinite(until)) fail("advance() needs a finite time, but got {}", until);
  if (nests_) return nests_->advance(until, max_steps);
  Readings readings;
  while (time() < until && max_steps > 0) {
    const std::vector<double> times = solver_->take_batch(until, max_steps);
    max_steps -= std::ssize(times);
    readings.times.insert(readings.times.end(), times.begin(), times.end());
    solver_->gauges.collect(times.size(), readings.heights);
  }
  return readings;
}

void ShallowWater::move_bed(const Cells& rise, bool partial) {
  move_beds([&](std::size_t grid) { return nests_ ? nests_->spread(rise, grid) : rise; }, partial);
}

void ShallowWater::move_beds(const std::function<Cells(std::size_t)>& rise_on, bool partial) {
  double outermost_range = 0;
  const auto move = [&](models::Solver& own, std::size_t grid) {
    const Cells rise = rise_on(grid);
    check_cells(own.grid, rise, "the rise of the bed");
    const auto cut = partial || grid > 0 || is_even(own.grid.device(), rise) ? std::nullopt : own.sea_edges.cut(rise);
    if (cut) {
      fail(
          "the grid cuts through the rise of the bed, which {}, so part of the wave would be missing; widen the grid, "
          "or make that side a wall, or say that the rise is partial",
          *cut);
    }
    GridArray heights(own.grid, centers, "rise");
    models::set_cells(heights, rise);
    if (own.filters_rises) {
      // Far from the source a nest rises nearly as one, which the filter would take many passes to leave so.
      const double range = (amax(heights.values()) - amin(heights.values())).item();
      if (grid == 0) outermost_range = range;
      if (range > 0.01 * outermost_range) models::KajiuraFilter(own.still_depth(), grid > 0).apply(heights);
    }
    own.move_bed(heights);
    own.refresh();
  };
  nests_ ? nests_->move_beds(move) : move(*solver_, 0);
}

double ShallowWater::time() const { return solver(0).clock.time; }
double ShallowWater::dt() const { return solver(0).clock.dt; }
std::int64_t ShallowWater::steps() const { return solver(0).clock.steps; }

std::vector<std::int64_t> ShallowWater::grid_steps() const {
  std::vector<std::int64_t> steps;
  for (std::size_t grid = 0; grid < grids_.size(); ++grid) steps.push_back(solver(grid).clock.steps);
  return steps;
}

ShallowWater::Readings ShallowWater::gauges() const {
  return {{time()}, nests_ ? nests_->gauges() : solver_->gauges.now(solver_->w.values())};
}

Array<double> ShallowWater::gauges_to_array() const {
  if (nests_) fail("the gauges of a model with nests can be read only on the host");
  return solver_->gauges.on_device(solver_->quantity(Quantity::elevation), solver_->quantity(Quantity::bathymetry));
}

ShallowWater::Budget ShallowWater::budget() const {
  Budget total{.now = nests_ ? nests_->unclaimed_volume() : 0};
  for (std::size_t grid = 0; grid < grids_.size(); ++grid) {
    const models::Solver& own = solver(grid);
    total.start += own.first_volume.item();
    total.now += own.budget.volume(own.exact_depths()).item();
    total.in += own.budget.came_in() + (own.rain ? own.budget.volume(own.caught(own.rain->total())).item() : 0);
    total.out += own.budget.went_out();
  }
  if (solver(0).budget.has_outlet() && !solver(0).budget.counts()) {
    total.in = std::max(total.now - total.start, 0.0);
    total.out = std::max(total.start - total.now, 0.0);
  }
  return total;
}

template <std::floating_point T>
Array<T> ShallowWater::to_array(Quantity quantity, std::size_t grid) const {
  models::Solver& own = solver(grid);
  const Expr values = own.quantity(quantity);
  auto array = zeros<T>(values.shape(), own.grid.device());
  const Expr result = cast<T>(values) + (is_height(quantity) ? own.sea_level : 0);
  array = where(isnan(result), models::missing, result);  // Arithmetic gives each device's own bits of NaN.
  return array;
}
template Array<float> ShallowWater::to_array<float>(Quantity, std::size_t) const;
template Array<double> ShallowWater::to_array<double>(Quantity, std::size_t) const;

void ShallowWater::for_each_part(const std::function<void(const std::string&, std::span<std::byte>)>& numbers,
                                 const std::function<void(const std::string&, const View<Dynamic>&)>& arrays) const {
  for (std::size_t grid = 0; grid < grids_.size(); ++grid) {
    models::Solver& own = solver(grid);
    const std::string prefix = prefix_of(grid);
    numbers(prefix + "clock", std::as_writable_bytes(std::span(&own.clock, 1)));
    for (const auto& [name, field] : own.state()) arrays(prefix + name, field->view());
    for (const auto& [name, total] : own.totals()) arrays(prefix + name, total);
  }
  if (nests_) nests_->for_each_part(numbers, arrays);
}

void ShallowWater::save(const std::function<void(const std::string&, std::span<const std::byte>)>& write) const {
  for_each_part(write, [&](const std::string& name, const auto& array) { detail::save_slabs(name, array, write); });
}

void ShallowWater::restore(const std::function<void(const std::string&, std::span<std::byte>)>& read) {
  for_each_part(read, [&](const std::string& name, const auto& array) { detail::restore_slabs(name, array, read); });
  if (!nests_) solver_->migrate();
  for (std::size_t grid = 0; grid < grids_.size(); ++grid) solver(grid).refresh();
}

void ShallowWater::prepare() { nests_ ? nests_->prepare() : solver_->step.prepare(models::batch_steps); }
const Program& ShallowWater::step() const { return nests_ ? nests_->step() : solver_->step; }

}  // namespace shoal
