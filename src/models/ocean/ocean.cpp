// Steps the equations by Shu and Osher's Runge-Kutta method of third order, with a projection after each stage.
// Of the third-order methods it passes over memory least, since no tendency is ever stored.
//
// In float32 a step's change may be less than the rounding of the field: S = 35 gains nothing under 2e-6. Such a field
// is summed with compensation. Its stages hold their change since the step's start, and what rounding drops from the
// last is carried to the next step as a remainder.
#include <algorithm>
#include <cmath>
#include <set>
#include <shoal/elliptic.hpp>

#include "grid/places.hpp"
#include "grid/slabs.hpp"
#include "models/ocean/equations.hpp"
#include "models/ocean/operators.hpp"
#include "models/ocean/rehearsal.hpp"
#include "models/run/clock.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace {

using models::fields_of;
using models::OceanState;

void check_names(const Ocean::Setup& setup) {
  std::set<std::string> names(models::velocity_names.begin(), models::velocity_names.end());
  for (const Ocean::Tracer& tracer : setup.tracers) {
    if (tracer.name.empty() || tracer.name.starts_with("vorticity_") || !names.insert(tracer.name).second) {
      fail("a tracer needs a name of its own, and \"{}\" is not one", tracer.name);
    }
  }
  const auto require = [&](const std::string& name, const char* what) {
    if (!names.contains(name)) fail("there is {} for {}, which is neither u, v, w nor a tracer", what, name);
  };
  for (const auto& start : setup.initial) require(start.first, "an initial value");
  for (const auto& force : setup.forcing) require(force.first, "a forcing");
  for (const Ocean::Condition& condition : setup.conditions) require(condition.field, "a condition");
}

void check_conditions(const Grid& grid, const Ocean::Setup& setup) {
  std::set<std::tuple<std::string, Axis, Side>> seen;
  for (const auto& [field, axis, side, kind, amount] : setup.conditions) {
    if (grid[axis].topology() != Topology::bounded) {
      fail("{} has a condition at an end of {}, which is not bounded", field, spelled(axis));
    }
    if (field == models::velocity_names[index_of(axis)]) {
      fail("{} is always 0 on the walls of {}, and takes no condition there", field, spelled(axis));
    }
    if (!seen.emplace(field, axis, side).second) fail("{} has two conditions at one end of {}", field, spelled(axis));
    if (kind != Ocean::Condition::Kind::flux && !models::mixes(setup, field))
      fail("no slip, a value or a gradient at an end of {} {}", spelled(axis), models::unmixed_complaint(field));
  }
}

const Grid& checked(const Grid& grid, const Ocean::Setup& setup) {
  if (grid.geometry().radius > 0 || grid[Axis::x].is_stretched() || grid[Axis::y].is_stretched()) {
    fail("the ocean needs a plane grid on which only z is stretched");
  }
  check_names(setup);
  if (setup.advection.reach < 1 || !setup.advection.face_value)
    fail("an advection scheme needs a reach and a face_value");
  if (!(setup.cfl > 0 && setup.max_dt > 0 && setup.dt >= 0 && setup.viscosity >= 0)) {
    fail("cfl and max_dt must be above zero, and dt and viscosity can't be negative");
  }
  for (const Ocean::Tracer& tracer : setup.tracers) {
    if (!(tracer.diffusivity >= 0)) fail("the diffusivity of {} can't be negative", tracer.name);
    if (tracer.buoyancy != 0 && grid[Axis::z].topology() == Topology::flat) {
      fail("{} is buoyant, but z is flat; for a vertical section make y flat", tracer.name);
    }
  }
  check_conditions(grid, setup);
  return grid;  // NOLINT(bugprone-return-const-ref-from-parameter): the caller copies it at once.
}

}  // namespace

class Ocean::Stepper {
 public:
  struct Clock {
    double time = 0;
    std::int64_t steps = 0;
  };

