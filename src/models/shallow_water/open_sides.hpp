#pragma once

// What lies beyond the open sides in the nonlinear equations.

#include "models/shallow_water/finite_volume.hpp"
#include "models/shallow_water/surroundings.hpp"

namespace shoal::models {

/// A side beyond which the water stays as it was at the start, but for an incoming wave. Its arrays lie along it.
struct OpenSide {
  GridSide at;
  Array<Dynamic> surface, u, v;
  std::optional<Array<Dynamic>> climb, reservoir;  ///< As in OpenSea.
  std::function<Expr(const Expr&)> wave;
  Array<Dynamic> wave_height;  ///< In the middle of the step.

  [[nodiscard]] OpenSea sea(const Basin& basin) const;
};

/// Beyond a side whose surface is held at `level`, above sea level.
OpenSea held_sea(const GridSide& at, const Expr& level, const Water& water, const Basin& basin);
/// Beyond a side of a nest.
OpenSea parents_sea(const GridSide& at, const Outside& outside, const Basin& basin);

/// Those with no level or discharge, from the water at the start.
std::vector<OpenSide> open_sides(const Field& w, const std::array<Field, 2>& velocity, const Basin& basin,
                                 const ShallowWater::Setup& setup);

}  // namespace shoal::models
