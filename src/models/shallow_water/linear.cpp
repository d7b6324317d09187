// The linear equations, forward-backward on a C grid: the surface sits at centres, and the flow for each metre of
// width on faces, half a step ahead.
#include <algorithm>
#include <cmath>

#include "models/run/clock.hpp"
#include "models/run/ranks.hpp"
#include "models/shallow_water/fixed_coast.hpp"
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

/// A side through which waves leave, and may come in.
struct OpenSide {
  Axis axis;
  Side side;
  Array<Dynamic> speed;       ///< Of waves along the axis that leave here, so negative at a lower side.
  Array<Dynamic> relaxation;  ///< The share of its gap to the outgoing wave's flow that the flow closes in a step.
  std::function<Expr(const Expr&)> wave;
  Array<Dynamic> wave_heights;  ///< At each step of a batch.
};

class LinearSolver final : public Solver {
 public:
  LinearSolver(const Grid& on, Setup& setup, const Options& options)
      : Solver(on, setup),
        gravity_(setup.gravity),
        longest_(longest_step(on, setup)),
        bed_(take(setup.bathymetry, "bed", sea_level)),
        depth_(grid, centers, "depth"),
        flow_{GridArray(grid, faces(Axis::x), "flow_x"), GridArray(grid, faces(Axis::y), "flow_y")},
        peak_(grid, centers, "max_elevation"),
        times_(zeros({batch_steps}, grid.precision(), grid.device()).named("times")) {
    w = take(setup.elevation, "elevation", sea_level);
    const FixedCoast coast = find_coast(bed_, w, setup.dry_depth);
    depth_ = coast.depth;
    w = where(depth_ > 0, max(w, bed_), 0);
    peak_ = w;
    arrivals.start(w);
    gauges.set_sea(depth_.values());
    for (const Axis axis : {Axis::x, Axis::y}) {
      const GridArray velocity = take(axis == Axis::x ? setup.u : setup.v, "velocity");
      flow_[index_of(axis)] = max(interpolate(depth_, axis), 0) * interpolate(velocity, axis);
    }
    for (const GridSide& side : sides_of(grid)) bound(side, side.of(setup), coast);
    close_faces();
    if (setup.coriolis) rotate(setup.coriolis);

    dt_ = clock.dt = longest_;
    step = compile([this] { record_step(); }, options);
    kick_ = compile([this] { kick(shift_); }, {.tune = false});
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
    for (OpenSide& open : open_sides_) {
      if (open.wave) open.wave_heights = open.wave(from_vector(times, {batch_steps}, grid.device()));
    }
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
      case Quantity::arrival_time: return arrivals.times();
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
  }

  void migrate() override {
    Solver::migrate();
    close_faces();
  }

 private:
  /// No step changes the flow through a wall or a coast, so it must start at zero.
  void close_faces() {
    for (const Axis axis : grid.axes()) {
      GridArray& flow = flow_[index_of(axis)];
      flow = where(interpolate(depth_, axis) > 0, flow, 0);
    }
    for (const auto& [axis, side] : walls_) flow_[index_of(axis)].set_edge(axis, side, 0);
    for (const OpenSide& open : open_sides_) {
      GridArray& flow = flow_[index_of(open.axis)];
      flow.set_edge(open.axis, open.side, where(open.speed != 0, edge(flow, open.axis, open.side), 0));
    }
  }

  void record_step() {
    std::vector<Field> flux(flow_.begin(), flow_.begin() + std::ssize(grid.axes()));
    w -= real(dt_) * divergence(flux);
    kick(dt_);
    for (const OpenSide& open : open_sides_) radiate(open);
    peak_ = max(peak_, w);
    arrivals.observe(w, times_(batch_row()));
    gauges.record(w.values());
  }

  void kick(const Param<double>& span) {
    for (const Axis axis : {Axis::x, Axis::y}) {
      if (vorticity_ || grid[axis].topology() != Topology::flat) flow_[index_of(axis)] = kicked(axis, real(span));
    }
  }

