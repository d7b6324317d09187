#include <algorithm>
#include <array>
#include <cmath>

#include "io/raster/gdal/library.hpp"
#include "io/raster/raster_formats.hpp"
#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

/// Formats that hold their own data. Those that point elsewhere (VRT, WMS and the like) could reach the network.
constexpr const char* local_drivers[] = {"GTiff", "HFA",  "EHdr", "ENVI",           "AIG",     "GSAG", "GSBG", "GS7BG",
                                         "ZMap",  "SAGA", "RST",  "GRASSASCIIGrid", "SRTMHGT", "DTED", "BT",   "GPKG",
                                         "GRIB",  "GTX",  "PNG",  "JP2OpenJPEG",    "BAG",     nullptr};

BandMetadata metadata_of(GDALRasterBandH band) {
  const auto item = [&](const char* key) {
    const char* value = GDAL(GDALGetMetadataItem)(band, key, nullptr);
    return value ? value : "";
  };
  const std::string units = GDAL(GDALGetRasterUnitType)(band);
  // GDAL keeps the attributes of what it converts from NetCDF.
  return {.scale = GDAL(GDALGetRasterScale)(band, nullptr),
          .offset = GDAL(GDALGetRasterOffset)(band, nullptr),
          .units = units.empty() ? item("units") : units,
          .positive = positive_of(item("positive"), item("standard_name"),
                                  {GDAL(GDALGetDescription)(band), item("NETCDF_VARNAME"), item("long_name"), units})};
}

class GdalRaster : public Raster {
 public:
  GdalRaster(const std::filesystem::path& file, const std::string& band) : name_(file.string()) {
    const GdalScope scope(name_);
    dataset_ = open_dataset(local_name(file), local_drivers);
    if (!dataset_) {
      const std::string reason = GDAL(CPLGetLastErrorMsg)();
      fail(
          "{}: it is damaged, or no raster of a known kind{}; convert it to NetCDF, GeoTIFF or ESRI ASCII. If it is "
          "text, give its `encoding`",
          name_, reason.empty() ? "" : " (" + reason + ")");
    }
    header_.format = GDAL(GDALGetDriverLongName)(GDAL(GDALGetDatasetDriver)(dataset_.get()));
    const bool is_bag =
        std::string_view(GDAL(GDALGetDriverShortName)(GDAL(GDALGetDatasetDriver)(dataset_.get()))) == "BAG";
    choose_band(is_bag && band.empty() ? "elevation" : band);
    add_mask(local_name(file));
    read_placement();
    metadata_ = metadata_of(band_);
    header_.units = metadata_.units;
    header_.positive = metadata_.positive;
    header_.adopt(describe_crs(GDAL(GDALGetSpatialRef)(dataset_.get())));
    if (is_bag) header_.positive = Positive::up;  // By its standard, though NOAA's name a datum of depths.
  }

  std::vector<double> read(const Window& window) const override {
    const GdalScope scope(name_);
    std::vector<double> values = read_band(band_, window);
    // A mask of the whole dataset doesn't take in the band's own mark.
    int has_mark = 0;
    double mark = GDAL(GDALGetRasterNoDataValue)(band_, &has_mark);
    if (GDAL(GDALGetRasterDataType)(band_) == GDT_Float32) mark = static_cast<float>(mark);
    for (double& value : values)
      value = (has_mark && value == mark) || std::isinf(value) ? NAN : value * metadata_.scale + metadata_.offset;
    for (GDALRasterBandH mask : masks_) {
      const std::vector<double> shown = read_band(mask, window);
      for (std::size_t k = 0; k < values.size(); ++k) values[k] = shown[k] == 0 ? NAN : values[k];
    }
    return values;
  }

 private:
  std::vector<double> read_band(GDALRasterBandH band, const Window& window) const {
    const auto columns = static_cast<int>(window.columns), rows = static_cast<int>(window.rows);
    const auto top = static_cast<int>(north_first_ ? header_.lattice.y.count - window.row - rows : window.row);
    std::vector<double> values(window.columns * window.rows);
    if (GDAL(GDALRasterIO)(band, GF_Read, static_cast<int>(window.column), top, columns, rows, values.data(), columns,
                           rows, GDT_Float64, 0, 0) != CE_None) {
      fail("{}: can't read it ({}); is it damaged or cut short?", name_, GDAL(CPLGetLastErrorMsg)());
    }
    if (north_first_) flip_rows(values, columns);
    return values;
  }

  /// An alpha band is a mask, though GDAL makes it one only if its type is a picture's.
  void choose_band(const std::string& wanted) {
    const int count = GDAL(GDALGetRasterCount)(dataset_.get());
    for (int number = 1; number <= count; ++number) {
      GDALRasterBandH band = GDAL(GDALGetRasterBand)(dataset_.get(), number);
      const std::string description = GDAL(GDALGetDescription)(band);
      if (GDAL(GDALGetRasterColorInterpretation)(band) == GCI_AlphaBand) {
        masks_.push_back(band);
      } else if (!band_ && (wanted.empty() || wanted == std::to_string(number) || wanted == description)) {
        band_ = band;
        header_.variable = description;
      }
    }
    if (wanted.empty() && count != 1 + std::ssize(masks_)) {
      fail("{}: it has {} bands; if it holds heights and is not a picture, choose one by number with `variable`", name_,
           count);
    }
    if (!band_) fail("{}: it has no band {}; choose from 1 to {}", name_, quote(wanted), count - masks_.size());
  }

  void add_mask(const std::string& file) {
    for (const std::string& beside : {file + ".msk", file + ".MSK"}) {  // GDAL would open these with any driver.
      if (std::filesystem::exists(beside) && !open_dataset(beside, local_drivers)) {
        fail("{}: this mask is damaged, or no GeoTIFF; make it again, or remove it", beside);
      }
    }
    if (GDAL(GDALGetMaskFlags)(band_) != GMF_ALL_VALID) masks_.push_back(GDAL(GDALGetMaskBand)(band_));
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
  }

  std::string name_;
  Dataset dataset_;
  GDALRasterBandH band_ = nullptr;
  std::vector<GDALRasterBandH> masks_;  ///< Each is 0 where a value is missing.
  BandMetadata metadata_;
  bool north_first_ = true;
};

}  // namespace

std::unique_ptr<Raster> open_gdal_raster(const std::filesystem::path& file, const std::string& band) {
  return std::make_unique<GdalRaster>(file, band);
}

BandMetadata read_band_metadata(const std::filesystem::path& file) {
  const GdalScope scope(file.string() + ".aux.xml");
  constexpr const char* drivers[] = {"AAIGrid", "XYZ", nullptr};
  const Dataset dataset = open_dataset(local_name(file), drivers);
  return dataset ? metadata_of(GDAL(GDALGetRasterBand)(dataset.get(), 1)) : BandMetadata();
}

}  // namespace shoal::io
