#include "transform/normalize.hpp"

namespace shoal::transform {
namespace {

using ir::Value;

/// An index that is constant along an axis where the box is one cell thick becomes an offset from that cell.
void make_relative(ir::Graph& graph, std::span<Value> roots, const ir::Box& box, ir::Uses thin_axes, int rank) {
  graph.rewrite(roots, [&](Value, Value value) {
    ir::Node node = graph[value];
    if (node.op != ir::Op::load || node.arity != rank) return value;
    for (const int axis : ir::variables_in(thin_axes)) {
      Value& index = node.in[static_cast<std::size_t>(axis)];
      if (const auto fixed = graph.as_integer(index))
        index = graph.affine(graph.variable(axis), 1, *fixed - box[axis].first);
    }
    return graph.make(node);
  });
}

}  // namespace

void normalize(ir::Program& program, ir::Stage& assignment) {
  ir::Graph& graph = program.graph;
  ir::Graph::Substitution renaming = ir::Graph::no_substitution();
  ir::Box box = assignment.box;
  ir::Uses unplaced = 0;
  for (int axis = 0; axis < ir::first_counter; ++axis) {
    box[axis] = {};
    if (!assignment.box[axis].is_point()) unplaced |= ir::bit(axis);
    renaming[static_cast<std::size_t>(axis)] = graph.integer(assignment.box[axis].first);
  }

  const ir::Node& target = graph[assignment.target];
  const ir::Uses moving = unplaced;
  ir::Uses thin_axes = 0;
  for (int axis = 0; axis < target.arity; ++axis) {
    const Value index = target.in[static_cast<std::size_t>(axis)];
    const std::vector<int> used = ir::variables_in(graph[index].uses & moving);
    if (used.size() > 1 || (!used.empty() && (unplaced & ir::bit(used[0])) == 0)) return;
    const ir::Interval range = ir::Bounds(graph, assignment.box).of(index);
    if (used.empty()) {
      if (!range.is_point()) continue;
      box[axis] = range;
      thin_axes |= ir::bit(axis);
      continue;
    }
    // A coordinate that moves the index by one, either way, becomes that index. Any other keeps its range.
    const int old = used[0];
    const std::int64_t stride = graph.stride(index, old).value_or(0);
    const bool is_index = std::abs(stride) == 1 && range.first >= 0 && range.count() == assignment.box[old].count();
    const std::int64_t at_first = stride == 1 ? range.first : range.last;
    box[axis] = is_index ? range : assignment.box[old];
    renaming[static_cast<std::size_t>(old)] =
        is_index ? graph.affine(graph.variable(axis), stride, assignment.box[old].first - stride * at_first)
                 : graph.variable(axis);
    unplaced &= ~ir::bit(old);
  }
  if (unplaced != 0) return;

  assignment.box = box;
  assignment.change_roots([&](std::span<Value> roots) {
    graph.substitute(roots, renaming);
    if (thin_axes != 0) make_relative(graph, roots, box, thin_axes, target.arity);
  });
}

}  // namespace shoal::transform
