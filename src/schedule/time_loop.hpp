#pragma once

#include "schedule/tiles/tiled_kernel.hpp"

namespace shoal::schedule {

/// The body of a loop, arranged so that a pass takes several turns. Its stencils are a chain that can follow itself.
/// Its other stages run beside the pass, for all of its turns at once:
///
///     t += dt                                   for k: t += dt;  clock[k] = t                  before
///     u = f(u, t)               becomes         for k, in tiles: u = f(u, clock[k]);  samples[k] = u at the points
///     trace[step] = u[5, 7]                     for k: trace[first step + k] = samples[k, 0]   after
struct TimeLoop {
  TiledGroup group;
  std::optional<Chain> unshared;  ///< The same chain with fewer stages, where that is worth a thought.
  std::vector<ir::Stage> before;
  std::vector<ir::Stage>
      to_limits;  ///< In a loop with a limit: those after the tiles that make `limits`, one for each turn.
  std::vector<ir::Stage> after;
  int limits = ir::no_field;
  std::vector<int> yields;

  std::vector<ir::Stage> to_cells;  ///< They make `cells`, the place of each point.
  int cells = ir::no_field;
  int numbers = ir::no_field;  ///< See PointTable::Contents.
};

/// `loop` has no every() left in it, and a carry that it leaves alone has its argument as its next. Throws NoTile.
TimeLoop find_time_loop(const Builder& builder, const ir::Stage& loop, std::int64_t most_turns);

}  // namespace shoal::schedule
