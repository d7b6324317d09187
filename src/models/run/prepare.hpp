#pragma once

#include <shoal/program.hpp>
#include <span>

namespace shoal::models {

/// Compiles programs on several threads. They must share no array, and not be tuned, as they would spoil the timings.
void prepare_together(std::span<Program* const> programs);

}  // namespace shoal::models
