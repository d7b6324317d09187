#pragma once

#include "schedule/loops/loop_kernel.hpp"
#include "support/target.hpp"

namespace shoal::schedule {

/// In a difference of fluxes, a row computes again what the row before had: F(j + 1) - F(j). Where F is costly, a CPU's
/// task carries it from row to row and from plane to plane in scratch memory:
///
///     if j starts the tile, or is near an edge:  kept[i] = F(j, i)
///     next = F(j + 1, i);  out[j, i] = next - kept[i];  kept[i] = next
///
/// Along a periodic row, F is computed for the whole row first, and then read at i and i + 1.
///
/// The kernel is a map that is tiled already. Its scratch is indexed by ir::chunk_variable, which stands for the
/// thread.
void carry_between_rows(ir::Program& program, const Target& target, LoopKernel& kernel);

}  // namespace shoal::schedule
