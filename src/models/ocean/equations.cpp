#include "models/ocean/equations.hpp"

#include <algorithm>

#include "grid/places.hpp"
#include "models/ocean/operators.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

using Kind = Ocean::Condition::Kind;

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

bool mixes(const Ocean::Setup& setup, std::string_view field) {
  const auto tracer = std::ranges::find(setup.tracers, field, &Ocean::Tracer::name);
  return setup.closure || (tracer == setup.tracers.end() ? setup.viscosity : tracer->diffusivity) > 0;
}

std::string unmixed_complaint(std::string_view field) {
  const bool is_tracer = std::ranges::count(velocity_names, field) == 0;
  return fmt::format("acts only through a {0} or a closure, and {1} has neither; give a {0}, or else {2}",
                     is_tracer ? "diffusivity" : "viscosity", field, is_tracer ? "a flux" : "a flux or free_slip");
}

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
    mean_buoyancy_ = zeros(column, grid.precision(), grid.device()).named("mean_buoyancy");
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

std::vector<Equations::Driver> Equations::drivers() const {
  std::vector<Driver> all;
  for (std::size_t field = 0; field < names_.size(); ++field) {
    if (const auto force = setup_.forcing.find(names_[field]); force != setup_.forcing.end())
      all.push_back({field, &force->second});
    for (const Ocean::Condition& given : setup_.conditions) {
      if (given.field == names_[field]) all.push_back({field, &given.amount, &given});
    }
  }
  return all;
}

Ocean::Place Equations::place_of(const Flow& flow, const Driver& driver) const {
  const Location where = field_of(flow, driver.field).location();
  return driver.wall != nullptr ? coordinates_.wall(flow, where, driver.wall->axis, driver.wall->side)
                                : coordinates_.place(flow, where);
}

double Equations::thickness(const Driver& driver) const {
  if (driver.wall == nullptr) return 1;
  const GridAxis& axis = grid_[driver.wall->axis];
  const std::int64_t cell = driver.wall->side == Side::lower ? 0 : axis.cells() - 1;
  return axis.face(cell + 1) - axis.face(cell);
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

// A flow without divergence moves no constant. Left in the fluxes, a large one would round away what the walls add.
void Equations::find_backgrounds(const Flow& flow) {
  for (std::size_t field = first_tracer; field < names_.size() && grid_.precision() == DType::float32; ++field) {
    const Expr values = field_of(flow, field).values();
    const double least = amin(values).item(), most = amax(values).item(), nearest_zero = std::clamp(0.0, least, most);
    if (std::abs(nearest_zero) > most - least) backgrounds_.emplace(field, nearest_zero);
  }
}

// The pressure would balance any buoyancy that depends on z alone, but a large one would round the flow away.
void Equations::store_mean_buoyancy(const Flow& flow) {
  if (mean_buoyancy_.has_value() && flow.buoyancy)
    mean_buoyancy_ = reshape(horizontal_mean(*flow.buoyancy), mean_buoyancy_.shape());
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
  const Expr value = setup_.advection.face_value(cells);
  const auto background = backgrounds_.find(field);
  return velocity * (background == backgrounds_.end() ? value : value - background->second);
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
  return with_wall_fluxes(total, diffusive, flow, field, axis);
}

Field Equations::with_wall_fluxes(const Field& inner, const std::optional<Field>& diffusive, const Flow& flow,
                                  std::size_t field, Axis axis) const {
  if (grid_[axis].topology() != Topology::bounded || !inner.location().on_faces(axis)) return inner;
  const auto through = [&](Side side) {
    const Ocean::Condition* given = condition(field, axis, side);
    if (given != nullptr && given->kind != Kind::flux && diffusive) return edge(*diffusive, axis, side);
    const Expr prescribed =
        given != nullptr && given->kind == Kind::flux ? amount(flow, *given) : cast(0, grid_.precision());
    return broadcast_to(prescribed, edge(inner, axis, side).shape());
  };
  return with_walls(inner, axis, through(Side::lower), through(Side::upper));
}

std::optional<Field> Equations::forcing(const Flow& flow, std::size_t field) const {
  const auto found = setup_.forcing.find(names_[field]);
  if (found == setup_.forcing.end()) return {};
  const Field& forced = field_of(flow, field);
  return like(forced, found->second(coordinates_.place(flow, forced.location())));
}

std::optional<Field> Equations::sources(const Flow& flow, std::size_t field) const {
  std::optional<Field> change = forcing(flow, field);
  for (const Axis axis : grid_.axes()) {
    if (condition(field, axis, Side::lower) == nullptr && condition(field, axis, Side::upper) == nullptr) continue;
    const Field none = like(neighbor(field_of(flow, field), axis, Side::lower), 0);
    const Field walls = with_wall_fluxes(none, diffusive_flux(flow, field, axis), flow, field, axis);
    const Field outflow = divergence(insulated(walls), axis);
    change = change ? *change - outflow : -outflow;
  }
  return change;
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
    const Field anomaly = mean_buoyancy_.has_value() ? *flow.buoyancy - mean_buoyancy_ : *flow.buoyancy;
    change = change + moved(anomaly, where);
  }
  const std::optional<Field> forced = forcing(flow, field);
  return forced ? change + *forced : change;
}

Field Equations::closed(const Field& values, std::size_t field) const {
  if (!is_velocity(field) || grid_[every_axis[field]].topology() != Topology::bounded) return values;
  const Expr zero =
      broadcast_to(cast(0, values.values().dtype()), edge(values, every_axis[field], Side::lower).shape());
  return with_walls(values, every_axis[field], zero, zero);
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
