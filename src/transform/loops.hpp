#pragma once

#include "ir/program.hpp"

namespace shoal::transform {

/// The loop as `prune_turns` would leave it.
ir::Stage with_pruned_carries(ir::Program& program, ir::Stage loop);

/// It may rewrite a loop, and returns the stages that go before it.
using LoopChange = std::function<std::vector<ir::Stage>(ir::Stage& loop)>;
/// Inner loops come first.
void for_each_loop(std::vector<ir::Stage>& stages, const LoopChange& change);
/// Only those that are long enough to pay for a few more sweeps around them.
void for_each_long_loop(ir::Program& program, std::int64_t steps, const LoopChange& change);

/// How many turns of `loop` have gone before. Adds to `before` the stage that notes where a run starts.
ir::Value turns_taken(ir::Program& program, const ir::Stage& loop, std::vector<ir::Stage>& before);

}  // namespace shoal::transform
