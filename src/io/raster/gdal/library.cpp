#include "io/raster/gdal/library.hpp"

#include <cpl_conv.h>
#include <dlfcn.h>

#include "support/fail.hpp"

namespace shoal::io {
namespace {

void* library = nullptr;  // Set under the scope's lock.

constexpr const char* report_vertical = "GTIFF_REPORT_COMPD_CS";

void register_drivers() {
  if (GDAL(GDALGetDriverCount)() == 0) GDAL(GDALAllRegister)();
}

}  // namespace

void* gdal_symbol(const char* name) {
  void* symbol = dlsym(library, name);
  if (!symbol) fail("{} lacks {}; install GDAL 3.6 or later", SHOAL_GDAL_LIBRARY, name);
  return symbol;
}

GdalScope::GdalScope(const std::string& user) {
  if (!library) library = dlopen(SHOAL_GDAL_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
  if (!library) fail("{}: it takes GDAL, which can't be loaded ({}); install it", user, dlerror());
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
