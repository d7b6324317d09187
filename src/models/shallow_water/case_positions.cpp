#include "models/shallow_water/case_positions.hpp"

#include <fmt/core.h>

#include <cmath>

namespace shoal::models {

using io::Measure;

bool needs_projecting(const Entry& table, const io::Projection& project) { return project && table.find("lon"); }

io::MapPoint read_position(const Entry& table, const Geometry& geometry, const io::Projection& project,
                           Words other_keys) {
  const bool sphere = geometry.radius > 0 || needs_projecting(table, project);
  const std::string_view x = sphere ? "lon" : "x", y = sphere ? "lat" : "y";
  if (const auto wrong = table.find(sphere ? "x" : "lon"))
    wrong->refuse(fmt::format("this grid's positions are {} and {}; the keys of [grid] choose which", x, y));
  other_keys.insert(other_keys.begin(), {x, y});
  table.allow(other_keys);
  const Measure measure = sphere ? Measure::angle : Measure::length;
  const bool needs_y = geometry.y.topology() != Topology::flat || table.find(y);
  return {table.at(x).number(measure), needs_y ? table.at(y).number(measure) : 0};
}

double grid_longitude(double x, const Geometry& geometry) {
  if (geometry.radius == 0) return x;
  const double middle = (geometry.x.face(0) + geometry.x.face(geometry.x.cells())) / 2;
  return std::abs(x - middle) <= 180 ? x : middle + std::remainder(x - middle, 360);
}

bool covers(const GridAxis& axis, double position) {
  const double slack = 1e-6 * axis.width(0);
  return axis.topology() == Topology::flat ||
         (position >= axis.face(0) - slack && position <= axis.face(axis.cells()) + slack);
}

std::string extent_text(const Geometry& geometry) {
  const auto text = [](const GridAxis& axis) {
    return fmt::format("{:g} to {:g}", axis.face(0), axis.face(axis.cells()));
  };
  return text(geometry.x) + (geometry.y.topology() == Topology::flat ? "" : " by " + text(geometry.y));
}

}  // namespace shoal::models
