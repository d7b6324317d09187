// What needs no GDAL: most grids and rasters are in WGS 84.
#include "io/raster/crs.hpp"

namespace shoal::io {

const Crs& wgs84() {
  static const Crs crs{
      .kind = Crs::Kind::geographic,
      .name = "WGS 84",
      .wkt = R"(GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],)"
             R"(UNIT["degree",0.0174532925199433],AXIS["Latitude",NORTH],AXIS["Longitude",EAST],)"
             R"(AUTHORITY["EPSG","4326"]])"};
  return crs;
}

bool is_wgs84(std::string_view wkt) {
  return wkt.starts_with(R"(GEOGCS["WGS 84")") || wkt.starts_with(R"(GEOGCRS["WGS 84")");
}

std::vector<MapPoint> to_wgs84(const Crs& crs, std::vector<MapPoint> positions) {
  Transformation(crs, wgs84()).apply(positions);
  return positions;
}

GridMapping grid_mapping(const Crs& crs) {
  if (!is_wgs84(crs.wkt)) return describe_mapping(crs);
  return {
      "latitude_longitude",
      wgs84().wkt,
      {{"semi_major_axis", {6378137}}, {"inverse_flattening", {298.257223563}}, {"longitude_of_prime_meridian", {0}}}};
}

}  // namespace shoal::io
