#pragma once

#include "transform/partition/portion.hpp"

namespace shoal::partition {

/// Runs stages on the arrays where they lie, after an exchange of halos.
Phase make_halo_phase(Context& context, const Halos& halos, bool offers_overlap);

}  // namespace shoal::partition
