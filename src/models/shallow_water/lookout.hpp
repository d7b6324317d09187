#pragma once

#include "models/shallow_water/solver.hpp"

namespace shoal::models {

/// Whether any of a nest's water moves, or has anywhere to run; or its parent's can run into it.
bool is_stirred(const Snapshot& water, const Snapshot& parent, const Footprint& footprint);

/// Watches a grid's water on behalf of the nests that sleep in it.
class Lookout {
 public:
  /// Takes the grid's surface as it is now to be at rest. Waves may come in through `inlets`.
  Lookout(Solver& solver, std::vector<GridSide> inlets);

  /// Calls `move`, which lifts the ground and the water on it. That is no wave yet.
  void overlook(const std::function<void()>& move);

  /// The furthest that the surface is from rest.
  [[nodiscard]] double highest_wave() const;
  /// The cells between a block and the nearest wave above this height, or the nearest inlet.
  [[nodiscard]] std::int64_t distance(const CellBlock& cells, double height) const;
  /// The volume that a block has gained, in m³.
  [[nodiscard]] double gain(const CellBlock& cells) const;

  [[nodiscard]] View<Dynamic> state() const { return rest_.view(); }

 private:
  Solver& solver_;
  std::vector<GridSide> inlets_;
  GridArray rest_;
};

}  // namespace shoal::models
