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
  if (reference == "bottom center" || reference == "noaa sift") return 0;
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
    : record_(record),
      metres_per_degree_(radians(radius)),
      sin_strike_(std::sin(radians(record.strike))),
      cos_strike_(std::cos(radians(record.strike))),
      cos_dip_(std::cos(radians(record.dip))),
      rupture_time_(record.rupture_time),
      rise_time_(record.rise_time) {
  check(record, radius > 0);
  const double below = share_below(record.reference), height = record.width * std::sin(radians(record.dip));
  // SIFT gives the position of the bottom edge, but the depth of the top.
  const double top_depth = record.depth - (record.reference == "noaa sift" ? 0 : (1 - below) * height);
  // Published tables round their depths, which can lift a top edge just out of the ground.
  if (top_depth < -0.01 * height) {
    fail("the top edge lies {:.0f} m above the ground: check the depth, its unit and the reference", -top_depth);
  }
  source_ = {.length = record.length,
             .width = record.width,
             .depth = std::max(top_depth, 0.0) + height,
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

std::array<double, 3> Fault::point_at(double along, double down) const {
  const double ahead = (along - 0.5) * source_.length, up_dip = (1 - down) * source_.width;
  const double east = ahead * sin_strike_ - up_dip * cos_dip_ * cos_strike_;
  const double north = ahead * cos_strike_ + up_dip * cos_dip_ * sin_strike_;
  const double depth = source_.depth - up_dip * std::sin(radians(source_.dip));
  if (metres_per_degree_ == 0) return {x_ + east, y_ + north, depth};
  const double latitude = y_ + north / metres_per_degree_;
  return {x_ + east / (metres_per_degree_ * std::cos(radians(latitude))), latitude, depth};
}

double Fault::metres_to(const Fault& other) const {
  const auto [x, y, depth] = point_at(0.5, 0.5);
  const auto [other_x, other_y, other_depth] = other.point_at(0.5, 0.5);
  if (metres_per_degree_ == 0) return std::hypot(x - other_x, y - other_y, depth - other_depth);
  const double east = std::remainder(x - other_x, 360) * std::cos(radians((y + other_y) / 2));
  return std::hypot(east * metres_per_degree_, (y - other_y) * metres_per_degree_, depth - other_depth);
}

std::vector<io::FaultRecord> Fault::divided(std::int64_t along, std::int64_t down) const {
  const auto middle = [](std::int64_t k, std::int64_t count) {
    return (static_cast<double>(k) + 0.5) / static_cast<double>(count);
  };
  std::vector<io::FaultRecord> parts(static_cast<std::size_t>(along * down), record_);
  for (std::int64_t k = 0; io::FaultRecord & part : parts) {
    const auto [x, y, depth] = point_at(middle(k % along, along), middle(k / along, down));
    part.x = x;
    part.y = y;
    part.depth = depth;
    part.length /= static_cast<double>(along);
    part.width /= static_cast<double>(down);
    part.reference = "centroid";
    ++k;
  }
  return parts;
}

double Fault::uplift(double x, double y) const {
  const Point point = local(x, y);
  return okada(source_, point.along, point.across).z;
}

io::Lattice Fault::surroundings() const {
  const auto around = [](double middle, double reach) {
    constexpr std::int64_t points = 16;
    return io::Axis{middle - reach, 2 * reach / (points - 1), points};
  };
  const double reach = std::hypot(source_.length / 2, source_.width) + source_.depth;
  if (metres_per_degree_ == 0) return {around(x_, reach), around(y_, reach)};
  const double degrees = reach / metres_per_degree_;
  return {around(x_, degrees / std::cos(radians(y_))), around(y_, degrees), true};
}

double Fault::potency() const {
  return std::hypot(source_.strike_slip, source_.dip_slip) * source_.length * source_.width;
}

double Fault::progress(double time) const {
  return time >= ends() ? 1 : time <= starts() ? 0 : (time - starts()) / rise_time_;
}

double Fault::distance(double x, double y) const {
  const auto [along, across] = local(x, y);
  const double sin_dip = std::sqrt(1 - cos_dip_ * cos_dip_), up_dip = across * cos_dip_ + source_.depth * sin_dip;
  const double metres =
      std::hypot(along - std::clamp(along, 0.0, source_.length), up_dip - std::clamp(up_dip, 0.0, source_.width),
                 across * sin_dip - source_.depth * cos_dip_);
  return metres_per_degree_ > 0 ? metres / metres_per_degree_ : metres;
}

double moment_magnitude(std::span<const Fault> faults) {
  double moment = 0;
  for (const Fault& fault : faults) moment += fault.record().rigidity * fault.potency();
  return (std::log10(moment) - 9.1) / 1.5;
}

}  // namespace shoal::models
