#pragma once

#include "schedule/loops/loop_kernel.hpp"
#include "support/target.hpp"

namespace shoal::schedule {

/// Splits each part of a flat kernel along the lanes' axis, so that all but its edges runs without tests, and marks
/// what vectorizes:
///
///     a[i] = b[max(i - 1, 0)]  for i in [0, 99)    becomes    a[i] = b[0]      for i in [0, 1)
///                                                             a[i] = b[i - 1]  for i in [1, 99)
///
/// A part that only wraps around stays whole: see seams.hpp.
void peel_edges(ir::Graph& graph, LoopKernel& kernel, const Target& target);

/// The run of a part's middle along an axis, in which no index bends and no test of position changes.
ir::Interval interior_run(ir::Graph& graph, const Part& part, int axis);

}  // namespace shoal::schedule
