#include "schedule/loops/row_access.hpp"

#include <algorithm>

namespace shoal::schedule {

using ir::Op;

std::optional<RowAccess> row_access(const ir::Graph& graph, ir::Value address, int axis) {
  RowAccess access{.row = graph.linear(address)};
  const auto moves = [&](const auto& term) { return graph[term.value].varies_with(axis); };
  const auto moving = std::ranges::find_if(access.row.terms, moves);
  if (std::ranges::count_if(access.row.terms, moves) != 1 || moving->factor != 1) return {};
  access.position = moving->value;
  access.row.terms.erase(moving);

  if (const ir::Node& guard = graph[access.position]; guard.op == Op::guard) {
    access.end = guard.a;
    access.position = guard.in[0];
  }
  if (const ir::Node& half = graph[access.position]; half.op == Op::floor_div && graph.as_integer(half.in[1]) == 2) {
    access.is_halved = true;
    access.position = half.in[0];
    if (access.end) *access.end *= 2;
  }
  const ir::Node& position = graph[access.position];
  const bool wraps = position.op == Op::mod && graph.as_integer(position.in[1]) > 0;
  return graph.stride(wraps ? position.in[0] : access.position, axis) == 1 ? std::optional(access) : std::nullopt;
}

std::optional<RowAccess> halved_access(const ir::Graph& graph, ir::Value address, int axis) {
  const std::optional<RowAccess> access = row_access(graph, address, axis);
  return access && access->is_halved && !access->end && graph.stride(access->position, axis) ? access : std::nullopt;
}

}  // namespace shoal::schedule
