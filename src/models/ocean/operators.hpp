#pragma once

// What the ocean's terms need beyond the grid's own operators.

#include <shoal/ocean.hpp>

#include "grid/places.hpp"

namespace shoal::models {

inline constexpr std::array<std::string_view, 3> velocity_names = {"u", "v", "w"};

/// Adds fields up, with no zero to start from.
class Total {
 public:
  void operator+=(const Field& term) { sum_ = sum_ ? *sum_ + term : term; }
  [[nodiscard]] const Field& field() const { return sum_.value(); }

 private:
  std::optional<Field> sum_;
};

/// With no gradient at any wall.
Field insulated(Field f);
/// Interpolated, whatever conditions it has.
Field moved(const Field& f, Location where);
/// `values`, broadcast to the points of `f` and in its precision.
Field like(const Field& f, const Expr& values);
/// A field on the faces along a bounded axis, with other values on the two walls.
Field with_walls(const Field& f, Axis axis, const Expr& lower, const Expr& upper);

/// A field at the centres with the same mean over the volume.
Field shared_among_cells(const Field& f);
/// The mean over the volume, in double.
Expr volume_mean(const Field& f);
/// The mean over x and y, for each z; the grid's z is not flat.
Expr horizontal_mean(const Field& f);

/// The derivative of velocity i along j plus that of velocity j along i; j is not flat.
Field twice_strain(const Ocean::Flow& flow, Axis i, Axis j);

}  // namespace shoal::models
