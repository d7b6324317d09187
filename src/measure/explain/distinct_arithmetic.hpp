#pragma once

#include "measure/explain/counts.hpp"

namespace shoal::measure {

/// Adds `times` the arithmetic of one block of stages with versions, but for that of its loops and every()s.
/// Values that differ only by a shift are one field, which is counted once:
///
///     (a[i + 1] * b[i + 1]) - (a[i] * b[i])    is a multiplication and a subtraction for each cell
void add_distinct_arithmetic(Counts& counts, ir::Program& program, std::span<const ir::Stage> stages, double times);

}  // namespace shoal::measure
