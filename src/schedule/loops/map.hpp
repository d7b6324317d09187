#pragma once

#include "schedule/builder.hpp"

namespace shoal::schedule {

/// A group as one loop over its cells. What a stage reads from the neighbouring cells of another, it computes again.
/// Nothing if that would be too long, or the stages can't share a loop.
std::optional<Actions> plan_map(const Builder& builder, const Group& group);

/// One stage of any kind that stores. It writes in place over its base, or over what its target holds.
Actions plan_alone(const Builder& builder, ir::Stage stage);

/// Stages whose points may write one element.
Actions plan_scatter(const Builder& builder, const ir::Stage& scatter);

/// One kernel for a whole scan, in which each thread or lane carries a column through all the turns.
Action plan_sweep(const Builder& builder, const ir::Stage& loop);

}  // namespace shoal::schedule
