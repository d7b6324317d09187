#pragma once

#include "schedule/loops/loop_kernel.hpp"

/// A periodic row needs no peeled edges. Each address along it is linear but for one jump, at its seam:
///
///     f[(i + 1) mod 256]    becomes    f[i + 1 - 256 * (i >= 255)]
///
/// so a vector that straddles the seam is two partial loads, and a GPU's vector lies on one side of it.
namespace shoal::schedule {

struct Seam {
  std::int64_t at = 0;              ///< The first position past the jump.
  std::int64_t jump = 0;            ///< In elements.
  ir::Value before = ir::no_value;  ///< The address without the jump.
};

/// Puts the wraps of a flat part along `axis` in that form.
void expose_seams(ir::Graph& graph, Part& part, int axis);

/// The seam of an address that otherwise moves by one along `axis`.
std::optional<Seam> seam_of(ir::Graph& graph, ir::Value address, int axis);

/// The longest run of a part along `axis` in which no address jumps.
ir::Interval run_between_seams(ir::Graph& graph, const Part& part, int axis);

/// Moves `roots` to the cell `distance` further along `axis`, from positions in `range` that are multiples of `width`.
/// Seams that those positions can't tell apart become one value.
void move_along(ir::Graph& graph, std::span<ir::Value> roots, int axis, int distance, ir::Interval range,
                int width = 1);

}  // namespace shoal::schedule
