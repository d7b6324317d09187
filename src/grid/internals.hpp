#pragma once

#include <array>
#include <optional>
#include <shoal/grid.hpp>

#include "grid/places.hpp"

namespace shoal {

/// The factors that operators need along one axis, for results at centres [0] and on faces [1].
struct AxisMetrics {
  std::array<Expr, 2> inverse_spacing;
  std::optional<Expr> upper_weight;  ///< In interpolation to the faces of a stretched axis.
};

struct Grid::State {
  Geometry geometry;
  DType precision;
  Device device;
  std::vector<Axis> axes;
  std::array<AxisMetrics, 3> metrics;
  /// On a sphere, at the latitudes of centres [0] and of faces [1].
  std::array<Expr, 2> inverse_dx, inverse_dy_over_cosine;
  Expr cosine_at_faces;
  std::array<Expr, 2> cosine_beside_faces;  ///< Half a cell to the south and to the north.
};

/// What the operators need of the private parts of grids, fields and boundaries.
struct detail::GridAccess {
  using Kind = Boundary::Kind;

  static const Grid::State& state(const Grid& grid) { return *grid.state_; }
  static Kind kind(const Boundary& boundary) { return boundary.kind_; }
  static const std::optional<Expr>& amount(const Boundary& boundary) { return boundary.amount_; }
  template <class AnyField>
  static auto& boundary(AnyField& field, Axis axis, Side side) {
    return field.boundaries_[index_of(axis)][index_of(side)];
  }
};

}  // namespace shoal
