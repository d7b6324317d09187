#pragma once

#include "transform/differentiate/dataflow.hpp"

namespace shoal::transform {

/// Appends the vertices of the adjoint. `seeds` pairs vertices with input vertices that hold cotangents for them.
/// Returns an array with the whole cotangent of each varied input that gets any.
std::map<int, int> reverse(Dataflow& flow, const ir::FieldSet& varied, std::span<const std::pair<int, int>> seeds,
                           bool has_finite_arguments);

}  // namespace shoal::transform
