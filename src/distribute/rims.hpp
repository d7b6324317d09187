#pragma once

#include "distribute/region.hpp"

namespace shoal::distribute {

/// Splits this rank's block into a core and rims, given the `places` and the `messages` of the routine for all of it.
/// Nothing if no halo arrives, if no core would be left, or if a result could change.
std::optional<Overlap> make_overlap(Context& context, const Halos& halos, const Places& places,
                                    const Messages& messages);

}  // namespace shoal::distribute
