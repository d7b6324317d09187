// The rates that limit a step.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "grid/places.hpp"
#include "models/ocean/equations.hpp"
#include "models/ocean/operators.hpp"

namespace shoal::models {
namespace {

using Kind = Ocean::Condition::Kind;

// The most of a rate that a step of the Runge-Kutta method can stably span.
constexpr double stable_radians = 1.73, stable_decay = 2.51;
constexpr double always_stable_cfl = 1.2;

}  // namespace

Field Equations::largest_mixing(const Flow& flow) const {
  Field mixing = like(moved(flow.velocity[0], centers), 0);
  for (std::size_t field = first_tracer - 1; field < names_.size(); ++field) {
    mixing = max(mixing,
                 eddy_.empty() ? like(mixing, molecular_mixing(field)) : eddy_mixing(field) + molecular_mixing(field));
  }
  return mixing;
}

Field Equations::turning(const Flow& flow) const {
  return neighbor(abs(like(flow.velocity[1], coriolis_.value_or(0))), Axis::y, Side::lower);
}

Field Equations::rate(const Flow& flow) const {
  if (setup_.dt > 0) return stability_rate(flow);
  // A step that is only stable would damp waves and inertial turning.
  constexpr double steps_per_radian_of_waves = 2, steps_per_radian_of_turning = 7;
  const Field mixing = largest_mixing(flow);
  Total total;
  for (const Axis axis : every_axis) {
    const Expr inverse = grid_.inverse_spacing(axis);
    total += (abs(neighbor(flow.velocity[index_of(axis)], axis, Side::lower)) + 2 * inverse * mixing) * inverse;
  }
  for (const Field& tracer : flow.tracers) total += 0 * tracer;
  if (flow.buoyancy) {
    Total steepness;
    for (const Axis axis : grid_.axes())
      steepness += abs(neighbor(derivative(insulated(*flow.buoyancy), axis), axis, Side::lower));
    total += steps_per_radian_of_waves * sqrt(steepness.field());
  }
  if (coriolis_) total += steps_per_radian_of_turning * turning(flow);
  const Field rate = driving_rate(flow, total.field());
  return setup_.cfl > always_stable_cfl ? max(rate, setup_.cfl * stability_rate(flow)) : rate;
}

/// The method's region of stability is taken for an ellipse.
Field Equations::stability_rate(const Flow& flow) const {
  const Field mixing = largest_mixing(flow);
  Total oscillation, decay;
  oscillation += turning(flow) * (1 / stable_radians);
  for (const Axis axis : every_axis) {
    const Expr inverse = grid_[axis].cells() > 1 ? grid_.inverse_spacing(axis) : 0;
    oscillation +=
        abs(neighbor(flow.velocity[index_of(axis)], axis, Side::lower)) * (inverse / setup_.advection.stable_cfl);
    decay += mixing * (4 / stable_decay * square(inverse));
  }
  for (const Field& tracer : flow.tracers) decay += 0 * tracer;
  return sqrt(square(oscillation.field()) + square(decay.field()));
}

/// A flow at rest sets no limit of its own, so this counts what walls and forces will make of it within the step.
Field Equations::driving_rate(const Flow& flow, Field rate) const {
  for (const Axis along : grid_.axes()) {
    const std::size_t field = index_of(along);
    const Expr inverse = grid_.inverse_spacing(along);
    if (const std::optional<Field> force = forcing(flow, field)) {
      rate = max(rate, sqrt(abs(neighbor(*force, along, Side::lower)) * inverse));
    }
    for (const Ocean::Condition& given : setup_.conditions) {
      if (given.field != names_[field] || given.kind == Kind::gradient) continue;
      const Expr size = neighbor(abs(like(flow.velocity[field], amount(flow, given))), along, Side::lower).values();
      rate = max(rate,
                 given.kind == Kind::value ? size * inverse : sqrt(size * inverse * grid_.inverse_spacing(given.axis)));
    }
  }
  return rate;
}

/// How much a term changes for each unit by which its field is raised everywhere, at each point of the term.
Expr Equations::sensitivity(const Flow& flow, const Driver& driver) const {
  const Ocean::Place place = place_of(flow, driver);
  const Expr now = (*driver.term)(place);
  if (now.shape().size() == 0) return 0.0;
  // Large enough not to be rounded away beside the field, or beside a target that the field is far from.
  const Expr reach = setup_.dt > 0 ? abs(now) * (setup_.dt / thickness(driver)) : abs(now);
  const Expr nudge = cast(amax(abs(place[names_[driver.field]]) / 128 + reach), grid_.precision()) + 1e-15;
  const auto raised = [&](int nudges) {
    std::vector<Field> state(flow.velocity.begin(), flow.velocity.end());
    state.insert(state.end(), flow.tracers.begin(), flow.tracers.end());
    state[driver.field] = state[driver.field] + nudges * nudge;
    return (*driver.term)(place_of(flow_of(state, flow.time), driver));
  };
  // A jump, as at a threshold, is no feedback, and lies in only one of two intervals.
  const Expr once = raised(1), change = min(abs(once - now), abs(raised(2) - once));
  return where(isfinite(change), change, 0) / nudge;
}

Expr Equations::feedback_rate(const Flow& flow) const {
  const double steps_per_decay_time = setup_.dt > 0 ? 1 / stable_decay : 2;
  Expr fastest = 0.0;
  for (const Driver& driver : drivers()) {
    if (driver.wall != nullptr && driver.wall->kind != Kind::flux) continue;
    fastest = max(fastest, steps_per_decay_time * amax(sensitivity(flow, driver) / thickness(driver)));
  }
  return fastest;
}

/// Rayleigh's quotient for the gravest mode. The local N would be far too high in a column, or in wide cells.
Expr Equations::wave_rate(const Flow& flow) const {
  const GridAxis& z = grid_[Axis::z];
  if (!flow.buoyancy || z.topology() != Topology::bounded) return 0.0;
  const double vertical = std::numbers::pi / (z.face(z.cells()) - z.face(0));
  double horizontal = 0;  // The largest wave number, squared.
  for (const Axis axis : {Axis::x, Axis::y})
    horizontal += grid_[axis].cells() > 1 ? square(2 / grid_[axis].width(0)) : 0;
  const Expr mode = sin(vertical * (coordinates_.place(flow, centers).z - z.face(0)));
  const Expr stability = volume_mean(2 * square(mode) * moved(derivative(insulated(*flow.buoyancy), Axis::z), centers));
  return sqrt(max(stability, 0) * horizontal / (horizontal + square(vertical))) / stable_radians;
}

}  // namespace shoal::models
