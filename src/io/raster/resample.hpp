#pragma once

// One raster's values on a model's cells.

#include <optional>
#include <vector>

#include "io/raster/raster.hpp"

namespace shoal::io {

struct Tap {
  std::int64_t index;
  double weight;
};

/// How many samples make a full turn, or 0 if these longitudes don't go round.
std::int64_t period_of(const Axis& longitudes);
/// The samples along one axis that make the value of a cell `width` steps wide, whose centre is `position` steps from
/// the first: none where the raster doesn't reach.
std::vector<Tap> taps_at(double position, double width, std::int64_t count, std::int64_t period);

struct Resampled {
  std::vector<double> values;  ///< In the raster's units; NaN beyond it, and where a sample is missing.
  std::vector<bool> covered;   ///< Whether each cell is within the raster.
  bool reaches = false;        ///< Whether any is, on this rank or another.
  double extreme = 0;          ///< The sample of greatest size that was used.
  std::int64_t missing = 0;    ///< Of the samples that were used.
  MapPoint first_missing{};

  /// Notes a sample that lies `at` a point, and gives the value to use for it.
  double take(double sample, MapPoint at, const std::optional<double>& fill);
};

/// From a raster in the cells' own coordinate system. It reads only what they need, a band of rows at a time.
Resampled resample(const Raster& raster, const Lattice& cells, std::optional<double> fill);
/// Whether such a raster gives a value to any cell, on this rank or another.
bool reaches(const Lattice& samples, const Lattice& cells);

/// By the same rules, from a raster in the system `own` to cells in the system `grid`.
Resampled warp(const Raster& raster, const Crs& own, const Lattice& cells, const Crs& grid, std::optional<double> fill);
/// Points about as close as the samples, over all that they cover in the system `grid`. Nothing if they cover too much
/// of the Earth to tell.
std::optional<Lattice> footprint(const Lattice& samples, const Crs& own, const Crs& grid);

}  // namespace shoal::io