  Stepper(const Grid& on, Setup setup, const Options& options)
      : grid(checked(on, setup)),
        equations(grid, std::move(setup)),
        state(equations.make_state("")),
        poisson_(grid),
        fastest_(zeros<double>({}, grid.device()).named("fastest")),
        diagnosed_(zeros<double>({leading_diagnostics + state.size()}, grid.device()).named("diagnostics")) {
    Options untuned = options;
    untuned.tune = false;
    equations.allocate_mixing(flow());
    start(untuned);
    equations.find_backgrounds(flow());
    allocate_remainders();
    stages_ = {equations.make_state("1"), equations.make_state("2")};
    step = compile([this] { record_step(); }, options);
    diagnose = compile([this] { record_diagnostics(); }, untuned);
    survey_ = compile([this] { survey(flow(), true); }, untuned);
    if (equations.setup().dt == 0 && std::isinf(equations.setup().max_dt))
      rehearsal.emplace(equations, state, stages_, time_);
    refresh();
  }

  [[nodiscard]] Flow flow() const { return equations.flow_of(fields_of(state), time_); }

  /// Brings what follows from the state and the clock up to date with them.
  void refresh() {
    time_ = clock.time;
    dt_ = 0;
    stride_.reset();
    survey_.run();
    read_rate();
  }

  models::Stride stride_to(double until) {
    if (stride_ && stride_->until == until) return *stride_;
    const Setup& setup = equations.setup();
    const double longest = setup.dt > 0 ? setup.dt : std::min(setup.cfl / rate_, setup.max_dt);
    stride_ = models::plan_stride(clock.time, until, longest, 0);
    const double resolving = rehearsal ? rehearsal->longest_step(stride_->dt, until, clock.steps) : stride_->dt;
    if (resolving < stride_->dt) stride_ = models::plan_stride(clock.time, until, resolving, 0);
    return *stride_;
  }

  void take_step(double until) {
    if (equations.setup().dt == 0 && rate_ * until > 1e14) {
      const Field rate = equations.rate(flow());
      throw Diverged(fmt::format("the solution became unstable at t = {:g} s, {}, where steps must be under {:.3g} s",
                                 clock.time, locate(rate >= amax(rate.values())), 1 / rate_));
    }
    const models::Stride stride = stride_to(until);
    stride_.reset();
    if (equations.setup().dt > 0 && stride.dt * rate_ > 1) {
      throw Diverged(
          fmt::format("steps of {:.3g} s are unstable at t = {:g} s, where they must be under {:.3g} s; shorten "
                      "dt, or leave it out",
                      stride.dt, clock.time, 1 / rate_));
    }
    dt_ = stride.dt;
    step.run();
    const bool counts_back = equations.setup().dt > 0 || stride.steps == 1;
    clock = {counts_back ? stride.time_after(1) : clock.time + stride.dt, clock.steps + 1};
    time_ = clock.time;
    read_rate();
  }

  Diagnostics diagnostics() {
    diagnose.run();
    const std::vector<double> values = diagnosed_.to_vector();
    return {values[0], values[1], values[2], {values.begin() + leading_diagnostics, values.end()}};
  }

  Grid grid;
  models::Equations equations;
  OceanState state;
  std::map<std::size_t, GridArray> remainders;  // Of the fields that are summed with compensation.
  Clock clock;
  Program step, diagnose;
  std::optional<models::Rehearsal> rehearsal;

 private:
  static constexpr std::size_t leading_diagnostics = 3;

  void start(const Options& options) {
    const models::Coordinates precise(grid, DType::float64);
    for (std::size_t field = 0; field < state.size(); ++field) {
      const auto given = equations.setup().initial.find(equations.names()[field]);
      if (given == equations.setup().initial.end()) continue;
      const Field points = state[field];
      state[field] =
          equations.closed(models::like(points, given->second(precise.place(flow(), points.location()))), field);
    }
    for (std::size_t field = 0; field < state.size(); ++field) {
      if (std::isfinite(amax(abs(state[field].values())).item())) continue;
      fail("the initial {} is not finite {}", equations.names()[field], locate(not_finite(state[field])));
    }
    const auto moves = [&](std::string_view name) { return equations.setup().initial.contains(std::string(name)); };
    if (std::ranges::any_of(models::velocity_names, moves)) compile([this] { project(state); }, options).run();
  }

