#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace shoal::io {

/// Evenly spaced positions in ascending order.
struct Axis {
  double first = 0;
  double step = 1;
  std::int64_t count = 1;

  double at(std::int64_t i) const { return first + step * static_cast<double>(i); }
  double last() const { return at(count - 1); }
};

/// The positions of a raster's samples, or of a model's cell centres. Values on a lattice are stored row by row,
/// south row first and west to east. A 1-D model has one row.
struct Lattice {
  Axis x, y;
  bool geographic = false;  ///< x and y are degrees east and north.
  /// The rows and columns at each side that have no values in this process, since other ranks hold them.
  std::int64_t rows_south = 0, rows_north = 0, columns_west = 0, columns_east = 0;

  /// Of those that do have values.
  std::int64_t rows() const { return y.count - rows_south - rows_north; }
  std::int64_t columns() const { return x.count - columns_west - columns_east; }
  std::int64_t size() const { return columns() * rows(); }
};

/// From the first position to the last, for messages: "x 0 to 5, y 0 to 3".
std::string describe_extent(const Lattice& lattice);

/// Reverses the order of the rows.
void flip_rows(std::span<double> values, std::int64_t columns);

}  // namespace shoal::io
