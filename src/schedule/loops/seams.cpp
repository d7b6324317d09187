#include "schedule/loops/seams.hpp"

#include <set>

namespace shoal::schedule {
namespace {

using ir::Graph;
using ir::Interval;
using ir::Op;
using ir::Value;

constexpr std::int64_t no_end = std::int64_t{1} << 62U;

/// 1 from `first` on along an axis that covers `range`, and 0 before.
Value from_on(Graph& graph, int axis, std::int64_t first, Interval range) {
  if (first <= range.first || first > range.last) return graph.integer(first <= range.first ? 1 : 0);
  return graph.cast(graph.within(graph.variable(axis), first, no_end), DType::int64);
}

/// The position at which such a value becomes 1.
std::optional<std::int64_t> start_of(Graph& graph, Value value, int axis) {
  if (graph[value].op != Op::cast || graph[value].type != DType::int64) return {};
  const ir::Node& test = graph[graph[value].in[0]];
  if (test.op != Op::within || test.in[0] != graph.variable(axis) || test.b != no_end) return {};
  return test.a;
}

/// A choice by position between two indices a fixed distance apart, as a sum.
Value as_jump(Graph& graph, Value value, int axis, Interval range) {
  const ir::Node& choice = graph[value];
  if (choice.op != Op::select || choice.type != DType::int64 || graph[choice.in[0]].op != Op::within) return value;
  const ir::Node& test = graph[choice.in[0]];
  const auto offset = graph.as_integer(graph.apply(Op::sub, {test.in[0], graph.variable(axis)}));
  const auto jump = graph.as_integer(graph.apply(Op::sub, {choice.in[2], choice.in[1]}));
  const Interval modest{-no_end / 4, no_end / 4};
  if (!offset || !jump || !modest.contains(*offset) || !modest.contains(test.b)) return value;
  if (range.first + *offset < test.a) return value;
  return graph.apply(Op::add, {choice.in[1], graph.affine(from_on(graph, axis, test.b - *offset, range), *jump, 0)});
}

}  // namespace

void expose_seams(Graph& graph, Part& part, int axis) {
  const auto with_jump = [&](Value, Value rebuilt) { return as_jump(graph, rebuilt, axis, part.box[axis]); };
  part.change_roots([&](std::span<Value> roots) { graph.rewrite(roots, with_jump); });
}

std::optional<Seam> seam_of(Graph& graph, Value address, int axis) {
  for (const auto [value, factor] : graph.linear(address).terms) {
    const std::optional<std::int64_t> at = start_of(graph, value, axis);
    if (!at) continue;
    const Value before = graph.apply(Op::sub, {address, graph.affine(value, factor, 0)});
    if (graph.stride(before, axis) == 1) return Seam{*at, factor, before};
  }
  return {};
}

Interval run_between_seams(Graph& graph, const Part& part, int axis) {
  std::set<std::int64_t> ends{part.box[axis].end()};
  for (const Value load : graph.loads(part.roots())) {
    if (const std::optional<Seam> seam = seam_of(graph, graph[load].in[0], axis)) ends.insert(seam->at);
  }
  Interval longest = ir::nothing;
  std::int64_t first = part.box[axis].first;
  for (const std::int64_t end : ends) {
    if (end - first > longest.count()) longest = {first, end - 1};
    first = end;
  }
  return longest;
}

void move_along(Graph& graph, std::span<Value> roots, int axis, int distance, Interval range, int width) {
  const Value position = graph.variable(axis);
  range.first = ir::round_down(range.first, width);
  graph.rewrite(roots, [&](Value old, Value rebuilt) {
    if (old == position) return graph.affine(position, 1, distance);
    const std::optional<std::int64_t> at = start_of(graph, old, axis);
    return at ? from_on(graph, axis, ir::round_up(*at - distance, width), range) : rebuilt;
  });
}

}  // namespace shoal::schedule
