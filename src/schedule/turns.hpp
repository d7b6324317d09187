#pragma once

#include "ir/program.hpp"

/// The bodies that a loop's turns may have. Each is the same loop, with fewer stages. A carry that one leaves alone has
/// its argument as its next.
namespace shoal::schedule {

/// Takes out of a loop over the steps the every()s that see only what a step starts or ends with. Each comes back as
/// an every() on the loop's own carries.
struct Events {
  std::vector<ir::Stage> before, after;
};
Events take_events(ir::Program& program, ir::Stage& loop);

/// A turn in which no every() is due.
ir::Stage without_everys(ir::Program& program, ir::Stage loop);
/// A turn that is not among the last.
ir::Stage pruned(const ir::Program& program, ir::Stage loop);

}  // namespace shoal::schedule
