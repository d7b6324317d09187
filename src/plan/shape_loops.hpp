#pragma once

#include "plan/loop_kernel.hpp"
#include "support/target.hpp"

namespace shoal::plan {

/// Adds a statement to a kernel's parts. Over the box of the last part it joins that part, and takes from it the
/// values that it would have loaded. The statement must meet that part's only pointwise, if `may_join`.
void add_statement(ir::Program& program, std::vector<Part>& parts, const ir::Statement& statement, bool may_join);

/// Turns loads into addresses, sets the domain, and orders and merges the axes so that lanes run along memory.
void flatten(ir::Program& program, LoopKernel& kernel);

/// Splits each part along the lanes' axis, so that all but its edges runs without tests, and marks what vectorizes.
/// A part that only wraps around stays whole: see seams.hpp.
void peel_edges(ir::Graph& graph, LoopKernel& kernel);

/// The run of a part's middle along an axis, in which no index bends and no test of position changes.
ir::Interval interior_run(ir::Graph& graph, const Part& part, int axis);

/// Sizes the CPU's tasks, and picks the stores that should bypass its caches.
void tile_for_cpu(ir::Program& program, const Target& target, LoopKernel& kernel);

/// Gives a GPU's blocks several rows, where a cell reads several planes.
void tile_for_gpu(ir::Graph& graph, LoopKernel& kernel);

/// One of the loads from a buffer, and how many positions along an axis they span for a cell far from any edge.
struct Layers {
  ir::Value load;
  std::int64_t count;
};
std::vector<Layers> layers_read(ir::Graph& graph, const LoopKernel& kernel, int axis);

/// A rough price of one operation, in additions.
double operation_cost(const ir::Node& node);

}  // namespace shoal::plan
