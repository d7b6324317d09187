#pragma once

#include <atomic>
#include <cstdint>

namespace shoal {

/// The process-wide totals behind stats().
struct Counters {
  std::atomic<std::int64_t> launches{0};
  std::atomic<std::int64_t> compilations{0};  ///< Runs of a compiler; a hit in either cache is none.
  std::atomic<std::int64_t> allocations{0};   ///< Requests for array memory, recycled or not.
  std::atomic<std::int64_t> bytes_transferred{0};
  std::atomic<std::int64_t> compile_nanoseconds{0};
  std::atomic<std::int64_t> host_allocations{0};  ///< Stays 0 without <shoal/count_allocations.hpp>.
};

inline Counters counters;

}  // namespace shoal
