#pragma once

#include <shoal/shallow_water.hpp>

#include "models/shallow_water/sea_floor.hpp"

namespace shoal::models {

/// The centres of a grid's cells, of which this rank has values for own_cells().
io::Lattice own_lattice(const Grid& grid);

/// Runs a model while the ground moves under all of its grids.
class Quake {
 public:
  /// It makes the moves that are due at once. The model must outlive it.
  Quake(ShallowWater& model, const std::vector<Fault>& faults, const std::optional<io::Dtopo>& dtopo);

  /// As the model's, but it also stops at a move, and then gives the gauges before and after it.
  ShallowWater::Readings advance(double until, std::int64_t max_steps);

  std::uint64_t moves = 0;  ///< So far. It is all that a checkpoint needs.

 private:
  [[nodiscard]] double next_move() const;
  /// Makes the moves that are due, and says whether there were any.
  bool move_floor();

  ShallowWater& model_;
  std::vector<SeaFloor> floors_;  // Of each grid, which all move at the same times.
};

}  // namespace shoal::models
