#pragma once

#include "schedule/loops/loop_kernel.hpp"
#include "support/target.hpp"

/// How the points of a flat, peeled kernel are shared out: LoopKernel::tiles.
namespace shoal::schedule {

/// Sizes the CPU's tasks, and picks the stores that should bypass its caches.
void tile_for_cpu(ir::Program& program, const Target& target, LoopKernel& kernel);

/// Gives a GPU's blocks several rows, where a cell reads several planes.
void tile_for_gpu(ir::Graph& graph, LoopKernel& kernel);

}  // namespace shoal::schedule
