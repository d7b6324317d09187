#pragma once

#include "transform/differentiate/cotangent.hpp"
#include "transform/differentiate/dataflow.hpp"

namespace shoal::transform {

/// The share of one operand in the cotangent of a vertex whose value is an operation. It may add vertices for tests,
/// which a tape keeps more cheaply than what they test.
Cotangent pull_back(Dataflow& flow, Cotangents& algebra, int vertex, std::size_t operand, const Cotangent& term);

}  // namespace shoal::transform
