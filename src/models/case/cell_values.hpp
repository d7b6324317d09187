#pragma once

// Keys whose value is a number, a formula or rasters.

#include <optional>
#include <span>
#include <vector>

#include "io/raster/sample.hpp"
#include "models/case/case_file.hpp"

namespace shoal::models {

/// Whether an entry names files, and not a number or a formula.
bool names_files(const Entry& entry);
io::RasterSource read_raster_source(const Entry& entry);
std::vector<io::RasterSource> read_raster_sources(const Entry& entry);

struct CellContext {
  io::Lattice cells;
  std::span<const double> ground;  ///< What z means in a formula; 0 if empty.
  std::uint64_t seed = 0;
  io::Crs crs;  ///< If unstated, it is learnt from the rasters as they are read.
};

/// One finite value for each cell, or one for all.
std::vector<double> read_cell_values(const Entry& entry, CellContext& context, const io::SampleOptions& options);

}  // namespace shoal::models
