// Runs the finite-volume scheme with its clock on the device, so that a batch of steps never waits for the host.
#include <algorithm>
#include <cmath>
#include <utility>

#include "models/run/clock.hpp"
#include "models/shallow_water/open_sides.hpp"
#include "models/shallow_water/solver.hpp"
#include "models/shallow_water/step_limits.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

using Setup = ShallowWater::Setup;
using Quantity = ShallowWater::Quantity;

Sphere sphere_of(const Grid& grid) {
  const auto face_length = [&](double cells_north) {
    const double offset = cells_north * grid[Axis::y].width(0);
    return grid.profile(Axis::y, centers, [&](double lat) {
      return std::cos((lat + offset) * radians_per_degree) / std::cos(lat * radians_per_degree);
    });
  };
  return {grid.profile(Axis::y, centers,
                       [&](double lat) { return std::tan(lat * radians_per_degree) / grid.geometry().radius; }),
          face_length(-0.5), face_length(0.5)};
}

/// Turns heights above the datum into w, while they are still doubles.
ShallowWater::Cells& surface_above_ground(Setup& setup) {
  ShallowWater::Cells &surface = setup.elevation, &bed = setup.bathymetry;
  if (surface.empty()) return surface;
  if (surface.size() < bed.size()) surface.assign(bed.size(), double{surface[0]});
  for (std::size_t i = 0; i < surface.size(); ++i) surface[i] -= std::max(bed[bed.size() > 1 ? i : 0], setup.sea_level);
  return surface;
}

class NonlinearSolver final : public Solver {
 public:
  NonlinearSolver(const Grid& on, Setup& setup, const Options& options, const Nesting& among)
      : Solver(on, setup, among),
        cfl_(setup.cfl),
        fixed_dt_(setup.dt),
        bed_(start_surface(setup)),
        flow_{following(take(setup.u, "flow_x"), setup.sources.u), following(take(setup.v, "flow_y"), setup.sources.v)},
        max_elevation_(grid, centers, "max_elevation"),
        max_depth_(grid, centers, "max_depth"),
        max_speed_squared_(grid, centers, "max_speed_squared"),
        time_(zeros<double>({}, grid.device()).named("time")),
        dt_(zeros<double>({}, grid.device()).named("dt")),
        times_(zeros<double>({batch_steps}, grid.device()).named("times")) {
    constants_ = {.gravity = setup.gravity, .dry_depth = setup.dry_depth};
    set_forces(setup);
    w = max(w, min(bed_, 0));
    open_sides_ = open_sides(w, {flow_[0], flow_[1]}, basin(), setup);
    for (GridArray& flow : flow_) flow = where(wet(), flow * depth(), 0);
    max_elevation_ = -never;
    arrivals.start(w);
    set_sources(setup);
    longest_ = limits_.emplace(setup, depth(), basin(), rivers_).fixed();

    clock.dt = fixed_dt_ > 0 ? fixed_dt_ : std::min(longest_.value(), cfl_ / amax(rate()).item());
    // So that a step, or a window, does its usual work when it is timed.
    until_ = (nesting.is_alone() ? 1e9 : 4) * std::min(clock.dt, 1.0);
    if (nesting.is_alone()) {
      step = compile([this] { record_step(); }, options);
    } else {
      fastest_ = zeros({}, grid.precision(), grid.device()).named("fastest");
      find_fastest_ = compile([this] { fastest_ = amax(rate()); }, {.tune = false});
      find_fastest_.run();
    }
    observe_ = compile([this] { observe(); }, {.tune = false});
  }

  /// The host can't know how many steps are left, so it guesses. Any too many have no length and change nothing.
  std::vector<double> run_batch(double until, std::int64_t most) override {
    const double guess = std::ceil((until - clock.time) / clock.dt - time_slack);
    const auto steps =
        static_cast<std::int64_t>(std::clamp(guess > 16 ? 0.9 * guess : guess, 1.0, static_cast<double>(most)));
    look_ahead(until);
    until_ = until;
    step.run(steps);
    observed_ = false;

    std::vector<double> times = times_.to_vector();
    double last = clock.time;
    std::size_t taken = 0;
    for (; std::cmp_less(taken, steps) && times[taken] > last; ++taken) {
      clock.dt = times[taken] - last;
      last = times[taken];
    }
    if (std::cmp_less(taken, steps) && last < until) report_stall(last);
    times.resize(taken);
    return times;
  }

