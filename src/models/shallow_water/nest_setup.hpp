#pragma once

#include "models/shallow_water/surroundings.hpp"

namespace shoal::models {

/// Values of a grid's cells, interpolated linearly to those of a nest in it.
ShallowWater::Cells interpolated(const ShallowWater::Cells& values, const Grid& parent, const Footprint& footprint);

/// A nest's set-up from its parent's, whose sides must be settled. A side that faces the parent's water is given as a
/// wall, and one on a side of the domain does as the parent does there. It has no gauges.
ShallowWater::Setup setup_of(const ShallowWater::NestedGrid& nest, const Footprint& footprint, const Grid& parent,
                             const ShallowWater::Setup& parents);

}  // namespace shoal::models
