#pragma once

#include "transform/differentiate/demand.hpp"

namespace shoal::transform {

/// The vertices that a tape keeps at each step, so that the adjoint can compute again all else that it needs. They
/// take the fewest bytes, with a price on the taps that they leave to compute: a minimum cut. A step that is linear
/// in what varies needs none.
///
/// `changing` are the vertices that differ from step to step and depend on no cotangent. `demands` are those of the
/// whole adjoint.
ir::FieldSet choose_residuals(Dataflow& flow, const ir::FieldSet& changing, const Demands& demands);

}  // namespace shoal::transform
