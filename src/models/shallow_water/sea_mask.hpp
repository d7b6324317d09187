#pragma once

#include "models/shallow_water/surroundings.hpp"

namespace shoal::models {

/// Which cells of a grid start under water that is joined to the sea. Every rank has all of them.
class SeaMask {
 public:
  /// Of the outermost grid, whose sides must be settled.
  SeaMask(const Grid& grid, const ShallowWater::Setup& setup);
  /// Of a nest, whose sea is what the parent's reaches.
  SeaMask(const Grid& grid, const ShallowWater::Setup& setup, const SeaMask& parent, const Footprint& footprint);

  /// Lowers the first surface to the ground in every other body of water that has ground below sea level.
  void dry_the_rest(ShallowWater::Setup& setup);

 private:
  enum Kind : std::uint8_t { dry, high_water, low_water, sea, drained };

  void survey(const ShallowWater::Setup& setup);
  /// Gives a new kind to all the water that is joined to a cell, and says whether there was any.
  bool fill(std::int64_t row, std::int64_t column, Kind kind);
  bool fill_from_forced_sides(const ShallowWater::Setup& setup);
  [[nodiscard]] Kind& at(std::int64_t row, std::int64_t column) { return kinds_[cells_.index(row, column)]; }

  Grid grid_;
  CellBlock cells_;
  std::vector<Kind> kinds_;
  std::vector<float> depths_;  // Below sea level, while the sea is being found.
};

}  // namespace shoal::models
