#pragma once

#include <vector>

#include "ir/program.hpp"

/// The memory that loads or stores touch, when all their neighbours' reuse is served by a cache.
namespace shoal::measure {

inline constexpr double line_bytes = 64;

/// Evenly spaced elements, in several dimensions. Distances are in bytes.
struct Lattice {
  struct Axis {
    double stride = 0;
    double count = 1;
  };

  double element = 0;
  double first = 0;
  std::vector<Axis> axes;  ///< By growing stride.

  /// What is moved, if memory moves in pieces of `grain` bytes.
  [[nodiscard]] double bytes(double grain) const;
  [[nodiscard]] double end() const;
};

/// One load or store over a box.
struct Access {
  Lattice lattice;
  double lane_stride = 0;  ///< Bytes from one lane's element to the next's.
  bool gathers = false;    ///< Lanes take their addresses from data, so only their number is known.
};

/// Judges an address that is not linear, such as a periodic one, by the middle of the box.
Access access_of(const ir::Graph& graph, ir::Value load, const ir::Box& box, int lane_axis);

/// The union of the accesses to one buffer.
class Footprint {
 public:
  void add(const Lattice& lattice);
  [[nodiscard]] double bytes(double grain) const;

 private:
  std::vector<Lattice> pieces_;
};

}  // namespace shoal::measure
