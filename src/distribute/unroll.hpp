#pragma once

#include "ir/program.hpp"

namespace shoal::distribute {

/// The statements, with those serial loops written out whose iterations need messages between them.
std::vector<ir::Statement> unrolled(ir::Program& program, const std::vector<ir::Statement>& statements, int ranks);

}  // namespace shoal::distribute
