#pragma once

#include <array>
#include <optional>
#include <shoal/grid.hpp>
#include <string>

#include "grid/real_array.hpp"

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

/// What the files of the grid layer share, and users don't need.
struct GridInternals {
  static const Grid::State& state(const Grid& grid) { return *grid.state_; }
  static detail::Boundaries& boundaries(Field& field) { return field.boundaries_; }
  static detail::RealArray& storage(const GridArray& array) { return *array.array_; }
};

template <class Enum>
constexpr std::size_t index_of(Enum value) {
  return static_cast<std::size_t>(value);
}

/// Which axis of the grid's arrays this is.
int array_axis(const Grid& grid, Axis axis);
/// `where` without faces along flat axes.
Location on_grid(const Grid& grid, Location where);
/// The positions of the centres or faces.
std::vector<double> positions(const GridAxis& axis, bool on_faces);
/// "Axis::x"
std::string spelled(Axis axis);
/// "centers", "faces(Axis::x) | faces(Axis::y)"
std::string spelled(Location where);

}  // namespace shoal
