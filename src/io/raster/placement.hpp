#pragma once

// Where a raster lies on a model's cells.

#include <optional>
#include <string>

#include "io/raster/raster.hpp"

namespace shoal::io {

/// The system to reproject a raster from, or nothing if it lies on the cells by its own coordinates. One that can't
/// be placed is refused.
std::optional<Crs> system_to_warp(const RasterHeader& header, const std::string& name, bool geographic,
                                  const Crs& grid);

/// Refuses a projection for a plane if its metres at these cells are not the ground's.
void check_scale(const Crs& crs, const Lattice& cells, const std::string& name);

/// Whether positions that come with no unit lie in the range of longitude and latitude.
bool could_be_degrees(const RasterHeader& header);

/// How many metres on the ground a metre of a projection is, at the middle of a raster, and at what latitude.
struct GroundScale {
  double scale = 1, latitude = 0;
};
GroundScale ground_scale(const RasterHeader& header);

}  // namespace shoal::io
