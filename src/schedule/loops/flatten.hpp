#pragma once

#include "schedule/loops/loop_kernel.hpp"

namespace shoal::schedule {

/// Adds a stage to a kernel's parts. Over the box of the last part it joins that part, and takes from it the
/// values that it would have loaded. The stage must meet that part's only pointwise, if `may_join`.
void add_stage(ir::Program& program, std::vector<Part>& parts, const ir::Stage& stage, bool may_join);

/// Turns loads into addresses, sets the domain, and orders and merges the axes so that lanes run along memory:
///
///     a[j, i] = b[j, i]  for j in [0, 4), i in [0, 8)    becomes    a[i] = b[i]  for i in [0, 32)
void flatten(ir::Program& program, LoopKernel& kernel);

}  // namespace shoal::schedule
