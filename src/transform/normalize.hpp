#pragma once

#include "ir/program.hpp"

namespace shoal::transform {

/// Renames an assignment's coordinates so that coordinate d runs along axis d of its target and, where it moves by
/// one, is the index itself. Stages on staggered arrays, interiors and edges then share one frame:
///
///     d[i0, 7] = f[i0, 0] - f[i0, 7]    becomes    d[i0, i1] = f[i0, i1 - 7] - f[i0, i1]  for i1 in [7, 8)
///
/// An assignment whose target mixes coordinates stays as it is.
void normalize(ir::Program& program, ir::Stage& assignment);

}  // namespace shoal::transform
