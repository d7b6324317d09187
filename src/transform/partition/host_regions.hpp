#pragma once

#include "transform/partition/partition.hpp"

/// The regions whose turns the host takes, so that messages can pass between them. Any other stays inside one routine.
namespace shoal::partition {

/// Whether a stage is such a region. Those that stay are recurrences, and loops that the ranks can divide whole.
bool is_host_region(ir::Program& program, const ir::Stage& stage, int ranks);

/// Restates a routine that lies within such loops, the outermost first. The turns of the innermost become its steps,
/// so that its device can block them in time. The other counters become scalars, from `first_scalar` on.
void bind_counters(Routine& routine, std::span<const Region* const> loops, std::size_t first_scalar);

}  // namespace shoal::partition
