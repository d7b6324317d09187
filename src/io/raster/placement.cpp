#include "io/raster/placement.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

/// By how much a map's metres may differ from the ground's. UTM's differ by 0.1% at most.
constexpr double most_stretch = 0.01;

constexpr double degree = std::numbers::pi / 180, equatorial_radius = 6378137, eccentricity_squared = 6.69437999e-3;

constexpr std::string_view to_degrees = "reproject it with gdalwarp -t_srs EPSG:4326";

/// Metres along the chord between two places on the WGS 84 ellipsoid.
double distance(Point a, Point b) {
  const auto in_space = [](Point place) {
    const double sine = std::sin(place.y * degree), cosine = std::cos(place.y * degree);
    const double radius = equatorial_radius / std::sqrt(1 - eccentricity_squared * sine * sine);
    return std::array{radius * cosine * std::cos(place.x * degree), radius * cosine * std::sin(place.x * degree),
                      radius * (1 - eccentricity_squared) * sine};
  };
  const auto p = in_space(a), q = in_space(b);
  return std::hypot(p[0] - q[0], p[1] - q[1], p[2] - q[2]);
}

/// The corners, the middle and the middles of the sides of the part of a raster that is under the cells.
std::vector<Point> probes(const Lattice& samples, const Lattice& cells) {
  const auto at = [](const Axis& own, const Axis& grid, double share) {
    return std::clamp(std::lerp(grid.first, grid.last(), share), own.first, own.last());
  };
  Axis x = cells.x;
  if (cells.geographic) x.first += 360 * std::round((samples.x.first + samples.x.last() - x.first - x.last()) / 720);
  std::vector<Point> points;
  for (const double north : {0.0, 0.5, 1.0}) {
    for (const double east : {0.0, 0.5, 1.0}) points.push_back({at(samples.x, x, east), at(samples.y, cells.y, north)});
  }
  return points;
}

void check_size(const Crs& crs, const std::vector<Point>& points, const std::string& name) {
  constexpr Point metre_steps[] = {{1, 0}, {0, 1}, {0.6, 0.8}, {0.8, -0.6}};
  std::vector<Point> ends;
  for (const Point& point : points) {
    for (const Point& step : metre_steps) ends.insert(ends.end(), {point, {point.x + step.x, point.y + step.y}});
  }
  ends = to_wgs84(crs, std::move(ends));
  if (std::ranges::any_of(ends, [](Point end) { return std::isnan(end.x); })) {
    fail(
        "{}: GDAL can't place it on the Earth by its projection, {}; correct that, or remove it to take x and y as "
        "they are",
        name, quote(crs.name));
  }
  double worst = 1;
  for (std::size_t k = 0; k < ends.size(); k += 2) {
    if (const double metres = distance(ends[k], ends[k + 1]); std::abs(metres - 1) > std::abs(worst - 1))
      worst = metres;
  }
  if (std::abs(worst - 1) <= most_stretch) return;
  fail("{}: in its projection, {}, a metre of the grid would be {:.3g} m on the ground; {}, or to the local UTM zone",
       name, quote(crs.name), worst, to_degrees);
}

/// Systems may be spelled or named differently and still agree, so they are compared by where they put things.
void check_same_place(const Crs& crs, const Lattice& samples, const Lattice& cells, const std::string& name,
                      const GridCrs& grid) {
  const std::vector<Point> points = probes(samples, cells);
  const std::vector<Point> meant = to_wgs84(crs, points), taken = to_wgs84(grid.crs, points);
  // Within half a sample or half a cell, or the few metres by which modern datums differ.
  const double step = std::max(samples.y.step, cells.y.step) * (cells.geographic ? degree * equatorial_radius : 1);
  for (std::size_t k = 0; k < points.size(); ++k) {
    if (distance(meant[k], taken[k]) <= std::max(step / 2, 3.0)) continue;
    fail("{}: it is in {}, but {} is in {}; reproject one to the other's system with gdalwarp -t_srs", name,
         quote(crs.name), grid.file, quote(grid.crs.name));
  }
}

}  // namespace

bool could_be_degrees(const RasterHeader& header) {
  const Lattice own = header.placed();
  return (own.geographic || header.coordinate_unit == 0) && own.y.first > -91 && own.y.last() < 91 &&
         own.x.first > -721 && own.x.last() < 721;
}

void check_placement(const RasterHeader& header, const std::string& name, const Lattice& cells, GridCrs& grid) {
  const Lattice own = header.placed();
  const Crs& crs = header.crs;
  if (crs.kind == Crs::Kind::rotated) fail("{}: its positions are about a rotated pole; {}", name, to_degrees);
  if (!cells.geographic && own.geographic) {
    fail("{}: its positions are longitude and latitude, but the grid is a plane; give the grid by lon and lat", name);
  }
  if (cells.geographic && !could_be_degrees(header)) {
    fail("{}: its positions ({}) are not longitude and latitude; give the grid by x and y, or {}", name,
         describe_extent(own), to_degrees);
  }
  if (crs.wkt.empty()) return;
  if (crs.kind == Crs::Kind::projected) check_size(crs, probes(own, cells), name);
  if (grid.crs.wkt.empty()) grid = {crs, name};
  if (crs.wkt != grid.crs.wkt) check_same_place(crs, own, cells, name, grid);
}

}  // namespace shoal::io
