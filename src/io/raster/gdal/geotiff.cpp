#include "io/output/geotiff.hpp"

#include <fmt/core.h>
#include <netcdf.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/file.hpp"
#include "io/raster/gdal/library.hpp"
#include "io/raster/raster_formats.hpp"

namespace shoal::io {
namespace {

void write_map(const Raster& map, bool double_precision, const std::string& name, const std::filesystem::path& blamed) {
  const auto check = [&](bool is_done) {
    if (!is_done) throw WriteError(fmt::format("can't write {}: {}", blamed.string(), GDAL(CPLGetLastErrorMsg)()));
  };
  const RasterHeader& header = map.header();
  const auto [x, y] = std::pair(header.lattice.x, header.lattice.y);
  const auto columns = static_cast<int>(x.count), rows = static_cast<int>(y.count);
  constexpr const char* options[] = {"COMPRESS=DEFLATE", "PREDICTOR=3", "TILED=YES", "BIGTIFF=IF_SAFER", nullptr};
  Dataset dataset(GDAL(GDALCreate)(driver_named("GTiff"), name.c_str(), columns, rows, 1,
                                   double_precision ? GDT_Float64 : GDT_Float32, const_cast<char**>(options)));
  check(dataset != nullptr);

  double west = x.first - x.step / 2;
  if (header.lattice.geographic) west -= 360 * std::floor((west + 180 + x.step / 2) / 360);  // Where a GIS looks.
  std::array transform = {west, x.step, 0.0, y.last() + y.step / 2, 0.0, -y.step};
  check(GDAL(GDALSetGeoTransform)(dataset.get(), transform.data()) == CE_None);
  if (!header.crs.wkt.empty()) check(GDAL(GDALSetProjection)(dataset.get(), header.crs.wkt.c_str()) == CE_None);
  GDALRasterBandH band = GDAL(GDALGetRasterBand)(dataset.get(), 1);
  GDAL(GDALSetDescription)(band, header.variable.c_str());
  GDAL(GDALSetRasterUnitType)(band, header.units.c_str());
  GDAL(GDALSetMetadataItem)(band, "positive", "up", nullptr);
  GDAL(GDALSetRasterNoDataValue)(band, NAN);

  constexpr int tile_rows = 256;
  for (int top = 0; top < rows; top += tile_rows) {
    const int count = std::min(tile_rows, rows - top);
    std::vector<double> values = map.read({0, rows - top - count, columns, count});
    flip_rows(values, columns);
    check(GDAL(GDALRasterIO)(band, GF_Write, 0, top, columns, count, values.data(), columns, count, GDT_Float64, 0,
                             0) == CE_None);
  }
  GDAL(CPLErrorReset)();
  dataset.reset();
  check(GDAL(CPLGetLastErrorType)() < CE_Failure);
}

}  // namespace

void require_geotiff() { const GdalScope scope("GeoTIFF"); }

void write_geotiff(const std::filesystem::path& file, const std::filesystem::path& fields,
                   const std::string& variable) {
  const GdalScope scope(file.string());
  const bool double_precision = Netcdf(fields).find(variable)->type == NC_DOUBLE;
  const std::unique_ptr<Raster> map = open_netcdf_raster(fields, variable);
  replace_file(file, [&](const std::filesystem::path& partial) {
    write_map(*map, double_precision, local_name(partial), file);
  });
}

}  // namespace shoal::io
