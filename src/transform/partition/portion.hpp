#pragma once

#include "transform/partition/halos.hpp"
#include "transform/partition/router.hpp"

namespace shoal::partition {

/// The cells that one routine answers for: a rank's subdomain, its interior, or one of its boundary regions.
struct Portion {
  using Ranges = PerCut<ir::Interval>;

  Ranges cells{};
  /// The same, but without end where the array ends, so that every index belongs to just one portion.
  Ranges territory{};
  bool is_boundary = false;

  static Portion subdomain_of(const Halos& halos, int rank);
  /// The piece of this one that has those cells.
  [[nodiscard]] Portion piece(const Ranges& inner) const;
  [[nodiscard]] ir::Interval widened(std::size_t cut, const Halo& halo) const {
    return {cells[cut].first + halo[cut].first, cells[cut].last + halo[cut].last};
  }
};

/// A portion and a halo, as a box of an array with such cuts.
ir::Box box_of(const ir::Layout& whole, const Cuts& cuts, const Portion& portion, const Halo& halo);
/// The range of a stage's coordinates in a portion. Along a periodic cut it may pass the ends.
ir::Box range_of(const Halos& halos, const Portion& portion, std::size_t stage);

/// Where a routine finds each array of its stages.
struct Places {
  std::map<int, Placed> arrays;        ///< Windows, and the targets of partial reductions.
  std::map<ir::Value, Placed> copies;  ///< For each far load.
  std::map<int, Log> logs;
};

/// Places::arrays, in the arrays' own memories.
std::map<int, Placed> windows_in_place(Context& context, const Halos& halos, const Portion& portion);

/// The stages on one portion. Every field's window starts at the same cell, so the routine is the same stencil on a
/// smaller grid, and the planner fuses and blocks it as it would the whole.
Routine make_routine(const Context& context, const Halos& halos, const Portion& portion, const Places& places);

}  // namespace shoal::partition
