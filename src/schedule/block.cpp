#include "schedule/block.hpp"

#include "schedule/cost.hpp"
#include "schedule/group.hpp"
#include "schedule/loops/map.hpp"

namespace shoal::schedule {
namespace {

using ir::Stage;

Planned plan_in_place(const Builder& builder, const Stage& region) {
  const Stage& stage = region.body[0];
  Actions actions;
  if (stage.stores()) {
    actions = plan_alone(builder, stage);
  } else if (stage.kind == Stage::Kind::external) {
    actions.push_back({Call{stage.call}, {stage.call.fields.begin(), stage.call.fields.end()}});
  } else {
    actions.push_back(plan_sweep(builder, stage));
  }
  for (const ir::Carry& carry : region.carried) actions[0].handovers.push_back({carry.initial, carry.result});
  const double seconds = estimated_seconds(builder, actions);
  return {std::move(actions), seconds};
}

Planned plan_every(const Context& context, const Stage& region, double times) {
  const auto period = static_cast<double>(region.period);
  auto [block, seconds] = plan_body(context, region, times / period);
  Action action{Every{region.period, region.carried, std::move(block)}};
  for (const ir::Carry& carry : region.carried) {
    action.handovers.push_back({carry.initial, carry.argument});
    action.fields.insert(carry.result);
  }
  return {{std::move(action)}, seconds / period};
}

}  // namespace

Planned plan_block(const Context& context, std::vector<Stage> stages, const ir::FieldSet& live, ir::FieldSet arguments,
                   double times) {
  const ir::Program& program = context.builder.program;
  std::vector<Cluster> clusters = make_clusters(context.builder, std::move(stages), live);
  ir::FieldSet& owned = arguments;
  std::vector<ir::FieldSet> live_after(clusters.size(), live);
  for (std::size_t at = clusters.size(); at-- > 0;) {
    if (at > 0) live_after[at - 1] = live_after[at];
    for (const Stage& stage : clusters[at].stages) {
      std::ranges::copy(program.outputs(stage), std::inserter(owned, owned.end()));
      if (at > 0) live_after[at - 1].merge(program.inputs(stage));
    }
  }
  Planned planned;
  for (std::size_t at = 0; at < clusters.size(); ++at) {
    const Stage& first = clusters[at].stages[0];
    const bool is_last = at + 1 == clusters.size();
    if (!is_last && clusters[at].why_it_ends.empty()) clusters[at].why_it_ends = "no later statement could join it";
    planned.add(first.stores()                        ? plan_groups(context, clusters[at], live_after[at], owned, times)
                : first.kind == Stage::Kind::in_place ? plan_in_place(context.builder, first)
                : first.kind == Stage::Kind::every    ? plan_every(context, first, times)
                                                      : plan_loop(context, first, times));
  }
  return planned;
}

std::pair<Block, double> plan_body(const Context& context, const Stage& region, double times) {
  Block block;
  ir::FieldSet arguments;
  for (const ir::Carry& carry : region.carried) {
    block.yields.push_back(carry.next);
    arguments.insert(carry.argument);
  }
  Planned planned = plan_block(context, region.body, {block.yields.begin(), block.yields.end()}, arguments, times);
  block.actions = std::move(planned.actions);
  return {std::move(block), planned.seconds};
}

}  // namespace shoal::schedule
