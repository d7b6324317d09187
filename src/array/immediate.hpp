#pragma once

#include <span>

#include "array/recording.hpp"

namespace shoal::detail {

/// Runs statements outside compile(), from a cached plan if this thread has run their like before.
void run_now(std::uint64_t recording, std::span<const Event> events);

}  // namespace shoal::detail
