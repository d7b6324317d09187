// Writes out a short loop, so that its stages can share a group with those around it:
//
//     for k in [0, 2): u = f(u, k)    becomes    u = f(u, 0);  u = f(u, 1)
#include "transform/passes.hpp"

namespace shoal::transform {
namespace {

using ir::Stage;

bool is_worth_unrolling(const ir::Program& program, const Stage& loop) {
  constexpr std::int64_t most_stages = 96;
  if (loop.kind != Stage::Kind::repeat || loop.limit != ir::no_field) return false;
  const std::int64_t turns = loop.box[loop.counter].count();
  std::int64_t stages = 0;
  bool is_scan = false;
  ir::for_each_stage(loop.body, [&](const Stage& stage) {
    ++stages;
    if (!stage.stores()) return;
    const ir::Node& target = program.graph[stage.target];
    is_scan = is_scan || (target.varies_with(loop.counter) && (target.uses & ir::uses_coordinates) != 0);
  });
  return turns <= most_unrolled_turns && turns * stages <= most_stages && !is_scan;
}

void unroll_block(ir::Program& program, std::vector<Stage>& stages) {
  std::vector<Stage> result;
  for (Stage& stage : stages) {
    unroll_block(program, stage.body);
    if (!is_worth_unrolling(program, stage)) {
      result.push_back(std::move(stage));
      continue;
    }
    for (std::int64_t turn = 0; turn < stage.box[stage.counter].count(); ++turn) {
      std::vector<Stage> body = stage.body;
      ir::fix_variable(program.graph, body, stage.counter, turn);
      std::ranges::move(body, std::back_inserter(result));
    }
  }
  stages = std::move(result);
}

}  // namespace

void unroll_short_loops(ir::Program& program) { unroll_block(program, program.stages); }

}  // namespace shoal::transform
