#pragma once

#include "plan/builder.hpp"

namespace shoal::plan {

/// Whether a single step may write this output over its input: no other tile reads those cells.
bool can_write_in_place(const ir::Graph& graph, const Chain& chain, const Chain::Output& output);

/// The launch of a chain's kernel, and the swaps that bring its outputs in from the spares.
std::vector<Action> plan_tiled(Builder& builder, const Chain& chain, const Tiling& tiling,
                               std::span<const ir::Statement> statements);

}  // namespace shoal::plan
