#pragma once

#include "distribute/region.hpp"

namespace shoal::distribute {

/// Runs tasks on the arrays where they lie, after an exchange of halos.
Phase make_halo_phase(Context& context, const Halos& halos, bool offers_overlap);

}  // namespace shoal::distribute
