#pragma once

#include <array>
#include <shoal/shoal.hpp>

#include "bench.hpp"
#include "workload.hpp"

/// Benchmarks that print something other than the common table, and so run alone.
namespace shoal::bench {

struct Study {
  const char* name;
  const char* summary;
  int (*run)(const Request&, const Device&);  ///< Returns the exit status.
};

int study_transfers(const Request& request, const Device& device);
int study_verdicts(const Request& request, const Device& device);
int study_queue(const Request& request, const Device& device);

inline constexpr std::array studies{
    Study{"transfer", "Copies to and from the device, and the size from which a job repays them", study_transfers},
    Study{"verdicts", "What explain() says of programs whose limit is known", study_verdicts},
    Study{"queue", "10,000 launches of fused, as the host's clock sees them", study_queue}};

inline Sizes sizes_for(const Request& request, const Device& device) {
  return request.small ? Sizes::small : sizes_for(device);
}

/// Horner's rule, which takes two operations for each degree. Keeps values in [0, 1] within it.
inline Expr polynomial(const Expr& x, int degree) {
  Expr sum = 0.25;
  for (int power = 0; power < degree; ++power) sum = sum * x + 0.25 / (degree + power);
  return sum;
}

}  // namespace shoal::bench
