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
std::vector<double> sample_rasters(std::span<const RasterSource> sources, const Lattice& cells,
                                   const SampleOptions& options, GridCrs& grid);

/// The same for one open raster, in its own units, and with NaN for the cells that it leaves without a value.
std::vector<double> sample_raster(const Raster& raster, const Lattice& cells);

/// Whether a raster with these samples gives a value to any cell, on this rank or another.
bool reaches(const Lattice& samples, const Lattice& cells);

/// Where the samples of the finest raster lie, in degrees or metres: a model's default resolution and extent.
Lattice finest_lattice(std::span<const RasterSource> sources);

/// Whether rasters of heights are in degrees: by what one says, or else by which makes sense. Nothing if both do.
std::optional<bool> is_geographic(std::span<const RasterSource> sources);

}  // namespace shoal::io
