#pragma once

#include <span>

#include "ir/program.hpp"
#include "runtime/backend.hpp"

namespace shoal::runtime {

struct InterpreterState {
  std::span<Memory> memories;  ///< Of every buffer, on the host.
  std::span<const ir::Scalar> arguments;
  std::int64_t step = 0;
  std::int64_t* fault = nullptr;  ///< Gets the site's number plus one, the index and the length of a failed check.
  std::int64_t first_site = 0;
};

/// Runs one step: statement by statement and point by point, with no plan. It is the judge of every other device.
void interpret(const ir::Program& program, const InterpreterState& state);

}  // namespace shoal::runtime
