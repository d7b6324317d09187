#pragma once

#include "models/shallow_water/solver.hpp"

namespace shoal::models {

/// The readings of the gauges that lie on one of several grids, at that grid's own times.
class GaugeLog {
 public:
  /// The model's gauges, by their numbers, in the order in which the grid has them.
  std::vector<std::size_t> gauges;

  void clear() { readings_ = {}; }
  /// Adds the gauges as they are now, or the first rows that steps have recorded.
  void note(const Solver& solver);
  void collect(const Solver& solver, const std::vector<double>& times);

  /// All gauges at every time after the first at which any was read, or the first log has a step.
  static ShallowWater::Readings merge(const std::vector<const GaugeLog*>& logs);

 private:
  ShallowWater::Readings readings_;
};

}  // namespace shoal::models
