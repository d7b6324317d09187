// The linear equations, forward-backward on a C grid: the surface sits at centres, and the flow for each metre of
// width on faces, half a step ahead. Among other grids the flow is half a step behind instead, so that a step ends
// with the surface, which they may then correct.
#include <algorithm>
#include <cmath>

#include "models/run/clock.hpp"
#include "models/run/ranks.hpp"
#include "models/shallow_water/dispersion.hpp"
#include "models/shallow_water/linear_sides.hpp"
#include "models/shallow_water/solver.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

using Setup = ShallowWater::Setup;
using Quantity = ShallowWater::Quantity;

/// The longest stable step, from the deepest water in and beside each row.
double stable_step(const Grid& grid, const Setup& setup) {
  const std::int64_t ny = grid[Axis::y].cells();
  double fastest = 0;
  const std::span<const double> bed(setup.bathymetry);
  const CellBlock given = std::ssize(bed) == grid.shape().count() ? all_cells(grid) : own_cells(grid);
  const std::int64_t width = given.east - given.west;
  for (std::int64_t j = given.south; j < given.north; ++j) {
    const double depth =
        setup.sea_level - std::ranges::min(bed.size() == 1 ? bed : bed.subspan((j - given.south) * width, width));
    for (const std::int64_t row : {std::max<std::int64_t>(j - 1, 0), std::min(j + 1, ny - 1)}) {
      double inverse_squares = 0;
      for (const Axis axis : grid.axes()) inverse_squares += 1 / square(cell_size(grid, axis, row));
      if (depth > setup.dry_depth) fastest = std::max(fastest, std::sqrt(setup.gravity * depth * inverse_squares));
    }
  }
  fastest = largest_on_any_rank(grid.device(), fastest);
  if (fastest == 0) {
    fail(
        "no cell lies below sea level, and the linear equations keep land dry. For a flood choose equations = "
        "\"nonlinear\"; if the bathymetry holds depths, say positive = \"down\"");
  }
  return 1 / fastest;
}

double longest_step(const Grid& grid, const Setup& setup) {
  const double stable = stable_step(grid, setup);
  check_step(setup.dt, stable, "the deepest water needs");
  return setup.dt > 0 ? setup.dt : std::min(setup.max_dt, setup.cfl * stable);
}

class LinearSolver final : public Solver {
 public:
  LinearSolver(const Grid& on, Setup& setup, const Options& options, const Nesting& among)
      : Solver(on, setup, among),
        gravity_(setup.gravity),
        longest_(longest_step(on, setup)),
        bed_(following(take(setup.bathymetry, "bed", sea_level), setup.sources.bathymetry)),
        depth_(grid, centers, "depth"),
        flow_{GridArray(grid, faces(Axis::x), "flow_x"), GridArray(grid, faces(Axis::y), "flow_y")},
        peak_(grid, centers, "max_elevation"),
        times_(zeros({batch_steps}, grid.precision(), grid.device()).named("times")),
        time_(zeros<double>({}, grid.device()).named("time")) {
    w = following(take(setup.elevation, "elevation", sea_level), setup.sources.elevation);
    const FixedCoast coast = find_coast(bed_, w, setup.dry_depth);
    depth_ = coast.depth;
    w = where(depth_ > 0, max(w, bed_), 0);
    peak_ = w;
    arrivals.start(w);
    gauges.set_sea(depth_.values());
    for (const Axis axis : {Axis::x, Axis::y}) {
      const GridArray velocity = following(take(axis == Axis::x ? setup.u : setup.v, "velocity"),
                                           axis == Axis::x ? setup.sources.u : setup.sources.v);
      flow_[index_of(axis)] = max(interpolate(depth_, axis), 0) * interpolate(velocity, axis);
    }
    sides_.emplace(flow_, setup, FixedCoast{depth_, coast.diked}, nesting.surroundings, !nesting.covered.empty());
    close_faces();
    if (setup.coriolis) rotate(setup.coriolis);

    if (setup.dispersion) dispersion_.emplace(depth_, gravity_, longest_);
    if (nesting.is_measured) exact_times_ = zeros<double>({batch_steps}, grid.device()).named("exact_times");
    if (rain && nesting.is_alone() && amin(depth_.values()).item() < 0)
      fail("rain falls on land too, but the linear equations keep land dry; choose equations = \"nonlinear\"");

    dt_ = clock.dt = longest_;
    until_ = 4 * longest_;  // So that a window does its usual work when it is timed.
    if (!nesting.is_nest) step = compile([this] { record_step(); }, stepping(options));
    kick_ = compile([this] { kick(from_, real(shift_)); }, {.schedule = Schedule::map, .tune = false});
  }

