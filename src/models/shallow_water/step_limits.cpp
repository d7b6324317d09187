#include "models/shallow_water/step_limits.hpp"

#include <algorithm>
#include <cmath>

#include "models/shallow_water/solver.hpp"

namespace shoal::models {
namespace {

/// A film is too slow to limit the step, but without friction it would gain more speed in a long one than its fall
/// allows. This is the time in which it slides down the steepest such cell.
double slide_limit(const Basin& basin) {
  const Grid& grid = basin.bed.grid();
  Expr steepest = 0;
  for (const Axis axis : grid.axes()) {
    const Field drop = abs(difference(basin.bed, axis));
    const Field slope = min(neighbor(drop, axis, Side::lower), neighbor(drop, axis, Side::upper));
    steepest = max(steepest, slope.values() * square(grid.inverse_spacing(axis)));
  }
  if (basin.friction) steepest = where(*basin.friction > 0, 0, steepest);
  return std::sqrt(2 / (basin.gravity * amax(steepest).item()));
}

/// A wave breaks in over dry ground at up to three times its celerity.
double wave_speed(double height, double gravity) { return 3 * std::sqrt(gravity * std::max(height, 0.0)); }

}  // namespace

StepLimits::StepLimits(const ShallowWater::Setup& setup, const Field& depth, const Basin& basin,
                       const std::vector<River>& rivers)
    : grid_(depth.grid()), cfl_(setup.cfl), fixed_(std::min(setup.max_dt, cfl_ * slide_limit(basin))) {
  const double g = basin.gravity;
  for (const GridSide& side : sides_of(grid_)) {
    const ShallowWater::Edge& kind = side.of(setup);
    const auto at_side = [&](const Field& f) { return edge(f, side.axis, side.side); };
    fixed_ = std::min(fixed_, crossing_time(side.axis, wave_speed(kind.wave_height, g)));
    if (kind.wave && kind.wave_height == 0) {
      const double deepest = amax(at_side(depth)).item();
      inflows_.push_back(
          {side.axis, kind.wave, [=](double, double most) { return most > deepest ? wave_speed(most, g) : 0; }});
    }
    if (!kind.level) continue;
    // Tides and rivers come in at no more than the critical speed, so their signals at twice that.
    const double ground = setup.sea_level + amin(at_side(basin.bed)).item();
    const double first = setup.sea_level + amin(at_side(basin.bed + depth)).item();
    inflows_.push_back({side.axis, kind.level, [=](double least, double most) {
                          return 2 * std::sqrt(g * std::max(most - std::max(ground, std::min(least, first)), 0.0));
                        }});
  }
  for (const River& river : rivers) {
    inflows_.push_back(
        {river.at.axis, river.at.of(setup).discharge, [=, share = river.largest_share()](double, double most) {
           return 2 * std::cbrt(g * share * std::max(most, 0.0));
         }});
  }
  if (!setup.rain) return;
  // The step that suits the depth which a cloudburst leaves in it.
  constexpr double cloudburst = 1e-4;
  for (const Axis axis : grid_.axes())
    fixed_ = std::min(fixed_, std::cbrt(square(crossing_time(axis, 2 * std::sqrt(g * cloudburst)))));
}

double StepLimits::crossing_time(Axis axis, double speed) const {
  const double size = std::min(cell_size(grid_, axis, 0), cell_size(grid_, axis, grid_[Axis::y].cells() - 1));
  return speed > 0 ? cfl_ * size / speed : never;
}

double StepLimits::before(double until) const {
  constexpr std::int64_t samples = 1 << 14;
  double longest = fixed_;
  for (const Inflow& inflow : inflows_) {
    std::vector<double> times(samples);
    for (std::size_t k = 0; k < times.size(); ++k) times[k] = until * static_cast<double>(k) / (samples - 1);
    auto values = zeros<double>({samples}, grid_.device());
    values = inflow.function(from_vector(times, {samples}, grid_.device()));
    const auto [least, most] = std::ranges::minmax(values.to_vector());
    longest = std::min(longest, crossing_time(inflow.axis, inflow.speed(least, most)));
  }
  return longest;
}

}  // namespace shoal::models
