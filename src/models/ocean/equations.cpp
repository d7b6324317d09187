#include "models/ocean/equations.hpp"

#include <algorithm>

#include "grid/places.hpp"
#include "models/ocean/operators.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

using Kind = Ocean::Condition::Kind;

constexpr std::size_t first_tracer = 3;

bool is_velocity(std::size_t field) { return field < first_tracer; }

const Field& field_of(const Ocean::Flow& flow, std::size_t field) {
  return is_velocity(field) ? flow.velocity[field] : flow.tracers[field - first_tracer];
}

/// The cells on both sides of the points half a cell away along an axis, in order. Walls are mirrors to them.
std::vector<Expr> cells_about(const Field& f, Axis axis, int reach) {
  const int along = array_axis(f.grid(), axis);
  const Expr extended = f.grid()[axis].topology() == Topology::periodic ? periodic(f.values(), along)
                        : f.location().on_faces(axis)                   ? clamped(f.values(), along)
                                                                        : mirrored(f.values(), along);
  const auto cell = [&](Side side, int further) {
    const Field shifted = further == 0 ? f : Field(f.grid(), f.location(), shift(extended, along, further));
    return neighbor(insulated(shifted), axis, side).values();
  };
  std::vector<Expr> cells;
  for (int k = 1 - reach; k <= 0; ++k) cells.push_back(cell(Side::lower, k));
  for (int k = 0; k < reach; ++k) cells.push_back(cell(Side::upper, k));
  return cells;
}

/// The velocity along `axis` through the sides of a field's cells.
Field carrier(const Ocean::Flow& flow, std::size_t field, Axis axis) {
  const Field velocity = insulated(flow.velocity[index_of(axis)]);
  if (!is_velocity(field)) return velocity;
  const Grid& grid = velocity.grid();
  const Axis across = every_axis[field];
  if (across == axis || !grid[across].is_stretched()) return interpolate(velocity, across);
  // The halves of two cells make this one, and their volumes must balance as theirs do.
  const Field transport = insulated(velocity / grid.inverse_spacing(across));
  return (neighbor(transport, across, Side::lower) + neighbor(transport, across, Side::upper)) *
         (0.5 * grid.inverse_spacing(across, faces(across)));
}

}  // namespace

Coordinates::Coordinates(const Grid& grid, DType precision) {
  const Grid precise = precision == grid.precision() ? grid : Grid(grid.geometry(), precision, grid.device());
  for (const Axis axis : every_axis) {
    const auto position = [](double at) { return at; };
    positions_[index_of(axis)] = {precise.profile(axis, centers, position),
                                  precise.profile(axis, faces(axis), position)};
  }
}

Ocean::Place Coordinates::place(const Ocean::Flow& flow, Location where) const {
  const auto along = [&](Axis axis) { return positions_[index_of(axis)][where.on_faces(axis) ? 1 : 0]; };
  return {along(Axis::x), along(Axis::y), along(Axis::z), flow.time, flow, where};
}

Ocean::Place Coordinates::wall(const Ocean::Flow& flow, Location where, Axis axis, Side side) const {
  Ocean::Place layer = place(flow, where);
  const GridAxis& cells = flow.velocity[0].grid()[axis];
  *std::array{&layer.x, &layer.y, &layer.z}[index_of(axis)] = cells.face(side == Side::lower ? 0 : cells.cells());
  layer.wall = {axis, side};
  return layer;
}

Equations::Equations(const Grid& grid, Ocean::Setup setup)
    : grid_(grid),
      setup_(std::move(setup)),
      names_(velocity_names.begin(), velocity_names.end()),
      coordinates_(grid, grid.precision()) {
  for (const Ocean::Tracer& tracer : setup_.tracers) names_.push_back(tracer.name);
  if (setup_.coriolis) coriolis_ = grid.profile(Axis::y, faces(Axis::y), setup_.coriolis);
  const bool buoyant = std::ranges::any_of(setup_.tracers, [](const auto& tracer) { return tracer.buoyancy != 0; });
  if (buoyant && grid[Axis::z].topology() == Topology::bounded) {
    Shape column{grid[Axis::z].cells()};
    while (column.size() < grid.axes().size()) column.push_back(1);
    mean_buoyancy_.emplace(column, grid.precision(), grid.device(), "mean_buoyancy");
  }
}

