// Runs the finite-volume scheme with its clock on the device, so that a batch of steps never waits for the host.
#include <algorithm>
#include <cmath>
#include <utility>

#include "models/run/clock.hpp"
#include "models/shallow_water/open_sides.hpp"
#include "models/shallow_water/solver.hpp"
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

/// No cell's own water limits the step when a wave breaks in over dry ground, at up to three times its celerity.
double inflow_limit(const Grid& grid, Axis axis, double height, double gravity, double cfl) {
  const double size = std::min(cell_size(grid, axis, 0), cell_size(grid, axis, grid[Axis::y].cells() - 1));
  return height > 0 ? cfl * size / (3 * std::sqrt(gravity * height)) : never;
}

/// A film is too slow to limit the step, but without friction it would gain more speed in a long one than its fall
/// allows. This is the time in which it slides down the steepest such cell.
double slide_limit(const Basin& basin) {
  const Grid& grid = basin.bed.grid();
  Expr steepest = 0;
  for (const Axis axis : grid.axes()) {
    const Field drop = abs(difference(basin.bed, axis));
    const Field slope = min(neighbor(drop, axis, Side::lower), neighbor(drop, axis, Side::upper));
    steepest = max(steepest, slope.values() * square(grid.inverse_spacing(axis)));
  }
  if (basin.friction) steepest = where(*basin.friction > 0, 0, steepest);
  return std::sqrt(2 / (basin.gravity * amax(steepest).item()));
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
  NonlinearSolver(const Grid& on, Setup& setup, const Options& options)
      : Solver(on, setup),
        cfl_(setup.cfl),
        fixed_dt_(setup.dt),
        max_dt_(setup.max_dt),
        bed_(start_surface(setup)),
        flow_{take(setup.u, "flow_x"), take(setup.v, "flow_y")},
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
    limit_steps(setup);

    clock.dt = fixed_dt_ > 0 ? fixed_dt_ : std::min(max_dt_, cfl_ / amax(rate()).item());
    until_ = 1e9 * std::min(clock.dt, 1.0);  // So that the step does its usual work when it is timed.
    step = compile([this] { record_step(); }, options);
    observe_ = compile([this] { observe(); }, {.tune = false});
  }

  /// The host can't know how many steps are left, so it guesses. Any too many have no length and change nothing.
  std::vector<double> run_batch(double until, std::int64_t most) override {
    const double guess = std::ceil((until - clock.time) / clock.dt - time_slack);
    const auto steps =
        static_cast<std::int64_t>(std::clamp(guess > 16 ? 0.9 * guess : guess, 1.0, static_cast<double>(most)));
    if (std::exchange(sampled_until_, until) != until) follow_waves(until);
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
    observed_ = false;
  }

 private:
  void record_step() {
    const Expr fastest = cast<double>(amax(rate())), left = until_ - time_;
    const Expr longest = fixed_dt_ > 0 ? Expr(fixed_dt_) : min(cfl_ / fastest, longest_);
    const Expr equal_share = left / max(ceil(left / longest - time_slack), 1);
    // A state that is not finite fails this test too. It stops the clock, which is how the host hears of it.
    dt_ = where(equal_share * fastest <= (fixed_dt_ > 0 ? 1 : 2 * cfl_), equal_share, 0);
    for (OpenSide& open : open_sides_) {
      if (open.wave) open.wave_height = open.wave(time_ + 0.5 * dt_);
    }

    const Water next = advanced(water(), open_basin(), cast(dt_, grid.precision()));
    observe();
    w = next.w;
    flow_[0] = next.flow[0];
    flow_[1] = next.flow[1];

    time_ = where(dt_ < until_ - time_, time_ + dt_, until_);
    times_(batch_row()) = time_;
    gauges.record(w.values());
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
    for (const OpenSide& open : open_sides_) {
      current.beyond[index_of(open.at.axis)][index_of(open.at.side)] = open.sea(current);
    }
    return current;
  }

  /// Sets w, and returns the bed.
  GridArray start_surface(Setup& setup) {
    w = take(surface_above_ground(setup), "elevation");
    return take(setup.bathymetry, "bed", sea_level);
  }

  void set_forces(Setup& setup) {
    for (double& n : setup.manning) n *= n * setup.gravity;
    if (setup.manning.size() > 1) {
      constants_.friction = take(setup.manning, "friction").values();
    } else if (!setup.manning.empty() && setup.manning[0] > 0) {
      constants_.friction = setup.manning[0];
    }
    if (setup.coriolis) constants_.coriolis = grid.profile(Axis::y, centers, setup.coriolis);
    if (grid.geometry().radius > 0) constants_.sphere = sphere_of(grid);
  }

  void limit_steps(const Setup& setup) {
    max_dt_ = std::min(max_dt_, cfl_ * slide_limit(basin()));
    for (const GridSide& side : sides_of(grid)) {
      const ShallowWater::Edge& kind = side.of(setup);
      max_dt_ = std::min(max_dt_, inflow_limit(grid, side.axis, kind.wave_height, constants_.gravity, cfl_));
      if (kind.wave && kind.wave_height == 0)
        unknown_waves_.push_back({side.axis, kind.wave, amax(edge(depth(), side.axis, side.side)).item()});
    }
    longest_ = max_dt_;
  }

  /// It samples from time zero, so that where a run stops changes no step.
  void follow_waves(double until) {
    constexpr std::int64_t samples = 1 << 14;
    double longest = max_dt_;
    for (const UnknownWave& unknown : unknown_waves_) {
      std::vector<double> times(samples);
      for (std::size_t k = 0; k < times.size(); ++k) times[k] = until * static_cast<double>(k) / (samples - 1);
      auto heights = zeros<double>({samples}, grid.device());
      heights = unknown.wave(from_vector(times, {samples}, grid.device()));
      const double height = amax(heights).item();
      if (height > unknown.depth)
        longest = std::min(longest, inflow_limit(grid, unknown.axis, height, constants_.gravity, cfl_));
    }
    longest_ = longest;
  }

  /// An incoming wave whose height was not given. It limits the step if it is more than the depth at its side.
  struct UnknownWave {
    Axis axis;
    std::function<Expr(const Expr&)> wave;
    double depth;
  };

  double cfl_, fixed_dt_, max_dt_;
  GridArray bed_;
  std::array<GridArray, 2> flow_;
  GridArray max_elevation_, max_depth_, max_speed_squared_;
  Basin constants_;  // All but the bed and the open sides, which change.
  std::vector<OpenSide> open_sides_;
  std::vector<UnknownWave> unknown_waves_;
  double sampled_until_ = missing;
  Array<double> time_, dt_, times_;
  Param<double> until_, longest_;
  Program observe_;
  bool observed_ = false;  // Whether the maxima include the present state.
};

}  // namespace

std::unique_ptr<Solver> make_nonlinear_solver(const Grid& grid, Setup& setup, const Options& options) {
  return std::make_unique<NonlinearSolver>(grid, setup, options);
}

}  // namespace shoal::models
