#pragma once

#include "distribute/halos.hpp"
#include "distribute/phase_builder.hpp"

namespace shoal::distribute {

/// Runs tasks on the arrays where they lie. Each field becomes a window that starts at one row, so that the local
/// program is the same stencil on a shorter grid, and the planner fuses and blocks it as it would the whole.
Phase make_halo_phase(Context& context, std::span<const Task> tasks, const Halos& halos, const std::set<int>& scratch);

}  // namespace shoal::distribute
