#pragma once

#include "schedule/builder.hpp"

namespace shoal::schedule {

/// A chain, with the stages that it stands for.
struct TiledGroup {
  Chain chain;
  std::vector<ir::Stage> sources;
  /// Those that its first sinks feed, in order. In a pass, the first coordinate of their targets is the turn.
  std::vector<ir::Stage> reductions;
  std::vector<Action::Handover> handovers;
  std::vector<PointTable::Site> sites;
};

/// One turn of a group as a chain. An output takes the memory of an input that no other cell reads. Throws NoTile.
TiledGroup tile_group(const Builder& builder, const Group& group);

/// The launch of a chain's kernel, and those that finish its reductions.
Actions plan_tiled(const Builder& builder, const TiledGroup& group, const Tiling& tiling);

}  // namespace shoal::schedule
