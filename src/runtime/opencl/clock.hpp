#pragma once

#include "runtime/backend.hpp"
#include "runtime/opencl/api.hpp"

namespace shoal::runtime::opencl {

/// The queue must have been made with timing.
std::unique_ptr<QueueClock> make_marker_clock(cl_command_queue queue);

}  // namespace shoal::runtime::opencl
