#pragma once

#include "schedule/cluster.hpp"
#include "schedule/options.hpp"

namespace shoal::schedule {

/// Cuts a cluster into the groups that cost least, and gives each its best schedule. What crosses a cut is stored.
/// `live` is what is needed after the cluster, and a run takes it so many `times`.
Planned plan_groups(const Context& context, const Cluster& cluster, const ir::FieldSet& live, const ir::FieldSet& owned,
                    double times);

}  // namespace shoal::schedule
