#pragma once

#include <functional>

#include "models/shallow_water/cell_block.hpp"
#include "models/shallow_water/sides.hpp"

namespace shoal::models {

/// Some sides of a block of cells, laid end to end, so that one statement on a line of values serves them all.
class Perimeter {
 public:
  Perimeter(Grid grid, const CellBlock& cells, std::vector<GridSide> sides)
      : grid_(std::move(grid)), cells_(cells), sides_(std::move(sides)) {}

  [[nodiscard]] const std::vector<GridSide>& sides() const { return sides_; }
  [[nodiscard]] bool has(const GridSide& side) const;
  [[nodiscard]] bool empty() const { return sides_.empty(); }
  /// The faces of one side, and of all.
  [[nodiscard]] std::int64_t size(const GridSide& side) const { return cells_.count(side.along()); }
  [[nodiscard]] std::int64_t size() const;

  /// The layers of cells on either hand of a side, and its faces.
  [[nodiscard]] CellBlock inside(const GridSide& side) const { return layer(side, 0, -1); }
  [[nodiscard]] CellBlock outside(const GridSide& side) const { return layer(side, -1, 0); }
  [[nodiscard]] CellBlock faces(const GridSide& side) const { return layer(side, 0, 0); }

  /// The line of what `layer_of` gives for each side, in the shape of a layer.
  [[nodiscard]] Expr join(const std::function<Expr(const GridSide&)>& layer_of) const;
  /// One side's part of a line, in the shape of a layer.
  [[nodiscard]] Expr part(const Expr& line, const GridSide& side) const;

  /// A line of zeros in the grid's precision.
  [[nodiscard]] Array<Dynamic> line(const std::string& name) const;
  /// A line from the host. `value` takes a side, and the row or column of the grid along it.
  [[nodiscard]] Array<Dynamic> line(DType type,
                                    const std::function<double(const GridSide&, std::int64_t)>& value) const;

 private:
  [[nodiscard]] CellBlock layer(const GridSide& side, std::int64_t past_first, std::int64_t past_end) const;

  Grid grid_;
  CellBlock cells_;
  std::vector<GridSide> sides_;
};

}  // namespace shoal::models
