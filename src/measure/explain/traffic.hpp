#pragma once

#include "ir/program.hpp"

/// The bytes that stages with versions must move: what they read of the fields that they find, and what they write of
/// those that they leave. Each loop among them counts as one turn, and each every() as none.
namespace shoal::measure {

struct Moved {
  double read = 0;
  double written = 0;
};

struct Traffic {
  Moved each_pass;
  Moved each_turn;  ///< At places that move with the turn, as the frames of a film do.
};

/// Of a pass that takes `depth` turns of a loop, or of an every() that is due.
Traffic traffic_of_region(ir::Program& program, const ir::Stage& region, std::int64_t depth);
/// Of a program that takes so many steps.
Moved traffic_of_run(ir::Program& program, std::int64_t steps);

}  // namespace shoal::measure
