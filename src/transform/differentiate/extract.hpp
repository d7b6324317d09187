#pragma once

#include "ir/program.hpp"

namespace shoal::transform {

/// Some stages without regions as a step of their own, which has only the fields and values that they name. `arrays`
/// become the caller's, in this order; all other fields must be temporaries.
ir::Program extract(const ir::Program& from, std::vector<ir::Stage> stages, std::span<const int> arrays);

}  // namespace shoal::transform
