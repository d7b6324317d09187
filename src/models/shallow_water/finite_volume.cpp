// The nonlinear equations by the MUSCL-Hancock method: limited slopes, half a step within each cell, then HLL fluxes.
//
// Pressure appears only as depth times a difference of the surface, so a lake stays at rest and nothing large cancels.
// Faces at a step of the bed carry only the water that can cross it (after Audusse et al. 2004), and a cell never
// gives more than it holds (after Bollermann et al. 2011).
#include "models/shallow_water/finite_volume.hpp"

#include "grid/places.hpp"

namespace shoal::models {
namespace {

std::size_t along(Axis axis) { return index_of(axis); }
std::size_t across(Axis axis) { return 1 - along(axis); }

Field lower(const Field& f, Axis axis) { return neighbor(f, axis, Side::lower); }
Field upper(const Field& f, Axis axis) { return neighbor(f, axis, Side::upper); }
Expr outwards(const Expr& amount, Side side) { return side == Side::lower ? -amount : amount; }
/// min(), without its care for NaN, which takes a CPU several instructions.
Field lesser(const Field& a, const Field& b) { return where(a < b, a, b); }
Field smaller(const Field& a, const Field& b) { return where(abs(a) < abs(b), a, b); }

/// The cells as a step finds them.
struct Cells {
  Field depth, wet, inverse_depth;
  std::array<Field, 2> velocity;
};

Cells cells_of(const Water& water, const Basin& basin) {
  const Field depth = depth_of(water.w, basin), wet = depth > basin.dry_depth;
  const Field inverse = where(wet, 1 / depth, 0);
  return {depth, wet, inverse, {water.flow[0] * inverse, water.flow[1] * inverse}};
}

/// What is reconstructed along one axis: half-slopes in cells, or values on one side of faces.
struct Profile {
  Field depth;
  Field surface;  ///< Its change from the cell's own at the start of the step.
  Field normal, tangent;
};

/// Differences on faces. An open side continues the last cell, and a wall mirrors it.
struct Differences {
  [[nodiscard]] Field even(const Field& f) const { return difference(f.with(axis, {}, {}), axis); }
  [[nodiscard]] Field odd(const Field& f) const {
    const auto end = [&](std::size_t side) {
      return basin.beyond[along(axis)][side] ? Boundary::gradient() : Boundary::value();
    };
    return difference(f.with(axis, end(0), end(1)), axis);
  }
  [[nodiscard]] Field surface(const Water& water) const {
    const Field land = max(basin.bed, 0);
    const auto end = [&](Side side) {
      const auto& sea = basin.beyond[along(axis)][index_of(side)];
      if (!sea || !sea->climb) return Boundary::gradient();
      return Boundary::outside(edge(land, axis, side) + outwards(*sea->climb, side));
    };
    return even(water.w) + difference(land.with(axis, end(Side::lower), end(Side::upper)), axis);
  }

