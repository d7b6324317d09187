#include "execute/tuner.hpp"

#include <fmt/ranges.h>

#include <chrono>
#include <set>
#include <sstream>

#include "execute/scratch_copy.hpp"
#include "ir/print.hpp"
#include "plan/cost.hpp"
#include "runtime/system.hpp"
#include "runtime/tuning_store.hpp"
#include "support/fail.hpp"
#include "support/interruption.hpp"

namespace shoal::execute {
namespace {

using plan::Strategy;

/// A run this short gains less from tuning than the timer can tell.
constexpr double shortest_tuned_run = 2e-5;
/// Past this gain in the cost model, single steps are not even timed; that would take a copy of the arrays.
constexpr double sure_gain = 2;
/// Single steps meet at every step, which a short trial on a shared machine flatters.
constexpr double benefit_of_doubt = 1.15;

/// Runs of this many steps or more share what was found.
constexpr std::int64_t longest_distinct_run = 256;

/// SHOAL_TUNING, or 0.
int plans_asked_for() {
  constexpr std::int64_t most_plans = 1000;
  return static_cast<int>(std::min(runtime::positive_environment("SHOAL_TUNING").value_or(0), most_plans));
}

bool runs_well(const Executable& executable) {
  constexpr int tolerable_spill = 256;
  return std::ranges::all_of(executable.kernels(), [](const runtime::Kernel* kernel) {
    return kernel->blocks_per_unit > 0 && kernel->spilled_bytes <= tolerable_spill;
  });
}

}  // namespace

Tuner::Tuner(plan::Planner& planner, const ir::Program& program, runtime::Backend& backend, const Options& options,
             std::int64_t steps)
    : planner_(planner),
      program_(program),
      backend_(backend),
      options_(options),
      steps_(steps),
      passes_(planner.passes(steps)),
      asked_for_(plans_asked_for()) {}

std::string Tuner::key() const {
  const Target& target = backend_.target();
  std::string text = fmt::format("plan {} {} {} {} {} {} {} {} {} {} {}\n", backend_.name(), target.hardware,
                                 target.units, target.vector_bytes, std::min(steps_, longest_distinct_run),
                                 static_cast<int>(options_.schedule), options_.depth, options_.tile_width,
                                 options_.tile_height, options_.flush_subnormals, options_.fast_math);
  for (const ir::Buffer& buffer : program_.buffers)
    text += fmt::format("{} {} {}\n", fmt::join(buffer.layout.shape, ","), fmt::join(buffer.layout.strides, ","),
                        buffer.pinned);
  return text + ir::to_string(program_);
}

std::string Tuner::name(const Strategy& strategy) const {
  return fmt::format("{} {} {}", static_cast<int>(strategy.tiles), strategy.tiling_rank,
                     strategy.pass ? describe(*strategy.pass, backend_.target()) : "single steps");
}

std::optional<Strategy> Tuner::recalled() {
  const std::optional<std::string> winner = options_.tune && asked_for_ == 0 ? runtime::recall(key()) : std::nullopt;
  if (!winner) return {};
  Strategy strategy;
  int tiles = 0;
  std::istringstream(*winner) >> tiles >> strategy.tiling_rank;
  strategy.tiles = static_cast<Strategy::Tiles>(tiles);
  for (auto pass = passes_.begin(); name(strategy) != *winner; ++pass) {
    if (pass == passes_.end()) return {};
    strategy.pass = *pass;
  }
  return strategy;
}

/// The likeliest passes, without those that differ only a little from a likelier one.
std::vector<Strategy> Tuner::varied_passes(std::size_t count) {
  const double most_behind = asked_for_ > 0 ? 3 : 1.6;
  std::vector<Strategy> strategies;
  std::set<std::array<std::int64_t, 6>> kinds;
  for (const plan::Tiling& pass : passes_) {
    const bool is_hopeless = planner_.seconds(pass, steps_) > most_behind * planner_.seconds(passes_[0], steps_);
    if (strategies.size() == count || is_hopeless) break;
    const int ahead = asked_for_ > 0 ? pass.ahead : 0;
    const bool is_new =
        kinds.insert({pass.depth, pass.cells, pass.rows, pass.threads(), pass.shares_stages, ahead}).second;
    if (is_new) strategies.push_back({.pass = pass});
  }
  return strategies;
}

std::vector<std::unique_ptr<Executable>> Tuner::compile(std::span<const Strategy> strategies) {
  std::vector<std::unique_ptr<Executable>> executables;
  std::vector<KernelSource> sources;
  for (const Strategy& strategy : strategies) {
    executables.push_back(std::make_unique<Executable>(planner_.make(strategy), backend_, emit::Settings{options_}));
    for (const emit::Emitted& kernel : executables.back()->emitted()) sources.push_back(kernel.source);
  }
  const std::vector<const runtime::Kernel*> kernels = backend_.load(sources);  // All at once, which is in parallel.
  for (const auto& executable : executables) executable->load();
  backend_.unload(kernels);
  return executables;
}

Strategy Tuner::likeliest() {
  if (const std::optional<Strategy> known = recalled()) return *known;
  const Strategy first = planner_.likeliest(steps_, passes_);
  if (!first.pass || !backend_.target().is_gpu()) return first;
  // Only the compiler knows whether a tiling's registers suffice.
  constexpr std::size_t most_tried = 4;
  std::optional<Strategy> launches;
  for (const Strategy& strategy : varied_passes(most_tried)) {
    const auto executable = std::move(compile({&strategy, 1})[0]);
    if (runs_well(*executable)) return strategy;
    if (!launches && executable->can_launch()) launches = strategy;
  }
  return launches.value_or(Strategy{});
}

double Tuner::time(Executable& executable, const Bindings& bindings, double expected) {
  constexpr double shortest_sample = 1e-3;
  constexpr double time_for_each = 0.1;
  constexpr double most_repeats = 200;
  constexpr std::int64_t deepest_trial = 1024;
  const std::optional<plan::Pass>& pass = executable.plan().pass;
  const std::int64_t depth = pass ? std::min(pass->depth, std::max<std::int64_t>(deepest_trial, pass->granule)) : 1;
  const double share = pass ? static_cast<double>(depth) / static_cast<double>(pass->depth) : 1;
  const auto repeats = static_cast<int>(std::clamp(shortest_sample / (expected * share), 1.0, most_repeats));
  double least = std::numeric_limits<double>::infinity();
  double spent = 0;
  backend_.wait();
  for (int sample = 0; sample < 2 || (sample < 5 && spent < time_for_each); ++sample) {
    Interruptible::check();
    const auto start = std::chrono::steady_clock::now();
    if (!pass) executable.run(bindings, repeats);
    for (int repeat = 0; pass && repeat < repeats; ++repeat) executable.try_pass(bindings, depth);
    backend_.wait();
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    least = std::min(least, took.count());
    spent += took.count();
  }
  return least / repeats / share;
}

std::vector<Tuner::Timed> Tuner::time_all(std::span<const Strategy> strategies, const Bindings& bindings) {
  std::vector<Timed> timed;
  auto executables = compile(strategies);
  for (std::size_t at = 0; at < strategies.size(); ++at) {
    const std::unique_ptr<Executable> executable = std::move(executables[at]);
    const Strategy& strategy = strategies[at];
    if (!executable->can_launch()) continue;
    const double expected = strategy.pass
                                ? strategy.pass->seconds
                                : estimated_seconds(executable->plan(), executable->plan().step, backend_.target());
    executable->allocate();
    executable->ignore_subnormals();
    timed.push_back({strategy, time(*executable, bindings, expected)});
    if (asked_for_ == 0) continue;
    const runtime::Kernel& kernel = *std::ranges::max(executable->kernels(), {}, &runtime::Kernel::registers);
    const double depth = strategy.pass ? static_cast<double>(strategy.pass->depth) : 1;
    fmt::print(stderr, "shoal: {:9.3f} us a step ({:9.3f} expected), {:3} registers, {:3} B spilled, {:2} blocks: {}\n",
               1e6 * timed.back().seconds / depth, 1e6 * expected / depth, kernel.registers, kernel.spilled_bytes,
               kernel.blocks_per_unit, executable->plan().description);
  }
  return timed;
}

Tuner::Timed Tuner::fastest_single_step(const Bindings& bindings, int count) {
  const Timed modelled{{}, planner_.seconds({}, 1)};
  const std::vector<Strategy> singles = planner_.single_steps(count);
  if (singles.size() == 1 && passes_.empty()) return modelled;
  const ScratchCopy copy(program_, backend_, bindings);
  const std::vector<Timed> timed = time_all(singles, copy.bindings());
  return timed.empty() ? modelled : std::ranges::min(timed, {}, &Timed::seconds);
}

Strategy Tuner::fastest(const Bindings& bindings) {
  if (const std::optional<Strategy> known = recalled()) return *known;
  const Target& target = backend_.target();
  const Strategy modelled = planner_.likeliest(steps_, passes_);
  const double expected = planner_.seconds(modelled.pass, steps_);
  if (expected < shortest_tuned_run || target.emulated) return likeliest();

  // A CPU's kernels take longer to compile.
  const int passes_tried = asked_for_ > 0 ? asked_for_ : target.is_gpu() ? 12 : 6;
  const int singles_tried = asked_for_ > 0 ? asked_for_ : target.is_gpu() ? 12 : 3;
  const bool must_block =
      !passes_.empty() && (planner_.is_forced() || planner_.seconds({}, steps_) > sure_gain * expected);
  try {
    const Timed single = must_block ? Timed{{}, planner_.seconds({}, 1)} : fastest_single_step(bindings, singles_tried);
    Strategy best = single.strategy;
    const double handicap = modelled.pass ? benefit_of_doubt : 1;
    double least =
        must_block ? std::numeric_limits<double>::infinity() : handicap * single.seconds * static_cast<double>(steps_);
    for (const auto& [strategy, seconds] : time_all(varied_passes(passes_tried), bindings)) {
      const double whole = planner_.seconds(strategy.pass.value(), steps_, seconds, single.seconds);
      if (whole >= least) continue;
      least = whole;
      best.pass = strategy.pass;
    }
    runtime::remember(key(), name(best));
    return best;
  } catch (const OutOfMemory&) {
    return likeliest();
  }
}

}  // namespace shoal::execute
