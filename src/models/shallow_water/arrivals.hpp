#pragma once

#include <shoal/grid.hpp>

namespace shoal::models {

/// When the water in each cell first moved from its level: the one at the start, carried along with the ground.
///
/// A cell needs its level only until the wave comes, and its time only from then on, so one array holds both and a
/// step moves no more memory. Levels are scaled by a power of two, exactly, to be larger than any time.
class Arrivals {
 public:
  Arrivals(const Grid& grid, double threshold);

  void start(const Field& level);
  void shift(const Field& rise);
  /// The statement that notes one step. `may_arrive` leaves some cells out.
  void observe(const Field& w, const Expr& time, const std::optional<Field>& may_arrive = {});
  /// NaN where no wave has come.
  [[nodiscard]] Expr times() const;

  GridArray& state() { return state_; }
  /// Call it after restoring state(). The first checkpoints hold infinity for a level of zero.
  void migrate();

 private:
  [[nodiscard]] Field waiting() const;

  double threshold_;
  GridArray state_;
};

}  // namespace shoal::models
