#pragma once

#include "ir/program.hpp"

namespace shoal::plan {

/// Renames an assignment's coordinates so that coordinate d runs along axis d of its target and, where it moves by
/// one, is the index itself. Statements on staggered arrays, interiors and edges then share one frame:
///
///     d[i0, 7] = f[i0, 0] - f[i0, 7]    becomes    d[i0, i1] = f[i0, i1 - 7] - f[i0, i1]  for i1 in [7, 8)
///
/// An assignment whose target mixes coordinates stays as it is.
void normalize(ir::Program& program, ir::Statement& assignment);
/// The same for each assignment among `statements`, but not those inside a repeat.
std::vector<ir::Statement> normalized(ir::Program& program, std::vector<ir::Statement> statements);

/// Whether each index of the target is the coordinate of the same number.
bool writes_own_cell(const ir::Graph& graph, const ir::Statement& assignment);

/// The element of `buffer` at the coordinates.
ir::Value own_cell(ir::Program& program, int buffer);

/// The whole of a buffer, as a box of coordinates.
ir::Box extent_of(const ir::Buffer& buffer);

/// Removes from a storing statement the tests that are constant over its box.
void specialize(ir::Graph& graph, ir::Statement& statement);

}  // namespace shoal::plan
