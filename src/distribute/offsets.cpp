#include "distribute/offsets.hpp"

#include <ranges>

namespace shoal::distribute {

using ir::Interval;
using ir::Op;
using ir::Value;

std::unordered_map<Value, Interval> OffsetFinder::ranges_of_use(const Task& task, int variable) {
  const std::array roots{task.stage.target, task.stage.value};
  std::unordered_map<Value, Interval> used;
  for (const Value root : roots) used[root] = task.stage.box[variable];
  const std::vector<Value> order = graph_.walk(roots);
  for (const Value value : order | std::views::reverse) {
    const ir::Node& node = graph_[value];
    const Interval own = used.at(value);
    for (std::size_t at = 0; at < node.arity; ++at) {
      const bool is_branch = node.op == Op::select && at > 0 && !task.checks_cells;
      Interval& range = used.try_emplace(node.in[at], ir::nothing).first->second;
      range = range | (is_branch ? narrowed(variable, own, node.in[0], at == 1) : own);
    }
  }
  return used;
}

std::vector<ir::Piece> OffsetFinder::offsets(Value index, int variable, Interval range) {
  if ((graph_[index].uses & ~ir::bit(variable)) != 0) return {};
  return pieces(index, variable, range);
}

std::optional<std::int64_t> OffsetFinder::distance(Value from, Value to) const {
  const auto start = base_and_constant(from), end = base_and_constant(to);
  return start.first == end.first ? std::optional(end.second - start.second) : std::nullopt;
}

/// It looks through checks: if one fails, no value matters.
std::pair<Value, std::int64_t> OffsetFinder::base_and_constant(Value index) const {
  const ir::Node& node = graph_[index];
  if (const auto constant = graph_.as_integer(index)) return {ir::no_value, *constant};
  if (node.op == Op::checked || (node.op == Op::cast && graph_[node.in[0]].type == DType::int32))
    return base_and_constant(node.in[0]);
  if (node.op == Op::add || node.op == Op::sub) {
    const auto left = base_and_constant(node.in[0]), right = base_and_constant(node.in[1]);
    if (right.first == ir::no_value)
      return {left.first, left.second + (node.op == Op::add ? right.second : -right.second)};
    if (left.first == ir::no_value && node.op == Op::add) return {right.first, left.second + right.second};
  }
  return {index, 0};
}

/// The part of `range` where `test` may come out as `outcome`.
Interval OffsetFinder::narrowed(int variable, Interval range, Value test, bool outcome) {
  const ir::Node& node = graph_[test];
  if (range.empty() || (node.uses & ir::bit(variable)) == 0) return range;
  if (node.uses != ir::bit(variable)) {
    if (node.op != (outcome ? Op::bit_and : Op::bit_or) || (node.uses & ir::uses_memory) != 0) return range;
    return narrowed(variable, narrowed(variable, range, node.in[0], outcome), node.in[1], outcome);
  }
  const std::vector<ir::Piece>& runs = pieces(test, variable, range);
  Interval found = runs.empty() ? range : ir::nothing;
  for (const ir::Piece& run : runs) {
    if ((run.value != 0) == outcome) found = found | run.range;
  }
  return found;
}

const std::vector<ir::Piece>& OffsetFinder::pieces(Value value, int variable, Interval range) {
  const auto [entry, is_new] = pieces_.try_emplace({value, variable, range.first, range.last});
  if (is_new) entry->second = ir::pieces_of(graph_, value, variable, range);
  return entry->second;
}

}  // namespace shoal::distribute
