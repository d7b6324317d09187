#pragma once

#include <vector>

#include "ir/bounds.hpp"

/// Sets of cells, as lists of boxes that may overlap.
namespace shoal::ir {

using Boxes = std::vector<Box>;

/// Over the coordinates; the other variables keep their ranges in `a`. It may have no points.
/// Along any further axes, it is as `a` is.
Box common(Box a, const Box& b, int axes = max_coordinates);
Boxes outside(const Boxes& boxes, const Box& hole);
bool meets(const Boxes& boxes, const Box& box);

}  // namespace shoal::ir
