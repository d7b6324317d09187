#pragma once

// The sides of the grid, as both sets of equations see them.

#include <optional>
#include <shoal/shallow_water.hpp>
#include <string>

namespace shoal::models {

struct GridSide {
  Axis axis;
  Side side;

  /// "west"
  [[nodiscard]] const char* name() const;
  /// The axis that it runs along.
  [[nodiscard]] Axis along() const { return axis == Axis::x ? Axis::y : Axis::x; }
  /// What goes along `axis` as it goes into the grid, and the other way round.
  [[nodiscard]] Expr inwards(const Expr& amount) const { return side == Side::lower ? amount : -amount; }
  friend bool operator==(const GridSide&, const GridSide&) = default;
  template <class Setup>
  [[nodiscard]] auto& of(Setup& setup) const {
    if (axis == Axis::x) return side == Side::lower ? setup.west : setup.east;
    return side == Side::lower ? setup.south : setup.north;
  }
};

/// Whether a side has a wave, a level or a discharge.
inline bool is_forced(const ShallowWater::Edge& edge) { return edge.wave || edge.level || edge.discharge; }
/// Whether there is a tide, a river or rain.
bool has_sources(const ShallowWater::Setup& setup);

/// Those of the bounded axes.
std::vector<GridSide> sides_of(const Grid& grid);
/// Whether this side is left to its default, and so becomes a wall because an incoming wave or tide runs along it.
bool guides_a_wave(const ShallowWater::Setup& setup, const GridSide& side);
/// Makes walls of the sides that must be, and refuses those that contradict themselves.
void settle_sides(const Grid& grid, ShallowWater::Setup& setup);

/// Where the sea lies, and where it meets a side beyond which it is taken to be undisturbed.
class SeaEdges {
 public:
  SeaEdges(const Grid& grid, const ShallowWater::Setup& setup);

  /// If a disturbance of the sea is still large at such a side, so that part of its wave is missing, says where and
  /// how large: "is 2 m at the west side, and 5 m at its largest". Every rank must call it.
  [[nodiscard]] std::optional<std::string> cut(const ShallowWater::Cells& heights, double datum = 0) const;
  /// Leaves out the sides that `setup` says are open.
  void trust_open_sides(const ShallowWater::Setup& setup);

 private:
  Grid grid_;
  double negligible_;
  std::vector<GridSide> sides_;
  std::vector<bool> sea_;  // For own_cells().
};

}  // namespace shoal::models
