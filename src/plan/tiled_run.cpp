#include "plan/tiled_run.hpp"

#include "plan/cost.hpp"
#include "plan/tiled_kernel.hpp"

namespace shoal::plan {
namespace {

/// Takes out of the chain an output that is just another array as it was. That array must move to its spare, whose
/// memory is then free to take.
std::optional<TiledRun::Trade> take_trade(ir::Program& program, Chain& chain) {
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
    const TiledRun::Trade trade{taker, giver->buffer};
    without.prune(program.graph);
    if (can_write_in_place(program.graph, without, *giver)) continue;
    chain = std::move(without);
    return trade;
  }
  return {};
}

double seconds_as_maps(const ir::Program& program, Statements statements, const Target& target) {
  Plan maps{.program = program};
  Builder builder{maps, target};
  return estimated_seconds(maps, plan_statements(builder, statements), target);
}

}  // namespace

std::optional<TiledRun> find_tiled_run(ir::Program& program, const ChainRequest& request, const Target& target,
                                       const Options& options) {
  TiledRun run{.chain = build_chain(program, request).chain};
  const bool is_pointwise = run.chain.reach(program.graph) == ir::Box();
  if (is_pointwise && options.schedule == Schedule::automatic) return {};
  run.trade = take_trade(program, run.chain);
  for (const Chain::Output& output : run.chain.outputs) {
    if (program.buffer(output.buffer).pinned && !can_write_in_place(program.graph, run.chain, output)) return {};
  }
  run.tilings = list_tilings({program, run.chain, target, options});
  std::ranges::stable_sort(run.tilings, {}, &Tiling::seconds);
  run.gain = seconds_as_maps(program, request.statements, target) / run.tilings[0].seconds;
  return run;
}

std::vector<Action> plan_tiled_run(Builder& builder, const TiledRun& run, const Tiling& tiling, Statements statements) {
  std::vector<Action> actions = plan_tiled(builder, run.chain, tiling, statements);
  if (run.trade) {
    const int old_memory = builder.spares.of(builder.program(), run.trade->giver);
    actions.push_back({.kind = Action::Kind::swap, .swapped = {run.trade->taker, old_memory}});
  }
  return actions;
}

}  // namespace shoal::plan
