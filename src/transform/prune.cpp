// Drops values that are overwritten before anyone can look. In
//
//     for each step:  new = relax(p);  change = max(abs(new - p));  p = new
//
// no turn reads the `change` of the one before, so only the last must compute it.
#include <ranges>

#include "ir/live_cells.hpp"
#include "transform/loops.hpp"
#include "transform/passes.hpp"

namespace shoal::transform {
namespace {

using ir::Carry;
using ir::FieldSet;
using ir::Stage;

void remove_dead(const ir::Program& program, std::vector<Stage>& stages, FieldSet& needed);

void remove_dead_carries(const ir::Program& program, Stage& region, const FieldSet& needed_after) {
  FieldSet needed{region.limit};
  const auto is_live = [&](const Carry& carry) {
    return needed_after.contains(carry.result) || needed.contains(carry.argument);
  };
  std::vector<Stage> body;
  std::ptrdiff_t live = 0;
  do {
    live = std::ranges::count_if(region.carried, is_live);
    for (const Carry& carry : region.carried) {
      if (is_live(carry)) needed.insert(carry.next);
    }
    remove_dead(program, body = region.body, needed);
  } while (live != std::ranges::count_if(region.carried, is_live));
  std::erase_if(region.carried, std::not_fn(is_live));
  region.body = std::move(body);
}

void remove_dead(const ir::Program& program, std::vector<Stage>& stages, FieldSet& needed) {
  std::vector<Stage> kept;
  for (Stage& stage : stages | std::views::reverse) {
    if (!stage.stores() && stage.kind != Stage::Kind::in_place) remove_dead_carries(program, stage, needed);
    std::ranges::move(program.slice({&stage, 1}, needed), std::back_inserter(kept));
  }
  stages.assign(kept.rbegin(), kept.rend());
}

/// Whether a turn looks at what the turn before left in a carry. It does not if it only writes the same cells again.
bool is_read(const ir::Program& program, std::span<const Stage> body, const Carry& carry, const FieldSet& nexts) {
  int version = carry.next;
  do {
    const auto maker = std::ranges::find_if(
        body, [&](const Stage& stage) { return stage.stores() && program.target_of(stage) == version; });
    if (maker == body.end() || maker->base == ir::no_field || !program.writes_own_cell(*maker)) return true;
    if ((program.uses(*maker) & ir::uses_check) != 0) return true;  // It runs in every turn, for its errors.
    version = maker->base;
    const auto looks_at_it = [&](Stage stage) {
      if (stage.target == maker->target) stage.base = ir::no_field;
      return program.inputs(stage).contains(version);
    };
    if (nexts.contains(version) || std::ranges::any_of(body, looks_at_it)) return true;
  } while (version != carry.argument);
  return false;
}

/// Whether a turn writes most of a carry at once and the rest by parts, as ghost cells are, so that no old cell
/// matters.
bool is_rebuilt(const ir::Program& program, std::span<const Stage> body, const Carry& carry, ir::LiveCells& live) {
  const auto would_copy = [&](const Stage& stage) {
    return stage.base == carry.argument && 2 * stage.box.points() < program.field(stage.base).cells();
  };
  return live[carry.argument].empty() && std::ranges::none_of(body, would_copy);
}

void prune_loop(ir::Program& program, Stage& loop) {
  std::vector<Carry> carried = loop.carried;
  int last_turns = 0;
  bool saves_work = false;
  // What no turn reads matters only after the last; what only that was made from, after the one before.
  for (bool pruned = true; pruned; last_turns += pruned ? 1 : 0) {
    FieldSet nexts;
    for (const Carry& carry : carried) {
      if (!carry.is_pruned) nexts.insert(carry.next);
    }
    FieldSet needed = nexts;
    const std::vector<Stage> body = program.slice(loop.body, needed);
    const auto works = [](const Stage& stage) { return !stage.stores() || stage.box.points() > 1; };
    saves_work = saves_work || std::ranges::count_if(body, works) < std::ranges::count_if(loop.body, works);
    ir::LiveCells live = ir::live_cells(program, body, nexts);
    pruned = false;
    for (Carry& carry : carried) {
      if (carry.is_pruned || carry.argument == loop.limit || program.field(carry.argument).alias_group >= 0 ||
          (needed.contains(carry.argument) && is_read(program, body, carry, nexts) &&
           !is_rebuilt(program, body, carry, live))) {
        continue;
      }
      pruned = carry.is_pruned = true;
      saves_work = saves_work || program.field(carry.argument).cells() > 1;
    }
  }
  if (!saves_work) return;
  loop.carried = std::move(carried);
  loop.last_turns = last_turns;
}

}  // namespace

void remove_dead_stages(ir::Program& program) {
  FieldSet needed;
  for (const ir::Program::Result& result : program.results) needed.insert(result.field);
  remove_dead(program, program.stages, needed);
}

Stage with_pruned_carries(ir::Program& program, Stage loop) {
  prune_loop(program, loop);
  return loop;
}

void prune_turns(ir::Program& program) {
  // A region's stages are copied about, so inner loops come first.
  const auto prune_block = [&](const auto& self, std::vector<Stage>& stages) -> void {
    for (Stage& stage : stages) {
      if (stage.kind != Stage::Kind::in_place) self(self, stage.body);
      if (stage.kind == Stage::Kind::repeat) prune_loop(program, stage);
    }
  };
  prune_block(prune_block, program.stages);
}

}  // namespace shoal::transform
