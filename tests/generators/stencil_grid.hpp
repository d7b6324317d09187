#pragma once

#include <optional>

#include "generators/script.hpp"

namespace shoal::test {

/// Cells of the grid, or a move on it.
struct Box {
  Shape start;
  Shape stop;
};

/// An array or a lazy expression, and the cells of the grid that it covers.
struct Patch {
  Term values;
  Shape origin;
};

/// The geometry of a random stencil program: its size, its reach, and what lies beyond each edge.
class StencilGrid {
 public:
  StencilGrid(Dice& dice, Schedule schedule);
  StencilGrid(Dice& dice, const Shape& cells, int longest_radius);

  [[nodiscard]] int rank() const { return cells_.rank(); }
  [[nodiscard]] const Shape& cells() const { return cells_; }
  [[nodiscard]] Shape zero() const;
  [[nodiscard]] int radius() const { return radius_; }
  /// Whether stencils keep off the edges, rather than read through a boundary.
  [[nodiscard]] bool keeps_inside(int axis) const { return boundaries_[axis].empty(); }

  /// The shape of a field at the centres or on the faces along one axis.
  Shape field_shape();
  /// The cells of a field that a stage updates.
  Box updated_box(const Shape& shape);
  /// From a cell to one of its neighbours.
  Shape offset();
  /// Often at an edge or in a corner.
  std::int64_t position(std::int64_t length);

  /// The values at `offset` from each cell of `box`, by slices and shifts. Nothing if the patch is too small.
  [[nodiscard]] std::optional<Term> read(const Patch& patch, const Box& box, const Shape& offset) const;
  /// The same for one cell of a loop over `box`.
  [[nodiscard]] Term read(const Term& array, const Box& box, const Shape& offset, const std::vector<Term>& at) const;

 private:
  [[nodiscard]] Term bounded(const Term& values, int axis) const;

  Dice& dice_;
  Shape cells_;
  int radius_ = 1;
  bool has_diagonals_;
  bool is_staggered_;
  std::vector<std::string> boundaries_;
};

Subscripts slices(const Box& box);

}  // namespace shoal::test
