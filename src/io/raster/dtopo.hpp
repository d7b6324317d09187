#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "io/raster/sample.hpp"
#include "io/text.hpp"

namespace shoal::io {

/// The motion of the sea floor: its total vertical displacement, in metres, at one or more times.
struct Dtopo {
  std::filesystem::path file;
  Lattice lattice;
  std::vector<double> times;                ///< Seconds, ascending.
  std::vector<std::vector<double>> frames;  ///< One for each time, south row first.
};

/// Reads a GeoClaw dtopo file of type 1 (t, x, y, dz), 2 or 3 (nine header lines), or any raster of uplift, known by
/// content, and reprojects it to the system `grid`. It is an error if none of `cells` lies within it.
Dtopo read_dtopo(const RasterSource& source, const Lattice& cells, const Crs& grid);
/// GeoClaw's files alone, where they lie.
Dtopo parse_dtopo(std::string bytes, const TextFile& file);

/// One frame at the centres of `cells`, and 0 beyond the file's extent.
std::vector<double> sample_dtopo(const Dtopo& dtopo, std::size_t frame, const Lattice& cells);

}  // namespace shoal::io
