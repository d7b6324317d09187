#pragma once

// Coordinate reference systems. GDAL reads them, and says where on the Earth their positions lie.

#include <filesystem>
#include <map>
#include <memory>
#include <span>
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

/// As a user names one: "EPSG:32654", a PROJ string or WKT.
Crs named_crs(const std::string& text);

/// Longitude and latitude as GPS gives them. These two need no GDAL.
const Crs& wgs84();
bool is_wgs84(std::string_view wkt);

/// From the parameters of the CF grid mapping of a NetCDF variable.
Crs read_grid_mapping(const std::filesystem::path& file, const std::string& variable);

/// Of latitude, near enough for sizes.
inline constexpr double metres_per_degree = 111'194.93;

struct MapPoint {
  double x, y;
};

/// Takes positions in metres, or degrees from Greenwich, from one system to another; to NaN where there are none.
class Transformation {
 public:
  Transformation(Crs from, Crs to);
  void apply(std::span<MapPoint> positions) const;

 private:
  Crs from_, to_;
  std::shared_ptr<void> handle_;  // Null if PROJ knows no way.
};

/// A system as the CF conventions give it, with positions in metres.
struct GridMapping {
  std::string name;  ///< Empty if CF has none for the projection.
  std::string wkt;
  std::map<std::string, std::vector<double>> numbers;
};
GridMapping grid_mapping(const Crs& crs);
/// The same, always by GDAL.
GridMapping describe_mapping(const Crs& crs);

std::vector<MapPoint> to_wgs84(const Crs& crs, std::vector<MapPoint> positions);

}  // namespace shoal::io