OceanState Equations::make_state(const std::string& suffix) const {
  OceanState state;
  for (std::size_t field = 0; field < names_.size(); ++field) {
    state.emplace_back(grid_, is_velocity(field) ? faces(every_axis[field]) : centers, names_[field] + suffix);
  }
  return state;
}

const Ocean::Condition* Equations::condition(std::size_t field, Axis axis, Side side) const {
  const auto found = std::ranges::find_if(setup_.conditions, [&](const Ocean::Condition& given) {
    return given.field == names_[field] && given.axis == axis && given.side == side;
  });
  return found == setup_.conditions.end() ? nullptr : &*found;
}

Expr Equations::amount(const Flow& flow, const Ocean::Condition& condition) const {
  const Location where = flow[condition.field].location();
  return cast(condition.amount(coordinates_.wall(flow, where, condition.axis, condition.side)), grid_.precision());
}

Ocean::Flow Equations::flow_of(const std::vector<Field>& state, const Expr& time) const {
  const Flow bare{time,
                  {state[0], state[1], state[2]},
                  {state.begin() + first_tracer, state.end()},
                  {names_.begin() + first_tracer, names_.end()}};
  Flow flow = bare;
  for (std::size_t field = 0; field < names_.size(); ++field) {
    Field& bounded = is_velocity(field) ? flow.velocity[field] : flow.tracers[field - first_tracer];
    for (const Axis axis : grid_.axes()) {
      const auto boundary = [&](Side side) {
        const Ocean::Condition* given = condition(field, axis, side);
        if (given == nullptr || given->kind == Kind::flux) return Boundary::gradient();
        return given->kind == Kind::value ? Boundary::value(amount(bare, *given))
                                          : Boundary::gradient(amount(bare, *given));
      };
      bounded = bounded.with(axis, boundary(Side::lower), boundary(Side::upper));
    }
  }
  for (std::size_t k = 0; k < setup_.tracers.size(); ++k) {
    const double weight = setup_.tracers[k].buoyancy;
    if (weight == 0) continue;
    const Field part = weight == 1 ? flow.tracers[k] : insulated(weight * flow.tracers[k]);
    flow.buoyancy = flow.buoyancy ? insulated(*flow.buoyancy + part) : part;
  }
  return flow;
}

void Equations::allocate_mixing(const Flow& flow) {
  if (!setup_.closure) return;
  const Ocean::Mixing mixing = setup_.closure(flow);
  if (!mixing.diffusivities.empty() && mixing.diffusivities.size() != flow.tracers.size()) {
    fail("a closure gives a diffusivity for each of the {} tracers, or none, but this one gives {}",
         flow.tracers.size(), mixing.diffusivities.size());
  }
  prandtl_ = mixing.prandtl;
  eddy_.emplace_back(grid_, centers, "eddy_viscosity");
  for (std::size_t k = 0; k < mixing.diffusivities.size(); ++k) {
    eddy_.emplace_back(grid_, centers, "eddy_diffusivity_" + flow.tracer_names[k]);
  }
}

void Equations::store_mixing(const Flow& flow) {
  if (!setup_.closure) return;
  const Ocean::Mixing mixing = setup_.closure(flow);
  for (std::size_t k = 0; k < eddy_.size(); ++k) eddy_[k] = k == 0 ? mixing.viscosity : mixing.diffusivities.at(k - 1);
}

