#pragma once

#include <filesystem>
#include <string>

namespace shoal::io {

/// Refuses now what write_geotiff() would refuse for want of GDAL.
void require_geotiff();

/// Copies a map from a FieldsFile, north up and compressed, with its coordinate system, its unit and NaN for no data.
void write_geotiff(const std::filesystem::path& file, const std::filesystem::path& fields, const std::string& variable);

}  // namespace shoal::io
