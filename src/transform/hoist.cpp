// Takes out of a loop the reductions and small stages that are the same in every turn:
//
//     for each step:  dt = 0.5 / max(c);  ...    becomes    dt = 0.5 / max(c);  for each step:  ...
//
// A large field stays, since to compute it again is mostly cheaper than to keep it and load it.
#include "transform/loops.hpp"
#include "transform/passes.hpp"

namespace shoal::transform {
namespace {

using ir::Stage;

constexpr std::int64_t most_cells = 1 << 14;

std::vector<Stage> take_invariants(const ir::Program& program, Stage& loop) {
  ir::FieldSet changing;
  for (const ir::Carry& carry : loop.carried) changing.insert(carry.argument);
  std::vector<Stage> invariant, rest;
  for (Stage& stage : loop.body) {
    const bool moves =
        stage.stores() && program.field_of(stage.target).cells() <= most_cells &&
        (program.uses(stage) & (ir::bit(loop.counter) | ir::uses_check)) == 0 &&
        std::ranges::none_of(program.inputs(stage), [&](int field) { return changing.contains(field); }) &&
        std::ranges::count(loop.carried, program.target_of(stage), &ir::Carry::next) == 0;
    for (const int field : moves ? std::vector<int>() : program.outputs(stage)) changing.insert(field);
    (moves ? invariant : rest).push_back(std::move(stage));
  }
  loop.body = std::move(rest);
  return invariant;
}

}  // namespace

void hoist_invariants(ir::Program& program, const Settings& settings) {
  for_each_loop(program.stages, [&](Stage& loop) {
    const bool has_one_turn = loop.counter == ir::step_variable && settings.steps == 1;
    return has_one_turn ? std::vector<Stage>() : take_invariants(program, loop);
  });
}

}  // namespace shoal::transform
