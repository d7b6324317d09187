#pragma once

#include "ir/program.hpp"

namespace shoal::partition {

/// The stages, with those serial loops written out whose iterations need messages between them.
std::vector<ir::Stage> unrolled(ir::Program& program, const std::vector<ir::Stage>& stages, int ranks);

}  // namespace shoal::partition