  void move_bed(const Field& rise) override {
    catch_up();
    const Field moved = bed_ + rise;
    // The depth stays. Under the sea that is a rise of the surface, which a deep bed would round away.
    const Field kept = where(max(bed_, moved) < 0 && wet(), w + rise, depth() + min(moved, 0));
    const Field lifted = max(kept, min(moved, 0));
    arrivals.shift(lifted - w);
    w = lifted;
    bed_ = moved;
    knows_fastest_ = false;
  }

  Expr quantity(Quantity which) override {
    if (which >= Quantity::max_elevation) catch_up();
    const auto when_wet = [&](const Field& field) { return where(wet(), field, missing).values(); };
    const auto once_wet = [&](const Field& field) { return where(max_elevation_ > -never, field, missing).values(); };
    switch (which) {
      case Quantity::elevation: return when_wet(surface());
      case Quantity::depth: return depth().values();
      case Quantity::u: return when_wet(velocity_of(water(), basin())[0]);
      case Quantity::v: return when_wet(velocity_of(water(), basin())[1]);
      case Quantity::bathymetry: return bed_.values();
      case Quantity::max_elevation: return once_wet(max_elevation_);
      case Quantity::arrival_time: return arrivals.times();
      case Quantity::max_depth: return once_wet(max_depth_);
      case Quantity::max_speed: return once_wet(sqrt(max_speed_squared_));
      case Quantity::runup: break;
    }
    // A cell that only the spray of a flood has reached is not flooded.
    constexpr double film = 0.003;
    const Expr deepest_on_land = amax(where(bed_ >= 0, max_depth_, 0).values());
    const Field flooded = max_elevation_ > -never && max_depth_ >= film * deepest_on_land;
    const Expr highest = amax(where(flooded, bed_, -never).values());
    return where(highest > -never, highest, missing);
  }

  NamedArrays state() override {
    return {{"surface", &w},
            {"flow_x", &flow_[0]},
            {"flow_y", &flow_[1]},
            {"bed", &bed_},
            {"max_elevation", &max_elevation_},
            {"max_depth", &max_depth_},
            {"max_speed_squared", &max_speed_squared_},
            {"arrival_time", &arrivals.state()}};
  }

  void refresh() override {
    gauges.set_ground(bed_.values());
    time_.upload({&clock.time, 1});
    if (!nesting.is_alone()) progress_.upload(std::array{clock.dt, static_cast<double>(clock.steps)});
    observed_ = knows_fastest_ = false;
  }

  [[nodiscard]] Field still_depth() const override { return where(wet(), -bed_, 0); }

  [[nodiscard]] Expr exact_depths() const override {
    return cast<double>(w.values()) - cast<double>(min(bed_, 0).values());
  }

  double look_ahead(double until) override {
    if (std::exchange(sampled_until_, until) != until) longest_ = limits_->before(until);
    return fixed_dt_ > 0 ? never : longest_.value();
  }

  void record_window(const std::function<void(const Crossings&)>& after_step) override {
    // The host plans with the speeds of a step ago. A little slack saves a whole step where they have grown since.
    const double most = std::min(1.05 * cfl_, 1.0),
                 planned = nesting.is_nest ? most / 1.02 : std::min(cfl_, most / 1.02);
    time_ = from_;
    dt_ = 1;
    Array<double> next_step = progress_(0).copy(), steps = progress_(1).copy();
    const auto turn = [&] {
      Expr fastest = cast<double>(fastest_);
      if (nesting.surroundings != nullptr) fastest = max(fastest, nesting.surroundings->signal_rate());
      after_step(take_step(fastest, most));
      next_step = where(dt_ > 0, longest_step(fastest, planned), 0);
      steps += 1;
      fastest_ = amax(rate());
    };
    repeat_while([&] { return time_ < until_ && dt_ > 0; }, turn, most_window_steps);
    progress_ = stack({next_step, steps});
  }

  void open_window(double until) override {
    // Its nests will have changed the water by the next window.
    if (!std::exchange(knows_fastest_, nesting.covered.empty())) find_fastest_.run();
    from_ = clock.time;
    until_ = until;
    clock.dt = until - clock.time;
    clock.time = until;
    observed_ = false;
  }

  double close_window() override {
    const std::vector<double> progress = progress_.to_vector();
    clock.steps = std::llround(progress[1]);
    if (!(progress[0] > 0)) report_stall(clock.time);
    return progress[0];
  }

  [[nodiscard]] Snapshot snapshot() const override {
    return {surface(), depth(), {flow_[0], flow_[1]}, {interpolate(flow_[0], Axis::x), interpolate(flow_[1], Axis::y)}};
  }

