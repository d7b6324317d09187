#pragma once

#include "schedule/tiles/chain.hpp"

namespace shoal::schedule {

/// Which tests of position a stretch of code makes: none, those along the side axes, or all.
enum class Region : std::uint8_t { inner, side, general };

/// A chain's stages for each region, and where the simpler ones don't hold.
class Regions {
 public:
  Regions(ir::Graph& graph, const Chain& chain, ir::Uses side_axes);

  [[nodiscard]] ir::Value value(Region region, int stage) const {
    return values_[static_cast<std::size_t>(region)][static_cast<std::size_t>(stage)];
  }
  /// Those of every stage; no_value for the inputs.
  [[nodiscard]] const std::vector<ir::Value>& values(Region region) const {
    return values_[static_cast<std::size_t>(region)];
  }
  /// Sorted and apart. Cells in a side axis's zones need Region::side; those in another's, Region::general.
  [[nodiscard]] const std::vector<ir::Interval>& zones(int axis) const { return zones_[axis]; }

 private:
  std::array<std::vector<ir::Value>, 3> values_;
  PerAxis<std::vector<ir::Interval>> zones_;
};

/// The axis whose bare coordinate a node tests, if it is such a test.
std::optional<int> tested_axis(const ir::Graph& graph, ir::Value value);
/// The cells that pass such a test.
ir::Interval passing_cells(const ir::Node& test);

}  // namespace shoal::schedule
