#pragma once

#include "ir/program.hpp"

namespace shoal::transform {

/// The loop as `prune_turns` would leave it.
ir::Stage with_pruned_carries(ir::Program& program, ir::Stage loop);

/// Lets `change` rewrite each loop that is long enough to pay for a few more sweeps around it, inner ones first. What
/// it returns goes before the loop.
void for_each_long_loop(ir::Program& program, std::int64_t steps,
                        const std::function<std::vector<ir::Stage>(ir::Stage& loop)>& change);

/// How many turns of `loop` have gone before. Adds to `before` the stage that notes where a run starts.
ir::Value turns_taken(ir::Program& program, const ir::Stage& loop, std::vector<ir::Stage>& before);

}  // namespace shoal::transform
