#pragma once

#include "models/shallow_water/finite_volume.hpp"
#include "models/shallow_water/forcing.hpp"

namespace shoal::models {

/// What limits a nonlinear step besides the water on the grid, which may be none.
class StepLimits {
 public:
  StepLimits(const ShallowWater::Setup& setup, const Field& depth, const Basin& basin,
             const std::vector<River>& rivers);

  /// The longest step, by what is known at the start.
  [[nodiscard]] double fixed() const { return fixed_; }
  /// The same, with what comes in through the sides before `until`. It samples from time zero, so that where a run
  /// stops changes no step.
  [[nodiscard]] double before(double until) const;

 private:
  /// What comes in through a side, and the speed at which it may do so, from its least and greatest values.
  struct Inflow {
    Axis axis;
    OverTime function;
    std::function<double(double least, double most)> speed;
  };

  [[nodiscard]] double crossing_time(Axis axis, double speed) const;

  Grid grid_;
  double cfl_, fixed_;
  std::vector<Inflow> inflows_;
};

}  // namespace shoal::models
