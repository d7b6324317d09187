#pragma once

#include <map>

#include "ir/program.hpp"

namespace shoal::plan {

/// One spare for each buffer that needs one, of the same layout, so that the two can trade memory.
class Spares {
 public:
  int of(ir::Program& program, int buffer);

 private:
  std::map<int, int> spares_;
};

/// Statements with the effect of `statement`, none of which reads an element that another of its points writes.
/// A stencil on most of an array goes to the array's spare, which then takes its place; anything else goes
/// through a temporary.
std::vector<ir::Statement> without_overlap(ir::Program& program, Spares& spares, const ir::Statement& statement);

/// Whether two assignments may run in one kernel: wherever they touch one element, it is at one point.
bool meet_only_pointwise(ir::Program& program, const ir::Statement& first, const ir::Statement& second);

}  // namespace shoal::plan
