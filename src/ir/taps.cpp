#include "ir/taps.hpp"

namespace shoal::ir {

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

const std::vector<Piece>& Taps::pieces(Value value, int axis, Interval range) {
  const auto [entry, is_new] = pieces_.try_emplace({value, axis, range.first, range.last});
  if (is_new) entry->second = pieces_of(graph_, value, axis, range);
  return entry->second;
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
