#pragma once

#include <string>

#include "ir/program.hpp"

namespace shoal::ir {

/// "(3, 4)"
std::string to_string(const Shape& shape);
/// "i0" for a coordinate, "k0" for a counter, or "step".
std::string variable_name(int variable);
/// The fields and the stages, with each value that is used twice named once.
std::string to_string(const Program& program);

}  // namespace shoal::ir
