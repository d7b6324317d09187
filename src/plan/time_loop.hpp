#pragma once

#include "plan/statements.hpp"

namespace shoal::plan {

/// A whole step as a chain that can follow itself, so that a pass takes several steps.
struct TimeLoop : BuiltChain {
  /// The chain leaves out the arrays that no step reads. So many single steps at the end of a run write them anew.
  int last_steps = 0;
};

/// Throws Unchainable.
TimeLoop find_time_loop(ir::Program& program, const ChainRequest& request);

/// A pass without its actions: enough to tell which steps of a run it takes.
Pass outline_pass(const ir::Program& program, const TimeLoop& loop, const Tiling& tiling);
Pass plan_pass(Builder& builder, const TimeLoop& loop, const Tiling& tiling, Statements statements);

}  // namespace shoal::plan
