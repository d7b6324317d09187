#include <algorithm>
#include <cmath>
#include <shoal/shallow_water.hpp>

#include "grid/slabs.hpp"
#include "models/run/ranks.hpp"
#include "models/shallow_water/solver.hpp"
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

void check(const Grid& grid, const ShallowWater::Setup& setup) {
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

}  // namespace

ShallowWater::ShallowWater(const Grid& grid, Setup setup, const Options& options) {
  check(grid, setup);
  models::settle_sides(grid, setup);
  limit_rotation(grid, setup);
  solver_ = setup.equations == Equations::linear ? models::make_linear_solver(grid, setup, options)
                                                 : models::make_nonlinear_solver(grid, setup, options);
  solver_->refresh();
}

ShallowWater::ShallowWater(ShallowWater&&) noexcept = default;
ShallowWater& ShallowWater::operator=(ShallowWater&&) noexcept = default;
ShallowWater::~ShallowWater() = default;

ShallowWater::Readings ShallowWater::advance(double until, std::int64_t max_steps) {
  if (!std::isfinite(until)) fail("advance() needs a finite time, but got {}", until);
  Readings readings;
  models::Solver::Clock& clock = solver_->clock;
  while (clock.time < until && max_steps > 0) {
    const double start = clock.time;
    solver_->step.set_steps_run(0);
    const std::vector<double> times = solver_->run_batch(until, std::min(max_steps, models::batch_steps));
    clock.time = times.back();
    clock.steps += std::ssize(times);
    max_steps -= std::ssize(times);
    solver_->check_finite(start);
    readings.times.insert(readings.times.end(), times.begin(), times.end());
    solver_->gauges.collect(times.size(), readings.heights);
  }
  return readings;
}

void ShallowWater::move_bed(const Cells& rise, bool partial) {
  check_cells(solver_->grid, rise, "the rise of the bed");
  const auto cut = partial || is_even(solver_->grid.device(), rise) ? std::nullopt : solver_->sea_edges.cut(rise);
  if (cut) {
    fail(
        "the grid cuts through the rise of the bed, which {}, so part of the wave would be missing; widen the grid, "
        "or make that side a wall, or say that the rise is partial",
        *cut);
  }
  GridArray heights(solver_->grid, centers, "rise");
  models::set_cells(heights, rise);
  solver_->move_bed(heights);
  solver_->refresh();
}

double ShallowWater::time() const { return solver_->clock.time; }
double ShallowWater::dt() const { return solver_->clock.dt; }
std::int64_t ShallowWater::steps() const { return solver_->clock.steps; }
ShallowWater::Readings ShallowWater::gauges() const { return {{time()}, solver_->gauges.now(solver_->w.values())}; }

template <std::floating_point T>
Array<T> ShallowWater::to_array(Quantity quantity) const {
  const Expr values = solver_->quantity(quantity);
  auto array = zeros<T>(values.shape(), solver_->grid.device());
  const Expr result = cast<T>(values) + (is_height(quantity) ? solver_->sea_level : 0);
  array = where(isnan(result), models::missing, result);  // Arithmetic gives each device's own bits of NaN.
  return array;
}
template Array<float> ShallowWater::to_array<float>(Quantity) const;
template Array<double> ShallowWater::to_array<double>(Quantity) const;

void ShallowWater::save(const std::function<void(const std::string&, std::span<const std::byte>)>& write) const {
  write("clock", std::as_bytes(std::span(&solver_->clock, 1)));
  for (const auto& [name, field] : solver_->state()) detail::save_slabs(name, field->view(), write);
}

void ShallowWater::restore(const std::function<void(const std::string&, std::span<std::byte>)>& read) {
  read("clock", std::as_writable_bytes(std::span(&solver_->clock, 1)));
  for (const auto& [name, field] : solver_->state()) detail::restore_slabs(name, field->view(), read);
  solver_->migrate();
  solver_->refresh();
}

void ShallowWater::prepare() { solver_->step.prepare(models::batch_steps); }
const Program& ShallowWater::step() const { return solver_->step; }

}  // namespace shoal
