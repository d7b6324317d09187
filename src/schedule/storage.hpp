#pragma once

#include "schedule/builder.hpp"

namespace shoal::schedule {

/// Gives each field of the plan's actions a slot, from when it is made until it is last needed. A block ends with the
/// swaps that bring what it yields into the slots of its carries, and a copy is added only where a field must be in
/// two places:
///
///     for each step:  u.2 = f(u.1)    becomes    for each step:  spare = f(u);  swap u, spare
void assign_storage(Plan& plan, const Target& target);

/// For actions that are only timed. They read the caller's arrays, and write memory of their own.
void assign_trial_storage(Plan& plan);

}  // namespace shoal::schedule
