#pragma once

// Whether a raster may be laid on a model's cells by its coordinates alone. Nothing is reprojected.

#include <string>

#include "io/raster/raster.hpp"

namespace shoal::io {

/// The coordinate system of a model's grid: that of the first of its rasters to name one.
struct GridCrs {
  Crs crs;
  std::string file;
};

/// Refuses a raster that would come out in another place, or of another size, than its own.
void check_placement(const RasterHeader& header, const std::string& name, const Lattice& cells, GridCrs& grid);

/// Whether positions that come with no unit lie in the range of longitude and latitude.
bool could_be_degrees(const RasterHeader& header);

}  // namespace shoal::io
