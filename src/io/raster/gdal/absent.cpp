// Stands for the rest of this folder in a build without GDAL.

#include "io/raster/raster_formats.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

[[noreturn]] void refuse(const std::string& name) {
  fail("{}: reading it takes GDAL, and Shoal was built without it; run scripts/setup, and build again", name);
}

}  // namespace

std::unique_ptr<Raster> open_gdal_raster(const std::filesystem::path& file, const std::string&) { refuse(file); }
BandMetadata read_band_metadata(const std::filesystem::path& file) { refuse(file.string() + ".aux.xml"); }
Crs parse_crs(const std::string&, const std::string& name) { refuse(name); }
Crs read_grid_mapping(const std::filesystem::path& file, const std::string&) { refuse(file); }
std::vector<Point> to_wgs84(const Crs& crs, std::vector<Point>) { refuse(crs.name); }  // NOLINT(*-value-param)

}  // namespace shoal::io
