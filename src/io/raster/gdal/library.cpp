#include "io/raster/gdal/library.hpp"

#include <cpl_conv.h>

#include <array>

#include "io/library.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

const Library* library = nullptr;  // Set under the scope's lock.

constexpr const char* report_vertical = "GTIFF_REPORT_COMPD_CS";

void register_drivers() {
  if (GDAL(GDALGetDriverCount)() == 0) GDAL(GDALAllRegister)();
}

/// A wheel's GDAL and PROJ don't know where their tables have been installed.
void point_to_data(const std::filesystem::path& package) {
  const std::string systems = package / "proj_data", formats = package / "gdal_data";
  const std::array<const char*, 2> folders = {systems.c_str(), nullptr};
  GDAL(OSRSetPROJSearchPaths)(folders.data());
  GDAL(CPLSetConfigOption)("GDAL_DATA", formats.c_str());
}

void load(const std::string& user) {
  auto loaded = std::make_unique<Library>("libgdal", SHOAL_GDAL_LIBRARY);
  if (!loaded->problem().empty())
    fail("{}: it takes GDAL, which can't be loaded ({}); install it, or run pip install rasterio", user,
         loaded->problem());
  library = loaded.release();
  if (!library->rasterio().empty()) point_to_data(library->rasterio());
}

}  // namespace

void* gdal_symbol(const char* name) { return library->symbol(name); }

GdalScope::GdalScope(const std::string& user) {
  if (!library) load(user);
  GDAL(CPLPushErrorHandler)(GDAL(CPLQuietErrorHandler));
  GDAL(CPLErrorReset)();
  GDAL(CPLSetThreadLocalConfigOption)(report_vertical, "YES");  // Or GDAL drops the vertical axis of GeoTIFF 1.0.
}

GdalScope::~GdalScope() {
  GDAL(CPLSetThreadLocalConfigOption)(report_vertical, nullptr);
  GDAL(CPLPopErrorHandler)();
}

GDALDriverH driver_named(const char* name) {
  register_drivers();
  return GDAL(GDALGetDriverByName)(name);
}

Dataset open_dataset(const std::string& name, const char* const* drivers) {
  register_drivers();
  GDAL(CPLErrorReset)();
  return Dataset(GDAL(GDALOpenEx)(name.c_str(), GDAL_OF_RASTER | GDAL_OF_READONLY, drivers, nullptr, nullptr));
}

}  // namespace shoal::io
