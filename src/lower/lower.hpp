#pragma once

#include "ir/program.hpp"
#include "lower/survey.hpp"

namespace shoal::detail {

/// Turns events into statements on elements, whose buffers and scalars are numbered as in the survey of them.
/// Refuses reads and writes outside an array, and parallel loops whose iterations depend on each other.
ir::Program lower(std::span<const Event> events, const Survey& survey, bool contract);

/// Throws what lowering the recording's events from `position` on would throw.
void validate(const Recording& recording, std::size_t position);

}  // namespace shoal::detail
