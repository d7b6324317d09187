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

/// Metres along the chord between two places on the WGS 84 ellipsoid.
double distance(MapPoint a, MapPoint b) {
  const auto in_space = [](MapPoint place) {
    const double sine = std::sin(place.y * degree), cosine = std::cos(place.y * degree);
    const double radius = equatorial_radius / std::sqrt(1 - eccentricity_squared * sine * sine);
    return std::array{radius * cosine * std::cos(place.x * degree), radius * cosine * std::sin(place.x * degree),
                      radius * (1 - eccentricity_squared) * sine};
  };
  const auto p = in_space(a), q = in_space(b);
  return std::hypot(p[0] - q[0], p[1] - q[1], p[2] - q[2]);
}

/// The corners, the middle and the middles of the sides.
std::vector<MapPoint> probes(const Lattice& lattice) {
  std::vector<MapPoint> points;
  for (const double north : {0.0, 0.5, 1.0}) {
    for (const double east : {0.0, 0.5, 1.0}) {
      points.push_back(
          {std::lerp(lattice.x.first, lattice.x.last(), east), std::lerp(lattice.y.first, lattice.y.last(), north)});
    }
  }
  return points;
}

[[noreturn]] void refuse_unplaced(const Crs& crs, const std::string& name) {
  fail("{}: GDAL can't place it on the Earth by its system, {}; correct that, or remove it to take x and y as they are",
       name, quote(crs.name));
}

/// Systems may be spelled or named differently and still agree, so they are compared by where they put things.
bool is_same_place(const Crs& crs, const Lattice& samples, const Crs& grid, const std::string& name) {
  if (crs.wkt == grid.wkt || (is_wgs84(crs.wkt) && is_wgs84(grid.wkt))) return true;
  const std::vector<MapPoint> given = probes(samples);
  if (std::isnan(to_wgs84(crs, {given[given.size() / 2]})[0].x)) refuse_unplaced(crs, name);
  std::vector<MapPoint> meant = given;
  Transformation(crs, grid).apply(meant);
  return crs.kind == grid.kind && std::ranges::equal(given, meant, [&](MapPoint a, MapPoint b) {
           const double east = samples.geographic ? std::remainder(a.x - b.x, 360) : a.x - b.x;
           return std::hypot(east / samples.x.step, (a.y - b.y) / samples.y.step) < 0.01;
         });
}

}  // namespace

bool could_be_degrees(const RasterHeader& header) {
  const Lattice own = header.placed();
  return (own.geographic || header.coordinate_unit == 0) && own.y.first > -91 && own.y.last() < 91 &&
         own.x.first > -721 && own.x.last() < 721;
}

void check_scale(const Crs& crs, const Lattice& cells, const std::string& name) {
  constexpr MapPoint metre_steps[] = {{1, 0}, {0, 1}, {0.6, 0.8}, {0.8, -0.6}};
  std::vector<MapPoint> ends;
  for (const MapPoint& point : probes(cells)) {
    for (const MapPoint& step : metre_steps) ends.insert(ends.end(), {point, {point.x + step.x, point.y + step.y}});
  }
  ends = to_wgs84(crs, std::move(ends));
  double worst = 1;
  for (std::size_t k = 0; k < ends.size(); k += 2) {
    const double metres = distance(ends[k], ends[k + 1]);
    if (std::isnan(metres)) refuse_unplaced(crs, name);
    if (std::abs(metres - 1) > std::abs(worst - 1)) worst = metres;
  }
  if (std::abs(worst - 1) <= most_stretch) return;
  fail(
      "{}: in its projection, {}, a metre of the grid would be {:.3g} m on the ground; give the grid by lon and lat, "
      "or in the local UTM zone as grid.crs",
      name, quote(crs.name), worst);
}

GroundScale ground_scale(const RasterHeader& header) {
  if (header.crs.kind != Crs::Kind::projected) return {};
  const MapPoint middle = probes(header.placed())[4];
  const std::vector<MapPoint> ends = to_wgs84(header.crs, {middle, {middle.x + 0.6, middle.y + 0.8}});
  const double scale = distance(ends[0], ends[1]);
  if (!(scale > 0)) return {};
  return {std::abs(scale - 1) > most_stretch ? scale : 1, ends[0].y};
}

std::optional<Crs> system_to_warp(const RasterHeader& header, const std::string& name, bool geographic,
                                  const Crs& grid) {
  const Lattice own = header.placed();
  const Crs& crs = header.crs.wkt.empty() && own.geographic && !geographic ? wgs84() : header.crs;
  if (header.crs.kind == Crs::Kind::rotated && header.crs.wkt.empty()) {
    fail(
        "{}: its positions are about a rotated pole that it doesn't give; add the grid mapping's "
        "grid_north_pole_latitude and grid_north_pole_longitude",
        name);
  }
  if (!geographic && own.geographic && grid.wkt.empty()) {
    fail(
        "{}: its positions are longitude and latitude, but the grid is a plane; give the grid by lon and lat, or "
        "place the plane with grid.crs",
        name);
  }
  if (geographic && crs.wkt.empty() && !could_be_degrees(header)) {
    fail(
        "{}: its positions ({}) are not longitude and latitude, and it names no coordinate system; give the grid by x "
        "and y, or add one with a .prj file or gdal_translate -a_srs",
        name, describe_extent(own));
  }
  if (crs.wkt.empty() || grid.wkt.empty() || is_same_place(crs, own, grid, name)) return std::nullopt;
  return crs;
}

}  // namespace shoal::io
