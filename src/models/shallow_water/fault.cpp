#include "models/shallow_water/fault.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/fail.hpp"

namespace shoal::models {
namespace {

double radians(double degrees) { return degrees * std::numbers::pi / 180; }

/// The share of the width that lies below the point that a record gives.
double share_below(const std::string& reference) {
  if (reference == "top center") return 1;
  if (reference == "centroid") return 0.5;
  if (reference == "bottom center") return 0;
  fail(R"(the reference is "{:.40}", but must be "top center", "centroid" or "bottom center")", reference);
}

void check(const io::FaultRecord& record, bool geographic) {
  if (!(record.length > 0 && record.width > 0)) fail("length and width must be above zero");
  if (!(record.dip >= 0 && record.dip <= 90))
    fail("the dip is {:g}, but must lie between 0 and 90 degrees", record.dip);
  if (record.depth < 0) fail("the depth is {:g} m, but depths count downwards from the surface", record.depth);
  if (record.rupture_time < 0 || record.rise_time < 0) fail("rupture_time and rise_time can't be negative");
  if (geographic && !(std::abs(record.y) < 90)) fail("the latitude is {:g}: are lon and lat swapped?", record.y);
}

}  // namespace

Fault::Fault(const io::FaultRecord& record, double radius)
    : metres_per_degree_(radians(radius)),
      sin_strike_(std::sin(radians(record.strike))),
      cos_strike_(std::cos(radians(record.strike))),
      cos_dip_(std::cos(radians(record.dip))),
      rupture_time_(record.rupture_time),
      rise_time_(record.rise_time) {
  check(record, radius > 0);
  const double below = share_below(record.reference), height = record.width * std::sin(radians(record.dip));
  top_depth_ = record.depth - (1 - below) * height;
  // Published tables round their depths, which can lift a top edge just out of the ground.
  if (top_depth_ < -0.01 * height) {
    fail("the top edge lies {:.0f} m above the ground: check the depth, its unit and the reference", -top_depth_);
  }
  top_depth_ = std::max(top_depth_, 0.0);
  source_ = {.length = record.length,
             .width = record.width,
             .depth = top_depth_ + height,
             .dip = record.dip,
             .strike_slip = record.slip * std::cos(radians(record.rake)),
             .dip_slip = record.slip * std::sin(radians(record.rake))};

  const double down_dip = below * record.width * cos_dip_;
  x_ = record.x + down_dip * cos_strike_ / (radius > 0 ? metres_per_degree_ * std::cos(radians(record.y)) : 1);
  y_ = record.y - down_dip * sin_strike_ / (radius > 0 ? metres_per_degree_ : 1);
}

Fault::Point Fault::local(double x, double y) const {
  double east = x - x_, north = y - y_;
  if (metres_per_degree_ > 0) {
    east = std::remainder(east, 360) * metres_per_degree_ * std::cos(radians(y));
    north *= metres_per_degree_;
  }
  return {east * sin_strike_ + north * cos_strike_ + source_.length / 2, north * sin_strike_ - east * cos_strike_};
}

double Fault::uplift(double x, double y) const {
  const Point point = local(x, y);
  return okada(source_, point.along, point.across).z;
}

double Fault::progress(double time) const {
  return time >= ends() ? 1 : time <= starts() ? 0 : (time - starts()) / rise_time_;
}

/// The uplift changes over distances like that to the fault.
bool Fault::is_smooth_over(const io::Lattice& cells, const Block& block) const {
  constexpr double blocks_away = 32;
  const Point corner = local(cells.x.at(block.west), cells.y.at(block.south));
  const double width = cells.x.at(block.east - 1) - cells.x.at(block.west);
  const double height = cells.y.at(block.north - 1) - cells.y.at(block.south);
  const double size = std::max(width, height) * (metres_per_degree_ > 0 ? metres_per_degree_ : 1);
  const double distance =
      std::hypot(corner.along - std::clamp(corner.along, 0.0, source_.length),
                 corner.across - std::clamp(corner.across, 0.0, source_.width * cos_dip_), top_depth_);
  return size * blocks_away < distance;
}

void Fault::add_block(const io::Lattice& cells, const Block& block, double share, std::span<double> heights) const {
  const auto [west, east, south, north] = block;
  const std::int64_t columns = east - west, rows = north - south;
  if (std::max(columns, rows) > 2 && !is_smooth_over(cells, block)) {
    const bool wide = columns >= rows;
    const std::int64_t cut = wide ? west + columns / 2 : south + rows / 2;
    add_block(cells, wide ? Block{west, cut, south, north} : Block{west, east, south, cut}, share, heights);
    add_block(cells, wide ? Block{cut, east, south, north} : Block{west, east, cut, north}, share, heights);
    return;
  }
  const auto at = [&](std::int64_t i, std::int64_t j) { return share * uplift(cells.x.at(i), cells.y.at(j)); };
  const auto fraction = [](std::int64_t k, std::int64_t count) {
    return static_cast<double>(k) / static_cast<double>(std::max<std::int64_t>(count - 1, 1));
  };
  const double south_west = at(west, south), south_east = columns > 1 ? at(east - 1, south) : south_west;
  const double north_west = rows > 1 ? at(west, north - 1) : south_west;
  const double north_east = rows == 1 ? south_east : columns == 1 ? north_west : at(east - 1, north - 1);
  for (std::int64_t j = 0; j < rows; ++j) {
    const double left = std::lerp(south_west, north_west, fraction(j, rows));
    const double rise = (std::lerp(south_east, north_east, fraction(j, rows)) - left) * fraction(1, columns);
    double* row = &heights[static_cast<std::size_t>((south + j) * cells.x.count + west)];
    for (std::int64_t i = 0; i < columns; ++i) row[i] += left + rise * static_cast<double>(i);
  }
}

void Fault::add_uplift(const io::Lattice& cells, double share, std::span<double> heights) const {
  add_block(cells, {0, cells.x.count, 0, cells.y.count}, share, heights);
}

}  // namespace shoal::models
