// Stands for the rest of this folder in a build without GDAL.

#include "io/output/geotiff.hpp"
#include "io/raster/raster_formats.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

[[noreturn]] void refuse(const std::string& name) {
  fail("{}: it takes GDAL, and Shoal was built without it; run scripts/setup, and build again", name);
}

}  // namespace

std::unique_ptr<Raster> open_gdal_raster(const std::filesystem::path& file, const std::string&) { refuse(file); }
BandMetadata read_band_metadata(const std::filesystem::path& file) { refuse(file.string() + ".aux.xml"); }
Crs parse_crs(const std::string&, const std::string& name) { refuse(name); }
Crs read_grid_mapping(const std::filesystem::path& file, const std::string&) { refuse(file); }
Crs named_crs(const std::string& text) { refuse(text); }
GridMapping describe_mapping(const Crs& crs) { refuse(crs.name); }
Transformation::Transformation(Crs from, Crs to) : from_(std::move(from)), to_(std::move(to)) { refuse(from_.name); }
void Transformation::apply(std::span<MapPoint>) const { refuse(from_.name); }
void require_geotiff() { refuse("GeoTIFF"); }
void write_geotiff(const std::filesystem::path& file, const std::filesystem::path&, const std::string&) {
  refuse(file);
}

}  // namespace shoal::io
