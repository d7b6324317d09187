#pragma once

#include <cstdint>
#include <string>

namespace shoal::runtime {

/// The threads that this process may keep busy: the least of its affinity mask, CPU quota and SHOAL_THREADS, and
/// among ranks its share of the machine.
int usable_threads();

/// The machine's memory, or the container's limit if that is less.
std::int64_t total_host_bytes();
/// What could be taken now without a process being killed for it.
std::int64_t available_host_bytes();
/// Finding that out reads several files, which is worth it for a block of this size or more.
constexpr std::size_t checked_host_bytes = std::size_t{16} << 20;
/// Throws OutOfMemory if a block of this size can't be had.
void require_host_room(std::size_t bytes);

/// The size of one data cache of level 1, 2 or 3; 0 where unknown.
std::int64_t cache_bytes(int level);
/// The first value of a field of /proc/cpuinfo, or nothing.
std::string processor_field(const std::string& field);

}  // namespace shoal::runtime
