#pragma once

#include "schedule/builder.hpp"
#include "schedule/tiles/embedding.hpp"

namespace shoal::schedule {

struct ChainRequest {
  /// A stage whose result leaves at every turn. Its value is on the frame's coordinates.
  struct Tape {
    ir::Stage stage;
    ir::Value element;  ///< Where the cell goes if the other indices of the target are 0.
  };
  /// A field that is kept at each point, for each turn, in `samples`.
  struct Sampled {
    int field;
    int samples;
  };

  /// They write their own cells, or points; or they are reductions that can be fed, each of which becomes a sink.
  Stages stages;
  std::vector<int> outputs;
  std::vector<int> inputs;  ///< In a loop: for each output, the field whose place it takes in the next turn.
  std::vector<Tape> tapes;
  std::vector<Sampled> sampled;
  /// Without, a thread computes again what its neighbours have, and waits for them just once a turn.
  bool shares_stages = true;
};

/// The stages that write points have theirs numbered in order, from 0. Throws NoTile.
Chain build_chain(const Builder& builder, const Embedding& embedding, const ChainRequest& request);

/// The number of each point of a box, in row-major order, from `first` on.
ir::Value point_number(ir::Graph& graph, const ir::Box& box, std::int64_t first);

}  // namespace shoal::schedule
