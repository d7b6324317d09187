#pragma once

#include <string>
#include <vector>

#include "runtime/backend.hpp"

/// Indices that come from data are checked in the kernel. One that fails is noted in a table on the device, in the
/// row of the thread that launched it, and becomes an Error at that thread's next wait.
namespace shoal::execute {

/// The word for a launch whose faults do not matter.
inline constexpr std::int64_t unread_fault_row = 0;

/// The device's table, made at the first call.
const runtime::Memory& fault_table(runtime::Backend& backend);
/// Returns the number of the first of these sites.
std::int64_t register_sites(const std::vector<std::string>& sites);
/// The word to pass to a kernel that checks indices, which this thread is about to launch.
std::int64_t arm_faults(runtime::Backend& backend, std::int64_t first_site);
/// Throws for a fault of this thread's, or of a thread that has ended. The device must have been waited for.
void raise_faults(runtime::Backend& backend);

}  // namespace shoal::execute
