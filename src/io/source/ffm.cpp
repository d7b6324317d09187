// GeoJSON with a polygon for each subfault: four corners with their depths, and the slip among its properties.

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "io/source/finite_fault.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

using nlohmann::json;

constexpr double degree = std::numbers::pi / 180;

struct Corner {
  double lon, lat, depth;
};
using Corners = std::array<Corner, 4>;

/// With the top edge first. Longitudes run on across the date line.
Corners corners_of(const json& geometry) {
  const json& ring = geometry.at("coordinates").at(0);
  if (ring.size() != 4 && ring.size() != 5) fail("it has {} corners, and must be a rectangle", ring.size() - 1);
  Corners corners{};
  for (std::size_t k = 0; k < corners.size(); ++k) {
    if (ring.at(k).size() < 3) fail("its corners have no depth");
    corners[k] = {ring[k].at(0).get<double>(), ring[k].at(1).get<double>(), std::abs(ring[k].at(2).get<double>())};
    corners[k].lon = corners[0].lon + std::remainder(corners[k].lon - corners[0].lon, 360);
  }
  const auto depth_of_edge = [&](std::size_t k) { return corners[k].depth + corners[(k + 1) % 4].depth; };
  const auto is_higher = [&](std::size_t a, std::size_t b) { return depth_of_edge(a) < depth_of_edge(b); };
  std::rotate(corners.begin(), corners.begin() + std::min<std::size_t>({0, 1, 2, 3}, is_higher), corners.end());
  return corners;
}

FaultRecord rectangle_of(const Corners& corners, double depth_unit) {
  const auto [a, b, c, d] = corners;
  const double lat = (a.lat + b.lat + c.lat + d.lat) / 4, east = metres_per_degree * std::cos(lat * degree);
  const double along_x = (b.lon - a.lon + c.lon - d.lon) / 2 * east,
               along_y = (b.lat - a.lat + c.lat - d.lat) / 2 * metres_per_degree;
  const double down_x = (d.lon - a.lon + c.lon - b.lon) / 2 * east,
               down_y = (d.lat - a.lat + c.lat - b.lat) / 2 * metres_per_degree;
  const double length = std::hypot(along_x, along_y), drop = (d.depth - a.depth + c.depth - b.depth) / 2 * depth_unit;
  const double to_the_right = (down_x * along_y - down_y * along_x) / length, width = std::hypot(to_the_right, drop);
  if (!(length > 0 && width > 0 && std::isfinite(length + width))) fail("its corners make no rectangle");
  const bool runs_backwards = to_the_right < -0.02 * width;  // An upright one may lean by the rounding of its corners.
  return {.x = (a.lon + b.lon + c.lon + d.lon) / 4,
          .y = lat,
          .depth = (a.depth + b.depth + c.depth + d.depth) / 4 * depth_unit,
          .strike = std::fmod(std::atan2(along_x, along_y) / degree + (runs_backwards ? 540 : 360), 360),
          .dip = std::atan2(drop, std::abs(to_the_right)) / degree,
          .length = length,
          .width = width,
          .reference = "centroid"};
}

std::optional<double> property(const json& feature, std::initializer_list<const char*> keys) {
  const json& properties = feature.at("properties");
  for (const char* key : keys) {
    if (properties.contains(key) && !properties[key].is_null()) return properties[key].get<double>();
  }
  return std::nullopt;
}

/// Calls `visit(feature, number)` for each polygon, and blames it for any failure.
template <class Visit>
void for_each_polygon(const json& features, const std::string& name, const Visit& visit) {
  int number = 0;
  for (const json& feature : features) {
    try {
      ++number;
      if (feature.at("geometry").at("type") != "Point") visit(feature, number);
    } catch (const json::exception& error) {
      fail("{}: feature {} is no subfault of an FFM.geojson ({})", name, number, printable(error.what(), 120));
    } catch (const Error& error) {
      fail("{}: feature {} is no subfault of an FFM.geojson: {}", name, number, error.what());
    }
  }
}

}  // namespace

std::vector<FaultRecord> parse_ffm(std::string_view text, const std::string& name) {
  json document;
  try {
    document = json::parse(text);
  } catch (const json::exception& error) {
    fail("{}: it is damaged JSON ({}); download it again", name, printable(error.what(), 160));
  }
  if (!document.contains("features") || !document["features"].is_array())
    fail("{}: this JSON has no \"features\"; take FFM.geojson from the downloads of the finite-fault model", name);

  double deepest = 0;
  for_each_polygon(document["features"], name, [&](const json& feature, int) {
    for (const Corner& corner : corners_of(feature.at("geometry"))) deepest = std::max(deepest, corner.depth);
  });
  const double depth_unit = deepest < 800 ? 1e3 : 1;  // No rupture is deeper than so many km, or as shallow in metres.

  std::vector<FaultRecord> faults;
  std::vector<double> moments;
  for_each_polygon(document["features"], name, [&](const json& feature, int number) {
    FaultRecord& fault = faults.emplace_back(rectangle_of(corners_of(feature.at("geometry")), depth_unit));
    const auto slip = property(feature, {"slip"}), rake = property(feature, {"rake"});
    if (!slip || !rake) fail("it has no {}", slip ? "rake" : "slip");
    fault.slip = *slip;
    fault.rake = *rake;
    fault.rupture_time = property(feature, {"trup", "t_rup"}).value_or(0);
    fault.rise_time = property(feature, {"rise", "t_rise", "trise"}).value_or(0);
    fault.line = number;
    if (const auto moment = property(feature, {"sf_moment"})) moments.push_back(*moment);
  });
  take_moments(faults, moments, name);
  return faults;
}

}  // namespace shoal::io
