#include "models/shallow_water/nested_grids.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "models/shallow_water/nest_setup.hpp"
#include "support/compile_together.hpp"

namespace shoal::detail {
namespace {

using models::GridSide;
using models::in_nest;
using models::Solver;
using NestedGrid = ShallowWater::NestedGrid;

/// A nest wakes when a wave is so many of its parent's cells away. A wave crosses at most one in a step.
constexpr std::int64_t waking_distance = 12, safe_distance = 4;
constexpr std::int64_t most_steps_unwatched = 256;
/// What a step costs beside its cells, counted in cells; and what a linear cell costs beside a nonlinear one.
constexpr double work_of_any_step = 2000, linear_work = 0.1;

}  // namespace

NestedGrids::NestedGrids(const std::vector<NestedGrid>& grids, Setup& setup, const Options& options)
    : levels_(grids.size()),
      gauges_(setup.gauges),
      highest_wave_(setup.arrival_threshold / 10),
      has_friction_(std::ranges::count(grids, ShallowWater::Equations::nonlinear, &NestedGrid::equations) > 0),
      is_measured_(models::has_sources(setup)),
      steps_are_fixed_(setup.dt > 0) {
  for (std::size_t k = 0; k < grids.size(); ++k) {
    Level& level = levels_[k];
    level.name = grids[k].name;
    level.parent = grids[k].parent;
    level.is_linear = grids[k].equations == ShallowWater::Equations::linear;
    if (k == 0) continue;
    const Grid& parent = grids[level.parent].grid;
    levels_[level.parent].nests.push_back(k);
    level.footprint.emplace(parent, grids[k].grid);
    level.feedback.emplace(parent, *level.footprint, levels_[level.parent].is_linear);
    if (!level.footprint->coarse.empty()) level.surroundings.emplace(parent, *level.footprint, setup.gravity);
  }
  assign_gauges(grids, setup);
  build(0, grids, setup, nullptr, options);
  for (Level& level : levels_) compile_programs(level, options);
  wake_the_stirred();
}

void NestedGrids::assign_gauges(const std::vector<NestedGrid>& grids, const Setup& setup) {
  for (std::size_t gauge = 0; gauge < setup.gauges.size(); ++gauge)
    levels_[models::finest_under(grids, setup.gauges[gauge])].log.gauges.push_back(gauge);
}

/// Nests come first, since they may take their fields from this grid's, which its solver uses up.
void NestedGrids::build(std::size_t k, const std::vector<NestedGrid>& grids, Setup& setup,
                        const models::SeaMask* parents_sea, const Options& options) {
  Level& level = levels_[k];
  const Grid& grid = grids[k].grid;
  std::optional<models::SeaMask> sea;
  if (setup.dry_unconnected)
    k == 0 ? sea.emplace(grid, setup) : sea.emplace(grid, setup, *parents_sea, *level.footprint);
  models::Nesting nesting{.is_nest = k > 0,
                          .surroundings = level.surroundings ? &*level.surroundings : nullptr,
                          .is_measured = is_measured_};
  for (const std::size_t inner : level.nests) {
    Setup own = in_nest(grids[inner].name, [&] {
      Setup made = models::setup_of(grids[inner], *levels_[inner].footprint, grid, setup);
      models::check_setup(grids[inner].grid, made);
      return made;
    });
    build(inner, grids, own, sea ? &*sea : nullptr, options);
    nesting.covered.push_back(levels_[inner].footprint->cells);
  }
  if (sea) sea->dry_the_rest(setup);
  if (level.is_linear && has_friction_) setup.manning.clear();
  setup.gauges.clear();
  for (const std::size_t gauge : level.log.gauges) setup.gauges.push_back(gauges_[gauge]);

  std::vector<GridSide> inlets = models::sides_of(grid);
  // A nest can't sleep through what is poured into it, nor through what the budget must see it let out.
  const bool is_driven = setup.rain || std::ranges::any_of(inlets, [&](const GridSide& side) {
                           return is_measured_ ? !side.of(setup).wall : models::is_forced(side.of(setup));
                         });
  std::erase_if(inlets, [&](const GridSide& side) {
    return !models::is_forced(side.of(setup)) && !(level.surroundings && level.surroundings->has(side));
  });
  level.solver = in_nest(level.name, [&] { return models::make_solver(grid, setup, options, nesting); });
  level.status = {.is_awake = k == 0 ? 1 : 0, .longest_step = level.solver->clock.dt};
  level.is_driven = is_driven;
  if (!level.nests.empty()) level.lookout.emplace(*level.solver, std::move(inlets));
}

void NestedGrids::compile_programs(Level& level, const Options& options) {
  Solver& own = *level.solver;
  // Each plan that the tuner tries takes seconds to compile, which a small grid would never win back.
  constexpr std::int64_t fewest_tuned_cells = 1 << 20;
  Options stepping = options;
  stepping.tune = level.is_tuned = options.tune && own.grid.shape().count() >= fewest_tuned_cells;
  level.window = compile(
      [&] {
        own.gauges.record(own.w.values());
        own.record_window([&](const models::Crossings& crossed) {
          if (level.feedback) level.feedback->count_nest(crossed);
          for (const std::size_t k : level.nests) levels_[k].feedback->count_parent(crossed);
        });
      },
      stepping);
  if (!level.feedback) return;
  Solver& parent = solver(level.parent);
  Options light = options;
  light.schedule = Schedule::automatic;
  light.tune = false;
  level.correct_parent = compile([&] { level.feedback->apply(parent, own.snapshot()); }, light);
  level.sample_parent = compile(
      [&] {
        const models::Snapshot water = parent.snapshot();
        if (level.surroundings) level.surroundings->sample(water, own.snapshot(), level.feedback->spare(water));
      },
      light);
}

const Program& NestedGrids::step() const { return levels_[0].is_linear ? solver(0).step : levels_[0].window; }

void NestedGrids::prepare() {
  if (levels_[0].is_linear) solver(0).step.prepare(models::batch_steps);
  // Most of the time goes into one large kernel for each grid. Only a parent and its nest have an array in common.
  std::array<std::vector<Program*>, 2> apart;
  std::vector<std::size_t> depths(levels_.size());
  for (std::size_t k = 0; k < levels_.size(); ++k) {
    Level& level = levels_[k];
    if (k > 0) depths[k] = depths[level.parent] + 1;
    if (!level.is_tuned && solver(k).grid.device().ranks() == 1) apart[depths[k] % 2].push_back(&level.window);
  }
  for (const std::vector<Program*>& programs : apart)
    compile_together(programs, [](Program* each) { each->prepare(); });
  for (Level& level : levels_) {
    level.window.prepare();
    if (!level.feedback) continue;
    level.sample_parent.prepare();
    level.correct_parent.prepare();
  }
}

ShallowWater::Readings NestedGrids::advance(double until, std::int64_t max_steps) {
  Level& top = levels_[0];
  const Solver::Clock &clock = top.solver->clock, start = clock;
  if (clock.time >= until || max_steps <= 0) return {};
  std::vector<const models::GaugeLog*> logs;
  for (Level& level : levels_) {
    level.step_limit = level.solver->look_ahead(until);
    level.log.clear();
    level.log.note(*level.solver);
    logs.push_back(&level.log);
  }
  const bool may_stop = max_steps < std::numeric_limits<std::int64_t>::max();
  has_woken_ = false;
  while (clock.time < until && clock.steps - start.steps < max_steps && !(may_stop && has_woken_)) {
    look_out(top);
    top.is_linear && !has_nest_awake(top) ? step_alone(until, max_steps - (clock.steps - start.steps))
                                          : step_together(until);
  }
  for (Level& level : levels_) {
    collect_gauges(level);
    level.solver->clock.time = clock.time;
    level.log.note(*level.solver);
    if (level.status.is_awake != 0) in_nest(level.name, [&] { level.solver->check_finite(start.time); });
  }
  return models::GaugeLog::merge(logs);
}

/// While all its nests sleep, a linear grid is blocked in time as if it had none.
void NestedGrids::step_alone(double until, std::int64_t most) {
  Level& top = levels_[0];
  const std::vector<double> times = top.solver->take_batch(until, std::min(most, top.status.steps_to_look));
  top.log.collect(*top.solver, times);
  top.status.steps_to_look -= std::ssize(times);
  top.status.steps_watched += std::ssize(times);
}

void NestedGrids::step_together(double until) {
  Level& top = levels_[0];
  const Solver::Clock& clock = top.solver->clock;
  models::Pace plan = pace(top);
  if (steps_are_fixed_) plan.nests.clear();
  // Steps that keep changing their length would pump up the linear equations' shortest waves.
  const std::int64_t steps = plan.steps_through(until - clock.time, top.is_linear ? clock.dt : 0);
  cross(top, steps == 1 ? until : clock.time + (until - clock.time) / static_cast<double>(steps));
  for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
    if (level->status.is_awake == 0) continue;
    level->status.longest_step = in_nest(level->name, [&] { return level->solver->close_window(); });
  }
}

