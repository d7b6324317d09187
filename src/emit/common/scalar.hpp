#pragma once

#include "emit/common/unit.hpp"

namespace shoal::emit {

/// One scalar operation on operands that are named already, in any dialect. `type` is that of the operands.
std::string scalar_operation(Unit& unit, ir::Op op, DType type, const std::vector<std::string>& in);
std::string scalar_cast(Unit& unit, DType from, DType to, const std::string& value);

}  // namespace shoal::emit
