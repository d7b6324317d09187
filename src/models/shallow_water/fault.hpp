#pragma once

#include <array>
#include <span>

#include "io/raster/lattice.hpp"
#include "io/table/records.hpp"
#include "models/shallow_water/okada.hpp"

namespace shoal::models {

/// A fault plane placed on the map.
class Fault {
 public:
  /// `radius` is the planet's where positions are degrees, and 0 where they are metres.
  /// A record that describes no buried plane is an Error.
  Fault(const io::FaultRecord& record, double radius);

  [[nodiscard]] const io::FaultRecord& record() const { return record_; }

  /// The lasting rise of the ground.
  [[nodiscard]] double uplift(double x, double y) const;
  /// From a point on the ground to the plane, in degrees of latitude or in metres, like positions.
  [[nodiscard]] double distance(double x, double y) const;

  /// From its centroid to another's.
  [[nodiscard]] double metres_to(const Fault& other) const;
  /// The centroids of equal parts, along the strike and then down the dip.
  [[nodiscard]] std::vector<io::FaultRecord> divided(std::int64_t along, std::int64_t down) const;

  /// A few points over the ground that moves most.
  [[nodiscard]] io::Lattice surroundings() const;
  /// Slip times area, in cubic metres.
  [[nodiscard]] double potency() const;

  [[nodiscard]] double starts() const { return rupture_time_; }
  [[nodiscard]] double ends() const { return rupture_time_ + rise_time_; }
  /// The share of the slip that has happened by `time`.
  [[nodiscard]] double progress(double time) const;

 private:
  struct Point {
    double along, across;  ///< In Okada's frame.
  };

  [[nodiscard]] Point local(double x, double y) const;
  /// The place and depth of a point of the plane, given as shares of its length and of its width from the top.
  [[nodiscard]] std::array<double, 3> point_at(double along, double down) const;

  io::FaultRecord record_;
  Dislocation source_;
  double x_, y_;  ///< The middle of the bottom edge.
  double metres_per_degree_;
  double sin_strike_, cos_strike_, cos_dip_;
  double rupture_time_, rise_time_;
};

/// Mw of all the faults together.
double moment_magnitude(std::span<const Fault> faults);

}  // namespace shoal::models
