#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "io/raster/lattice.hpp"
#include "models/shallow_water/fault.hpp"

namespace shoal::models {

/// The rise of the cell at a point. Within a cell's width of the plane, where the ground may break and the tips of the
/// break are singular, it is the cell's mean.
double cell_uplift(const Fault& fault, const io::Lattice& cells, double x, double y);

/// The rise of the ground as a sum of polynomials on blocks of cells, which grow with the distance from a fault.
///
/// A fault then takes a few thousand evaluations of Okada's formulas on a grid of any size. Blocks come from halving
/// the grid, so faults share them, and a sum of many is spread over the cells only once.
class Uplift {
 public:
  /// No rise.
  explicit Uplift(const io::Lattice& cells) : cells_(cells) {}
  /// That of a fault, to about 0.1%.
  Uplift(const io::Lattice& cells, const Fault& fault);

  void add(const Uplift& other, double share);
  /// One for each cell.
  [[nodiscard]] std::vector<double> heights() const;

 private:
  friend class UpliftBasis;
  static constexpr std::size_t most_nodes = 5;
  using Row = std::array<double, most_nodes>;

  /// Cells along one axis, with evenly spaced nodes from the first to the last. A short run's nodes are its cells.
  struct Run {
    std::int64_t first, count;

    [[nodiscard]] std::size_t nodes() const;
    [[nodiscard]] double position(const io::Axis& axis, std::size_t node) const;
    /// The share of each node in the value at a cell, counted from `first`.
    [[nodiscard]] Row weights(std::int64_t cell) const;
    friend auto operator<=>(const Run&, const Run&) = default;
  };

  void cover(const Fault& fault, const Run& columns, const Run& rows);

  io::Lattice cells_;
  std::map<std::pair<Run, Run>, std::array<Row, most_nodes>> blocks_;  // The values at their nodes.
};

/// The uplifts of many faults, for the transpose of their sum.
class UpliftBasis {
 public:
  /// This rank must hold all of the cells.
  UpliftBasis(const io::Lattice& cells, std::span<const Fault> faults);

  /// For each fault, the sum over the cells of its uplift times their weights. It takes about two passes over them,
  /// however many the faults are.
  [[nodiscard]] std::vector<double> weigh(std::span<const double> weights) const;

 private:
  using Row = Uplift::Row;
  using Nodes = std::array<Row, Uplift::most_nodes>;
  struct Block {
    std::int64_t first_cell;
    std::array<std::vector<double>, Uplift::most_nodes> along_x;  ///< Each node's share in each column.
    std::vector<Row> along_y;
    std::vector<std::pair<std::size_t, Nodes>> faults;  ///< Those that have it, with their values.
  };

  std::int64_t columns_;
  std::size_t faults_;
  std::vector<Block> blocks_;
};

}  // namespace shoal::models
