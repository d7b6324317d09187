#pragma once

// The readers of binary rasters, among which open_raster chooses.

#include "io/raster/raster.hpp"

namespace shoal::io {

std::unique_ptr<Raster> open_netcdf_raster(const std::filesystem::path& file, const std::string& variable);

/// Whether a file that starts so is in a text format that is left to GDAL: Surfer, GRASS or ZMap.
bool is_gdal_text(std::string_view start);

/// `band` is a number from 1 or a band's description. A build without GDAL refuses, and says so.
std::unique_ptr<Raster> open_gdal_raster(const std::filesystem::path& file, const std::string& band);

struct BandMetadata {
  double scale = 1, offset = 0;
  std::string units;
  Positive positive = Positive::up;
};

/// What GDAL has noted beside a raster in text, whose own format has no room for it.
BandMetadata read_band_metadata(const std::filesystem::path& file);

}  // namespace shoal::io
