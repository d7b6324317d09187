#pragma once

#include "emit/common/values.hpp"

namespace shoal::emit {

/// CUDA follows each division in double with a branch for its rare cases, and no instruction moves across that, so a
/// thread waits out one long chain of dependent steps after another. If `roots` need many reciprocals, this prints
/// their values with a few at a time under one branch. The bits are those of a division.
void print_with_batched_reciprocals(Unit& unit, Values& values, std::span<const ir::Value> roots);

}  // namespace shoal::emit
