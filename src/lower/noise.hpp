#pragma once

#include "ir/graph.hpp"

namespace shoal::detail {

/// Number `counter`, which is below `count`, of the stream of random numbers in [0, 1) that `seed` names. A float32 is
/// the float64 cut to 24 bits.
ir::Value uniform_at(ir::Graph& graph, ir::Value counter, std::int64_t count, ir::Value seed, DType type);

}  // namespace shoal::detail
