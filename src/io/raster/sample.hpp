#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/raster/lattice.hpp"
#include "io/raster/placement.hpp"
#include "io/raster/raster.hpp"
#include "io/units.hpp"

namespace shoal::io {

/// A raster as a case names it.
struct RasterSource {
  std::filesystem::path file;
  std::string variable;
  std::optional<bool> positive_down;  ///< Overrides the file, which by default holds heights.
  std::string units;                  ///< Overrides the file, which by default is in base units.
  std::optional<double> fill;         ///< Stands for missing samples, in the file's own units and sign.
  std::string encoding;
};

struct SampleOptions {
  Measure measure = Measure::length;  ///< Values are converted to its base unit; `none` takes them as they are.
  std::optional<double> outside;      ///< The value of cells that no raster covers. Without it they are an error.
};

/// The rasters' values at the centres of `cells`, south row first: interpolated linearly, or averaged over the cell
/// along an axis where the raster is at least twice as fine. A raster reaches half a step past its outer samples.
/// Longitudes match modulo 360. A cell takes the finest raster that has values or a `fill` there; if none has, it
/// is an error with the count and place. One row of cells takes a raster of one row whatever its y.
/// Rasters in other systems are reprojected to `grid`, which is settled here if it is unstated.
std::vector<double> sample_rasters(std::span<const RasterSource> sources, const Lattice& cells,
                                   const SampleOptions& options, Crs& grid);

/// What takes a file's values to base units, positive up.
double value_factor(const RasterSource& source, const RasterHeader& header, Measure measure);

/// That of the finest raster gives a model its default resolution and extent. `geographic` is what the grid is, if
/// that is known.
RasterHeader finest_header(std::span<const RasterSource> sources, std::optional<bool> geographic = {});

/// Whether rasters of heights are in degrees: by what one says, or else by which makes sense. Nothing if both do.
std::optional<bool> is_geographic(std::span<const RasterSource> sources);

}  // namespace shoal::io
