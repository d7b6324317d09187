#pragma once

#include <array>
#include <optional>
#include <shoal/grid.hpp>

namespace shoal::models {

/// The water in the cells. Depth would lose a small wave over a deep sea to rounding, and the height of the surface
/// would lose a thin flood on high ground, so `w` is measured from whichever is higher: sea level or the ground.
struct Water {
  Field w;
  std::array<Field, 2> flow;  ///< Along x and y, for each metre of width.
};

/// The sea beyond an open side, with the shape of that edge.
struct OpenSea {
  Expr w;
  std::array<Expr, 2> velocity;
  /// Under a sheet of water, how much the ground goes on rising from cell to cell along the axis. Else it is level.
  std::optional<Expr> climb;
  /// Where the water ends at the side. Waves may leave there, but nothing comes in.
  std::optional<Expr> reservoir;
  /// Beyond a side of a nest: the depth, which may be less than down to the ground inside; and the most that may flow
  /// in for each metre of width.
  std::optional<Expr> depth, most_inflow;
  /// In place of all else: the flow along the axis, for each metre of width. Where it is zero, the side is a wall.
  std::optional<Expr> discharge;
};

struct Sphere {
  Expr curvature;               ///< tan(latitude) / radius
  Expr south_face, north_face;  ///< Their lengths over the width of the cell.
};

/// All else that a step depends on.
struct Basin {
  Field bed;  ///< Above sea level.
  double gravity = 0, dry_depth = 0;
  std::optional<Expr> friction;  ///< g n^2
  std::optional<Expr> coriolis;  ///< f
  std::optional<Sphere> sphere;
  /// By axis and side. A bounded side without one is a wall.
  std::array<std::array<std::optional<OpenSea>, 2>, 2> beyond;
};

Field depth_of(const Field& w, const Basin& basin);
/// Zero where it is dry.
std::array<Field, 2> velocity_of(const Water& water, const Basin& basin);
/// The Courant number of a step of one second.
Field signal_rate(const Water& water, const Basin& basin);

struct Advance {
  Water water;
  std::array<Field, 2> face_flow;  ///< What crossed the faces along x and y, for each second and metre of width.
};

/// The water one step later, as one lazy stencil that reaches three cells.
Advance advanced(const Water& water, const Basin& basin, const Expr& dt);

/// h^(-4/3), within 0.011% from a micrometre to 12 km. Unlike pow, it has the same bits on every device.
Expr friction_power(const Expr& h);

}  // namespace shoal::models
