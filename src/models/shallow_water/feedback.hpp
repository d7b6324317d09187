#pragma once

#include "models/shallow_water/solver.hpp"

namespace shoal::models {

/// What a nest gives back to its parent after each of the parent's steps (Berger and Colella 1989): its water, to the
/// cells that it covers; and to those round it, the difference between what the two grids let through its sides.
class Feedback {
 public:
  /// A parent that `is_staggered` has its flow on faces.
  Feedback(const Grid& parent, const Footprint& footprint, bool is_staggered);

  /// The statements that note what crossed the perimeter in a step of either grid.
  void count_parent(const Crossings& crossed);
  void count_nest(const Crossings& crossed);
  /// Forgets what was noted while the nest slept.
  void clear() { unclaimed_ = 0; }

  /// The volume for each metre of the perimeter that the nest may take before the parent's cells outside it are dry.
  [[nodiscard]] Expr spare(const Snapshot& parent) const;
  /// The statements that correct the parent, once both grids have reached the same time.
  void apply(Solver& parent, const Snapshot& nest);

 private:
  /// Joins each run of the nest's values along an axis that one of the parent's cells spans.
  template <class Join>
  [[nodiscard]] Expr coarsened(const Expr& values, Axis axis, const Join& join) const;
  void average(const Snapshot& nest);

  Footprint footprint_;
  bool is_staggered_;
  CoarseWater means_;
  Array<Dynamic> unclaimed_;  // What the parent sent inwards, less what the nest took, for each metre.
  Array<Dynamic> gain_;       // The length of a face over the area of the cell outside it.
};

}  // namespace shoal::models
