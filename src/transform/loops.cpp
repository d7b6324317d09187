#include "transform/loops.hpp"

namespace shoal::transform {

using ir::Stage;

void for_each_loop(std::vector<Stage>& stages, const LoopChange& change) {
  std::vector<Stage> result;
  for (Stage& stage : stages) {
    if (stage.kind != Stage::Kind::in_place) for_each_loop(stage.body, change);
    if (stage.kind == Stage::Kind::repeat) std::ranges::move(change(stage), std::back_inserter(result));
    result.push_back(std::move(stage));
  }
  stages = std::move(result);
}

void for_each_long_loop(ir::Program& program, std::int64_t steps, const LoopChange& change) {
  // An inner loop pays at every step, and on a small grid it pays in launches.
  constexpr std::int64_t fewest_steps = 16, fewest_inner_turns = 32, fewest_inner_cells = 1 << 18;
  const auto is_long = [&](const Stage& loop) {
    if (loop.counter == ir::step_variable) return steps >= fewest_steps;
    return loop.box[loop.counter].count() >= fewest_inner_turns &&
           std::ranges::any_of(loop.carried, [&](const ir::Carry& carry) {
             return program.field(carry.argument).cells() >= fewest_inner_cells;
           });
  };
  for_each_loop(program.stages, [&](Stage& loop) { return is_long(loop) ? change(loop) : std::vector<Stage>(); });
}

ir::Value turns_taken(ir::Program& program, const Stage& loop, std::vector<Stage>& before) {
  const ir::Value counter = program.graph.variable(loop.counter);
  if (loop.counter != ir::step_variable) return counter;
  const ir::Value first = program.own_cell(program.add_temporary(ir::Layout::dense(DType::int64, {}), "first_step"));
  before.push_back({.target = first, .value = counter});
  return program.graph.apply(ir::Op::sub, {counter, first});
}

}  // namespace shoal::transform