// The pressure would balance any buoyancy that depends on z alone, but a large one would round the flow away.
void Equations::store_mean_buoyancy(const Flow& flow) {
  if (!mean_buoyancy_ || !flow.buoyancy) return;
  mean_buoyancy_->visit([&](auto& column) {
    (column.rank() == 1   ? column(all)
     : column.rank() == 2 ? column(all, 0)
                          : column(all, 0, 0)) = horizontal_mean(*flow.buoyancy);
  });
}

double Equations::molecular_mixing(std::size_t field) const {
  return is_velocity(field) ? setup_.viscosity : setup_.tracers[field - first_tracer].diffusivity;
}

Field Equations::eddy_mixing(std::size_t field) const {
  if (is_velocity(field)) return eddy_[0];
  return eddy_.size() > 1 ? Field(eddy_[field - first_tracer + 1]) : (1 / prandtl_) * eddy_[0];
}

Field Equations::advective_flux(const Flow& flow, std::size_t field, Axis axis) const {
  const Field velocity = carrier(flow, field, axis);
  const std::vector<Expr> in_order = cells_about(field_of(flow, field), axis, setup_.advection.reach);
  std::vector<Expr> cells = in_order;
  for (std::size_t k = 0; setup_.advection.follows_flow && k < cells.size(); ++k) {
    cells[k] = where(velocity.values() > 0, in_order[k], in_order[cells.size() - 1 - k]);
  }
  return velocity * setup_.advection.face_value(cells);
}

std::optional<Field> Equations::diffusive_flux(const Flow& flow, std::size_t field, Axis axis) const {
  const double molecular = molecular_mixing(field);
  const Field slope = derivative(field_of(flow, field), axis);
  if (eddy_.empty()) {
    if (molecular == 0) return {};
    // With an even viscosity, the other half of the strain has no divergence.
    return difference(field_of(flow, field), axis) * (-molecular * grid_.inverse_spacing(axis, slope.location()));
  }
  const Field mixing = moved(eddy_mixing(field), slope.location()) + molecular;
  return -mixing * (is_velocity(field) ? twice_strain(flow, every_axis[field], axis) : slope);
}

Field Equations::flux(const Flow& flow, std::size_t field, Axis axis) const {
  const std::optional<Field> diffusive = diffusive_flux(flow, field, axis);
  const Field advective = advective_flux(flow, field, axis), total = diffusive ? advective + *diffusive : advective;
  if (grid_[axis].topology() != Topology::bounded || !total.location().on_faces(axis)) return total;
  const auto through = [&](Side side) {
    const Ocean::Condition* given = condition(field, axis, side);
    if (given != nullptr && given->kind != Kind::flux && diffusive) return edge(*diffusive, axis, side);
    const Expr prescribed = given != nullptr && given->kind == Kind::flux ? amount(flow, *given) : 0;
    return where(true, prescribed, edge(field_of(flow, field), axis, side));
  };
  return with_walls(total, axis, through(Side::lower), through(Side::upper));
}

std::optional<Field> Equations::forcing(const Flow& flow, std::size_t field) const {
  const auto found = setup_.forcing.find(names_[field]);
  if (found == setup_.forcing.end()) return {};
  const Field& forced = field_of(flow, field);
  return like(forced, found->second(coordinates_.place(flow, forced.location())));
}

Field Equations::tendency(const Flow& flow, std::size_t field) const {
  Total outflow;
  for (const Axis axis : grid_.axes()) outflow += divergence(insulated(flux(flow, field, axis)), axis);
  Field change = -outflow.field();

  const Location where = change.location();
  const Field &u = flow.velocity[0], &v = flow.velocity[1];
  if (coriolis_ && field == index_of(Axis::x)) change = change + moved(*coriolis_ * v, where);
  if (coriolis_ && field == index_of(Axis::y)) change = change - *coriolis_ * moved(u, where);
  if (flow.buoyancy && field == index_of(Axis::z)) {
    const Field anomaly = mean_buoyancy_ ? *flow.buoyancy - mean_buoyancy_->values() : *flow.buoyancy;
    change = change + moved(anomaly, where);
  }
  const std::optional<Field> forced = forcing(flow, field);
  return forced ? change + *forced : change;
}

