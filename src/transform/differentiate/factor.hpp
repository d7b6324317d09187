#pragma once

#include "transform/differentiate/dataflow.hpp"

namespace shoal::transform {

/// Adds the vertices of stages with versions to a dataflow that has its inputs.
void factor(Dataflow& flow, std::span<const ir::Stage> stages, const std::map<int, int>& vertex_of_scalar);

}  // namespace shoal::transform
