#include "models/ocean/operators.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/fail.hpp"

namespace shoal {
namespace models {

Field insulated(Field f) {
  for (const Axis axis : every_axis) f = f.with(axis, Boundary::gradient(), Boundary::gradient());
  return f;
}

Field moved(const Field& f, Location where) { return interpolate(insulated(f), where); }

Field like(const Field& f, const Expr& values) {
  return {f.grid(), f.location(), broadcast_to(cast(values, f.grid().precision()), f.values().shape())};
}

Field with_walls(const Field& f, Axis axis, const Expr& lower, const Expr& upper) {
  const int along = array_axis(f.grid(), axis);
  return {f.grid(), f.location(), concatenate({lower, slice_axis(f.values(), along, range(1, -1)), upper}, along)};
}

Field shared_among_cells(const Field& f) {
  const Grid& grid = f.grid();
  Field at_centers = f;
  for (const Axis axis : grid.axes()) {
    if (!f.location().on_faces(axis)) continue;
    // Around a periodic axis each face can stand for one cell.
    const bool wraps = grid[axis].topology() == Topology::periodic;
    at_centers = wraps ? neighbor(at_centers, axis, Side::lower) : interpolate(at_centers, axis);
  }
  return at_centers;
}

Expr volume_mean(const Field& f) {
  const Grid& grid = f.grid();
  const GridAxis& z = grid[Axis::z];
  const Expr values = cast<double>(shared_among_cells(f).values());
  if (!z.is_stretched()) return mean(values);
  const double mean_height = (z.face(z.cells()) - z.face(0)) / static_cast<double>(z.cells());
  return mean(values / grid.inverse_spacing(Axis::z)) / mean_height;
}

Expr horizontal_mean(const Field& f) {
  Expr means = f.values();
  while (means.rank() > 1) means = mean(means, 1);
  return means;
}

Field twice_strain(const Ocean::Flow& flow, Axis i, Axis j) {
  const Field shear = derivative(flow.velocity[index_of(i)], j);
  if (shear.grid()[i].topology() == Topology::flat) return shear;
  return shear + derivative(flow.velocity[index_of(j)], i);
}

}  // namespace models

Field Ocean::Flow::operator[](std::string_view name) const {
  for (std::size_t k = 0; k < velocity.size(); ++k) {
    if (name == models::velocity_names[k]) return velocity[k];
    if (name == fmt::format("vorticity_{}", "xyz"[k])) return curl(velocity[0], velocity[1], velocity[2])[k];
  }
  const auto found = std::ranges::find(tracer_names, name);
  if (found != tracer_names.end()) return tracers[static_cast<std::size_t>(found - tracer_names.begin())];
  fail("the ocean has no field called {}; it has u, v, w and the tracers [{}]", name, fmt::join(tracer_names, ", "));
}

Expr Ocean::Place::operator[](std::string_view name) const {
  const Field field = models::moved(flow[name], location);
  return wall ? edge(field, wall->first, wall->second) : field.values();
}

}  // namespace shoal
