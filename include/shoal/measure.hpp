#pragma once

#include <shoal/program.hpp>

namespace shoal {

/// Totals since the process started.
struct Stats {
  std::int64_t launches = 0;
  std::int64_t compilations = 0;  ///< Kernels that were in no cache.
  std::int64_t allocations = 0;   ///< Of device memory.
  std::int64_t bytes_transferred = 0;
};

Stats stats();

struct Timing {
  double median_seconds = 0;
};

/// Times `program.run(steps)` until the device has finished it. Changes no array.
Timing benchmark(const Program& program, std::int64_t steps = 1);

}  // namespace shoal
