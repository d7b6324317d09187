#pragma once

// Small helpers on the public interface of grids, which the grid layer and the models share.

#include <numbers>
#include <shoal/grid.hpp>
#include <string>

namespace shoal {

inline constexpr double radians_per_degree = std::numbers::pi / 180;
inline constexpr std::array<Axis, 3> every_axis = {Axis::x, Axis::y, Axis::z};
inline constexpr std::array<Side, 2> both_sides = {Side::lower, Side::upper};

template <class Enum>
constexpr std::size_t index_of(Enum value) {
  return static_cast<std::size_t>(value);
}

/// Which axis of the grid's arrays this is.
int array_axis(const Grid& grid, Axis axis);
/// `where` without faces along flat axes.
Location on_grid(const Grid& grid, Location where);
/// The outermost layer at one end of an axis.
inline Range layer_at(Side side) { return side == Side::lower ? upto(1) : from(-1); }
/// How many centres or faces there are, and where.
std::int64_t point_count(const GridAxis& axis, bool on_faces);
std::vector<double> positions(const GridAxis& axis, bool on_faces);
/// "Axis::x"
std::string spelled(Axis axis);
/// "centers", "faces(Axis::x) | faces(Axis::y)"
std::string spelled(Location where);
/// "near x = 3, z = -4", or with lon and lat: the middle of the points where `mask` holds.
std::string locate(const Field& mask);

}  // namespace shoal