  /// The flow along an axis, `span` later. Coasts and the ends of the grid have no depth, so theirs stays.
  [[nodiscard]] Field kicked(Axis axis, const Expr& span) const {
    const Boundary coast = Boundary::outside(land);
    const Field depth = max(interpolate(Field(depth_).with(axis, coast, coast), axis), 0);
    const Expr pull = -gravity_ * span * grid.inverse_spacing(axis, faces(axis));
    Field change = pull * difference(w, axis);
    if (vorticity_) {
      // Turning the flow through f / depth at the corners does no work, however rough the bed.
      const Axis other = axis == Axis::x ? Axis::y : Axis::x;
      const Field turned = interpolate(*vorticity_ * interpolate(flow_[index_of(other)], axis), other);
      change = change + (axis == Axis::x ? span : -span) * turned;
    }
    return flow_[index_of(axis)] + depth * change;
  }

  /// The momentum of the half cell inside the edge, with the surface on the edge that of the waves that cross it.
  void radiate(const OpenSide& open) {
    GridArray& flow = flow_[index_of(open.axis)];
    Expr outgoing = edge(w, open.axis, open.side);
    if (open.wave) outgoing -= 2 * open.wave_heights(batch_row());
    const Expr now = edge(flow, open.axis, open.side);
    flow.set_edge(open.axis, open.side, now + open.relaxation * (open.speed * outgoing - now));
  }

  [[nodiscard]] Field velocity(Axis axis) const {
    const Field depth = interpolate(depth_, axis);
    return interpolate(where(depth > 0, kicked(axis, -clock.lead) / depth, 0), axis);
  }

  void set_lead(double lead) {
    shift_ = lead - clock.lead;
    if (lead != clock.lead) kick_.run();
    clock.lead = lead;
  }

  void fit_sides() {
    dt_ = clock.dt;
    for (OpenSide& open : open_sides_) {
      const Expr courant = abs(open.speed) * grid.inverse_spacing(open.axis) * clock.dt;
      open.relaxation = 2 * courant / (1 + courant);
    }
  }

  void bound(const GridSide& at, const ShallowWater::Edge& kind, const FixedCoast& coast) {
    const auto [axis, side] = at;
    if (kind.wall) return walls_.push_back(at);
    const Field sea = coast.diked ? where(*coast.diked, 0, depth_) : max(depth_, 0);
    const Expr speed = sqrt(gravity_ * edge(sea, axis, side));
    if (kind.wave && amax(speed).item() == 0) {
      fail(
          "a wave comes in at the {} side, which is all land, but the linear equations keep land dry; choose "
          "equations = \"nonlinear\"",
          at.name());
    }
    const auto array = [&](const Shape& shape) { return zeros(shape, grid.precision(), grid.device()); };
    open_sides_.push_back({axis, side, array(speed.shape()), array(speed.shape()), kind.wave, array({batch_steps})});
    open_sides_.back().speed = side == Side::lower ? -speed : speed;
  }

  void rotate(const std::function<double(double)>& coriolis) {
    const Location corners = faces(Axis::x) | faces(Axis::y);
    const Boundary level = Boundary::gradient();
    const Field depth = interpolate(max(depth_, 0).with(Axis::x, level, level).with(Axis::y, level, level), corners);
    vorticity_.emplace(grid, corners, "potential_vorticity");
    *vorticity_ = where(depth > 0, grid.profile(Axis::y, corners, coriolis) / depth, 0);
  }

  [[nodiscard]] Expr real(const Param<double>& number) const { return cast(number, grid.precision()); }

  double gravity_, longest_;
  GridArray bed_, depth_;
  std::array<GridArray, 2> flow_;
  GridArray peak_;
  std::optional<GridArray> vorticity_;
  std::vector<GridSide> walls_;
  std::vector<OpenSide> open_sides_;
  Array<Dynamic> times_;  // After each step of a batch.
  Param<double> dt_, shift_;
  Program kick_;  // Moves the flow in time by shift_, when the length of the step changes.
};

}  // namespace

std::unique_ptr<Solver> make_linear_solver(const Grid& grid, Setup& setup, const Options& options) {
  if (std::ranges::any_of(setup.manning, [](double n) { return n != 0; })) {
    fail("the linear equations have no friction: leave out manning, or choose the nonlinear ones");
  }
  return std::make_unique<LinearSolver>(grid, setup, options);
}

}  // namespace shoal::models
