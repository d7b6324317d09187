#pragma once

#include "schedule/builder.hpp"

namespace shoal::schedule {

/// Stages on one grid that need no wait for all of its cells between them, or one stage of any other kind.
/// They are in order of level: a stage lies a level above those whose neighbouring cells it reads.
struct Cluster {
  std::vector<ir::Stage> stages;
  /// Where a group may end, from 0 to the number of stages.
  std::vector<std::size_t> cuts;
  std::string why_it_ends;
};

/// Sorts the stages of a block into clusters, each after those that it needs. A field that a later cluster reads is
/// computed again there, if that costs less than to store it and load it. `live` is what the block must yield.
std::vector<Cluster> make_clusters(const Builder& builder, std::vector<ir::Stage> stages, const ir::FieldSet& live);

/// Whether a stage writes its own cells or those of a frame, or is a reduction of a whole grid that any kernel can
/// feed.
bool is_on_grid(const Builder& builder, const ir::Stage& stage);
/// Whether it writes less than half of its field, or of its frame.
bool is_thin(const ir::Program& program, const ir::Stage& stage);

}  // namespace shoal::schedule