void NestedGrids::cross(Level& level, double until) {
  const auto for_each_awake = [&](const auto& visit) {
    for (const std::size_t k : level.nests) {
      if (levels_[k].status.is_awake != 0) visit(levels_[k]);
    }
  };
  const double start = level.solver->clock.time;
  for_each_awake([](Level& nest) { nest.sample_parent.run(); });
  if (std::ssize(level.recorded_times) == models::batch_steps) collect_gauges(level);
  level.window.set_steps_run(std::ssize(level.recorded_times));
  level.recorded_times.push_back(start);
  level.solver->open_window(until);
  level.window.run();
  for_each_awake([&](Level& nest) {
    if (nest.surroundings) nest.surroundings->set_window(start, until);
    nest.sample_parent.run();
    catch_up(nest, until);
    nest.correct_parent.run();
  });
  --level.status.steps_to_look;
  ++level.status.steps_watched;
}

void NestedGrids::catch_up(Level& nest, double until) {
  if (nest.nests.empty()) return cross(nest, until);
  const double& time = nest.solver->clock.time;
  for (std::int64_t left = pace(nest).steps_within(until - time); left > 0; --left) {
    look_out(nest);
    cross(nest, left == 1 ? until : time + (until - time) / static_cast<double>(left));
  }
}

void NestedGrids::collect_gauges(Level& level) {
  level.log.collect(*level.solver, std::exchange(level.recorded_times, {}));
}

