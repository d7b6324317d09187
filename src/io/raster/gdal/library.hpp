#pragma once

// GDAL brings a hundred libraries with it, so it is loaded only when a file needs it.

#include <gdal.h>
#include <ogr_srs_api.h>

#include <memory>
#include <string>

#include "io/netcdf.hpp"
#include "io/raster/crs.hpp"

#define GDAL(function) reinterpret_cast<decltype(&(function))>(shoal::io::gdal_symbol(#function))

namespace shoal::io {

void* gdal_symbol(const char* name);

/// While it lives, GDAL prints nothing, and has netCDF-C and HDF5 to itself. `user` names what needs GDAL, in case it
/// can't be loaded.
class GdalScope {
 public:
  explicit GdalScope(const std::string& user);
  GdalScope(const GdalScope&) = delete;
  GdalScope& operator=(const GdalScope&) = delete;
  ~GdalScope();

 private:
  std::unique_lock<std::recursive_mutex> lock_ = lock_netcdf();
};

struct CloseDataset {
  void operator()(GDALDatasetH dataset) const { GDAL(GDALClose)(dataset); }
};
using Dataset = std::unique_ptr<void, CloseDataset>;

/// Null unless one of `drivers`, which end in a null, opens it.
Dataset open_dataset(const std::string& name, const char* const* drivers);

GDALDriverH driver_named(const char* name);

using System = std::unique_ptr<void, decltype(&OSRRelease)>;
System system_of(const Crs& crs);
std::string wkt_of(OGRSpatialReferenceH system);

/// `system` may be null.
Crs describe_crs(OGRSpatialReferenceH system);

}  // namespace shoal::io