  /// For the fields whose change may be slight beside them: a tracer that is driven or has a background, and a current
  /// that is given at the start and then pushed. Between walls the pressure takes up a push.
  void allocate_remainders() {
    if (grid.precision() != DType::float32) return;
    const auto allocate = [&](std::size_t field) {
      remainders.try_emplace(field, grid, state[field].location(), "remainder of " + equations.names()[field]);
    };
    for (std::size_t field = models::first_tracer; field < state.size(); ++field) {
      if (equations.has_background(field)) allocate(field);
    }
    for (const auto& [field, term, wall] : equations.drivers()) {
      const bool pushes = wall == nullptr || wall->kind == Condition::Kind::flux;
      if (!models::is_velocity(field) || (pushes && equations.setup().initial.contains(equations.names()[field]) &&
                                          grid[every_axis[field]].topology() != Topology::bounded))
        allocate(field);
    }
  }

  [[nodiscard]] Field precise(std::size_t field) const {
    if (!remainders.contains(field)) return state[field];
    return {grid, state[field].location(), cast<double>(state[field].values()) + remainders.at(field).values()};
  }

  void record_step() {
    auto& [first, second] = stages_;
    advance_stage(first, fields_of(state), 1, time_);
    advance_stage(second, made_ready(first, time_ + dt_), 1.0 / 4, time_ + dt_);
    advance_stage(state, made_ready(second, time_ + 0.5 * dt_), 2.0 / 3, time_ + 0.5 * dt_);
    for (const auto& [field, remainder] : remainders) swap(state[field], first[field]);
    project(state);
    survey(equations.flow_of(fields_of(state), time_ + dt_), false);
  }

  /// Takes an Euler step from `from`, and goes `share` of the way to it from the step's start.
  void advance_stage(OceanState& to, const std::vector<Field>& from, double share, const Expr& time) {
    const Flow flow = equations.flow_of(share == 1 ? from : whole(from), time);
    for (std::size_t field = 0; field < state.size(); ++field) {
      const Field change = cast(dt_, grid.precision()) * equations.tendency(flow, field);
      if (!remainders.contains(field)) {
        const Field next =
            share == 1 ? state[field] + change : state[field] + share * (from[field] - state[field] + change);
        to[field] = equations.closed(next, field);
      } else if (&to != &state) {
        to[field] = share == 1 ? change : share * (from[field] + change);
      } else {
        // The neighbours still read the state, so the sum goes to the first stage's array, which is free.
        const Field owed = share * (from[field] + change) + remainders.at(field), sum = state[field] + owed;
        stages_[0][field] = sum;
        remainders.at(field) = owed - (sum - state[field]);
      }
    }
  }

  /// A stage's fields, from what it holds.
  [[nodiscard]] std::vector<Field> whole(std::vector<Field> stage) const {
    for (const auto& [field, remainder] : remainders) stage[field] = models::insulated(state[field] + stage[field]);
    return stage;
  }

  /// What a stage holds, without divergence, for the next stage to read.
  std::vector<Field> made_ready(OceanState& stage, const Expr& time) {
    // A narrow stencil subtracts the gradient where it reads, which saves six passes over memory.
    if (equations.setup().advection.reach == 1 && !equations.setup().closure) return projected(stage);
    project(stage);
    equations.store_mixing(equations.flow_of(whole(fields_of(stage)), time));
    return fields_of(stage);
  }

  [[nodiscard]] Field divergence_of(const std::vector<Field>& fields) const {
    std::vector<Field> velocity;
    for (const Axis axis : grid.axes()) velocity.push_back(fields[index_of(axis)]);
    return divergence(velocity);
  }

  /// The result holds until the next solve.
  std::vector<Field> projected(const OceanState& arrays) {
    std::vector<Field> fields = fields_of(arrays);
    const Field potential = poisson_.solve(divergence_of(&arrays == &state ? fields : whole(fields)));
    for (const Axis axis : grid.axes()) {
      Field& velocity = fields[index_of(axis)];
      velocity = models::insulated(velocity - derivative(potential, axis));
    }
    return fields;
  }

  void project(OceanState& arrays) {
    const std::vector<Field> fields = projected(arrays);
    for (const Axis axis : grid.axes()) arrays[index_of(axis)] = fields[index_of(axis)];
  }

  /// Stores what the next step needs to know of its start.
  void survey(const Flow& start, bool is_first) {
    equations.store_mixing(start);
    const bool is_fixed = equations.setup().dt > 0;
    Expr fastest = amax(equations.rate(start).values());
    // These cost passes over memory, so a fixed step is held to them only once.
    if (!is_fixed || is_first) fastest = max(fastest, equations.feedback_rate(start));
    if (is_fixed && is_first) fastest = max(fastest, equations.wave_rate(start));
    fastest_ = fastest;
    equations.store_mean_buoyancy(start);
  }

