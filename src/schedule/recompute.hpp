#pragma once

#include "schedule/cluster.hpp"

namespace shoal::schedule {

/// Decides for each field that crosses from one cluster to others whether it is stored, or computed again where it is
/// read. Returns whether any is computed again; the stages that made those may then be dead.
bool recompute_where_cheaper(const Builder& builder, std::vector<Cluster>& clusters, const ir::FieldSet& live);

}  // namespace shoal::schedule
