#pragma once

#include <span>

#include "schedule/tiles/frame.hpp"

namespace shoal::schedule {

/// Lets a tile find, among its cells, the points at which sources add and receivers sample. It is built on the host,
/// since their positions may be data. Each distinct cell has a number, and the table's 32-bit words are:
///
///     rows    for each row of the frame, where its pages start; rows with no point share empty ones
///     clear   for each column of tiles and each position of the march: how many rows from there on have no point
///     starts  for each cell's number, where its entries start
///     entries the points that update each cell, in order
///     pages   for every 32 cells of a row: a bit for each that is a point, and the number of the first of those
struct PointTable {
  /// Some consecutive points.
  struct Site {
    enum class Use : std::uint8_t { sample, add, overwrite };
    Use use;
    std::int64_t count;
  };
  /// Along one axis, tile k of `count` may compute `width` cells from `first + k * stride`.
  struct Columns {
    int axis = no_row_axis;
    std::int64_t first = 0, stride = 1, count = 1, width = 1;
  };

  static constexpr int page_cells = 32;

  Frame frame;
  std::vector<Site> sites;
  int march_axis = no_march_axis;
  Columns down, across;

  [[nodiscard]] std::int64_t points() const;
  [[nodiscard]] std::int64_t clear_start() const { return frame.cells() / frame.extent[across.axis]; }
  [[nodiscard]] std::int64_t starts_start() const {
    return clear_start() + down.count * across.count * frame.extent[march_axis];
  }
  [[nodiscard]] std::int64_t pages_start() const { return starts_start() + 2 * points() + 1; }
  [[nodiscard]] std::int64_t words_in_row() const { return 2 * ir::ceil_div(frame.extent[across.axis], page_cells); }
  [[nodiscard]] std::int64_t words() const {
    return pages_start() + (1 + std::min(points(), clear_start())) * words_in_row();
  }

  struct Contents {
    std::vector<std::int32_t> table;
    std::vector<std::int32_t> numbers;  ///< Of each point's cell.
    bool has_strays = false;
  };
  /// `cells` has each point's place in the frame, in row-major order. Points outside it are left out.
  [[nodiscard]] Contents build(std::span<const std::int64_t> cells) const;
};

}  // namespace shoal::schedule
