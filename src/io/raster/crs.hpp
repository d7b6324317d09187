#pragma once

// Coordinate reference systems. GDAL reads them, and says where on the Earth their positions lie.

#include <filesystem>
#include <string>
#include <vector>

namespace shoal::io {

struct Crs {
  /// `rotated` is longitude and latitude about another pole, and `local` a plane that is tied to no place.
  enum class Kind { unstated, geographic, rotated, projected, local };

  Kind kind = Kind::unstated;
  std::string name;
  std::string wkt;            ///< Of the horizontal part; empty unless it is tied to the Earth.
  double unit = 1;            ///< Degrees, or else metres, in a unit of x and y.
  double prime_meridian = 0;  ///< In degrees east of Greenwich.
  std::string vertical_unit;  ///< Empty without a vertical axis.
  bool down = false;          ///< The vertical axis gives depths.
};

/// From WKT, or from the lines of an ArcInfo projection file. `name` stands for their source in messages.
Crs parse_crs(const std::string& text, const std::string& name);

/// From the parameters of the CF grid mapping of a NetCDF variable.
Crs read_grid_mapping(const std::filesystem::path& file, const std::string& variable);

struct Point {
  double x, y;
};

/// Takes positions in metres, or degrees from Greenwich, to WGS 84 longitude and latitude; NaN where there are none.
std::vector<Point> to_wgs84(const Crs& crs, std::vector<Point> positions);

}  // namespace shoal::io
