#pragma once

#include "distribute/halos.hpp"
#include "distribute/router.hpp"

namespace shoal::distribute {

/// The cells that one routine answers for: a rank's block, or a piece of it.
struct Region {
  using Ranges = PerCut<ir::Interval>;

  Ranges cells{};
  /// The same, but without end where the array ends, so that every index belongs to just one region.
  Ranges territory{};
  bool is_rim = false;

  static Region block_of(const Halos& halos, int rank);
  /// The piece of this one that has those cells.
  [[nodiscard]] Region piece(const Ranges& inner) const;
  [[nodiscard]] ir::Interval widened(std::size_t cut, const Halo& halo) const {
    return {cells[cut].first + halo[cut].first, cells[cut].last + halo[cut].last};
  }
};

/// A region and a halo, as a box of an array with such cuts.
ir::Box box_of(const ir::Layout& whole, const Cuts& cuts, const Region& region, const Halo& halo);
/// The range of a task's coordinates in a region. In a ring it may pass the ends.
ir::Box range_of(const Halos& halos, const Region& region, std::size_t task);

/// Where a routine finds each array of its tasks.
struct Places {
  std::map<int, Placed> arrays;        ///< Windows, and the targets of folds.
  std::map<ir::Value, Placed> copies;  ///< For each far load.
  std::map<int, Log> logs;
};

/// Places::arrays, in the arrays' own stores.
std::map<int, Placed> windows_in_place(Context& context, const Halos& halos, const Region& region);

/// The tasks on one region. Every field's window starts at the same cell, so the routine is the same stencil on a
/// smaller grid, and the planner fuses and blocks it as it would the whole.
Routine make_routine(const Context& context, const Halos& halos, const Region& region, const Places& places);

}  // namespace shoal::distribute
