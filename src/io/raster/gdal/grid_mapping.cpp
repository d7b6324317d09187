// From GDAL's names for projections and their parameters to those of the CF conventions, appendix F.

#include <algorithm>
#include <cmath>

#include "io/raster/gdal/library.hpp"

namespace shoal::io {
namespace {

struct Method {
  std::string_view wkt;
  const char *name, *longitude, *latitude, *scale;
};

constexpr const char *central = "longitude_of_central_meridian", *origin = "longitude_of_projection_origin",
                     *latitude = "latitude_of_projection_origin", *scale = "scale_factor_at_projection_origin";

constexpr Method methods[] = {
    {"Transverse_Mercator", "transverse_mercator", central, latitude, "scale_factor_at_central_meridian"},
    {"Lambert_Conformal_Conic_2SP", "lambert_conformal_conic", central, latitude},
    {"Albers_Conic_Equal_Area", "albers_conical_equal_area", central, latitude},
    {"Lambert_Azimuthal_Equal_Area", "lambert_azimuthal_equal_area", origin, latitude},
    {"Azimuthal_Equidistant", "azimuthal_equidistant", origin, latitude},
    {"Stereographic", "stereographic", origin, latitude, scale},
    {"Mercator_1SP", "mercator", origin, nullptr, scale},
    {"Mercator_2SP", "mercator", origin},
    {"Polar_Stereographic", "polar_stereographic", "straight_vertical_longitude_from_pole", latitude, scale},
};

void add_projection(OGRSpatialReferenceH system, GridMapping& mapping) {
  const char* const projection = GDAL(OSRGetAttrValue)(system, "PROJECTION", 0);
  const auto* method = std::ranges::find(methods, projection ? projection : "", &Method::wkt);
  if (method == std::end(methods)) return;  // CF has no name for it, and the WKT says all.
  mapping.name = method->name;
  auto& numbers = mapping.numbers;
  const auto add = [&](const char* name, std::initializer_list<const char*> parameters) {
    for (const char* parameter : parameters) {
      const double value = GDAL(OSRGetNormProjParm)(system, parameter, NAN, nullptr);
      if (name && !std::isnan(value)) numbers[name].push_back(value);
    }
  };
  add(method->longitude, {"central_meridian"});
  add(method->latitude, {"latitude_of_origin"});
  add(method->scale, {"scale_factor"});
  add("standard_parallel", {"standard_parallel_1", "standard_parallel_2"});
  add("false_easting", {"false_easting"});
  add("false_northing", {"false_northing"});
  if (mapping.name == "polar_stereographic" && numbers.contains(latitude) && std::abs(numbers[latitude][0]) != 90) {
    numbers["standard_parallel"] = numbers[latitude];
    numbers[latitude][0] = std::copysign(90.0, numbers[latitude][0]);
    numbers.erase(scale);
  }
}

}  // namespace

GridMapping describe_mapping(const Crs& crs) {
  const GdalScope scope(crs.name);
  const System system = system_of(crs);
  GridMapping mapping;
  if (crs.kind == Crs::Kind::geographic) {
    mapping.name = "latitude_longitude";
  } else {
    if (crs.unit != 1) GDAL(OSRSetLinearUnitsAndUpdateParameters)(system.get(), "metre", 1);
    add_projection(system.get(), mapping);
  }
  mapping.wkt = wkt_of(system.get());
  mapping.numbers["semi_major_axis"] = {GDAL(OSRGetSemiMajor)(system.get(), nullptr)};
  mapping.numbers["inverse_flattening"] = {GDAL(OSRGetInvFlattening)(system.get(), nullptr)};
  mapping.numbers["longitude_of_prime_meridian"] = {GDAL(OSRGetPrimeMeridian)(system.get(), nullptr)};
  return mapping;
}

}  // namespace shoal::io
