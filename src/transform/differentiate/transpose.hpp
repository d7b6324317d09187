#pragma once

#include "transform/differentiate/cotangent.hpp"
#include "transform/differentiate/dataflow.hpp"

namespace shoal::transform {

/// What the cotangent of a load adds to that of the field. Where the indices can be inverted, each cell gathers it:
///
///     c[i] for x[max(i - 1, 0)]    becomes    c[j + 1] at x[j],  and c[0] at x[0]
///
/// Otherwise it is a stage that adds to the cells that were read.
struct Transposed {
  std::vector<Cotangent> gathered;  ///< On the coordinates of the field.
  /// Its value is the amount, and its target the load. It is an assignment if no two points have one cell.
  std::optional<ir::Stage> added;
};

/// A load and its cotangent, cut where wide runs of an index stay at one cell, as in padding with the edge. Those runs
/// are then broadcasts. It is left whole where each cell can gather as it is.
std::vector<std::pair<ir::Value, Cotangent>> cut_at_clamps(Dataflow& flow, ir::Value load, const Cotangent& term);

/// The load must vary along each axis of the term's box.
Transposed transpose(Dataflow& flow, Cotangents& algebra, ir::Value load, Cotangent term);

/// Sums a term along the axes over which a load was broadcast.
Cotangent unbroadcast(Dataflow& flow, Cotangents& algebra, ir::Value load, Cotangent term);

}  // namespace shoal::transform
