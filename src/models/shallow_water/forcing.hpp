#pragma once

// Rivers and rain, as both sets of equations take them.

#include "models/shallow_water/sides.hpp"

namespace shoal::models {

using OverTime = std::function<Expr(const Expr& time)>;
using RainRate = decltype(ShallowWater::Setup::rain);

/// The mean over a step, from enough samples that a sudden change within it costs little volume.
Expr mean_over(const OverTime& function, const Array<double>& sample_points, const Expr& start, const Expr& dt);
Array<double> sample_points(const Device& device);

/// The water that a side's discharge brings in.
class River {
 public:
  /// It is spread evenly along the span, but only over cells where `takes` holds, if that is given.
  River(const Grid& grid, const GridSide& side, const ShallowWater::Edge& kind, const std::optional<Field>& takes = {});

  /// The statement that sets the discharge of a step.
  void update(const Expr& start, const Expr& dt);
  /// For each metre of width and along the axis, in the shape of the edge.
  [[nodiscard]] Expr flow() const { return at.inwards(shares_ * discharge_); }
  /// The most that any face gets of each m³/s; 0 if none takes it.
  [[nodiscard]] double largest_share() const { return amax(shares_).item(); }

  GridSide at;

 private:
  OverTime function_;
  Array<double> points_;
  Array<Dynamic> shares_, discharge_;
};

/// The part of a side's span that lies on a grid. It may be empty.
std::array<double, 2> span_on(const Grid& grid, const GridSide& side, const ShallowWater::Edge& kind);

class Rain {
 public:
  Rain(const Grid& grid, RainRate rate);

  /// The statements that count the rain of a step. Returns its depth, which broadcasts over the cells.
  Expr fall(const Expr& start, const Expr& dt);
  /// The depth so far.
  [[nodiscard]] View<Dynamic> total() const { return total_; }

 private:
  RainRate rate_;
  Array<double> x_, y_, points_, total_;
  Array<Dynamic> in_step_;
};

}  // namespace shoal::models
