#pragma once

#include <optional>

#include "ir/graph.hpp"

namespace shoal::schedule {

/// A flat address that moves along the lanes by one, or by a half, wherever it is not wrapped or held in by a guard:
///
///     row + guard(floor_div(position, 2), length)
struct RowAccess {
  ir::Linear row;
  ir::Value position;  ///< The lanes' coordinate plus something, perhaps modulo a number.
  bool is_halved = false;
  std::optional<std::int64_t> end;  ///< Of the positions that the guard lets through.
};

std::optional<RowAccess> row_access(const ir::Graph& graph, ir::Value address, int axis);

/// The same, if it reads a coarser grid with neither a guard nor a wrap.
std::optional<RowAccess> halved_access(const ir::Graph& graph, ir::Value address, int axis);

}  // namespace shoal::schedule
