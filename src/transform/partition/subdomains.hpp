#pragma once

#include "ir/program.hpp"
#include "support/ranks.hpp"

/// Where the elements of a distributed array lie. Some of its axes are cut into shares, and each rank owns the
/// subdomain that has one share of each. It stores the subdomain between margins, which programs fill with halos. Every
/// rank has all of an array without axes.
namespace shoal::partition {

/// A shorter axis has no halos that wrap around.
inline constexpr std::int64_t shortest_periodic_axis = 16;
/// Axes whose lengths differ by no more are staggered on one grid, and their shares all but coincide.
inline constexpr std::int64_t most_stagger = 2;

/// A halo of one cell for so many of a share costs little to store, and to compute twice.
inline constexpr std::int64_t share_per_halo = 16;

/// Whether an axis is so short, beside a longer one, that it is taken to count components and not cells.
bool counts_components(const Shape& shape, std::size_t axis);

/// Shares follow each other and differ by one cell at most. Some are empty if there are more parts than cells.
ir::Interval share_of(std::int64_t length, int part, int parts);

/// An axis that ranks divide.
struct Cut {
  int axis = 0;
  std::int64_t length = 0;
  int parts = 1;
  int ranks_to_a_part = 1;  ///< So many consecutive ranks have the same share.
  std::int64_t margin = 0;  ///< The cells that are stored on either side of a share.

  [[nodiscard]] int part_of(int rank) const { return rank / ranks_to_a_part % parts; }
  [[nodiscard]] ir::Interval share(int rank) const { return share_of(length, part_of(rank), parts); }
};
using Cuts = std::vector<Cut>;

/// In the order of the axes.
Cuts cuts_of(const ir::Layout& whole, int ranks);
/// Whether they have the same parts in the same order, and lengths that differ by `stagger` at most.
bool are_alike(const Cuts& a, const Cuts& b, std::int64_t stagger);

ir::Box whole_of(const Shape& shape);
/// The elements that `rank` owns.
ir::Box owned_by(const ir::Layout& whole, int rank, int ranks);
Shape shape_of(const ir::Box& box, int axes);
/// Moves the start of the last axis of space down to where whole vectors start, the same place in every array.
ir::Box aligned(ir::Box box, const ir::Layout& whole);

/// A box of a distributed array in one rank's memory.
struct Patch {
  ir::Box box;
  ir::Layout layout;  ///< Its element 0 is the box's first.

  /// In memory of its own.
  static Patch alone(DType type, const ir::Box& box, int axes);
  /// The layout of a box within this one.
  [[nodiscard]] ir::Layout layout_of(const ir::Box& inner) const;
  /// Such a box. Kernels can't take an empty array, so an axis without cells gets one that holds nothing of use.
  [[nodiscard]] Patch within(ir::Box inner) const;
};

/// What this rank stores of an array that is laid out as `whole` on one device: its subdomain and the margins.
Patch stored_patch(const ir::Layout& whole, Ranks ranks);

}  // namespace shoal::partition
