// Moves a reduction at the top of a turn to the end of the turn before, into the pass that writes its terms:
//
//     for each step:  dt = 1 / max(u);  u = f(u, dt)    becomes    most = max(u)
//                                                                  for each step:  u = f(u, 1 / most);  most = max(u)
#include <map>

#include "transform/inliner.hpp"
#include "transform/loops.hpp"
#include "transform/passes.hpp"

namespace shoal::transform {
namespace {

using ir::Carry;
using ir::Stage;

/// The reduction in terms of what a turn starts with, if it can be put so.
std::optional<Stage> from_arguments(ir::Program& program, const Stage& loop, Stage reduction) {
  std::map<int, const Stage*> made;
  for (const Stage& stage : loop.body) {
    for (const int field : program.outputs(stage)) made[field] = &stage;
  }
  Inliner inliner(program, reduction.box, [&](ir::Value load) {
    const auto found = made.find(program.graph[load].id());
    return found != made.end() && can_inline(program, *found->second) ? found->second : nullptr;
  });
  reduction.value = inliner(reduction.value);
  const auto is_made = [&](int field) { return made.contains(field); };
  const bool can_move = (program.uses(reduction) & (ir::bit(loop.counter) | ir::uses_check)) == 0 &&
                        std::ranges::none_of(program.inputs(reduction), is_made);
  return can_move ? std::optional(reduction) : std::nullopt;
}

/// Whether the stencils that write a reduction's next terms must wait for its result, so that it costs a pass.
bool holds_up_its_terms(const ir::Program& program, const Stage& loop, const Stage& reduction) {
  ir::FieldSet waiting{program.target_of(reduction)};
  ir::FieldSet by_stencils;
  for (const Stage& stage : loop.body) {
    if (std::ranges::none_of(program.inputs(stage), [&](int field) { return waiting.contains(field); })) continue;
    for (const int field : program.outputs(stage)) waiting.insert(field);
    if (can_inline(program, stage)) by_stencils.insert(program.target_of(stage));
  }
  const ir::FieldSet terms = program.inputs(reduction);
  return std::ranges::any_of(loop.carried, [&](const Carry& carry) {
    return terms.contains(carry.argument) && by_stencils.contains(carry.next) &&
           2 * program.field(carry.next).cells() > reduction.box.points();
  });
}

/// Returns the reduction for the first turn.
Stage rotate(ir::Program& program, Stage& loop, std::size_t position, const Stage& reduction) {
  const int old = program.target_of(reduction);
  const Carry rotated{program.add_version(old), old, program.add_version(old), program.add_version(old)};
  loop.carried.push_back(rotated);
  const auto on = [&](int Carry::*version) {
    Stage stage = reduction;
    program.rename(stage, [&](int field) {
      const auto carry = std::ranges::find(loop.carried, field, &Carry::argument);
      return carry == loop.carried.end() ? field : (*carry).*version;
    });
    return stage;
  };
  loop.body.erase(loop.body.begin() + static_cast<std::ptrdiff_t>(position));
  loop.body.push_back(on(&Carry::next));
  return on(&Carry::initial);
}

std::vector<Stage> rotate_loop(ir::Program& program, Stage& loop) {
  std::vector<Stage> before;
  for (std::size_t at = loop.body.size(); at-- > 0;) {
    const Stage& stage = loop.body[at];
    if (stage.kind != Stage::Kind::reduce || program.field_of(stage.target).rank() > 0) continue;
    const std::optional<Stage> reduction = from_arguments(program, loop, stage);
    if (reduction && holds_up_its_terms(program, loop, *reduction))
      before.push_back(rotate(program, loop, at, *reduction));
  }
  return before;
}

}  // namespace

void rotate_reductions(ir::Program& program) {
  for_each_loop(program.stages, [&](Stage& loop) { return rotate_loop(program, loop); });
  remove_dead_stages(program);
}

}  // namespace shoal::transform
