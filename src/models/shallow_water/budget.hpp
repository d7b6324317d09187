#pragma once

#include "models/shallow_water/perimeter.hpp"

namespace shoal::models {

/// The volume for each metre of width that crossed the faces along x, and along y, in one step.
using Crossings = std::array<Field, 2>;

/// Measures the water of one grid, leaving out the cells that its nests cover. All is summed in double.
class VolumeBudget {
 public:
  /// Unless it `counts`, a step notes nothing.
  VolumeBudget(const Grid& grid, const ShallowWater::Setup& setup, std::vector<CellBlock> covered, bool counts);

  /// The volume of water of these depths: over some cells, or over all that no nest covers.
  [[nodiscard]] Expr volume(const Expr& depths, const CellBlock& cells) const;
  [[nodiscard]] Expr volume(const Expr& depths) const;

  [[nodiscard]] bool counts() const { return counts_ && has_outlet(); }
  /// Whether any side lets water through.
  [[nodiscard]] bool has_outlet() const { return !sides_.empty(); }
  /// The statement that notes what crossed the sides of the domain in one step.
  void count(const Crossings& crossed);
  /// In m³.
  [[nodiscard]] double came_in() const { return counts() ? sum(totals_(0)).item() : 0; }
  [[nodiscard]] double went_out() const { return counts() ? sum(totals_(1)).item() : 0; }
  [[nodiscard]] View<Dynamic> state() const { return totals_; }

 private:
  Grid grid_;
  std::vector<CellBlock> covered_;
  bool counts_;
  Perimeter sides_;
  Array<double> areas_;
  Array<Dynamic> lengths_;  // Of the faces of the sides; 0 under a nest.
  Array<Dynamic> totals_;   // In and out, through each.
};

}  // namespace shoal::models
