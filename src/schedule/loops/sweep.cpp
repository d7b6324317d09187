// The sweep schedule: each thread or lane carries one column through a whole serial loop.
#include "ir/dependence.hpp"
#include "schedule/loops/flatten.hpp"
#include "schedule/loops/map.hpp"

namespace shoal::schedule {
namespace {

using ir::Stage;

void add_loop(ir::Program& program, const Stage& repeat, std::vector<Part>& parts) {
  const std::size_t first_part = parts.size();
  std::vector<Stage> joined;
  for (Stage stage : repeat.body) {
    if (stage.kind == Stage::Kind::repeat) {
      add_loop(program, stage, parts);
      joined.clear();
      continue;
    }
    stage.change_roots([&](std::span<ir::Value> roots) { ir::Bounds(program.graph, stage.box).specialize(roots); });
    const bool joins = !joined.empty() && std::ranges::all_of(joined, [&](const Stage& earlier) {
      return ir::meet_only_pointwise(program, earlier, stage);
    });
    if (!joins) joined.clear();
    add_stage(program, parts, stage, joins);
    joined.push_back(stage);
  }
  std::vector<SerialLoop>& opens = parts[first_part].opens;
  const ir::Value end = repeat.counter != ir::turn_in_pass ? program.graph.integer(repeat.box[repeat.counter].end())
                                                           : program.graph.variable(ir::depth_variable);
  opens.insert(opens.begin(), {repeat.counter, end});
  ++parts.back().closes;
}

}  // namespace

Action plan_sweep(const Builder& builder, const Stage& loop) {
  std::vector<Stage> stores;
  ir::for_each_stage(loop.body, [&](const Stage& stage) {
    if (stage.stores()) stores.push_back(stage);
  });
  LoopKernel kernel;
  add_loop(builder.program, loop, kernel.parts);
  flatten(builder.program, kernel);
  return builder.launch_loops("sweep", std::move(kernel), stores);
}

}  // namespace shoal::schedule