  std::vector<double> run_batch(double until, std::int64_t most) override {
    const Stride stride = plan_stride(clock.time, until, longest_, clock.dt);
    if (clock.lead != stride.dt / 2) {
      clock.dt = stride.dt;
      set_lead(stride.dt / 2);
      fit_sides();
    }
    std::vector<double> times(batch_steps, until);
    const std::int64_t steps = std::min(most, stride.steps);
    for (std::int64_t k = 0; k < steps; ++k) times[static_cast<std::size_t>(k)] = stride.time_after(k + 1);
    times_.upload(times);
    if (exact_times_.has_value()) exact_times_.upload(times);
    sides_->tabulate(times);
    step.run(steps);
    times.resize(static_cast<std::size_t>(steps));
    return times;
  }

  /// Bed and surface move alike, so the depth stays.
  void move_bed(const Field& rise) override {
    set_lead(0);
    bed_ += rise;
    w += where(depth_ > 0, rise, 0);
    arrivals.shift(where(depth_ > 0, rise, 0));
    peak_ = max(peak_, w);
  }

  Expr quantity(Quantity which) override {
    const auto at_sea = [&](const Field& field) { return where(depth_ > 0, field, missing).values(); };
    switch (which) {
      case Quantity::elevation: return at_sea(w);
      case Quantity::depth: return where(depth_ > 0, depth_ + w, 0).values();
      case Quantity::u: return at_sea(velocity(Axis::x));
      case Quantity::v: return at_sea(velocity(Axis::y));
      case Quantity::bathymetry: return bed_.values();
      case Quantity::max_elevation: return at_sea(peak_);
      case Quantity::arrival_time: return at_sea({grid, centers, arrivals.times()});
      default: fail("only the nonlinear equations keep max_depth, max_speed and runup");
    }
  }

  NamedArrays state() override {
    return {{"surface", &w}, {"flow_x", &flow_[0]},     {"flow_y", &flow_[1]},
            {"bed", &bed_},  {"max_elevation", &peak_}, {"arrival_time", &arrivals.state()}};
  }

  void refresh() override {
    gauges.set_ground(where(depth_ > 0, -depth_, bed_).values());
    fit_sides();
    lead_ = clock.lead;
  }

  void migrate() override {
    Solver::migrate();
    close_faces();
  }

  [[nodiscard]] Field still_depth() const override { return depth_; }

  [[nodiscard]] Expr exact_depths() const override {
    return where((depth_ > 0).values(), cast<double>(w.values()) - cast<double>(bed_.values()), 0);
  }

  [[nodiscard]] Expr caught(const Expr& fallen) const override { return where((depth_ > 0).values(), fallen, 0); }

  void record_window(const std::function<void(const Crossings&)>& after_step) override {
    time_ = from_;
    const auto turn = [&] {
      const Expr start = time_, span = real(where(start == from_, shift_, dt_));
      if (nesting.surroundings != nullptr) nesting.surroundings->update(start);
      sides_->radiate(kick(start, span), start, span);
      after_step(drain(start));
      time_ = start + dt_;
      observe(real(time_));
    };
    repeat_while([&] { return time_ < until_ - 0.5 * dt_; }, turn, most_window_steps);
  }

