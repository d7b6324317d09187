#pragma once

#include "plan/statements.hpp"

namespace shoal::plan {

/// A run of stencils within a single step, as one tiled kernel.
struct TiledRun {
  /// An array that ends as another was, as in a leapfrog, and takes that one's old memory in place of a copy.
  struct Trade {
    int taker;
    int giver;
  };

  Chain chain;
  std::optional<Trade> trade;
  std::vector<Tiling> tilings;  ///< The likeliest first.
  double gain = 0;              ///< Of that one over maps, by the cost model.
};

/// Nothing if tiles have nothing to offer. Throws Unchainable.
std::optional<TiledRun> find_tiled_run(ir::Program& program, const ChainRequest& request, const Target& target,
                                       const Options& options);

std::vector<Action> plan_tiled_run(Builder& builder, const TiledRun& run, const Tiling& tiling, Statements statements);

}  // namespace shoal::plan
