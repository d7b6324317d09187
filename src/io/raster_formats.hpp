#pragma once

// The readers of binary rasters, among which open_raster chooses.

#include "io/raster.hpp"

namespace shoal::io {

std::unique_ptr<Raster> open_netcdf_raster(const std::filesystem::path& file, const std::string& variable);

/// `band` is a number from 1 or a band's description. A build without GDAL refuses, and says so.
std::unique_ptr<Raster> open_gdal_raster(const std::filesystem::path& file, const std::string& band);

}  // namespace shoal::io
