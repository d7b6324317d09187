#pragma once

#include "lower/event.hpp"

namespace shoal::detail {

/// A part of an expression that is computed once, into a temporary, just before the first event that needs it.
struct SharedNode {
  const Node* node;
  std::size_t position;
};

/// Written out for one cell, operators nested many levels deep repeat their inner ones at every offset. Where that
/// would multiply the work, this lists the parts to compute once instead, each after those that it needs.
/// Only the events at `positions` count. The planner keeps such temporaries on the chip where it can.
std::vector<SharedNode> choose_shared_nodes(std::span<const Event> events, std::span<const std::size_t> positions,
                                            bool contract);

}  // namespace shoal::detail