  void open_window(double until) override {
    const Stride stride = plan_stride(0, until - clock.time, longest_, 0);
    clock.dt = (until - clock.time) / static_cast<double>(stride.steps);
    from_ = clock.time;
    until_ = until;
    dt_ = clock.dt;
    shift_ = clock.dt / 2 - clock.lead;
    lead_ = clock.lead = -clock.dt / 2;
    clock.time = until;
    clock.steps += stride.steps;
  }

  double close_window() override { return longest_; }

  [[nodiscard]] Snapshot snapshot() const override {
    constexpr double cliff = 1e6;
    Snapshot now{.surface = where(depth_ > 0, w, cliff), .depth = max(depth_, 0), .has_fixed_coast = true};
    for (const Axis axis : {Axis::x, Axis::y}) {
      now.face_flow[index_of(axis)] = kicked(axis, -real(lead_), w);
      now.flow[index_of(axis)] = interpolate(now.face_flow[index_of(axis)], axis);
    }
    return now;
  }

  void add_water(const CellBlock& cells, const Expr& rise) override {
    cells.of(w) += where(cells.of(depth_) > 0, rise, 0);
  }

  /// Left alone, the flow would wind up where the nest blocks it. Amended in full, it would leave nothing to damp the
  /// ringing between the two grids.
  void amend_crossing(Axis axis, const CellBlock& faces, const Expr& volume) override {
    constexpr double share = 0.25;
    faces.of(flow_[index_of(axis)]) += where(faces.of(interpolate(depth_, axis)) > 0, share * volume / real(dt_), 0);
  }

  /// Faces take the nest's flow even where this grid has land, so that the next step fills its cells as the nest does.
  void cover(const CellBlock& cells, const CoarseWater& water) override {
    const Expr height = min(water.surface, 2 * water.most_depth).values();
    cells.of(w) = where(cells.of(depth_) > 0, where(water.depth.values() > 0, height, cells.of(w)), 0);
    for (const Axis axis : grid.axes()) {
      // The faces of the nest's sides have what crossed them, and walls have nothing.
      const bool has_first = cells.first(axis) == 0 && !sides_->is_wall({axis, Side::lower});
      const bool has_last = cells.end(axis) == grid[axis].cells() && grid[axis].topology() == Topology::bounded &&
                            !sides_->is_wall({axis, Side::upper});
      const CellBlock own =
          all_cells(water.depth.grid()).with(axis, has_first ? 0 : 1, cells.count(axis) + (has_last ? 1 : 0));
      const CellBlock faces = cells.with(axis, cells.first(axis) + own.first(axis), cells.first(axis) + own.end(axis));
      faces.of(flow_[index_of(axis)]) +=
          own.of(water.flow[index_of(axis)].values()) - faces.of(kicked(axis, -real(lead_), w));
    }
  }

 private:
  /// With dispersion, steps are not blocked in time: they are bound by their arithmetic, and such plans are slow to
  /// weigh. A long polynomial is a loop within the step, whose turns share a pass whatever the depth in steps is.
  [[nodiscard]] Options stepping(Options options) const {
    if (dispersion_ && options.depth <= 1) options.depth = dispersion_->has_loop() ? 0 : 1;
    return options;
  }

  /// No step changes the flow through a wall or a coast, so it must start at zero.
  void close_faces() {
    for (const Axis axis : grid.axes()) {
      GridArray& flow = flow_[index_of(axis)];
      flow = where(interpolate(depth_, axis) > 0, flow, 0);
    }
    sides_->close();
  }

  void record_step() {
    const Expr end = exact_times_.has_value() ? Expr(exact_times_(batch_row())) : Expr(0.0);
    drain(end - dt_);
    sides_->radiate(kick(end, real(dt_)));
    observe(times_(batch_row()));
    gauges.record(w.values());
  }

