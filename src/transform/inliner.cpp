#include "transform/inliner.hpp"

namespace shoal::transform {

using ir::Op;
using ir::Value;

bool can_inline(const ir::Program& program, const ir::Stage& stage) {
  if (!stage.stores() || !program.writes_own_cell(stage)) return false;
  const ir::Graph& graph = program.graph;
  return !(graph[stage.value].uses & ir::uses_check) ||
         std::ranges::none_of(graph.walk({&stage.value, 1}), [&](Value part) {
           return graph[part].op == Op::checked && (graph[part].uses & ir::uses_coordinates) != 0;
         });
}

Value Inliner::operator()(Value value) {
  graph_.rewrite({&value, 1}, [&](Value old, Value rebuilt) {
    if (graph_[old].op != Op::load) return rebuilt;
    if (const auto found = known_.find(rebuilt); found != known_.end()) return found->second;
    const ir::Stage* stage = has_overflowed() ? nullptr : producer_(rebuilt);
    return stage == nullptr ? rebuilt : known_[rebuilt] = contents(*stage, rebuilt);
  });
  return value;
}

// Past a guard the value is unused, so the guard can move to the loads. Neighbours then have loads in common.
Value Inliner::contents(const ir::Stage& stage, Value load) {
  const ir::Node node = graph_[load];
  const ir::Box whole = program_.field(node.id()).extent();
  ir::Graph::Substitution cell = ir::Graph::no_substitution();
  Value inside = graph_.truth(true);
  bool may_stray = false;
  for (int axis = 0; axis < node.arity; ++axis) {
    const Value given = node.in[static_cast<std::size_t>(axis)];
    const Value index = cell[static_cast<std::size_t>(axis)] =
        graph_[given].op == Op::guard ? graph_[given].in[0] : given;
    const ir::Interval run = stage.box[axis];
    may_stray = may_stray || !run.contains(bounds_.of(index));
    if (run != whole[axis] && stage.base != ir::no_field)
      inside = graph_.apply(Op::bit_and, {inside, bounds_.specialize(graph_.within(index, run.first, run.end()))});
  }
  const auto written = [&] {
    Value value = stage.value;
    graph_.substitute({&value, 1}, cell);
    return (*this)(may_stray ? with_guards(value) : value);
  };
  if (inside == graph_.truth(true)) return written();
  const Value old = (*this)(graph_.load(stage.base, node.type, node.operands()));
  return inside == graph_.truth(false) ? old : graph_.apply(Op::select, {inside, written(), old});
}

Value Inliner::with_guards(Value value) {
  graph_.rewrite({&value, 1}, [&](Value old, Value rebuilt) {
    if (graph_[old].op != Op::load) return rebuilt;
    ir::Node load = graph_[rebuilt];
    for (std::size_t axis = 0; axis < load.arity; ++axis) {
      const std::int64_t length = program_.field(load.id()).layout.shape[axis];
      if (!ir::Interval::below(length).contains(bounds_.of(load.in[axis])))
        load.in[axis] = graph_.bound(Op::guard, load.in[axis], length);
    }
    return graph_.make(load);
  });
  return value;
}

}  // namespace shoal::transform