  void record_diagnostics() {
    const Flow now = flow();
    models::Total speed_squared;
    for (const Field& component : now.velocity) speed_squared += models::shared_among_cells(square(component));
    diagnosed_(0) = 0.5 * models::volume_mean(speed_squared.field());
    diagnosed_(1) = equations.dissipation(now);
    diagnosed_(2) = amax(abs(divergence_of(fields_of(state))).values());
    for (std::size_t field = 0; field < state.size(); ++field) {
      diagnosed_(leading_diagnostics + field) = models::volume_mean(precise(field));
    }
  }

  static Field not_finite(const Field& f) { return {f.grid(), f.location(), !isfinite(f.values())}; }

  void read_rate() {
    rate_ = fastest_.at();
    if (std::isfinite(rate_)) return;
    throw Diverged(fmt::format("the solution became non-finite at t = {:g} s, {}; try shorter steps", clock.time,
                               locate(not_finite(equations.rate(flow())))));
  }

  PoissonSolver poisson_;
  std::array<OceanState, 2> stages_;
  Array<double> fastest_, diagnosed_;
  Param<double> time_, dt_;
  Program survey_;
  std::optional<models::Stride> stride_;  // For the next step, once it has been asked for.
  double rate_ = 0;                       // The host's copy of fastest_.
};

Ocean::Ocean(const Grid& grid, Setup setup, const Options& options)
    : stepper_(std::make_unique<Stepper>(grid, std::move(setup), options)) {}

Ocean::Ocean(Ocean&&) noexcept = default;
Ocean& Ocean::operator=(Ocean&&) noexcept = default;
Ocean::~Ocean() = default;

void Ocean::advance(double until, std::int64_t max_steps) {
  if (!std::isfinite(until)) fail("advance() needs a finite time, but got {}", until);
  for (; time() < until && max_steps > 0; --max_steps) stepper_->take_step(until);
}

double Ocean::next_dt(double until) const { return time() < until ? stepper_->stride_to(until).dt : 0; }
double Ocean::time() const { return stepper_->clock.time; }
std::int64_t Ocean::steps() const { return stepper_->clock.steps; }

Ocean::Place Ocean::at(Location where) const {
  return stepper_->equations.coordinates().place(stepper_->flow(), on_grid(stepper_->grid, where));
}

std::vector<double> Ocean::read(std::string_view name) const {
  const std::vector<std::string>& names = stepper_->equations.names();
  if (const auto stored = std::ranges::find(names, name); stored != names.end()) {
    const auto field = static_cast<std::size_t>(stored - names.begin());
    std::vector<double> values = stepper_->state[field].to_vector();
    if (const auto remainder = stepper_->remainders.find(field); remainder != stepper_->remainders.end())
      std::ranges::transform(values, remainder->second.to_vector(), values.begin(), std::plus());
    return values;
  }
  const Field field = stepper_->flow()[name];
  GridArray values(stepper_->grid, field.location());
  values = field;
  return values.to_vector();
}

Ocean::Diagnostics Ocean::diagnostics() const { return stepper_->diagnostics(); }

void Ocean::save(const std::function<void(const std::string&, std::span<const std::byte>)>& write) const {
  write("clock", std::as_bytes(std::span(&stepper_->clock, 1)));
  for (const GridArray& field : stepper_->state)
    detail::save_slabs("field " + field.view().name(), field.view(), write);
  for (const auto& [field, remainder] : stepper_->remainders)
    detail::save_slabs(remainder.view().name(), remainder.view(), write);
}

void Ocean::restore(const std::function<void(const std::string&, std::span<std::byte>)>& read) {
  read("clock", std::as_writable_bytes(std::span(&stepper_->clock, 1)));
  for (const GridArray& field : stepper_->state)
    detail::restore_slabs("field " + field.view().name(), field.view(), read);
  for (const auto& [field, remainder] : stepper_->remainders)
    detail::restore_slabs(remainder.view().name(), remainder.view(), read);
  stepper_->refresh();
}

void Ocean::prepare() {
  stepper_->step.prepare();
  stepper_->diagnose.prepare();
  if (stepper_->rehearsal) stepper_->rehearsal->prepare();
}

const Program& Ocean::step() const { return stepper_->step; }

}  // namespace shoal