Field Equations::closed(const Field& values, std::size_t field) const {
  if (!is_velocity(field) || grid_[every_axis[field]].topology() != Topology::bounded) return values;
  const Expr zero = where(true, 0, edge(values, every_axis[field], Side::lower));
  return with_walls(values, every_axis[field], zero, zero);
}

Field Equations::rate(const Flow& flow) const {
  // A step that is only stable would damp waves and inertial turning.
  constexpr double steps_per_radian_of_waves = 2, steps_per_radian_of_turning = 7;
  Field mixing = like(moved(flow.velocity[0], centers), 0);
  for (std::size_t field = first_tracer - 1; field < names_.size(); ++field) {
    mixing = max(mixing,
                 eddy_.empty() ? like(mixing, molecular_mixing(field)) : eddy_mixing(field) + molecular_mixing(field));
  }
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
  if (coriolis_) {
    total += steps_per_radian_of_turning * neighbor(abs(like(flow.velocity[1], *coriolis_)), Axis::y, Side::lower);
  }
  return driving_rate(flow, total.field());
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
Expr Equations::sensitivity(const Flow& flow, std::size_t field, const Ocean::Term& term,
                            const std::function<Ocean::Place(const Flow&)>& place_in) const {
  const Ocean::Place place = place_in(flow);
  const Expr now = term(place);
  if (now.shape().size() == 0) return 0.0;
  // Large enough not to be rounded away beside the field, or beside a target that the field is far from.
  const Expr nudge = cast(amax(abs(place[names_[field]]) / 128 + abs(now)), grid_.precision()) + 1e-15;
  const auto raised = [&](int nudges) {
    std::vector<Field> state(flow.velocity.begin(), flow.velocity.end());
    state.insert(state.end(), flow.tracers.begin(), flow.tracers.end());
    state[field] = state[field] + nudges * nudge;
    return term(place_in(flow_of(state, flow.time)));
  };
  // A jump, as at a threshold, is no feedback, and lies in only one of two intervals.
  const Expr once = raised(1), change = min(abs(once - now), abs(raised(2) - once));
  return where(isfinite(change), change, 0) / nudge;
}

Expr Equations::feedback_rate(const Flow& flow) const {
  constexpr double steps_per_decay_time = 2;
  Expr fastest = 0.0;
  const auto count = [&](const Expr& rate) { fastest = max(fastest, steps_per_decay_time * amax(rate)); };
  for (std::size_t field = 0; field < names_.size() && setup_.dt == 0; ++field) {
    const Field& values = field_of(flow, field);
    const Location where = values.location();
    if (const auto force = setup_.forcing.find(names_[field]); force != setup_.forcing.end())
      count(sensitivity(flow, field, force->second, [&](const Flow& in) { return coordinates_.place(in, where); }));
    for (const Ocean::Condition& given : setup_.conditions) {
      if (given.field != names_[field] || given.kind != Kind::flux) continue;
      const auto wall_in = [&](const Flow& in) { return coordinates_.wall(in, where, given.axis, given.side); };
      const GridAxis& axis = grid_[given.axis];
      const std::int64_t cell = given.side == Side::lower ? 0 : axis.cells() - 1;
      count(sensitivity(flow, field, given.amount, wall_in) / (axis.face(cell + 1) - axis.face(cell)));
    }
  }
  return fastest;
}

Expr Equations::dissipation(const Flow& flow) const {
  if (eddy_.empty() && setup_.viscosity == 0) return 0.0;
  Total work;
  for (std::size_t field = 0; field < first_tracer; ++field) {
    for (const Axis axis : grid_.axes()) {
      work += shared_among_cells(diffusive_flux(flow, field, axis).value() * derivative(flow.velocity[field], axis));
    }
  }
  return -volume_mean(work.field());
}

}  // namespace shoal::models
