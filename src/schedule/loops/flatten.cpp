#include "schedule/loops/flatten.hpp"

#include <utility>

namespace shoal::schedule {
namespace {

using ir::Graph;
using ir::Interval;
using ir::Op;
using ir::Value;

/// Changes the values of every part, and of the fold's result.
void change_roots(LoopKernel& kernel, const std::function<void(std::span<Value>)>& change) {
  for (Part& part : kernel.parts) part.change_roots(change);
  if (!kernel.fold) return;
  Part result{.stores = {kernel.fold->result}};
  result.change_roots(change);
  kernel.fold->result = result.stores[0];
}

void set_variable(Graph& graph, LoopKernel& kernel, int variable, std::int64_t value) {
  Graph::Substitution fixed = Graph::no_substitution();
  fixed[static_cast<std::size_t>(variable)] = graph.integer(value);
  change_roots(kernel, [&](std::span<Value> roots) { graph.substitute(roots, fixed); });
}

/// Whether `outer` and `inner` appear only as outer * (the length of inner) + inner.
bool run_as_one(const Graph& graph, const LoopKernel& kernel, int outer, int inner) {
  const Interval row = kernel.domain[inner];
  if (row.first != 0 || std::ranges::any_of(kernel.parts, [&](const Part& part) { return part.box[inner] != row; }))
    return false;
  return std::ranges::all_of(graph.walk_to_loads(kernel.roots()), [&](Value value) {
    const ir::Node& node = graph[value];
    if (node.op == Op::variable) return node.a != outer && node.a != inner;
    if (node.op != Op::load) return true;
    const auto along_row = graph.stride(node.in[0], inner);
    return along_row && graph.stride(node.in[0], outer) == *along_row * row.count();
  });
}

void merge_axes(Graph& graph, LoopKernel& kernel, std::vector<int>& axes) {
  for (std::size_t at = axes.size(); at-- > 1;) {
    const int outer = axes[at - 1];
    const int inner = axes[at];
    if (outer == ir::chunk_variable || inner == ir::chunk_variable || !run_as_one(graph, kernel, outer, inner))
      continue;
    const std::int64_t length = kernel.domain[inner].count();
    const auto merge = [&](ir::Box& box) {
      box[inner] = {box[outer].first * length, box[outer].end() * length - 1};
      box[outer] = {};
    };
    set_variable(graph, kernel, outer, 0);
    merge(kernel.domain);
    for (Part& part : kernel.parts) merge(part.box);
    axes.erase(axes.begin() + static_cast<std::ptrdiff_t>(at) - 1);
  }
}

/// The access whose order in memory the loops should follow.
Value leading_address(const Graph& graph, const LoopKernel& kernel) {
  if (!kernel.fold) return graph[kernel.largest_part().stores[0].element].in[0];
  const std::vector<Value> loads = graph.loads(kernel.largest_part().roots());
  const auto widest = std::ranges::max_element(
      loads, {}, [&](Value load) { return std::popcount(graph[load].uses & ir::uses_coordinates); });
  return widest == loads.end() ? Graph::zero : graph[*widest].in[0];
}

/// Puts the longest strides first, and before them the axes along which `address` does not move.
void sort_by_stride(const Graph& graph, Value address, std::vector<int>& axes) {
  std::ranges::stable_sort(axes, std::greater{}, [&](int axis) {
    const std::int64_t stride = std::abs(graph.stride(address, axis).value_or(1));
    return stride == 0 ? std::numeric_limits<std::int64_t>::max() : stride;
  });
}

/// The domain is the hull of the parts. Returns the axes along which it has several points; the others become numbers.
std::vector<int> set_domain(Graph& graph, LoopKernel& kernel) {
  kernel.domain = kernel.parts[0].box;
  std::vector<int> moving;
  for (int axis = 0; axis < ir::first_counter; ++axis) {
    for (const Part& part : kernel.parts) kernel.domain[axis] = kernel.domain[axis] | part.box[axis];
    const auto uses_axis = [&](Value root) { return root != ir::no_value && graph[root].varies_with(axis); };
    if (!kernel.domain[axis].is_point()) {
      moving.push_back(axis);
    } else if (std::ranges::any_of(kernel.roots(), uses_axis)) {
      set_variable(graph, kernel, axis, kernel.domain[axis].first);
    }
  }
  return moving;
}

}  // namespace

void add_stage(ir::Program& program, std::vector<Part>& parts, const ir::Stage& stage, bool may_join) {
  Graph& graph = program.graph;
  const auto stored_to = [&](Value element) {
    return std::ranges::find(parts.back().stores, element, &Store::element);
  };
  const auto is_stored = [&](Value load) { return stored_to(load) != parts.back().stores.end(); };
  // A part loads before it stores, and only values are handed on, not indices.
  const auto has_stored_index = [&](Value load) {
    return std::ranges::any_of(graph.loads(graph[load].operands()), is_stored);
  };
  if (!may_join || parts.empty() || parts.back().box != stage.box ||
      std::ranges::any_of(graph.loads({{stage.target, stage.value}}), has_stored_index)) {
    parts.push_back({.box = stage.box});
  }
  Value value = stage.value;
  graph.rewrite({&value, 1},
                [&](Value old, Value rebuilt) { return is_stored(old) ? stored_to(old)->value : rebuilt; });
  if (stage.kind == ir::Stage::Kind::reduce) {
    parts.back().term = value;
    return;
  }
  if (is_stored(stage.target)) parts.back().stores.erase(stored_to(stage.target));
  Store& store = parts.back().stores.emplace_back(Store{stage.target, value, program.passes_checks(stage.target)});
  if (stage.combine) store.mode = *stage.combine == Op::add ? Store::Mode::add : Store::Mode::max;
}

void flatten(ir::Program& program, LoopKernel& kernel) {
  Graph& graph = program.graph;
  const auto at_address = [&](Value old, Value rebuilt) {
    if (graph[old].op != Op::load) return rebuilt;
    return graph.load(graph[old].id(), graph[old].type, {{program.address(rebuilt)}});
  };
  change_roots(kernel, [&](std::span<Value> roots) { graph.rewrite(roots, at_address); });

  std::vector<int> moving = set_domain(graph, kernel);
  const bool ignores_layout = kernel.fold && kernel.fold->ignores_layout;
  if (!kernel.in_order && !ignores_layout) sort_by_stride(graph, leading_address(graph, kernel), moving);

  const std::vector<int> folded = kernel.fold ? std::exchange(kernel.fold->axes, {}) : std::vector<int>();
  for (const int axis : moving)
    (std::ranges::count(folded, axis) > 0 ? kernel.fold->axes : kernel.axes).push_back(axis);
  merge_axes(graph, kernel, kernel.axes);
  if (kernel.fold) {
    if (!ignores_layout) merge_axes(graph, kernel, kernel.fold->axes);
    constexpr std::int64_t shortest_row = 16;
    kernel.fold->across_lanes = !kernel.fold->axes.empty() && kernel.fold->axes.back() == moving.back() &&
                                (kernel.domain[moving.back()].count() >= shortest_row || kernel.axes.empty());
  } else if (kernel.axes.empty()) {
    kernel.axes = {ir::chunk_variable};  // A single point still needs an axis to loop over.
  }
}

}  // namespace shoal::schedule
