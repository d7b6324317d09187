#pragma once

#include <shoal/grid.hpp>

namespace shoal::models {

/// The depth given to land: so far below zero that its mean with any sea is negative too.
inline constexpr double land = -1e30;

/// Where the linear equations have water, for the whole run. Heights are above sea level.
struct FixedCoast {
  Field depth;  ///< Of the still water, or `land`.
  /// Where water lies lower than the sea and apart from it, as in a polder's ditches, if it does anywhere.
  std::optional<Field> diked;
};

/// Ground below sea level is land if it starts dry and the sea can't reach it. Water on land is refused.
FixedCoast find_coast(const Field& bed, const Field& surface, double dry_depth);

}  // namespace shoal::models
