#pragma once

#include "distribute/phase_builder.hpp"

namespace shoal::distribute {

/// Runs tasks that halos can't serve, such as a recurrence along the rows. The ranks divide a coordinate along which
/// the work is independent, fetch the boxes that their parts touch, and send back what they wrote: a transpose, there
/// and back. If there is no such coordinate, every rank does all the work and keeps its own share.
Phase make_copied_phase(Context& context, std::span<const Task> tasks);

/// Whether there is such a coordinate.
bool can_divide(ir::Program& program, std::span<const Task> tasks, int ranks);

}  // namespace shoal::distribute
