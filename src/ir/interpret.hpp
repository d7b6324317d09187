#pragma once

#include <span>

#include "ir/program.hpp"

namespace shoal::ir {

struct Interpretation {
  std::span<void* const> arrays;  ///< The handles of the caller's arrays, in the host's memory.
  std::span<const Scalar> arguments;
  std::int64_t first_step = 0;
  std::int64_t steps = 1;
  std::int64_t* fault = nullptr;  ///< The row of the fault table in which a failed check is noted.
  std::int64_t first_site = 0;
};

/// Runs a program one element at a time, before or after any pass. This defines the right bits.
void interpret(const Program& program, const Interpretation& state);

}  // namespace shoal::ir
