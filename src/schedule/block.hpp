#pragma once

#include "schedule/options.hpp"

namespace shoal::schedule {

/// Schedules the stages of a block, which must yield `live`, and which a run takes so many `times`. The memory of
/// its `arguments` is its own.
Planned plan_block(const Context& context, std::vector<ir::Stage> stages, const ir::FieldSet& live,
                   ir::FieldSet arguments, double times);

/// The same for the body of a region.
std::pair<Block, double> plan_body(const Context& context, const ir::Stage& region, double times);

/// A repeat: as passes where that is faster, and turn by turn for the rest.
Planned plan_loop(const Context& context, const ir::Stage& loop, double times);

}  // namespace shoal::schedule