  const Basin& basin;
  Axis axis;
};

Profile half_slopes(const Water& water, const Cells& cells, const Differences& d) {
  const Axis axis = d.axis;
  const Field surface = d.surface(water), depth = d.even(cells.depth);
  // Water that is deep beside its changes gets the sharp monotonized-central limiter. Near a shore minmod keeps the
  // reconstructed bed from damming thin flows.
  const Field changes =
      abs(lower(depth, axis)) + abs(upper(depth, axis)) + abs(lower(surface, axis) + upper(surface, axis));
  const Field deep = cells.depth > changes + d.basin.dry_depth;
  const Field steepness = where(deep, cast(1.0, surface.grid().precision()), 0.5);
  const auto limited = [&](const Field& differences) {
    const Field a = lower(differences, axis), b = upper(differences, axis);
    return where(a * b > 0, smaller(steepness * smaller(a, b), 0.25 * (a + b)), 0);
  };
  // Over a rough bed the flow is smooth and the velocity is not, so the slope of one comes from that of the other.
  const Field depth_slope = limited(depth), flow_slope = limited(d.odd(water.flow[along(axis)]));
  const Field normal = (flow_slope - cells.velocity[along(axis)] * depth_slope) * cells.inverse_depth;
  return {depth_slope, limited(surface), where(deep, normal, 0), limited(d.even(cells.velocity[across(axis)]))};
}

/// The cells half a step on.
struct Midpoint {
  Field rise;
  std::array<Field, 2> velocity;
  std::optional<Field> drag;  ///< What friction divides the flow by in the whole step.
};

/// The Coriolis force and the sphere's curvature: how fast they turn a velocity to the right.
std::optional<Expr> turning_rate(const Basin& basin, const Field& u) {
  if (!basin.sphere) return basin.coriolis;
  const Expr rate = u.values() * basin.sphere->curvature;
  return basin.coriolis ? rate + *basin.coriolis : rate;
}

Midpoint predict(const Cells& cells, const std::vector<Profile>& slopes, const Basin& basin, const Expr& dt) {
  const Grid& grid = basin.bed.grid();
  const auto& [u, v] = cells.velocity;
  const Field span = where(cells.wet, dt, 0);
  Midpoint mid{.velocity = cells.velocity};
  for (const Axis axis : grid.axes()) {
    const Profile& slope = slopes[along(axis)];
    const Field rate = span * grid.inverse_spacing(axis), &speed = cells.velocity[along(axis)];
    const Field spreading = speed * slope.depth + cells.depth * slope.normal;
    mid.rise = axis == Axis::x ? -rate * spreading : mid.rise - rate * spreading;
    Field &normal = mid.velocity[along(axis)], &tangent = mid.velocity[across(axis)];
    normal = normal - rate * (speed * slope.normal + basin.gravity * slope.surface);
    tangent = tangent - rate * (speed * slope.tangent);
  }
  if (basin.sphere) mid.rise = mid.rise + (0.5 * dt * basin.sphere->curvature) * cells.depth * v;
  if (const auto rate = turning_rate(basin, u)) {
    const Expr angle = 0.5 * dt * *rate;
    mid.velocity = {mid.velocity[0] + angle * v, mid.velocity[1] - angle * u};
  }
  if (basin.friction) {
    // Solved implicitly at the midpoint, so that thin sheets settle on Manning's speed at any length of step.
    // The root has no derivative at rest, and the test gives it 0.
    const Field squared = square(mid.velocity[0]) + square(mid.velocity[1]),
                speed = sqrt(where(squared <= 0, 0, squared));
    const Expr resistance = 2 * dt * *basin.friction * friction_power(max(cells.depth, basin.dry_depth).values());
    mid.drag = sqrt(1 + resistance * speed);
    const Field slowing = 2 / (1 + *mid.drag);
    mid.velocity = {mid.velocity[0] * slowing, mid.velocity[1] * slowing};
  }
  return mid;
}

/// Of a river at its side. It comes in no faster than at its critical depth.
Expr river_velocity(const Expr& discharge, const Expr& depth, double gravity) {
  // The critical speed is (g q)^(1/3). This is within 10% of it, in square roots.
  const Expr root = sqrt(sqrt(gravity * abs(discharge))), critical = root * sqrt(sqrt(root * sqrt(sqrt(root))));
  return discharge / (max(depth, abs(discharge) / (critical + 1e-30)) + 1e-30);
}

/// `f` on faces, with other values at one end.
Field with_edge(const Field& f, Axis axis, Side side, const Expr& values) {
  const int along = array_axis(f.grid(), axis);
  const Expr rest = slice_axis(f.values(), along, side == Side::lower ? from(1) : upto(-1));
  return {f.grid(), f.location(),
          side == Side::lower ? concatenate({values, rest}, along) : concatenate({rest, values}, along)};
}

/// The water on one side of each face, from what each cell holds at its lower and upper face.
Profile beside_faces(const std::array<Profile, 2>& held, const Field& w, const Basin& basin, Axis axis, Side side) {
  const auto end = index_of(side);
  const auto own = [&](const Field& f) { return edge(f, axis, side); };
  const Profile& inside = held[end];
  std::array<Expr, 4> beyond = {own(inside.depth), own(inside.surface), -own(inside.normal), own(inside.tangent)};
  const auto& sea = basin.beyond[along(axis)][end];
  if (sea && sea->discharge) {  // A wall that moves with the river.
    beyond[2] += 2 * river_velocity(*sea->discharge, beyond[0], basin.gravity);
    beyond[3] = where(*sea->discharge == 0, beyond[3], 0);
  } else if (sea) {
    std::array<Expr, 4> open = {sea->depth.value_or(sea->w - min(own(basin.bed), 0)), sea->w - own(w),
                                sea->velocity[along(axis)], sea->velocity[across(axis)]};
    if (sea->climb) open[1] -= 0.5 * outwards(*sea->climb, side);
    if (sea->reservoir) {
      const Expr shut = *sea->reservoir && (own(inside.surface) < open[1] || outwards(own(inside.normal), side) < 0);
      for (std::size_t k = 0; k < open.size(); ++k) open[k] = where(shut, beyond[k], open[k]);
    }
    beyond = open;
  }
  const auto spread = [&](const Field& f, const Expr& outside) {
    return neighbor(f.with(axis, Boundary::outside(outside), Boundary::outside(outside)), axis, side);
  };
  const Profile& facing = held[1 - end];
  return {spread(facing.depth, beyond[0]), spread(facing.surface, beyond[1]), spread(facing.normal, beyond[2]),
          spread(facing.tangent, beyond[3])};
}

/// What crosses the faces along one axis, and the pressure on the cells between them.
struct Flux {
  Field volume, momentum, tangent_velocity;
  Field pressure;
};

Flux hll_flux(const Profile& l, const Profile& r, const Field& jump, const Field& surface_slope, double g, Axis axis) {
  // A step of less than half the depth hinders nothing; one that reaches the surface closes the face. Water that draws
  // back from dry ground gets no such allowance: it would hand over momentum without volume, and fling films off.
  const Field hl = lesser(l.depth, max(2 * r.depth - where(l.normal > 0, 2 * jump, jump), 0));
  const Field hr = lesser(r.depth, max(2 * l.depth + where(r.normal < 0, 2 * jump, jump), 0));
  const Field rise = min(max(jump, -l.depth), r.depth);
  const Field ql = hl * l.normal, qr = hr * r.normal;

  const Field celerity = sqrt(g * max(hl, hr));
  const Field slowest = min(min(l.normal, r.normal) - celerity, 0),
              fastest = max(max(l.normal, r.normal) + celerity, 0);
  const Field from_left = fastest / (fastest - slowest + 1e-30), from_right = 1 - from_left;
  const Field diffusion = slowest * from_left;

  const Field left = from_left * ql, right = from_right * qr;
  const Field volume = left + right + diffusion * rise;
  const Field push = (0.5 * g) * (hl + hr) * rise;
  // The slope within a cell pushes only the water that its faces let through.
  const Field within = g * (upper(hl, axis) + lower(hr, axis)) * surface_slope;
  return {volume, left * l.normal + right * r.normal + diffusion * (qr - ql), where(volume > 0, l.tangent, r.tangent),
          upper(from_right * push, axis) + lower(from_left * push, axis) + within};
}

Flux flux_along(const Water& water, const Cells& cells, const Midpoint& mid, const Profile& slope,
                const Differences& d) {
  const Field depth = cells.depth + mid.rise;
  const Field &normal = mid.velocity[along(d.axis)], &tangent = mid.velocity[across(d.axis)];
  const std::array<Profile, 2> held = {
      Profile{max(depth - slope.depth, 0), mid.rise - slope.surface, normal - slope.normal, tangent - slope.tangent},
      Profile{max(depth + slope.depth, 0), mid.rise + slope.surface, normal + slope.normal, tangent + slope.tangent}};
  const Profile l = beside_faces(held, water.w, d.basin, d.axis, Side::lower);
  const Profile r = beside_faces(held, water.w, d.basin, d.axis, Side::upper);
  const Field slopes = r.surface - l.surface;
  Field jump = d.surface(water) + slopes;
  // Where a hillside bends, the limiter leaves a small step. A thinner sheet would fall over it, free of friction.
  if (d.basin.friction) {
    const Field thinner = lesser(l.depth, r.depth);
    jump = where(thinner > d.basin.dry_depth && abs(slopes) > 2 * (abs(jump) + thinner), r.depth - l.depth, jump);
  }
  Flux flux = hll_flux(l, r, jump, slope.surface, d.basin.gravity, d.axis);
  for (const Side side : both_sides) {
    const auto& sea = d.basin.beyond[along(d.axis)][index_of(side)];
    if (!sea || !sea->discharge) continue;
    // A river brings its discharge even where there is no depth yet to carry it.
    const auto at_side = [&](const Field& f) { return edge(f, d.axis, side); };
    const Expr velocity = river_velocity(*sea->discharge, at_side(l.depth), d.basin.gravity);
    const Expr momentum = at_side(flux.momentum) + (*sea->discharge - at_side(flux.volume)) * velocity;
    flux.momentum = with_edge(flux.momentum, d.axis, side, momentum);
    flux.volume = with_edge(flux.volume, d.axis, side, *sea->discharge);
  }
  return flux;
}

/// The share of what would flow in through a side that the water beyond it can give.
Boundary affordable_beyond(const Flux& flux, const Basin& basin, Axis axis, Side side) {
  const auto& sea = basin.beyond[along(axis)][index_of(side)];
  if (!sea || !sea->most_inflow) return Boundary::outside(1);
  const Expr inflow = -outwards(edge(flux.volume, axis, side), side);
  return Boundary::outside(where(inflow > *sea->most_inflow, *sea->most_inflow / inflow, 1));
}

/// The share of its outflow that each cell has the water for.
Field affordable(const Cells& cells, const std::vector<Flux>& fluxes, const Basin& basin, const Expr& dt) {
  const Grid& grid = basin.bed.grid();
  Field outflow;
  for (const Axis axis : grid.axes()) {
    const Field& volume = fluxes[along(axis)].volume;
    Field forward = max(upper(volume, axis), 0), backward = min(lower(volume, axis), 0);
    if (axis == Axis::y && basin.sphere) {
      forward = forward * basin.sphere->north_face;
      backward = backward * basin.sphere->south_face;
    }
    const Field leaving = (forward - backward) * (dt * grid.inverse_spacing(axis));
    outflow = axis == Axis::x ? leaving : outflow + leaving;
  }
  return where(outflow > cells.depth, cells.depth / outflow, 1);
}

}  // namespace

Field depth_of(const Field& w, const Basin& basin) { return w - min(basin.bed, 0); }

std::array<Field, 2> velocity_of(const Water& water, const Basin& basin) { return cells_of(water, basin).velocity; }

Field signal_rate(const Water& water, const Basin& basin) {
  const Cells cells = cells_of(water, basin);
  const Field celerity = sqrt(basin.gravity * cells.depth);
  Field rate;
  for (const Axis axis : celerity.grid().axes()) {
    const Field crossings = (abs(cells.velocity[along(axis)]) + celerity) * celerity.grid().inverse_spacing(axis);
    rate = axis == Axis::x ? crossings : rate + crossings;
  }
  return rate;
}

Expr friction_power(const Expr& h) {
  // A minimax rational function for r^(-1/3), where r = h^(1/4).
  const Expr r = sqrt(sqrt(h));
  const Expr above = 6.693575 + r * (238.2705 + r * (834.7621 + r * (350.8531 + r * 10.9759)));
  const Expr below = 1 + r * (96.5803 + r * (694.2708 + r * (598.7416 + r * 50.81949)));
  return above / (below * (r * h));
}

Advance advanced(const Water& water, const Basin& basin, const Expr& dt) {
  const Grid& grid = basin.bed.grid();
  const Cells cells = cells_of(water, basin);
  std::vector<Profile> slopes;
  for (const Axis axis : grid.axes()) slopes.push_back(half_slopes(water, cells, {basin, axis}));
  const Midpoint mid = predict(cells, slopes, basin, dt);
  std::vector<Flux> fluxes;
  for (const Axis axis : grid.axes())
    fluxes.push_back(flux_along(water, cells, mid, slopes[along(axis)], {basin, axis}));
  const Field share = affordable(cells, fluxes, basin, dt);

  Advance result{.water = water};
  Water& next = result.water;
  for (const Axis axis : grid.axes()) {
    const Flux& flux = fluxes[along(axis)];
    const Field donor = share.with(axis, affordable_beyond(flux, basin, axis, Side::lower),
                                   affordable_beyond(flux, basin, axis, Side::upper));
    const Field allowed = where(flux.volume > 0, lower(donor, axis), upper(donor, axis));
    const Field volume = result.face_flow[along(axis)] = allowed * flux.volume;
    Field &normal = next.flow[along(axis)], &tangent = next.flow[across(axis)];
    next.w = next.w - dt * divergence(volume, axis);
    normal = normal - dt * (divergence(allowed * flux.momentum, axis) + flux.pressure * grid.inverse_spacing(axis));
    tangent = tangent - dt * divergence(volume * flux.tangent_velocity, axis);
  }
  if (const auto rate = turning_rate(basin, mid.velocity[0])) {
    const Field turned = dt * *rate * (cells.depth + mid.rise);
    next.flow = {next.flow[0] + turned * mid.velocity[1], next.flow[1] - turned * mid.velocity[0]};
  }
  next.w = max(next.w, min(basin.bed, 0));  // A drained cell can come out a rounding error below empty.
  const Field wet = depth_of(next.w, basin) > basin.dry_depth;
  const std::optional<Field> kept = mid.drag ? std::optional(1 / *mid.drag) : std::nullopt;
  for (Field& flow : next.flow) flow = where(wet, kept ? flow * *kept : flow, 0);
  return result;
}

}  // namespace shoal::models
