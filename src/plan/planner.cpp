#include "plan/planner.hpp"

#include <cmath>
#include <set>
#include <utility>

#include "plan/cost.hpp"
#include "plan/fuse.hpp"
#include "plan/tiled_kernel.hpp"

namespace shoal::plan {
namespace {

using ir::Statement;

// Modelled gains of a step's tiles over its maps. Maps win a tie, since they compile sooner.
constexpr double gain_to_try_tiles = 0.6;
constexpr double gain_to_choose_tiles = 1.15;
constexpr double gain_to_rule_out_maps = 6;

/// How far a tiling is from what the options ask for, the weightiest first.
std::array<double, 3> distance_from(const Options& options, const Tiling& tiling, bool is_gpu) {
  const auto gap = [](int wanted, std::int64_t have) {
    return wanted == 0 ? 0 : std::abs(std::log(static_cast<double>(have) / wanted));
  };
  const bool has_height = is_gpu && tiling.row_axis != no_row_axis;
  return {gap(options.depth, tiling.depth), is_gpu ? gap(options.tile_width, tiling.width()) : 0,
          has_height ? gap(options.tile_height, tiling.height()) : 0};
}

std::ptrdiff_t count_checks(const ir::Graph& graph, const Chain& chain) {
  std::vector<ir::Value> roots;
  for (const Chain::Field& field : chain.fields) roots.push_back(field.value);
  return std::ranges::count(graph.walk(roots), ir::Op::checked, [&](ir::Value value) { return graph[value].op; });
}

/// Takes out of a single step an output that is just another array as it was, as in a leapfrog. That array must move
/// to its spare, whose memory is then free to take.
std::optional<std::array<int, 2>> take_trade(ir::Program& program, Chain& chain) {
  for (std::size_t at = 0; at < chain.outputs.size(); ++at) {
    const int taker = chain.outputs[at].buffer;
    Chain::Tap source{chain.outputs[at].field, {}};
    while (source.offset == Offset{} && !chain[source.field].is_input() &&
           loads_field(program.graph[chain[source.field].value]))
      source = chain.tap(program.graph, chain[source.field].value);
    Chain without = chain;
    without.outputs.erase(without.outputs.begin() + static_cast<std::ptrdiff_t>(at));
    const Chain::Output* giver = without.successor(source.field);
    if (giver == nullptr || source.offset != Offset{} || program.buffer(taker).pinned ||
        program.buffer(taker).layout != program.buffer(giver->buffer).layout) {
      continue;
    }
    const std::array trade{taker, giver->buffer};
    without.prune(program.graph);
    if (can_write_in_place(program.graph, without, *giver)) continue;
    chain = std::move(without);
    return trade;
  }
  return {};
}

}  // namespace

Planner::Planner(ir::Program program, const Target& target, const Options& options)
    : program_(std::move(program)), target_(target), options_(options) {
  if (target.dialect == Dialect::reference) return;
  forward_reductions(program_);
  statements_ = program_.statements;
  normalize_all(program_, statements_);
}

std::vector<bool> Planner::scratch_within(std::span<const Statement> statements) const {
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

std::vector<Tiling> Planner::tilings_of(const Chain& chain, std::int64_t most_steps) {
  const TilingRequest request{program_, chain, target_, options_, most_steps};
  std::vector<Tiling> tilings = target_.is_gpu() ? gpu_tilings(request) : cpu_tilings(request);
  std::erase_if(tilings, [&](const Tiling& tiling) {
    return options_.schedule != Schedule::automatic && tiling.schedule != options_.schedule;
  });
  const auto distance = [&](const Tiling& tiling) { return distance_from(options_, tiling, target_.is_gpu()); };
  if (tilings.empty()) throw Unchainable{"no tile of it fits on the chip"};
  const auto nearest = distance(std::ranges::min(tilings, {}, distance));
  std::erase_if(tilings, [&](const Tiling& tiling) { return distance(tiling) != nearest; });
  return tilings;
}

const Planner::Run* Planner::run_of(std::span<const Statement> statements) {
  const auto [entry, is_new] = runs_.try_emplace(statements.data());
  if (!is_new) return entry->second ? &*entry->second : nullptr;
  try {
    Run run{build_chain(program_, {statements, scratch_within(statements)}).chain};
    const ir::Graph& graph = program_.graph;
    if (run.chain.reach(graph) == ir::Box() && options_.schedule == Schedule::automatic) return nullptr;
    run.trade = take_trade(program_, run.chain);
    for (const Chain::Output& output : run.chain.outputs) {
      if (program_.buffer(output.buffer).pinned && !can_write_in_place(graph, run.chain, output)) return nullptr;
    }
    run.tilings = tilings_of(run.chain, 1);
    std::ranges::stable_sort(run.tilings, {}, &Tiling::seconds);

    Plan maps{.program = program_};
    Builder builder{maps, target_};
    run.map_seconds = estimated_seconds(maps, plan_statements(builder, statements), target_);
    return &entry->second.emplace(std::move(run));
  } catch (const Unchainable& refusal) {
    why_not_tiled_ = refusal.reason;
    return nullptr;
  }
}

std::optional<std::vector<Action>> Planner::plan_run(Builder& builder, std::span<const Statement> statements,
                                                     int choice) {
  const Run* run = runs_.at(statements.data()) ? &*runs_.at(statements.data()) : nullptr;
  if (run == nullptr) return {};
  const double gain = run->map_seconds / run->tilings[0].seconds;
  const double least_gain = choice == 0 ? gain_to_choose_tiles : choice > 0 ? gain_to_try_tiles : gain_to_rule_out_maps;
  if (options_.schedule == Schedule::automatic && gain < least_gain) return {};
  const auto rank = std::min(static_cast<std::size_t>(std::max(choice, 1)), run->tilings.size()) - 1;
  std::vector<Action> actions = plan_tiled(builder, run->chain, run->tilings[rank], statements);
  if (run->trade) {
    const auto [taker, giver] = *run->trade;
    actions.push_back({.kind = Action::Kind::swap, .swapped = {taker, builder.spares.of(builder.program(), giver)}});
  }
  std::string& description = builder.plan.description;
  description = (description == "map" ? "" : description + "; ") + describe(run->tilings[rank], target_);
  return actions;
}

void Planner::find_time_loop() {
  if (std::exchange(has_looked_for_loop_, true)) return;
  try {
    if (options_.schedule == Schedule::map) throw Unchainable{"the map schedule was asked for"};
    if (options_.depth == 1) throw Unchainable{"depth 1 was asked for"};
    for (const bool shares_stages : {true, false}) {
      BuiltChain loop = build_chain(program_, {statements_, scratch_within(statements_), true, shares_stages});
      Chain& chain = loop.chain;
      // What no step reads matters only after the last; what only that was made from, after the one before.
      last_steps_ = 0;
      const std::ptrdiff_t checks = count_checks(program_.graph, chain);
      while (std::erase_if(chain.outputs, [](const Chain::Output& output) { return output.input < 0; }) > 0) {
        ++last_steps_;
        chain.prune(program_.graph);
      }
      if (count_checks(program_.graph, chain) < checks)
        throw Unchainable{"an array that no step reads has an index that must be checked at every step"};
      if (chain.outputs.empty()) throw Unchainable{"no step depends on the one before"};
      const bool is_short_line = chain.frame.axes().size() == 1 && operations_per_cell(program_.graph, chain) < 40;
      if (loops_.empty() || chain.size() != loops_[0].chain.size()) loops_.push_back(std::move(loop));
      if (!target_.is_gpu() || !is_short_line) break;
    }
  } catch (const Unchainable& refusal) {
    why_not_blocked_ = refusal.reason;
  }
}

Pass Planner::outline(const Tiling& tiling) const {
  const auto is_pinned = [&](const Chain::Output& output) { return program_.buffer(output.buffer).pinned; };
  return {.depth = tiling.depth,
          .granule = tiling.granule(),
          .in_pairs = std::ranges::any_of(loops_[0].chain.outputs, is_pinned),
          .last_steps = last_steps_};
}

double Planner::seconds(const Tiling& pass, std::int64_t steps, double pass_seconds, double step_seconds) const {
  const Pass::Share share = outline(pass).share_of(steps);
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
  find_time_loop();
  std::vector<std::pair<double, Tiling>> timed;
  for (const BuiltChain& loop : loops_) {
    try {
      for (Tiling& tiling : tilings_of(loop.chain, steps)) {
        tiling.shares_stages = &loop == loops_.data();
        if (tiling.depth > 1) timed.emplace_back(seconds(tiling, steps), tiling);
      }
    } catch (const Unchainable& refusal) {
      why_not_blocked_ = refusal.reason;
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

std::vector<int> Planner::step_choices(int most) {
  if (options_.schedule == Schedule::map) return {0};
  std::vector<int> choices{0, Strategy::mostly_maps};
  for (int rank = 1; rank < most; ++rank) choices.push_back(rank);
  std::set<std::string> seen;
  std::erase_if(choices, [&](int choice) { return !seen.insert(make({choice}).description).second; });
  return choices;
}

Pass Planner::plan_pass(Builder& builder, const Tiling& tiling) {
  const BuiltChain& loop = loops_[tiling.shares_stages ? 0 : 1];
  Pass pass = outline(tiling);
  pass.actions = plan_tiled(builder, loop.chain, tiling, statements_);
  std::ranges::move(plan_recorders(builder, loop, tiling.depth), std::back_inserter(pass.actions));
  return pass;
}

Plan Planner::make(const Strategy& strategy) {
  if (target_.dialect == Dialect::reference) return {.program = program_, .description = "interpreted"};
  const bool tiles_steps = options_.schedule != Schedule::map && strategy.step != Strategy::only_maps;
  // Chains add to the graph, so they all come before the plan takes its copy.
  if (tiles_steps && runs_.empty()) {
    Plan none{.program = program_};
    Builder scout{none, target_};
    scout.plan_run = [&](std::span<const Statement> run) {
      run_of(run);
      return std::optional(std::vector<Action>());
    };
    plan_statements(scout, statements_);
  }

  Plan plan{.program = program_};
  Builder builder{plan, target_};
  if (tiles_steps)
    builder.plan_run = [&](std::span<const Statement> run) { return plan_run(builder, run, strategy.step); };
  plan.step = plan_statements(builder, statements_);
  builder.plan_run = {};
  if (strategy.pass) {
    plan.pass = plan_pass(builder, *strategy.pass);
    plan.description = describe(*strategy.pass, target_);
  } else {
    plan.why_not_blocked = !why_not_blocked_.empty() ? why_not_blocked_
                           : has_looked_for_loop_    ? "single steps are as fast"
                                                     : "it is run one step at a time";
  }
  plan.why_not_tiled = why_not_tiled_;
  remove_dead_stores(plan);
  return plan;
}

}  // namespace shoal::plan
