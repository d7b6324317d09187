#include "transform/partition/unroll.hpp"

#include "transform/partition/copied_phase.hpp"

namespace shoal::partition {
namespace {

/// Whether a serial loop takes some stencil steps within the step, and so needs halos between its iterations.
bool iterates_on_fields(ir::Program& program, const ir::Stage& loop, int ranks) {
  constexpr std::int64_t most_iterations = 256;
  if (loop.kind != ir::Stage::Kind::repeat || loop.box[loop.counter].count() > most_iterations) return false;
  bool writes_fields = false, sweeps = false;
  ir::for_each_stage(loop.body, [&](const ir::Stage& stage) {
    if (!stage.stores()) return;
    for (const ir::Value index : indices_along_cuts(program, stage.target, ranks)) {
      writes_fields |= (program.graph[index].uses & ir::uses_coordinates) != 0;
      sweeps |= program.graph[index].varies_with(loop.counter);
    }
  });
  const DividedStage whole{loop};
  return writes_fields && !sweeps && !can_divide(program, {&whole, 1}, ranks);
}

}  // namespace

std::vector<ir::Stage> unrolled(ir::Program& program, const std::vector<ir::Stage>& stages, int ranks) {
  std::vector<ir::Stage> result;
  for (const ir::Stage& stage : stages) {
    if (!iterates_on_fields(program, stage, ranks)) {
      result.push_back(stage);
      continue;
    }
    const ir::Interval iterations = stage.box[stage.counter];
    for (std::int64_t value = iterations.first; value <= iterations.last; ++value) {
      std::vector<ir::Stage> body = stage.body;
      ir::fix_variable(program.graph, body, stage.counter, value);
      std::ranges::move(unrolled(program, body, ranks), std::back_inserter(result));
    }
  }
  return result;
}

}  // namespace shoal::partition
