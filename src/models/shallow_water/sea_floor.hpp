#pragma once

#include <map>
#include <optional>
#include <vector>

#include "io/raster/dtopo.hpp"
#include "models/shallow_water/uplift.hpp"

namespace shoal::models {

/// The motion of the ground, cut into sudden moves. Steps then cost nothing extra once the earthquake is over.
class SeaFloor {
 public:
  /// Gradual motion is cut into moves about `spacing` apart, or into `max_moves`.
  SeaFloor(std::vector<Fault> faults, std::optional<io::Dtopo> dtopo, const io::Lattice& cells, double spacing);

  static constexpr int max_moves = 200;

  /// When the ground moves, in order.
  [[nodiscard]] const std::vector<double>& times() const { return times_; }
  /// How far each cell rises in one move: all the motion that is nearer to its time than to another's.
  [[nodiscard]] std::vector<double> rise(std::size_t move);

 private:
  /// The weight of each of the file's frames in the displacement at `time`.
  [[nodiscard]] std::vector<double> frame_weights(double time) const;

  std::vector<Fault> faults_;
  std::map<std::size_t, Uplift> slipping_;  // Of the faults that have begun to slip and not ended.
  std::optional<io::Dtopo> dtopo_;
  io::Lattice cells_;
  std::vector<double> times_;
};

}  // namespace shoal::models
