#include <shoal/grid.hpp>

#include "grid/internals.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace {

using detail::GridAccess;

bool is_flat(const Field& f, Axis axis) { return f.grid()[axis].topology() == Topology::flat; }

Location half_a_cell_along(Location where, Axis axis) {
  Location moved;
  for (const Axis other : every_axis) {
    if (where.on_faces(other) != (other == axis)) moved = moved | faces(other);
  }
  return moved;
}

/// The layer of cells beyond one end of a bounded axis.
Expr outside(const Field& f, Axis axis, Side side) {
  const std::optional<Boundary>& boundary = GridAccess::boundary(f, axis, side);
  if (!boundary) {
    fail(
        "a computed field has no value beyond the ends of {0}; give it one, as in "
        "field.with({0}, Boundary::gradient(), Boundary::value(1))",
        spelled(axis));
  }
  const Expr inside = edge(f, axis, side);
  const GridAccess::Kind kind = GridAccess::kind(*boundary);
  const std::optional<Expr>& given = GridAccess::amount(*boundary);
  if (!given) return kind == GridAccess::Kind::value ? -inside : inside;
  const Expr amount = cast(*given, inside.dtype());
  if (kind == GridAccess::Kind::value) return 2 * amount - inside;
  if (kind == GridAccess::Kind::outside) return broadcast_to(amount, inside.shape());
  Expr inverse_spacing = f.grid().inverse_spacing(axis, f.location() | faces(axis));
  if (f.grid()[axis].is_stretched()) {
    inverse_spacing = slice_axis(inverse_spacing, array_axis(f.grid(), axis), layer_at(side));
  }
  return side == Side::lower ? inside - amount / inverse_spacing : inside + amount / inverse_spacing;
}

Expr neighbor_values(const Field& f, Axis axis, Side side) {
  const Expr& values = f.values();
  const int along = array_axis(f.grid(), axis);
  const bool on_faces = f.location().on_faces(axis), lower = side == Side::lower;
  if (f.grid()[axis].topology() == Topology::periodic) {
    return on_faces == lower ? values : shift(periodic(values, along), along, lower ? -1 : 1);
  }
  if (on_faces) return slice_axis(values, along, lower ? upto(-1) : from(1));
  const Expr beyond = outside(f, axis, side);
  return lower ? concatenate({beyond, values}, along) : concatenate({values, beyond}, along);
}

/// `result` with those conditions of `f` that a linear operator along `axis` keeps: the zero ones, on other axes.
Field keeping_boundaries(Field result, const Field& f, Axis axis) {
  for (const Axis other : f.grid().axes()) {
    for (const Side side : both_sides) {
      const std::optional<Boundary>& boundary = GridAccess::boundary(f, other, side);
      if (other != axis && boundary && !GridAccess::amount(*boundary)) {
        GridAccess::boundary(result, other, side) = boundary;
      }
    }
  }
  return result;
}

}  // namespace

Expr edge(const Field& f, Axis axis, Side side) {
  return slice_axis(f.values(), array_axis(f.grid(), axis), layer_at(side));
}

Field neighbor(const Field& f, Axis axis, Side side) {
  if (is_flat(f, axis)) return f;
  return keeping_boundaries({f.grid(), half_a_cell_along(f.location(), axis), neighbor_values(f, axis, side)}, f, axis);
}

Field difference(const Field& f, Axis axis) {
  if (is_flat(f, axis)) return where(true, 0.0, f);
  return keeping_boundaries(neighbor(f, axis, Side::upper) - neighbor(f, axis, Side::lower), f, axis);
}

Field interpolate(const Field& f, Axis axis) {
  if (is_flat(f, axis)) return f;
  const Field lower = neighbor(f, axis, Side::lower), upper = neighbor(f, axis, Side::upper);
  const auto& weight = GridAccess::state(f.grid()).metrics[index_of(axis)].upper_weight;
  const bool uneven = weight && !f.location().on_faces(axis);
  return keeping_boundaries(uneven ? lower + *weight * (upper - lower) : 0.5 * (lower + upper), f, axis);
}

Field derivative(const Field& f, Axis axis) {
  const Field change = difference(f, axis);
  return keeping_boundaries(change * f.grid().inverse_spacing(axis, change.location()), f, axis);
}

Field divergence(const Field& flux, Axis axis) {
  const auto& grid = GridAccess::state(flux.grid());
  if (axis != Axis::y || grid.geometry.radius == 0) return derivative(flux, axis);
  // Parallels shorten towards the poles.
  if (flux.location().on_faces(axis))
    return difference(flux * grid.cosine_at_faces, axis) * grid.inverse_dy_over_cosine[0];
  const auto weighted = [&](Side side) {
    return neighbor(flux, axis, side) * grid.cosine_beside_faces[index_of(side)];
  };
  return (weighted(Side::upper) - weighted(Side::lower)) * grid.inverse_dy_over_cosine[1];
}

Field interpolate(const Field& f, Location where) {
  Field moved = f;
  // First to centres, which needs no boundary.
  for (const bool to_faces : {false, true}) {
    for (const Axis axis : f.grid().axes()) {
      if (where.on_faces(axis) == to_faces && f.location().on_faces(axis) != to_faces) moved = interpolate(moved, axis);
    }
  }
  return moved;
}

std::vector<Field> gradient(const Field& f) {
  std::vector<Field> components;
  for (const Axis axis : f.grid().axes()) components.push_back(derivative(f, axis));
  return components;
}

Field divergence(const std::vector<Field>& flux) {
  if (flux.empty() || flux.size() != flux[0].grid().axes().size()) {
    fail("divergence() takes one component for each axis that is not flat, but got {}", flux.size());
  }
  const std::vector<Axis>& axes = flux[0].grid().axes();
  Field total = divergence(flux[0], axes[0]);
  for (std::size_t k = 1; k < axes.size(); ++k) total = total + divergence(flux[k], axes[k]);
  return total;
}

Field laplacian(const Field& f) {
  std::vector<Field> slopes = gradient(f);
  // For a field on end faces the slope goes on unchanged beyond them, so it has no curvature there.
  for (std::size_t k = 0; k < slopes.size(); ++k) {
    slopes[k] = slopes[k].with(f.grid().axes()[k], Boundary::gradient(), Boundary::gradient());
  }
  return divergence(slopes);
}

Field curl(const Field& u, const Field& v) { return derivative(v, Axis::x) - divergence(u, Axis::y); }

std::vector<Field> curl(const Field& u, const Field& v, const Field& w) {
  return {derivative(w, Axis::y) - derivative(v, Axis::z), derivative(u, Axis::z) - derivative(w, Axis::x), curl(u, v)};
}

}  // namespace shoal
