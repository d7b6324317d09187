#pragma once

#include <functional>
#include <shoal/options.hpp>
#include <string>
#include <vector>

#include "measure/explain/counts.hpp"

namespace shoal::schedule {
struct Loop;
}

namespace shoal::measure {

/// A loop of the program, and the passes over memory that its plan takes for it.
struct LoopRecord {
  std::string name;  ///< "the steps", "the loop at cavity.py:12"
  double turns = 0;  ///< Each time that it runs.
  double passes = 0;
  std::string why_not_blocked;
};

/// The work that a run can't avoid, however it is cut into kernels. Each array is read and written once in each turn
/// of a loop, or once in each pass of one that is blocked. Intermediates move nothing, and nothing is computed twice.
struct Floor {
  Counts counts;
  double working_set = 0;
  std::vector<LoopRecord> loops;
};

struct Run {
  const ir::Program& lowered;
  const Options& options;
  const schedule::Plan& plan;
  ir::Interval steps;
  /// The mean turns of one of the plan's loops that ends by itself.
  std::function<double(const schedule::Loop&)> turns_taken;
};

Floor count_floor(const Run& run);

}  // namespace shoal::measure