  /// Water that is taken away takes its momentum along, or what is left would race.
  void add_water(const CellBlock& cells, const Expr& rise) override {
    const Expr empty = min(cells.of(bed_), 0), before = cells.of(w), after = max(before + rise, empty);
    const Expr kept = where(after - empty > constants_.dry_depth, min((after - empty) / (before - empty), 1), 0);
    for (GridArray& flow : flow_) cells.of(flow) *= kept;
    cells.of(w) = after;
    observed_ = knows_fastest_ = false;
  }

  /// It takes the nest's surface, not its depth, so that a lake stays at rest where their grounds differ.
  void cover(const CellBlock& cells, const CoarseWater& water) override {
    const Expr bed = cells.of(bed_), empty = min(bed, 0), mean_depth = water.depth.values();
    const Expr height = max(min(water.surface.values() - max(bed, 0), 2 * water.most_depth.values()), empty);
    const Expr takes = mean_depth > 0 || bed >= 0;
    const Expr share = where(height - empty > constants_.dry_depth, min((height - empty) / mean_depth, 1), 0);
    for (const std::size_t k : {0, 1})
      cells.of(flow_[k]) = where(takes, share * water.flow[k].values(), cells.of(flow_[k]));
    cells.of(w) = where(takes, height, cells.of(w));
  }

 private:
  void record_step() {
    take_step(cast<double>(amax(rate())), cfl_);
    times_(batch_row()) = time_;
    gauges.record(w.values());
  }

  [[nodiscard]] Expr longest_step(const Expr& fastest, double cfl) const {
    return fixed_dt_ > 0 ? Expr(fixed_dt_) : min(cfl / fastest, longest_);
  }

  /// Returns what crossed the faces, if the budget or another grid needs that.
  Crossings take_step(const Expr& fastest, double cfl) {
    const Expr left = until_ - time_, longest = longest_step(fastest, cfl);
    const Expr equal_share = left / max(ceil(left / longest - time_slack), 1);
    // A state that is not finite fails this test too. It stops the clock, which is how the host hears of it.
    dt_ = where(equal_share * fastest <= (fixed_dt_ > 0 ? 1 : 2 * cfl_), equal_share, 0);
    update_sides();
    const std::optional<Expr> fallen = rain ? std::optional(rain->fall(time_, dt_)) : std::nullopt;

    const Expr dt = cast(dt_, grid.precision());
    const auto [next, face_flow] = advanced(water(), open_basin(), dt);
    observe();
    w = fallen ? next.w + *fallen : next.w;
    flow_[0] = next.flow[0];
    flow_[1] = next.flow[1];
    Crossings crossed;
    for (std::size_t k = 0; k < crossed_.size(); ++k) {
      crossed_[k] = dt * face_flow[k];
      crossed[k] = crossed_[k];
    }
    budget.count(crossed);

    time_ = where(dt_ < until_ - time_, time_ + dt_, until_);
    return crossed;
  }

  void update_sides() {
    const Expr middle = time_ + 0.5 * dt_;
    for (OpenSide& open : open_sides_) {
      if (open.wave) open.wave_height = open.wave(middle);
    }
    for (Tide& tide : tides_) tide.level = tide.function(middle) - sea_level;
    for (River& river : rivers_) river.update(time_, dt_);
    if (nesting.surroundings != nullptr) nesting.surroundings->update(middle);
  }

  /// A step notes the state that it starts from, whose depth and velocity it needs anyway.
  void observe() {
    const auto [u, v] = velocity_of(water(), basin());
    max_elevation_ = where(wet() && surface() > max_elevation_, surface(), max_elevation_);
    max_depth_ = max(max_depth_, depth());
    max_speed_squared_ = max(max_speed_squared_, square(u) + square(v));
    arrivals.observe(w, cast(time_, grid.precision()), wet());
  }

  void catch_up() {
    if (!std::exchange(observed_, true)) observe_.run();
  }

  [[noreturn]] void report_stall(double time) {
    const double since = clock.time;
    clock.time = time;
    const double fastest = amax(rate()).item();
    if (!std::isfinite(fastest)) {
      throw Diverged(fmt::format("the solution became non-finite at t = {:g} s, {}", time,
                                 locate({grid, centers, !isfinite(rate())})));
    }
    check_finite(since);
    throw Diverged(fmt::format("the solution became unstable at t = {:g} s, {}, where steps must be under {:.3g} s",
                               time, locate({grid, centers, rate() >= amax(rate())}), 1 / fastest));
  }

