#pragma once

#include <cstdint>
#include <shoal/grid.hpp>

namespace shoal::models {

/// Some rows and columns of a grid, each up to but without the second.
struct CellBlock {
  std::int64_t south = 0, north = 0, west = 0, east = 0;

  [[nodiscard]] std::int64_t size() const { return (north - south) * (east - west); }
  /// The place in the block of a row and column of the grid.
  [[nodiscard]] std::size_t index(std::int64_t row, std::int64_t column) const {
    return static_cast<std::size_t>((row - south) * (east - west) + column - west);
  }

  [[nodiscard]] std::int64_t first(Axis axis) const { return axis == Axis::x ? west : south; }
  [[nodiscard]] std::int64_t end(Axis axis) const { return axis == Axis::x ? east : north; }
  [[nodiscard]] std::int64_t count(Axis axis) const { return end(axis) - first(axis); }
  /// The same with other limits along one axis.
  [[nodiscard]] CellBlock with(Axis axis, std::int64_t first, std::int64_t end) const {
    return axis == Axis::x ? CellBlock{south, north, first, end} : CellBlock{first, end, west, east};
  }

  /// Its part of a View or an Expr that spans the grid.
  template <class Values>
  [[nodiscard]] auto of(const Values& values) const {
    return values.rank() == 1 ? values(range(west, east)) : values(range(south, north), range(west, east));
  }
  [[nodiscard]] Expr of(const Field& field) const { return of(field.values()); }
  [[nodiscard]] View<Dynamic> of(const GridArray& array) const { return of(array.view()); }
};

}  // namespace shoal::models
