#include "io/raster.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/file.hpp"
#include "io/raster_formats.hpp"
#include "io/text_grid.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

bool is_netcdf(std::string_view start) {
  return start.starts_with("CDF\1") || start.starts_with("CDF\2") || start.starts_with("CDF\5") ||
         start.starts_with("\x89HDF");
}

/// Text formats that are left to GDAL: Surfer, GRASS and ZMap.
bool is_gdal_text(std::string_view start) {
  return start.starts_with("DSAA") || start.starts_with("north:") || start.find(", GRID,") != std::string_view::npos;
}

}  // namespace

MemoryRaster::MemoryRaster(RasterHeader header, std::vector<double> values) : values_(std::move(values)) {
  header_ = std::move(header);
}

std::vector<double> MemoryRaster::read(const Window& window) const {
  std::vector<double> result;
  result.reserve(window.columns * window.rows);
  for (std::int64_t row = window.row; row < window.row + window.rows; ++row) {
    const auto first = values_.begin() + row * header_.lattice.x.count + window.column;
    result.insert(result.end(), first, first + window.columns);
  }
  return result;
}

std::unique_ptr<Raster> open_raster(const std::filesystem::path& file, const std::string& variable) {
  const std::string start = read_start(file, 4096);
  if (const auto what = explain_foreign(start)) fail("{}: {}", file.string(), *what);
  if (is_netcdf(start)) return open_netcdf_raster(file, variable);
  if (!is_text(start) || is_gdal_text(start)) return open_gdal_raster(file, variable);
  if (trim(start).starts_with('<')) {
    fail("{}: this is XML, which at most points to rasters; name those, or merge them with gdal_translate",
         file.string());
  }
  return parse_text_raster(read_file(file, max_text_grid_bytes, "a raster in text"), file.string(), variable);
}

std::int64_t rows_per_band(std::int64_t columns) { return std::max<std::int64_t>(1, (1 << 21) / columns); }

RasterSummary summarize(const Raster& raster) {
  const std::int64_t columns = raster.header().lattice.x.count, rows = raster.header().lattice.y.count;
  RasterSummary summary;
  for (std::int64_t row = 0; row < rows; row += rows_per_band(columns)) {
    for (const double value : raster.read({0, row, columns, std::min(rows_per_band(columns), rows - row)})) {
      if (std::isnan(value)) {
        ++summary.missing;
      } else {
        summary.min = std::min(summary.min.value_or(value), value);
        summary.max = std::max(summary.max.value_or(value), value);
      }
    }
  }
  if (const double corner = raster.read({0, rows - 1, 1, 1}).front(); !std::isnan(corner)) summary.north_west = corner;
  return summary;
}

}  // namespace shoal::io
