#pragma once

// The images that a map is stacked from. Fields have their north row first, and NaN where they have no value.

#include "report/draw/image.hpp"

namespace shoal::report {

/// Interpolates linearly between the values that are present.
Pixels<float> resize(const Pixels<float>& field, int width, int height);

/// Land and sea floor in quiet colours, lit from the north-west. `ground` is height above sea level.
IndexedImage shade_ground(const Pixels<float>& ground, int width, int height);

/// The line where the ground is at sea level, on a clear image.
IndexedImage trace_coast(const Pixels<float>& ground, int width, int height);

}  // namespace shoal::report