models::Pace NestedGrids::pace(const Level& level) const {
  const auto cells = static_cast<double>(level.solver->grid.shape().count());
  models::Pace own;
  own.longest_step = std::min(level.status.longest_step, level.step_limit);
  own.work = work_of_any_step + (level.is_linear ? linear_work : 1) * cells;
  for (const std::size_t k : level.nests) {
    if (levels_[k].status.is_awake == 0) continue;
    const models::Pace& nest = own.nests.emplace_back(pace(levels_[k]));
    // Its cells must carry off what the nest lets out, even of a channel too narrow for it to see.
    const models::Footprint& footprint = *levels_[k].footprint;
    const auto ratio = static_cast<double>(std::max(footprint.ratio(Axis::x), footprint.ratio(Axis::y)));
    if (!(steps_are_fixed_ && &level == &levels_[0]))
      own.longest_step = std::min(own.longest_step, 2 * ratio * nest.longest_step);
  }
  return own;
}

bool NestedGrids::has_nest_awake(const Level& level) const {
  return std::ranges::any_of(level.nests, [&](std::size_t k) { return levels_[k].status.is_awake != 0; });
}

void NestedGrids::look_out(Level& level) {
  Status& status = level.status;
  if (status.steps_to_look > 0) return;
  // Water that has only just been let go has not moved yet, so the first looks come soon.
  status.steps_to_look = std::min(status.steps_watched + 1, most_steps_unwatched);
  std::optional<double> height;
  for (const std::size_t k : level.nests) {
    Level& nest = levels_[k];
    if (nest.status.is_awake != 0) continue;
    if (!height) height = std::clamp(1e-3 * level.lookout->highest_wave(), status.wave_height, highest_wave_);
    const std::int64_t distance = level.lookout->distance(nest.footprint->cells, *height);
    if (distance <= waking_distance) {
      wake(nest, *height);
    } else {
      status.steps_to_look = std::min(status.steps_to_look, distance - safe_distance);
    }
  }
}

