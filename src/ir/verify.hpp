#pragma once

#include <string>

#include "ir/program.hpp"

namespace shoal::ir {

/// The first rule of the IR that a program breaks; empty if it keeps them all.
std::string first_flaw(const Program& program);

}  // namespace shoal::ir
