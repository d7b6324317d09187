#pragma once

#include "transform/partition/portion.hpp"

namespace shoal::partition {

/// For each far load of the stages, the copy that it reads. Loads that read about the same cells share one. A copy's
/// box may pass the end of an axis, and then goes on from its start.
std::map<ir::Value, Placed> route_far_copies(Context& context, const Halos& halos, Router& router);

}  // namespace shoal::partition
