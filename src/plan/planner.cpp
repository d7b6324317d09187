#include "plan/planner.hpp"

#include <fmt/ranges.h>

#include <limits>
#include <set>
#include <utility>

#include "plan/cost.hpp"
#include "plan/fuse.hpp"
#include "plan/normalize.hpp"

namespace shoal::plan {
namespace {

using ir::Statement;
using Tiles = Strategy::Tiles;

/// The modelled gain over maps that a run's tiles must have. Maps win a tie, since they compile sooner.
double least_gain(Tiles tiles) {
  switch (tiles) {
    case Tiles::where_possible: return 0.6;
    case Tiles::where_likely: return 1.15;
    case Tiles::where_certain: return 6;
    default: return std::numeric_limits<double>::infinity();
  }
}

/// Whether a GPU's threads may rather compute a stage again than wait for their neighbours' values of it.
bool is_light_line(ir::Graph& graph, const Chain& chain) {
  constexpr double few_operations = 40;
  return chain.frame.axes().size() == 1 && operations_per_cell(graph, chain) < few_operations;
}

}  // namespace

Planner::Planner(ir::Program program, const Target& target, const Options& options)
    : program_(std::move(program)), target_(target), options_(options) {
  if (target.dialect == Dialect::reference) return;
  forward_reductions(program_);
  statements_ = normalized(program_, program_.statements);
}

/// For each buffer, whether it is a temporary that only these of the step's statements touch.
std::vector<bool> Planner::scratch_within(Statements statements) const {
  std::vector<bool> is_scratch;
  for (const ir::Buffer& buffer : program_.buffers) is_scratch.push_back(buffer.temporary);
  for (const Statement& top : statements_) {
    if (&top >= statements.data() && &top < statements.data() + statements.size()) continue;
    ir::for_each_statement({top}, [&](const Statement& statement) {
      if (!statement.stores()) return;
      for (const ir::Value load : program_.graph.loads({{statement.target, statement.value}}))
        is_scratch[static_cast<std::size_t>(program_.graph[load].id())] = false;
    });
  }
  return is_scratch;
}

void Planner::look_for_runs() {
  if (std::exchange(has_looked_for_runs_, true)) return;
  for (const Statements statements : stencil_runs(program_, statements_)) {
    try {
      auto run = find_tiled_run(program_, {statements, scratch_within(statements)}, target_, options_);
      if (run) runs_.emplace(statements.data(), std::move(*run));
    } catch (const Unchainable& refusal) {
      why_not_tiled_ = refusal.reason;
    }
  }
}

void Planner::look_for_loops() {
  if (std::exchange(has_looked_for_loops_, true)) return;
  try {
    if (options_.schedule == Schedule::map) throw Unchainable{"the map schedule was asked for"};
    if (options_.depth == 1) throw Unchainable{"depth 1 was asked for"};
    ChainRequest request{
        .statements = statements_, .is_scratch = scratch_within(statements_), .allows_recorders = true};
    loops_.push_back(find_time_loop(program_, request));
    if (!target_.is_gpu() || !is_light_line(program_.graph, loops_[0].chain)) return;
    request.shares_stages = false;
    TimeLoop unshared = find_time_loop(program_, request);
    if (unshared.chain.size() != loops_[0].chain.size()) loops_.push_back(std::move(unshared));
  } catch (const Unchainable& refusal) {
    why_no_loop_ = refusal.reason;
  }
}

double Planner::seconds(const Tiling& pass, std::int64_t steps, double pass_seconds, double step_seconds) const {
  const Pass::Share share = outline_pass(program_, loop_for(pass), pass).share_of(steps);
  // A shallow pass still moves every cell.
  const double moving = pass.marches() && pass.groups > 1 ? pass_seconds : std::min(pass_seconds, step_seconds);
  return static_cast<double>(share.passes) * moving +
         static_cast<double>(share.steps) / static_cast<double>(pass.depth) * (pass_seconds - moving) +
         static_cast<double>(steps - share.steps) * step_seconds;
}

double Planner::seconds(const std::optional<Tiling>& pass, std::int64_t steps) {
  if (!step_seconds_) {
    const Plan plan = make({});
    step_seconds_ = estimated_seconds(plan, plan.step, target_);
  }
  return pass ? seconds(*pass, steps, pass->seconds, *step_seconds_) : static_cast<double>(steps) * *step_seconds_;
}

std::vector<Tiling> Planner::passes(std::int64_t steps) {
  if (steps < 2 || target_.dialect == Dialect::reference) return {};
  look_for_loops();
  std::vector<std::pair<double, Tiling>> timed;
  for (const TimeLoop& loop : loops_) {
    try {
      for (Tiling& tiling : list_tilings({program_, loop.chain, target_, options_, steps})) {
        tiling.shares_stages = &loop == loops_.data();
        if (tiling.depth > 1) timed.emplace_back(seconds(tiling, steps), tiling);
      }
    } catch (const Unchainable& refusal) {
      why_no_loop_ = refusal.reason;
    }
  }
  std::ranges::stable_sort(timed, {}, [](const auto& entry) { return entry.first; });
  std::vector<Tiling> tilings;
  for (const auto& entry : timed) tilings.push_back(entry.second);
  return tilings;
}

Strategy Planner::likeliest(std::int64_t steps, const std::vector<Tiling>& passes) {
  const bool blocks = !passes.empty() && (is_forced() || seconds(passes[0], steps) < seconds({}, steps));
  return blocks ? Strategy{.pass = passes[0]} : Strategy{};
}

std::vector<Strategy> Planner::single_steps(int most) {
  std::vector<Strategy> strategies{{.tiles = Tiles::where_likely}};
  if (options_.schedule == Schedule::map) return strategies;
  strategies.push_back({.tiles = Tiles::where_certain});
  for (int rank = 0; rank + 1 < most; ++rank)
    strategies.push_back({.tiles = Tiles::where_possible, .tiling_rank = rank});
  std::set<std::string> seen;
  std::erase_if(strategies, [&](const Strategy& strategy) { return !seen.insert(make(strategy).description).second; });
  return strategies;
}

const TiledRun* Planner::tiled_run(Statements statements, const Strategy& strategy) const {
  const auto found = runs_.find(statements.data());
  if (found == runs_.end() || strategy.tiles == Tiles::nowhere) return nullptr;
  const bool is_asked_for = options_.schedule != Schedule::automatic;
  return is_asked_for || found->second.gain >= least_gain(strategy.tiles) ? &found->second : nullptr;
}

std::string Planner::why_not_blocked() const {
  if (!why_no_loop_.empty()) return why_no_loop_;
  return has_looked_for_loops_ ? "single steps are as fast" : "it is run one step at a time";
}

Plan Planner::make(const Strategy& strategy) {
  if (target_.dialect == Dialect::reference) return {.program = program_, .description = "interpreted"};
  // Chains add to the graph, so they all come before the plan takes its copy.
  if (options_.schedule != Schedule::map && strategy.tiles != Tiles::nowhere) look_for_runs();
  Plan plan{.program = program_, .why_not_tiled = why_not_tiled_};
  Builder builder{plan, target_};

  std::vector<std::string> tilings;
  plan.step = plan_statements(builder, statements_, [&](Statements statements) -> std::optional<std::vector<Action>> {
    const TiledRun* run = tiled_run(statements, strategy);
    if (run == nullptr) return {};
    const Tiling& tiling = run->tilings[std::min<std::size_t>(strategy.tiling_rank, run->tilings.size() - 1)];
    tilings.push_back(describe(tiling, target_));
    return plan_tiled_run(builder, *run, tiling, statements);
  });
  if (strategy.pass) {
    plan.pass = plan_pass(builder, loop_for(*strategy.pass), *strategy.pass, statements_);
    plan.description = describe(*strategy.pass, target_);
  } else {
    plan.description = tilings.empty() ? "map" : fmt::format("{}", fmt::join(tilings, "; "));
    plan.why_not_blocked = why_not_blocked();
  }
  remove_dead_stores(plan);
  return plan;
}

Plan make_plan(ir::Program program, const Target& target) {
  Plan plan = Planner(std::move(program), target, {}).make({.tiles = Tiles::nowhere});
  plan.why_not_blocked.clear();  // It has no steps to block.
  return plan;
}

}  // namespace shoal::plan
