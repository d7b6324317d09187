#include "transform/partition/host_regions.hpp"

#include "transform/partition/copied_phase.hpp"

namespace shoal::partition {
namespace {

using ir::Stage;
using ir::Value;

/// Every rank does all of a loop with more turns on fewer cells, which takes less than the messages would.
constexpr std::int64_t many_turns = 256, few_cells = 4096;

/// The largest arrays that a loop uses, by how its turns go over the ranks.
struct Extents {
  std::int64_t iterated = 0;  ///< Each turn may touch every subdomain.
  std::int64_t swept = 0;     ///< The loop writes it, and each turn reads another place across its cuts.
  bool crosses_cuts = false;  ///< Some index across a cut follows the turn.
};

Extents extents_of(const ir::Program& program, const Stage& loop, int ranks) {
  const ir::FieldSet written = program.written(loop.body);
  Extents extents;
  const auto include = [&](Value element, bool is_read) {
    ir::Uses uses = 0;
    for (const Value index : indices_along_cuts(program, element, ranks)) uses |= program.graph[index].uses;
    const std::int64_t cells = program.field_of(element).cells();
    if ((uses & ir::bit(loop.counter)) != 0) {
      extents.crosses_cuts = true;
      if (is_read && written.contains(program.graph[element].id())) extents.swept = std::max(extents.swept, cells);
    } else if ((uses & ~ir::uses_counters) != 0) {
      extents.iterated = std::max(extents.iterated, cells);
    }
  };
  ir::for_each_stage(loop.body, [&](const Stage& stage) {
    if (!stage.stores()) return;
    include(stage.target, false);
    for (const Value load : program.reads(stage)) include(load, true);
  });
  return extents;
}

}  // namespace

bool is_host_region(ir::Program& program, const Stage& stage, int ranks) {
  if (stage.kind == Stage::Kind::every || stage.limit != ir::no_field) return true;
  if (stage.kind != Stage::Kind::repeat) return false;
  const Extents extents = extents_of(program, stage, ranks);
  const auto needs_host = [&](const Stage& inner) {
    return inner.kind == Stage::Kind::external || is_host_region(program, inner, ranks);
  };
  if (std::ranges::any_of(stage.body, needs_host)) return true;
  if (extents.iterated == 0 || extents.iterated < extents.swept) return false;
  if (stage.box[stage.counter].count() > many_turns && extents.iterated < few_cells) return false;
  const DividedStage whole{stage};
  const Divisibility divisibility = divisibility_of(program, {&whole, 1}, ranks);
  return divisibility == Divisibility::none || (divisibility == Divisibility::transposed && !extents.crosses_cuts);
}

void bind_counters(Routine& routine, std::span<const Region* const> loops, std::size_t first_scalar) {
  if (loops.size() == 1) return;
  ir::Program& program = routine.program;
  ir::Graph& graph = program.graph;
  ir::Graph::Substitution values = ir::Graph::no_substitution();
  for (const Region* loop : loops) {
    Value value = graph.variable(ir::step_variable);
    if (loop != loops.back()) {
      value = graph.leaf(ir::Op::argument, DType::int64, std::ssize(program.arguments));
      program.arguments.push_back({static_cast<int>(first_scalar) + loop->counter, DType::int64, DType::int64});
    }
    // Indices were proved right for the counter's range, and a tuner's trial may run past the last turn.
    value = graph.apply(ir::Op::max, {value, graph.integer(loop->turns.first)});
    values[static_cast<std::size_t>(loop->counter)] =
        graph.apply(ir::Op::min, {value, graph.integer(loop->turns.last)});
  }
  ir::for_each_stage(program.stages, [&](Stage& stage) {
    for (const Region* loop : loops) stage.box[loop->counter] = ir::Box()[loop->counter];
    stage.change_roots([&](std::span<Value> roots) { graph.substitute(roots, values); });
  });
}

}  // namespace shoal::partition
