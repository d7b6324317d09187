#pragma once

#include "ir/program.hpp"
#include "lower/survey.hpp"

namespace shoal::detail {

/// Refuses a parallel loop along coordinate `axis` in which one iteration touches what another writes.
/// `outer` are the variables of the loops around it.
void check_independence(ir::Program& program, const Survey& survey, const std::vector<ir::Stage>& body, int axis,
                        ir::Uses outer);

/// Whether several points of an assignment may write one element, so that it must run as a scatter. Refuses it if
/// iterations of its loops, whose coordinates are the first `loop_axes`, certainly do.
bool needs_scatter(ir::Program& program, const Survey& survey, const ir::Stage& statement, int loop_axes);

}  // namespace shoal::detail
