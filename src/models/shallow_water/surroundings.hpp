#pragma once

#include "models/shallow_water/perimeter.hpp"

namespace shoal::models {

/// A grid's water at one moment, as other grids see it.
struct Snapshot {
  Field surface;  ///< Above sea level. Where dry it is the ground, and a fixed coast is a cliff that nothing tops.
  Field depth;
  std::array<Field, 2> flow;       ///< For each metre of width, along x and y, at the centres.
  std::array<Field, 2> face_flow;  ///< Each on its own faces.
  bool has_fixed_coast = false;    ///< If so, `depth` is that of the still water.
};

/// How a nest lies in its parent.
struct Footprint {
  Footprint(const Grid& parent, const Grid& nest);

  [[nodiscard]] std::int64_t ratio(Axis axis) const { return fine_cells.count(axis) / cells.count(axis); }
  /// Values on the nest's cells, as so many slices that have one for each of the parent's cells along an axis.
  [[nodiscard]] std::vector<Expr> strands(const Expr& values, Axis axis) const;

  CellBlock cells, fine_cells;
  /// The sides that face the parent's water, and not the outside of the domain: in its cells, and in the nest's.
  Perimeter coarse, fine;
};

/// The water just beyond one side of a nest, in the shape of that edge.
struct Outside {
  Expr surface;
  Expr most_depth;  ///< Where the nest's ground lies lower than this allows, the ground steps up beyond the side.
  std::array<Expr, 2> velocity;
  Expr most_inflow;  ///< For each metre of width. At this rate the nest would just drain the parent's cell.
};

/// What a nest knows of its parent: the water on its perimeter, before and after the parent's step.
///
/// The nest takes from it only the wave that comes in, as at an open side, so what is too short for the parent leaves
/// without an echo.
class Surroundings {
 public:
  Surroundings(const Grid& parent, const Footprint& footprint, double gravity);

  /// The statements that take the parent's water, and keep what was taken last as the start of the window.
  /// `spare` is the volume for each metre of the perimeter that the parent's cells outside it can give.
  void sample(const Snapshot& parent, const Snapshot& nest, const Expr& spare);
  void set_window(double start, double end);
  /// The statements that interpolate to a time in the window, and to the nest's faces.
  void update(const Expr& time);

  [[nodiscard]] bool has(const GridSide& side) const { return footprint_.fine.has(side); }
  [[nodiscard]] Outside at(const GridSide& side) const;
  /// The Courant number, in the nest's cells, of a step of one second. It limits the step of a nest that is still dry.
  [[nodiscard]] Expr signal_rate() const { return rate_; }

 private:
  enum Part : std::uint8_t { surface, depth, normal, tangent, parts };
  using Lines = std::array<Array<Dynamic>, parts>;

  /// The nest's mean depth along each coarse face, if its surface were at `heights` and it were at most so deep.
  [[nodiscard]] Expr nests_depth(const Snapshot& nest, const Expr& heights, const Expr& most) const;

  Footprint footprint_;
  double gravity_;
  std::array<double, 2> inverse_spacing_{};
  Lines start_, end_, now_;
  Array<Dynamic> coarse_inflow_, most_inflow_, rate_;
  Array<Dynamic> parent_face_, offset_;  // Of each fine face; the offset from the middle is in coarse faces.
  Array<Dynamic> faces_x_;               // Whether each coarse face is across x.
  Param<double> start_time_, inverse_span_ = 1;
};

}  // namespace shoal::models
