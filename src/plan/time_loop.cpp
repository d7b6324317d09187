#include "plan/time_loop.hpp"

#include "plan/recorders.hpp"
#include "plan/tiled_kernel.hpp"

namespace shoal::plan {
namespace {

std::ptrdiff_t count_checks(const ir::Graph& graph, const Chain& chain) {
  std::vector<ir::Value> roots;
  for (const Chain::Field& field : chain.fields) roots.push_back(field.value);
  return std::ranges::count(graph.walk(roots), ir::Op::checked, [&](ir::Value value) { return graph[value].op; });
}

}  // namespace

TimeLoop find_time_loop(ir::Program& program, const ChainRequest& request) {
  TimeLoop loop{build_chain(program, request)};
  Chain& chain = loop.chain;
  const std::ptrdiff_t checks = count_checks(program.graph, chain);
  // What no step reads matters only after the last; what only that was made from, after the one before.
  while (std::erase_if(chain.outputs, [](const Chain::Output& output) { return output.input < 0; }) > 0) {
    ++loop.last_steps;
    chain.prune(program.graph);
  }
  if (count_checks(program.graph, chain) < checks)
    throw Unchainable{"an array that no step reads has an index that must be checked at every step"};
  if (chain.outputs.empty()) throw Unchainable{"no step depends on the one before"};
  return loop;
}

Pass outline_pass(const ir::Program& program, const TimeLoop& loop, const Tiling& tiling) {
  const auto is_pinned = [&](const Chain::Output& output) { return program.buffer(output.buffer).pinned; };
  return {.depth = tiling.depth,
          .granule = tiling.granule(),
          .in_pairs = std::ranges::any_of(loop.chain.outputs, is_pinned),
          .last_steps = loop.last_steps};
}

Pass plan_pass(Builder& builder, const TimeLoop& loop, const Tiling& tiling, Statements statements) {
  Pass pass = outline_pass(builder.program(), loop, tiling);
  pass.actions = plan_tiled(builder, loop.chain, tiling, statements);
  std::ranges::move(plan_recorders(builder, loop, tiling.depth), std::back_inserter(pass.actions));
  return pass;
}

}  // namespace shoal::plan
