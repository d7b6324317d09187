#include "ir/taps.hpp"

#include <ranges>

namespace shoal::ir {
namespace {

std::pair<Value, std::int64_t> base_and_constant(const Graph& graph, Value index) {
  const Node& node = graph[index];
  if (const auto constant = graph.as_integer(index)) return {no_value, *constant};
  if (node.op == Op::checked || (node.op == Op::cast && graph[node.in[0]].type == DType::int32))
    return base_and_constant(graph, node.in[0]);
  if (node.op == Op::add || node.op == Op::sub) {
    const auto left = base_and_constant(graph, node.in[0]), right = base_and_constant(graph, node.in[1]);
    if (right.first == no_value) return {left.first, left.second + (node.op == Op::add ? right.second : -right.second)};
    if (left.first == no_value && node.op == Op::add) return {right.first, left.second + right.second};
  }
  return {index, 0};
}

}  // namespace

std::optional<int> sole_axis(const Node& node) {
  if (!std::has_single_bit(node.uses) || node.uses >= bit(max_rank)) return {};
  return std::countr_zero(node.uses);
}

std::vector<Piece> pieces_of(Graph& graph, Value value, int axis, Interval range) {
  constexpr std::size_t most_pieces = 2 * longest_offset + 1;
  const bool is_test = graph[value].type == DType::boolean;
  if (!is_test && graph.stride(value, axis) == 1 && graph.linear(value).terms.size() == 1)
    return {{range, graph.linear(value).constant}};
  std::vector<Piece> pieces;
  std::vector<Interval> pending{range};
  for (int budget = 1024; !pending.empty(); --budget) {
    if (budget == 0 || pieces.size() > most_pieces) return {};
    Box box;
    const Interval run = box[axis] = pending.back();
    pending.pop_back();
    Bounds bounds(graph, box);
    const Value plain = bounds.specialize(value);
    const Interval outcome = bounds.of(is_test ? plain : graph.apply(Op::sub, {plain, graph.variable(axis)}));
    if (!outcome.is_point()) {
      if (run.is_point()) return {};
      pending.insert(pending.end(), {{run.middle() + 1, run.last}, {run.first, run.middle()}});
    } else if (!pieces.empty() && pieces.back().value == outcome.first) {
      pieces.back().range.last = run.last;
    } else {
      pieces.push_back({run, outcome.first});
    }
  }
  return pieces;
}

std::optional<std::int64_t> distance(const Graph& graph, Value from, Value to) {
  const auto start = base_and_constant(graph, from), end = base_and_constant(graph, to);
  return start.first == end.first ? std::optional(end.second - start.second) : std::nullopt;
}

const std::vector<Piece>& Taps::pieces(Value value, int axis, Interval range) {
  const auto [entry, is_new] = pieces_.try_emplace({value, axis, range.first, range.last});
  if (is_new) entry->second = pieces_of(graph_, value, axis, range);
  return entry->second;
}

Box Taps::narrowed(Box box, Value test, bool outcome) {
  const Node& node = graph_[test];
  if (box.points() == 0) return box;
  if (const std::optional<int> axis = sole_axis(node)) {
    const std::vector<Piece>& runs = pieces(test, *axis, box[*axis]);
    if (!runs.empty()) box[*axis] = nothing;
    for (const Piece& run : runs) {
      if ((run.value != 0) == outcome) box[*axis] = box[*axis] | run.range;
    }
  } else if (node.op == (outcome ? Op::bit_and : Op::bit_or)) {
    return narrowed(narrowed(box, node.in[0], outcome), node.in[1], outcome);
  }
  return box;
}

std::unordered_map<Value, Box> Taps::boxes_of_use(const Stage& stage) {
  std::unordered_map<Value, Box> used{{stage.target, stage.box}, {stage.value, stage.box}};
  const std::vector<Value> order = graph_.walk({{stage.target, stage.value}});
  for (const Value value : order | std::views::reverse) {
    const Node& node = graph_[value];
    for (std::size_t at = 0; at < node.arity && used.contains(value); ++at) {
      const bool is_branch = node.op == Op::select && at > 0;
      const Box box = is_branch ? narrowed(used.at(value), node.in[0], at == 1) : used.at(value);
      if (box.points() == 0) continue;
      Box& known = used.try_emplace(node.in[at], box).first->second;
      known = hull(known, box);
    }
  }
  return used;
}

Reach Taps::reach(Value load, const Box& box, int rank) {
  const Node& node = graph_[load];
  if (node.arity != rank || (node.uses & ~(uses_coordinates | uses_memory)) != 0) return Reach::anywhere;
  Reach reach = Reach::own_cell;
  for (int axis = 0; axis < rank; ++axis) {
    const Value index = node.in[static_cast<std::size_t>(axis)];
    if ((graph_[index].uses & ~bit(axis)) != 0 || pieces(index, axis, box[axis]).empty()) return Reach::anywhere;
    const std::int64_t length = program_.field_of(load).layout.shape[static_cast<std::size_t>(axis)];
    for (const Piece& piece : pieces(index, axis, box[axis])) {
      const std::int64_t distance = std::abs(piece.value);
      if (std::min(distance, std::abs(length - distance)) > longest_offset) return Reach::anywhere;
      if (distance != 0) reach = Reach::taps;
    }
  }
  return reach;
}

}  // namespace shoal::ir
