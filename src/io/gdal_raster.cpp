// GDAL brings a hundred libraries with it, so it is loaded only when a file needs it.

#include "io/raster_formats.hpp"
#include "support/fail.hpp"

#ifdef SHOAL_GDAL_LIBRARY

#include <dlfcn.h>
#include <gdal.h>
#include <ogr_srs_api.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/netcdf.hpp"
#include "io/text.hpp"

namespace shoal::io {
namespace {

/// Formats that hold their own data. Those that point elsewhere (VRT, WMS and the like) could reach the network.
constexpr const char* local_drivers[] = {"GTiff", "HFA",  "EHdr", "ENVI",           "AIG",     "GSAG", "GSBG", "GS7BG",
                                         "ZMap",  "SAGA", "RST",  "GRASSASCIIGrid", "SRTMHGT", "DTED", "BT",   "GPKG",
                                         "GRIB",  "GTX",  "PNG",  "JP2OpenJPEG",    nullptr};

void* find_symbol(const char* name) {
  static void* const library = [] {
    void* handle = dlopen(SHOAL_GDAL_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!handle) {
      fail("this raster needs GDAL, which can't be loaded ({}); install it, or convert the file to NetCDF", dlerror());
    }
    return handle;
  }();
  void* symbol = dlsym(library, name);
  if (!symbol) fail("{} lacks {}; install GDAL 3 or later", SHOAL_GDAL_LIBRARY, name);
  return symbol;
}

#define GDAL(function) reinterpret_cast<decltype(&(function))>(find_symbol(#function))

/// While it lives, GDAL prints nothing, and has netCDF-C and HDF5 to itself.
class GdalScope {
 public:
  GdalScope() { GDAL(CPLPushErrorHandler)(GDAL(CPLQuietErrorHandler)); }
  GdalScope(const GdalScope&) = delete;
  GdalScope& operator=(const GdalScope&) = delete;
  ~GdalScope() { pop_(); }

 private:
  std::unique_lock<std::recursive_mutex> lock_ = lock_netcdf();
  decltype(&CPLPopErrorHandler) pop_ = GDAL(CPLPopErrorHandler);
};

class GdalRaster : public Raster {
 public:
  GdalRaster(const std::filesystem::path& file, const std::string& band) : name_(file.string()) {
    const GdalScope scope;
    if (GDAL(GDALGetDriverCount)() == 0) GDAL(GDALAllRegister)();
    GDAL(CPLErrorReset)();
    dataset_.reset(
        GDAL(GDALOpenEx)(local_name(file).c_str(), GDAL_OF_RASTER | GDAL_OF_READONLY, local_drivers, nullptr, nullptr));
    if (!dataset_) {
      const std::string reason = GDAL(CPLGetLastErrorMsg)();
      fail("{}: it is damaged, or no raster of a known kind{}; convert it to NetCDF, GeoTIFF or ESRI ASCII", name_,
           reason.empty() ? "" : " (" + reason + ")");
    }
    header_.format = GDAL(GDALGetDriverLongName)(GDAL(GDALGetDatasetDriver)(dataset_.get()));
    choose_band(band);
    read_placement();
    header_.units = GDAL(GDALGetRasterUnitType)(band_);
  }

  std::vector<double> read(const Window& window) const override {
    const GdalScope scope;
    const auto columns = static_cast<int>(window.columns), rows = static_cast<int>(window.rows);
    const auto top = static_cast<int>(north_first_ ? header_.lattice.y.count - window.row - rows : window.row);
    std::vector<double> values(window.columns * window.rows);
    if (GDAL(GDALRasterIO)(band_, GF_Read, static_cast<int>(window.column), top, columns, rows, values.data(), columns,
                           rows, GDT_Float64, 0, 0) != CE_None) {
      fail("{}: can't read it ({}); is it damaged or cut short?", name_, GDAL(CPLGetLastErrorMsg)());
    }
    if (north_first_) flip_rows(values, columns);
    int has_mark = 0;
    double mark = GDAL(GDALGetRasterNoDataValue)(band_, &has_mark);
    if (GDAL(GDALGetRasterDataType)(band_) == GDT_Float32) mark = static_cast<float>(mark);
    const double scale = GDAL(GDALGetRasterScale)(band_, nullptr), offset = GDAL(GDALGetRasterOffset)(band_, nullptr);
    for (double& value : values)
      value = (has_mark && value == mark) || std::isinf(value) ? NAN : value * scale + offset;
    return values;
  }

 private:
  void choose_band(const std::string& wanted) {
    const int count = GDAL(GDALGetRasterCount)(dataset_.get());
    if (wanted.empty() && count != 1) {
      fail("{}: it has {} bands; if it holds heights and is not a picture, choose one by number with `variable`", name_,
           count);
    }
    for (int number = 1; number <= count; ++number) {
      band_ = GDAL(GDALGetRasterBand)(dataset_.get(), number);
      header_.variable = GDAL(GDALGetDescription)(band_);
      if (wanted.empty() || wanted == std::to_string(number) || wanted == header_.variable) return;
    }
    fail("{}: it has no band {}; choose from 1 to {}", name_, quote(wanted), count);
  }

  void read_placement() {
    std::array<double, 6> transform{};
    if (GDAL(GDALGetGeoTransform)(dataset_.get(), transform.data()) != CE_None) {
      fail("{}: it doesn't say where it lies; georeference it, for example with gdal_translate -a_ullr", name_);
    }
    const auto [west, dx, x_skew, edge, y_skew, dy] = transform;
    if (x_skew != 0 || y_skew != 0 || !(dx > 0) || !(std::abs(dy) > 0)) {
      fail("{}: its grid is rotated or mirrored; turn it north up with gdalwarp", name_);
    }
    const int columns = GDAL(GDALGetRasterXSize)(dataset_.get()), rows = GDAL(GDALGetRasterYSize)(dataset_.get());
    north_first_ = dy < 0;
    header_.lattice.x = {west + dx / 2, dx, columns};
    header_.lattice.y = {edge + dy * (north_first_ ? rows - 0.5 : 0.5), std::abs(dy), rows};
    if (OGRSpatialReferenceH system = GDAL(GDALGetSpatialRef)(dataset_.get())) {
      header_.lattice.geographic = GDAL(OSRIsGeographic)(system) != 0;
      if (GDAL(OSRIsProjected)(system)) header_.coordinate_unit = GDAL(OSRGetLinearUnits)(system, nullptr);
    }
  }

  std::string name_;
  std::unique_ptr<void, decltype(&GDALClose)> dataset_{nullptr, GDAL(GDALClose)};
  GDALRasterBandH band_ = nullptr;
  bool north_first_ = true;
};

}  // namespace

std::unique_ptr<Raster> open_gdal_raster(const std::filesystem::path& file, const std::string& band) {
  return std::make_unique<GdalRaster>(file, band);
}

}  // namespace shoal::io

#else

std::unique_ptr<shoal::io::Raster> shoal::io::open_gdal_raster(const std::filesystem::path& file, const std::string&) {
  fail(
      "{}: GeoTIFF and other such rasters need GDAL, and Shoal was built without it; install GDAL's development files "
      "and build again, or convert the file to NetCDF or ESRI ASCII",
      file.string());
}

#endif
