#pragma once

#include "schedule/tiles/chain.hpp"

namespace shoal::schedule {

/// Thrown where a read crosses from one end of an axis to the other: the chain must be built again with it wrapped.
struct NeedsWrap {
  int axis;
};

/// Restates each stage of a draft over the cells where it is needed, and adds the inputs that are only read. Every
/// test of position becomes ranges of the cell's own coordinate, and an index that bends becomes selects between taps:
///
///     f[max(i - 1, 0)]    becomes    i < 1 ? f[i] : f[i - 1]
void resolve_boundaries(ir::Program& program, Chain& chain);

/// `value` with each load at a flat address, and every index kept inside its array.
ir::Value with_safe_loads(ir::Program& program, ir::Value value);

}  // namespace shoal::schedule