void NestedGrids::wake(Level& nest, double wave_height) {
  if (nest.status.is_awake != 0) return;
  Level& parent = levels_[nest.parent];
  wake(parent, wave_height);
  Solver& own = *nest.solver;
  own.clock.time = parent.solver->clock.time;
  collect_gauges(parent);
  for (Level* each : {&parent, &nest}) each->log.note(*each->solver);

  // Ripples too low to wake it have still brought water. That is spread evenly over its own, or else over its ground.
  if (const double gain = parent.lookout->gain(nest.footprint->cells); gain != 0) {
    const models::CellBlock all = nest.footprint->fine_cells;
    const Expr depth = own.snapshot().depth.values();
    const Expr takes = amax(depth).item() > highest_wave_ ? depth > highest_wave_ : depth >= 0;
    GridArray rise(own.grid);
    rise = where(takes, gain / own.budget.volume(takes, all).item(), 0.0);
    own.add_water(all, rise.values());
  }
  nest.feedback->clear();
  nest.correct_parent.run();
  nest.status.is_awake = 1;
  nest.status.wave_height = wave_height;
  has_woken_ = true;
}

void NestedGrids::wake_the_stirred() {
  for (Level& level : levels_) {
    if (level.status.is_awake != 0) continue;
    if (level.is_driven || is_stirred(level.solver->snapshot(), solver(level.parent).snapshot(), *level.footprint))
      wake(level, 0);
  }
  for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
    if (level->feedback && level->status.is_awake != 0) level->correct_parent.run();
  }
}

void NestedGrids::move_beds(const std::function<void(Solver&, std::size_t)>& move) {
  for (std::size_t k = 0; k < levels_.size(); ++k) {
    Level& level = levels_[k];
    const auto move_own = [&] { in_nest(level.name, [&] { move(*level.solver, k); }); };
    level.lookout ? level.lookout->overlook(move_own) : move_own();
    level.status.steps_to_look = level.status.steps_watched = 0;
  }
  wake_the_stirred();
}

ShallowWater::Cells NestedGrids::spread(const ShallowWater::Cells& values, std::size_t grid) const {
  if (grid == 0) return values;
  const Level& level = levels_[grid];
  return models::interpolated(spread(values, level.parent), solver(level.parent).grid, *level.footprint);
}

std::vector<double> NestedGrids::gauges() const {
  std::vector<double> heights(gauges_.size());
  for (const Level& level : levels_) {
    const std::vector<double> own = level.solver->gauges.now(level.solver->w.values());
    for (std::size_t k = 0; k < own.size(); ++k) heights[level.log.gauges[k]] = own[k];
  }
  return heights;
}

double NestedGrids::unclaimed_volume() const {
  double volume = 0;
  for (const Level& level : levels_) {
    if (level.status.is_awake == 0) volume += levels_[level.parent].lookout->gain(level.footprint->cells);
  }
  return volume;
}

void NestedGrids::for_each_part(const std::function<void(const std::string&, std::span<std::byte>)>& numbers,
                                const std::function<void(const std::string&, const View<Dynamic>&)>& arrays) {
  for (std::size_t k = 0; k < levels_.size(); ++k) {
    numbers(fmt::format("status of grid {}", k), std::as_writable_bytes(std::span(&levels_[k].status, 1)));
    if (levels_[k].lookout) arrays(fmt::format("rest of grid {}", k), levels_[k].lookout->state());
  }
}

}  // namespace shoal::detail