  /// Moves the surface on by a step from `start`.
  Crossings drain(const Expr& start) {
    sides_->pour_rivers(start, dt_);
    const std::vector<Field> flux(flow_.begin(), flow_.begin() + std::ssize(grid.axes()));
    const Crossings crossed = {real(dt_) * flow_[0], real(dt_) * flow_[1]};
    w -= real(dt_) * divergence(flux);
    if (rain) w += caught(rain->fall(start, dt_));
    budget.count(crossed);
    return crossed;
  }

  /// Moves the flow on by `span`, under the surface of `time`. Returns the height whose slope drove it.
  Field kick(const Expr& time, const Expr& span) {
    const Field head = dispersion_ ? dispersion_->head(w) : w;
    for (const Axis axis : {Axis::x, Axis::y}) {
      if (vorticity_ || grid[axis].topology() != Topology::flat) flow_[index_of(axis)] = kicked(axis, span, head);
    }
    sides_->hold_levels(head, time, span);
    return head;
  }

  void observe(const Expr& time) {
    peak_ = max(peak_, w);
    arrivals.observe(w, time);
  }

  /// The flow along an axis, `span` later. Coasts and the ends of the grid have no depth, so theirs stays.
  [[nodiscard]] Field kicked(Axis axis, const Expr& span, const Field& head) const {
    const Boundary coast = Boundary::outside(land);
    const Field depth = max(interpolate(Field(depth_).with(axis, coast, coast), axis), 0);
    const Expr pull = -gravity_ * span * grid.inverse_spacing(axis, faces(axis));
    Field change = pull * difference(head, axis);
    if (vorticity_) {
      // Turning the flow through f / depth at the corners does no work, however rough the bed.
      const Axis other = axis == Axis::x ? Axis::y : Axis::x;
      const Field turned = interpolate(*vorticity_ * interpolate(flow_[index_of(other)], axis), other);
      change = change + (axis == Axis::x ? span : -span) * turned;
    }
    return flow_[index_of(axis)] + depth * change;
  }

  [[nodiscard]] Field velocity(Axis axis) const {
    const Field depth = interpolate(depth_, axis);
    return interpolate(where(depth > 0, kicked(axis, -clock.lead, w) / depth, 0), axis);
  }

  void set_lead(double lead) {
    shift_ = lead - clock.lead;
    from_ = clock.time;
    if (lead != clock.lead) kick_.run();
    lead_ = clock.lead = lead;
  }

  void fit_sides() {
    dt_ = clock.dt;
    sides_->fit(clock.dt);
  }

  void rotate(const std::function<double(double)>& coriolis) {
    const Location corners = faces(Axis::x) | faces(Axis::y);
    const Boundary level = Boundary::gradient();
    const Field depth = interpolate(max(depth_, 0).with(Axis::x, level, level).with(Axis::y, level, level), corners);
    vorticity_.emplace(grid, corners, "potential_vorticity");
    *vorticity_ = where(depth > 0, grid.profile(Axis::y, corners, coriolis) / depth, 0);
  }

  [[nodiscard]] Expr real(const Expr& number) const { return cast(number, grid.precision()); }

  double gravity_, longest_;
  GridArray bed_, depth_;
  std::array<GridArray, 2> flow_;
  GridArray peak_;
  std::optional<GridArray> vorticity_;
  std::optional<LinearSides> sides_;
  std::optional<Dispersion> dispersion_;
  Array<Dynamic> times_;       // After each step of a batch.
  Array<double> exact_times_;  // The same, if a tide, a river or rain needs them.
  Array<double> time_;         // Within a window.
  Param<double> dt_, shift_, lead_, from_, until_;
  Program kick_;  // Moves the flow in time by shift_, when the length of the step changes.
};

}  // namespace

std::unique_ptr<Solver> make_linear_solver(const Grid& grid, Setup& setup, const Options& options,
                                           const Nesting& nesting) {
  if (std::ranges::any_of(setup.manning, [](double n) { return n != 0; })) {
    fail("the linear equations have no friction: leave out manning, or choose the nonlinear ones");
  }
  return std::make_unique<LinearSolver>(grid, setup, options, nesting);
}

}  // namespace shoal::models
