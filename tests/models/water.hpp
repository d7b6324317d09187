#pragma once

// What the tests of the shallow-water model's public interface share.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <shoal/shallow_water.hpp>

namespace shoal::water {

using enum ShallowWater::Equations;
using enum ShallowWater::Quantity;
using Cells = ShallowWater::Cells;
using Function = std::function<double(double, double)>;

inline constexpr double g = 9.81, pi = std::numbers::pi;
inline constexpr Options untuned{.tune = false};

inline Grid grid_of(Geometry geometry) { return Grid(std::move(geometry), DType::float64); }
/// Small grids run sooner on the interpreter than their kernels compile.
inline Grid interpreted(Geometry geometry, DType precision = DType::float64) {
  return Grid(std::move(geometry), precision, "reference");
}

inline Cells cells_of(const Grid& grid, const Function& function) {
  Cells values;
  for (std::int64_t j = 0; j < grid[Axis::y].cells(); ++j) {
    for (std::int64_t i = 0; i < grid[Axis::x].cells(); ++i)
      values.push_back(function(grid[Axis::x].center(i), grid[Axis::y].center(j)));
  }
  return values;
}

/// The mean and the largest difference. A dry cell's missing value is left out.
struct Gap {
  double mean = 0, most = 0;
};
inline Gap gap(const Cells& a, const Cells& b) {
  Gap found;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const double difference = std::abs(a[k] - b[b.size() > 1 ? k : 0]);
    if (!std::isnan(difference))
      found = {found.mean + difference / static_cast<double>(a.size()), std::max(found.most, difference)};
  }
  return found;
}

inline double total(const Cells& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

inline ShallowWater::Setup walled(ShallowWater::Setup setup) {
  setup.west.wall = setup.east.wall = setup.south.wall = setup.north.wall = true;
  return setup;
}

/// Prints a figure for the validation page.
inline double noted(const char* name, double value) {
  std::cout << "  " << name << ": " << value << "\n";
  return value;
}

}  // namespace shoal::water