  [[nodiscard]] Water water() const { return {w, {flow_[0], flow_[1]}}; }
  [[nodiscard]] Field depth() const { return depth_of(w, basin()); }
  [[nodiscard]] Field wet() const { return depth() > constants_.dry_depth; }
  [[nodiscard]] Field surface() const { return w + max(bed_, 0); }
  [[nodiscard]] Expr rate() const { return signal_rate(water(), basin()).values(); }

  [[nodiscard]] Basin basin() const {
    Basin current = constants_;
    current.bed = bed_;
    return current;
  }

  [[nodiscard]] Basin open_basin() const {
    Basin current = basin();
    const auto beyond = [&](const GridSide& at) -> auto& {
      return current.beyond[index_of(at.axis)][index_of(at.side)];
    };
    for (const OpenSide& open : open_sides_) beyond(open.at) = open.sea(current);
    for (const Tide& tide : tides_) beyond(tide.at) = held_sea(tide.at, tide.level, water(), current);
    for (const River& river : rivers_) beyond(river.at) = OpenSea{.discharge = river.flow()};
    for (const GridSide& at : sides_of(grid)) {
      if (nesting.surroundings != nullptr && nesting.surroundings->has(at))
        beyond(at) = parents_sea(at, nesting.surroundings->at(at), current);
    }
    return current;
  }

  /// Sets w, and returns the bed.
  GridArray start_surface(Setup& setup) {
    const bool starts_level = setup.elevation.empty();
    GridArray surface = following(take(surface_above_ground(setup), "elevation"), setup.sources.elevation);
    GridArray bed = following(take(setup.bathymetry, "bed", sea_level), setup.sources.bathymetry);
    const bool sinks_with_bed = setup.sources.bathymetry && !starts_level;
    w = following(std::move(surface), sinks_with_bed ? std::optional(-max(bed, 0).values()) : std::nullopt);
    return bed;
  }

  void set_forces(Setup& setup) {
    for (double& n : setup.manning) n *= n * setup.gravity;
    if (setup.manning.size() > 1) {
      const std::optional<Expr>& n = setup.sources.manning;
      constants_.friction = following(take(setup.manning, "friction"), n ? setup.gravity * square(*n) : n).values();
    } else if (!setup.manning.empty() && setup.manning[0] > 0) {
      constants_.friction = setup.manning[0];
    }
    if (setup.coriolis) constants_.coriolis = grid.profile(Axis::y, centers, setup.coriolis);
    if (grid.geometry().radius > 0) constants_.sphere = sphere_of(grid);
  }

  void set_sources(const Setup& setup) {
    for (const GridSide& at : sides_of(grid)) {
      const ShallowWater::Edge& kind = at.of(setup);
      if (kind.level) tides_.push_back({at, kind.level, zeros({}, grid.precision(), grid.device()).named("level")});
      if (kind.discharge) rivers_.emplace_back(grid, at, kind);
    }
    if (!nesting.is_alone()) progress_ = zeros<double>({2}, grid.device()).named("progress");
    if (nesting.is_alone() && !budget.counts()) return;
    for (const Axis axis : grid.axes()) crossed_.emplace_back(grid, faces(axis), "crossed");
  }

  struct Tide {
    GridSide at;
    OverTime function;
    Array<Dynamic> level;  ///< Above sea level, in the middle of the step.
  };

  double cfl_, fixed_dt_;
  GridArray bed_;
  std::array<GridArray, 2> flow_;
  GridArray max_elevation_, max_depth_, max_speed_squared_;
  Basin constants_;  // All but the bed and the open sides, which change.
  std::vector<OpenSide> open_sides_;
  std::vector<Tide> tides_;
  std::vector<River> rivers_;
  std::vector<GridArray> crossed_;
  std::optional<StepLimits> limits_;
  double sampled_until_ = missing;
  Array<double> time_, dt_, times_;
  Array<double> progress_;  // After a window: the step to plan with, or 0 after a stall; and the steps so far.
  Param<double> from_, until_, longest_;
  Array<Dynamic> fastest_;  // The highest signal rate, as the last window has left it.
  Program observe_, find_fastest_;
  bool knows_fastest_ = false;
  bool observed_ = false;  // Whether the maxima include the present state.
};

}  // namespace

std::unique_ptr<Solver> make_nonlinear_solver(const Grid& grid, Setup& setup, const Options& options,
                                              const Nesting& nesting) {
  return std::make_unique<NonlinearSolver>(grid, setup, options, nesting);
}

}  // namespace shoal::models
