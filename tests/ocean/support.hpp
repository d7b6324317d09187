#pragma once

#include <numbers>
#include <shoal/grid.hpp>

#include "core/fixture.hpp"

namespace shoal::test {

using std::numbers::pi;
inline constexpr Topology wraps = Topology::periodic, walls = Topology::bounded;

inline double largest(const Field& f) { return amax(abs(f.values())).item(); }

inline double largest_difference(const Doubles& a, const Doubles& b) {
  double difference = a.size() == b.size() ? 0 : INFINITY;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (!(std::abs(a[i] - b[i]) <= difference)) difference = std::isnan(a[i] - b[i]) ? INFINITY : std::abs(a[i] - b[i]);
  }
  return difference;
}

/// From `bottom` to 0, with cells that thin smoothly towards the top.
inline GridAxis stretched_axis(int cells, double bottom = -1) {
  Doubles faces;
  for (int k = cells; k >= 0; --k) faces.push_back(bottom * std::sinh(1.5 * k / cells) / std::sinh(1.5));
  return GridAxis::stretched(faces);
}

/// Each of the 26 mixes of bounded, periodic and flat axes.
inline std::vector<Geometry> every_mix(int nx, int ny, int nz) {
  std::vector<Geometry> mixes;
  for (int mix = 0; mix < 26; ++mix) {
    mixes.push_back({{0, 1, nx, static_cast<Topology>(mix % 3)},
                     {0, 2, ny, static_cast<Topology>(mix / 3 % 3)},
                     {-0.7, 0, nz, static_cast<Topology>(mix / 9)}});
  }
  return mixes;
}

inline std::string label(const Geometry& geometry) {
  std::string text;
  for (const GridAxis& axis : {geometry.x, geometry.y, geometry.z}) {
    text += (axis.is_stretched() ? 'S' : "BPF"[static_cast<int>(axis.topology())]) + std::to_string(axis.cells());
  }
  return text;
}

}  // namespace shoal::test
