#pragma once

// What a user's term depends on, read from its expression.

#include <set>
#include <shoal/expr.hpp>
#include <vector>

namespace shoal::models {

/// Arrays and Params, by identity.
using Leaves = std::set<const void*>;

Leaves leaves_of(const Expr& expression);
bool overlap(const Leaves& a, const Leaves& b);

/// The parts of a term that follow `time` and read none of `fields`: the largest, every one that has no axes, and the
/// sign of each like t - t0. A pulse may lie between the times at which it is sampled, but what makes it does not.
std::vector<Expr> signals_in(const Expr& term, const Expr& time, const Leaves& fields);

}  // namespace shoal::models
