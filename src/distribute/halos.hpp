#pragma once

#include "distribute/tasks.hpp"

namespace shoal::distribute {

/// The halos that let some tasks run for some steps with no exchange between them. Each rank then computes rows beyond
/// its share, as its neighbour does too, and what is right shrinks towards the share as the steps go.
///
/// A halo is an Interval of what to add to the first and the last row of a share. All are relative to the shares of
/// one length, `rows`, and so are the same on every rank.
class Halos {
 public:
  /// For one step. What the `scratch` arrays hold before and after it does not matter.
  Halos(const ir::Program& program, std::span<const Task> tasks, int ranks, std::set<int> scratch = {});

  /// Makes them do for one more step, and says whether that changed any.
  bool deepen();
  /// Whether the margins have room for them.
  [[nodiscard]] bool fit() const;
  /// Whether the rows that are computed twice cost little.
  [[nodiscard]] bool are_cheap() const;

  std::int64_t rows = 0;
  bool is_ring = false;                ///< Halos go on around the ends, where they hold the rows of the other end.
  std::set<int> fields;                ///< The arrays that are used where they lie, through `window`.
  ir::Interval window;                 ///< Holds all the others.
  std::map<int, ir::Interval> needed;  ///< What must be current at the start.
  std::vector<ir::Interval> computed;  ///< For each task, the rows that it runs on.

 private:
  [[nodiscard]] std::int64_t stagger(int buffer) const { return program_->buffer(buffer).layout.shape[0] - rows; }
  [[nodiscard]] bool can_run_in_ring(const Task& task) const;
  void need(int buffer, ir::Interval halo);
  void step_back(const Task& task, ir::Interval& runs_on);

  const ir::Program* program_;
  std::span<const Task> tasks_;
  int ranks_;
  std::set<int> scratch_;
  std::set<int> results_;  // The fields that are written.
};

}  // namespace shoal::distribute
