#pragma once

#include <algorithm>
#include <array>
#include <shoal/shoal.hpp>

#include "bench.hpp"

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

/// Null if the request is for workloads.
inline const Study* study_in(const Request& request) {
  for (const Study& study : studies) {
    if (std::ranges::count(request.workloads, study.name) == 0) continue;
    if (request.workloads.size() > 1) throw Error(std::string(study.name) + " runs alone; name nothing beside it");
    if (request.json) throw Error(std::string(study.name) + " has no JSON; `shoal devices` and `shoal explain` have");
    return &study;
  }
  return nullptr;
}

/// Horner's rule, which takes two operations for each degree. Keeps values in [0, 1] within it.
inline Expr polynomial(const Expr& x, int degree) {
  Expr sum = 0.25;
  for (int power = 0; power < degree; ++power) sum = sum * x + 0.25 / (degree + power);
  return sum;
}

}  // namespace shoal::bench
