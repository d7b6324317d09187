#pragma once

#include "transform/partition/portion.hpp"

namespace shoal::partition {

/// Splits this rank's subdomain into an interior and boundary regions, given the `places` and the `messages` of the
/// routine for all of it. Nothing if no halo arrives, if no interior would be left, or if a result could change.
std::optional<Overlap> make_overlap(Context& context, const Halos& halos, const Places& places,
                                    const Messages& messages);

}  // namespace shoal::partition
