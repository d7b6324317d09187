// An array that is only written in its interior is still carried from turn to turn, for the sake of its border:
//
//     for each step:  new[in] = f(u);  swap(u, new)
//
// No turn changes the borders; they only trade places. So they are saved before the loop, and each turn writes the one
// that is due. Then `new` is made afresh in every turn, and can be pruned.
#include "ir/live_cells.hpp"
#include "transform/loops.hpp"
#include "transform/passes.hpp"

namespace shoal::transform {
namespace {

using ir::Box;
using ir::Carry;
using ir::Stage;
using ir::Value;

constexpr std::int64_t fewest_cells_per_border_cell = 8;
constexpr std::size_t longest_cycle = 4;

/// The fields that have, before the loop, what `carry` holds in these cells at turns 0, 1, ... until that repeats.
/// Empty if a turn changes one of the cells.
std::vector<int> cycle_of(const ir::Program& program, const Stage& loop, const Carry& carry, const ir::Boxes& cells) {
  std::vector<int> cycle;
  for (const Carry* holder = &carry; cycle.size() < longest_cycle;) {
    cycle.push_back(holder->initial);
    int version = holder->next;
    for (auto stage = loop.body.rbegin(); stage != loop.body.rend(); ++stage) {
      if (std::ranges::count(program.outputs(*stage), version) == 0) continue;
      if (!program.writes_own_cell(*stage) || ir::meets(cells, stage->box)) return {};
      version = stage->base;
    }
    const auto source = std::ranges::find(loop.carried, version, &Carry::argument);
    if (source == loop.carried.end()) return {};
    holder = &*source;
    if (holder->argument == carry.argument) return cycle;
  }
  return {};
}

/// Saves a box of each of `fields` in one table, and returns the stage that does so.
Stage save(ir::Program& program, const std::vector<int>& fields, const Box& cells, const Stage& loop) {
  ir::Graph& graph = program.graph;
  const ir::Layout layout = program.field(fields[0]).layout;
  Shape shape{std::ssize(fields)};
  std::vector<Value> indices;
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    shape.push_back(cells[axis].count());
    indices.push_back(graph.affine(graph.variable(axis + 1), 1, cells[axis].first));
  }
  const int table = program.add_temporary(ir::Layout::dense(layout.type, shape), "borders");
  Stage stage{.box = loop.box, .target = program.own_cell(table), .origin = loop.origin};
  for (int axis = 0; axis < shape.rank(); ++axis) stage.box[axis] = program.field(table).extent()[axis];
  stage.value = graph.load(fields[0], layout.type, indices);
  for (int at = 1; at < std::ssize(fields); ++at) {
    const Value other = graph.load(fields[static_cast<std::size_t>(at)], layout.type, indices);
    stage.value = graph.apply(ir::Op::select, {graph.within(graph.variable(0), at, at + 1), other, stage.value});
  }
  return stage;
}

/// Rewrites the loop for one carry, if that lets it be pruned. Returns the stages that go before it.
std::vector<Stage> keep_border(ir::Program& program, Stage& loop, std::size_t which) {
  ir::Graph& graph = program.graph;
  const Carry carry = loop.carried[which];
  const ir::Field field = program.field(carry.argument);
  const auto writer = std::ranges::find(loop.body, carry.argument, &Stage::base);
  if (writer == loop.body.end() || !program.writes_own_cell(*writer) || field.rank() == max_rank ||
      fewest_cells_per_border_cell * (field.cells() - writer->box.points()) > field.cells()) {
    return {};
  }
  const Stage before_change = with_pruned_carries(program, loop);
  ir::FieldSet nexts;
  for (const Carry& other : before_change.carried) {
    if (other.argument != carry.argument && !other.is_pruned) nexts.insert(other.next);
  }
  const ir::Boxes border = ir::live_cells(program, loop.body, nexts)[carry.argument];
  const std::vector<int> cycle = cycle_of(program, loop, carry, border);
  if (border.empty() || ir::meets(border, writer->box) || cycle.empty()) return {};

  std::vector<Stage> before, writes{*writer};
  const Value due =
      cycle.size() == 1
          ? ir::Graph::zero
          : graph.apply(ir::Op::mod, {turns_taken(program, loop, before), graph.integer(std::ssize(cycle))});
  for (const Box& cells : border) {
    before.push_back(save(program, cycle, cells, loop));
    Stage write = *writer;
    std::vector<Value> indices{due};
    for (int axis = 0; axis < field.rank(); ++axis) {
      write.box[axis] = cells[axis];
      indices.push_back(graph.affine(graph.variable(axis), 1, -cells[axis].first));
    }
    write.value = graph.load(program.target_of(before.back()), field.layout.type, indices);
    write.base = program.add_version(program.target_of(write));
    writes.back().target = program.own_cell(write.base);
    writes.push_back(write);
  }

  Stage changed = loop;
  changed.body.insert(changed.body.erase(changed.body.begin() + (writer - loop.body.begin())), writes.begin(),
                      writes.end());
  const Stage after_change = with_pruned_carries(program, changed);
  if (!after_change.carried[which].is_pruned || (loop.limit != ir::no_field && after_change.last_turns > 1)) return {};
  loop = std::move(changed);
  return before;
}

}  // namespace

void keep_borders(ir::Program& program, const Settings& settings) {
  for_each_long_loop(program, settings.steps, [&](Stage& loop) {
    std::vector<Stage> before;
    for (std::size_t which = 0; which < loop.carried.size(); ++which)
      std::ranges::move(keep_border(program, loop, which), std::back_inserter(before));
    return before;
  });
}

}  // namespace shoal::transform
