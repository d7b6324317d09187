#pragma once

#include "distribute/region.hpp"

namespace shoal::distribute {

/// For each far load of the tasks, the copy that it reads. Loads that read about the same cells share one. A copy's box
/// may pass the end of an axis, and then goes on from its start.
std::map<ir::Value, Placed> route_far_copies(Context& context, const Halos& halos, Router& router);

}  // namespace shoal::distribute
