#pragma once

#include "array/recording.hpp"

namespace shoal::detail {

/// Calls `step` twice, and returns the second recording. If the two differ, the step keeps some state on the host, and
/// repeating either would not give what the plain loop does; then it throws.
Recording record_repeatable(const std::function<void()>& step);

/// The same for the body of the region that has just been opened, which keeps the statements of the second call.
void record_turn(const std::function<void()>& body);

}  // namespace shoal::detail
