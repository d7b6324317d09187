#pragma once

#include "ir/program.hpp"

/// Where the elements of a distributed array lie. Its first axis, the rows, is cut into one share for each rank, which
/// stores it between two margins that programs fill with halos. Every rank has all of an array without axes.
namespace shoal::distribute {

struct Ranks {
  int mine = 0;
  int count = 1;
};

/// An array with fewer rows has no margins beyond its ends, and so no halos that wrap around.
inline constexpr std::int64_t shortest_ring = 16;

/// Shares follow each other and differ by one row at most. Some are empty if there are more ranks than rows.
ir::Interval share_of(std::int64_t rows, int rank, int ranks);
/// The rows in each margin.
std::int64_t margin_of(std::int64_t rows, int ranks);

/// The elements that `rank` owns.
ir::Box owned_by(const Shape& shape, int rank, int ranks);
/// The first `axes` axes of both.
ir::Box intersection(ir::Box a, const ir::Box& b, int axes);
Shape shape_of(const ir::Box& box, int axes);

/// A box of a distributed array in one rank's memory.
struct Part {
  ir::Box box;
  ir::Layout layout;  ///< Its element 0 is the box's first.

  /// The layout of a box within this one.
  [[nodiscard]] ir::Layout layout_of(const ir::Box& inner) const;
};

/// What this rank stores of an array that is laid out as `whole` on one device: its share and the margins.
Part stored_part(const ir::Layout& whole, Ranks ranks);
/// Some of those rows. Kernels can't take an empty array, so no rows become one that holds nothing of use.
Part stored_rows(const ir::Layout& whole, Ranks ranks, ir::Interval rows);

}  // namespace shoal::distribute
