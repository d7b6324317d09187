#pragma once

#include "models/shallow_water/fixed_coast.hpp"
#include "models/shallow_water/forcing.hpp"
#include "models/shallow_water/surroundings.hpp"

namespace shoal::models {

/// The flow through the sides of the grid, in the linear equations. `head` is the height whose slope drives the flow.
class LinearSides {
 public:
  using Flow = std::array<GridArray, 2>;

  /// Unless `has_nests`, which may take its place, a wave, level or river at a side that is all land is refused.
  LinearSides(Flow& flow, const ShallowWater::Setup& setup, const FixedCoast& coast, const Surroundings* surroundings,
              bool has_nests);

  [[nodiscard]] bool is_wall(const GridSide& side) const;
  /// No step changes the flow through a wall, so it must start at zero.
  void close();

  /// Readies radiate() for steps of this length, and for a batch of them that end at these times.
  void fit(double dt);
  void tabulate(const std::vector<double>& times);
  /// The statements that let waves out and in, in one step of that batch.
  void radiate(const Field& head);
  /// The same over any span that is centred on `time`, and through the sides of a nest too.
  void radiate(const Field& head, const Expr& time, const Expr& span);
  /// The statements for the sides that hold a level, and for those with a discharge.
  void hold_levels(const Field& head, const Expr& time, const Expr& span);
  void pour_rivers(const Expr& start, const Expr& dt);

 private:
  struct Open {
    GridSide at;
    Array<Dynamic> speed;       ///< Of waves along the axis that leave here, so negative at a lower side.
    Array<Dynamic> relaxation;  ///< The share of its gap to the outgoing wave's flow that the flow closes in a step.
    OverTime wave, level;
    Array<Dynamic> heights;  ///< Of the wave at each step of a batch.
    Array<Dynamic> height;   ///< Of the wave or the level now.
  };

  [[nodiscard]] Open open(const GridSide& at, const ShallowWater::Edge& kind, const Field& sea) const;
  [[nodiscard]] Expr flow_at(const GridSide& at) const;
  void set_flow(const GridSide& at, const Expr& values);
  [[nodiscard]] Expr relaxation(const GridSide& at, const Expr& speed, const Expr& span) const;
  [[nodiscard]] Expr relaxed(const GridSide& at, const Expr& relaxation, const Expr& target) const;

  Grid grid_;
  Flow& flow_;
  double gravity_, sea_level_;
  const Surroundings* surroundings_;
  std::vector<GridSide> walls_;
  std::vector<Open> radiating_, held_, nested_;
  std::vector<River> rivers_;
};

}  // namespace shoal::models
