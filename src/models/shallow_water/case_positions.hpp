#pragma once

#include "models/shallow_water/case.hpp"

/// Where a case places its faults and gauges.
namespace shoal::models {

/// Whether a table places something by longitude and latitude on a plane that has a coordinate system.
bool needs_projecting(const Entry& table, const io::Projection& project);
/// Checks the keys of a table that has a position, and reads that as it is written.
io::MapPoint read_position(const Entry& table, const Geometry& geometry, const io::Projection& project,
                           Words other_keys);
/// A longitude in the grid's own convention; on a plane, x as it is.
double grid_longitude(double x, const Geometry& geometry);
bool covers(const GridAxis& axis, double position);
std::string extent_text(const Geometry& geometry);

}  // namespace shoal::models
