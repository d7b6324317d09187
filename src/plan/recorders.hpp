#pragma once

#include "plan/builder.hpp"

namespace shoal::plan {

/// Statements that record a few cells at every step can't look at the arrays, which hold only the last step of a pass.
/// So the tiled kernel leaves samples of those cells, and the statements run afterwards:
///
///     trace[step, 0] = eta[5, 7]    becomes    for k in [0, depth): trace[step + k, 0] = samples_eta[k, 0]
///
/// This sizes the samples for passes of up to `depth` steps, and plans those loops.
std::vector<Action> plan_recorders(Builder& builder, const BuiltChain& loop, std::int64_t depth);

}  // namespace shoal::plan
