#include "io/raster/raster.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/file.hpp"
#include "io/netcdf.hpp"
#include "io/raster/raster_formats.hpp"
#include "io/raster/text_grid.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  const std::string lower = lower_case(text);
  return std::ranges::any_of(words, [&](std::string_view word) { return lower.find(word) != std::string::npos; });
}

/// ArcInfo's projection files may have a line such as "Zunits FEET", which GDAL passes over.
std::string z_units(std::string_view text) {
  while (!text.empty()) {
    if (lower_case(take_word(text)) != "zunits") continue;
    const std::string unit = lower_case(take_word(text));
    return unit == "no" ? "" : unit;
  }
  return "";
}

}  // namespace

bool is_gdal_text(std::string_view start) {
  return start.starts_with("DSAA") || start.starts_with("north:") || start.find(", GRID,") != std::string_view::npos;
}

Positive positive_of(std::string_view positive, std::string_view standard_name,
                     std::initializer_list<std::string_view> names) {
  if (!positive.empty()) return lower_case(positive) == "down" ? Positive::down : Positive::up;
  if (standard_name.starts_with("depth") || standard_name.starts_with("sea_floor_depth")) return Positive::down;
  const auto suggests_depth = [](std::string_view name) {
    return mentions(name, {"positive down"}) ||
           (mentions(name, {"depth", "below"}) && !mentions(name, {"elevation", "height", "topography", "above"}));
  };
  return std::ranges::any_of(names, suggests_depth) ? Positive::unclear : Positive::up;
}

void RasterHeader::adopt(Crs system) {
  if (units.empty()) units = system.vertical_unit;
  if (system.down) positive = Positive::down;
  // Axes that say what they are outrank a system of another kind, which is left over from before a regridding.
  const bool angles = system.kind == Crs::Kind::geographic || system.kind == Crs::Kind::rotated;
  if (system.kind == Crs::Kind::unstated || (coordinate_unit != 0 && angles != lattice.geographic)) return;
  lattice.geographic = angles;
  // GDAL labels the axes of a system in grads as degrees.
  if (coordinate_unit == 0 || (angles && system.unit != 1)) coordinate_unit = system.unit;
  crs = std::move(system);
}

Lattice RasterHeader::placed() const {
  const double unit = coordinate_unit == 0 ? 1 : coordinate_unit;
  Lattice result = lattice;
  for (Axis* axis : {&result.x, &result.y}) *axis = {axis->first * unit, axis->step * unit, axis->count};
  result.x.first += crs.prime_meridian;
  return result;
}

MemoryRaster::MemoryRaster(RasterHeader header, std::vector<double> values) : values_(std::move(values)) {
  header_ = std::move(header);
}

void MemoryRaster::read_aux(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file.string() + ".aux.xml")) return;
  const BandMetadata band = read_band_metadata(file);
  for (double& value : values_) value = value * band.scale + band.offset;
  if (header_.units.empty()) header_.units = band.units;
  if (band.positive != Positive::up) header_.positive = band.positive;
}

void Raster::read_prj(const std::filesystem::path& file) {
  if (header_.crs.kind != Crs::Kind::unstated) return;
  for (const char* suffix : {".prj", ".PRJ"}) {
    const std::filesystem::path prj = std::filesystem::path(file).replace_extension(suffix);
    if (!std::filesystem::exists(prj)) continue;
    const std::string text = decode_text(read_file(prj, 1 << 20, "a .prj file"), {prj}, "save it as UTF-8");
    if (header_.units.empty()) header_.units = z_units(text);
    return header_.adopt(parse_crs(text, prj.string()));
  }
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

std::unique_ptr<Raster> open_raster(const std::filesystem::path& file, const std::string& variable,
                                    const std::string& encoding) {
  const std::string start = read_start(file, 4096);
  if (const auto what = explain_foreign(start)) fail("{}: {}", file.string(), *what);
  const bool is_bag = start.find("BAG_root") != std::string::npos;  // A hydrographic survey, in HDF5.
  if (is_netcdf(start) && !is_bag) return open_netcdf_raster(file, variable);
  if ((encoding.empty() && !is_text(start)) || is_gdal_text(start)) {
    auto raster = open_gdal_raster(file, variable);
    raster->read_prj(file);
    return raster;
  }
  if (trim(start).starts_with('<')) {
    fail("{}: this is XML, which at most points to rasters; name those, or merge them with gdal_translate",
         file.string());
  }
  auto raster = parse_text_raster(read_file(file, max_text_grid_bytes, "a raster in text"), {file, encoding}, variable);
  raster->read_aux(file);
  raster->read_prj(file);
  return raster;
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
