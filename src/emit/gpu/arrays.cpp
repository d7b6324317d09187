#include "emit/gpu/arrays.hpp"

#include <ranges>

#include "emit/gpu/syntax.hpp"

namespace shoal::emit {
namespace {

/// The tests that the tile owns the cell at (z, y, x), and that it is one of `cells`.
std::string owns(Tiles& tiles, const ir::Box& cells, const std::string& z, const std::string& y, const std::string& x) {
  const schedule::Tiling& tiling = tiles.tiling;
  const Cell cell = tiles.owned_cell(z, y, x);
  std::vector<std::string> tests;
  for (const int axis : tiles.chain.frame.axes() | std::views::reverse) {
    std::string first = "first_" + tiles.name(axis), end = "end_" + tiles.name(axis);
    const bool is_late = cells[axis].first > 0, is_short = cells[axis].end() < tiles.chain.frame.extent[axis];
    if (is_late) first = fmt::format("greater({}, {})", first, cells[axis].first);
    if (is_short) end = fmt::format("lesser({}, {})", end, cells[axis].end());
    if (is_late || is_short || axis == tiling.lane_axis || axis == tiling.row_axis || axis == tiling.march_axis)
      tests.push_back(fmt::format("{0} >= {1} && {0} < {2}", cell[axis], first, end));
  }
  return all_of(tests);
}

int cells_stored_together(const Tiles& tiles, const OwnStores& stores, const Placement& array) {
  const schedule::Tiling& tiling = tiles.tiling;
  const ir::Interval across = stores.cells[tiling.lane_axis];
  const int count = cells_moved_together(tiles, array, true, tiling.cells);
  // An offset moves along the array's other axes, and a vector must not reach cells that are left as they are.
  const ir::Layout& layout = tiles.unit.program.field(array.field).layout;
  const auto is_uneven = [&](std::int64_t stride) { return stride != 1 && stride % count != 0; };
  const bool splits = across.first % count != 0 ||
                      (across != array.cells[tiling.lane_axis] && across.end() % count != 0) ||
                      (!stores.offset.empty() && std::ranges::any_of(layout.strides, is_uneven));
  return splits ? 1 : count;
}

/// A thread's vectors lie side by side, so a store of one from each lane fills only half of each sector. A tape takes
/// so many stores that it pays for two lanes to trade, and each time fill a sector of one of them.
bool can_trade_vectors(const Tiles& tiles, DType type, int count) {
  constexpr int sector_bytes = 32;
  return tiles.unit.is_cuda() && tiles.tiling.marches() && 2 * count * ir::size_of(type) == sector_bytes &&
         tiles.tiling.cells % (2 * count) == 0;
}

/// Of each two vectors, an even lane gets the first of both lanes, and an odd lane the second.
std::vector<std::string> traded(Unit& unit, DType type, std::vector<std::string> names, int count) {
  Values values(unit);
  for (auto pair = names.begin(); pair != names.end(); pair += 2 * count) {
    for (auto first = pair, second = pair + count; first != pair + count; ++first, ++second) {
      const std::string got = values.declare(
          unit.type(type), fmt::format("__shfl_xor_sync(0xffffffffU, lane & 1 ? {} : {}, 1)", *first, *second));
      *first = fmt::format("(lane & 1 ? {} : {})", got, *first);
      *second = fmt::format("(lane & 1 ? {} : {})", *second, got);
    }
  }
  return names;
}

}  // namespace

int cells_moved_together(const Tiles& tiles, const Placement& array, bool stores, int cells) {
  const int count = schedule::vector_cells(array.type, cells);
  const int lane_axis = tiles.tiling.lane_axis;
  const ir::Field& field = tiles.unit.program.field(array.field);
  bool is_aligned = array.stride[lane_axis] == 1 && array.origin % count == 0 &&
                    field.layout.alignment >= count * ir::size_of(array.type);
  for (int axis = 0; axis < max_rank; ++axis)
    is_aligned = is_aligned && (axis == lane_axis || array.stride[axis] % count == 0);
  // A row's last vector may run over into padding, but not into memory that is somebody else's.
  return is_aligned && !(stores && field.is_anchored() && array.cells[lane_axis].end() % count != 0) ? count : 1;
}

int cells_loaded_together(const Tiles& tiles, const Placement& array, int cells) {
  const int count = cells_moved_together(tiles, array, false, cells), axis = tiles.tiling.lane_axis;
  return tiles.chain.frame.wraps[axis] && tiles.chain.frame.extent[axis] % count != 0 ? 1 : count;
}

std::string array_vector(Unit& unit, const Placement& array, const Cell& cell, int count, bool stores) {
  return fmt::format("*({})({} + ({}))", unit.pointer_type(vector_type(unit, array.type, count), stores),
                     unit.pointer(array.field, stores), array.offset(cell));
}

void print_own_stores(Tiles& tiles, std::span<const OwnStores> all) {
  Unit& unit = tiles.unit;
  std::map<std::string, std::vector<std::string>> by_test;  // A compiler would give each store a branch of its own.
  for (const OwnStores& stores : all) {
    const Placement array(unit.program, stores.element, stores.cells);
    const int count = cells_stored_together(tiles, stores, array), cells = tiles.tiling.cells;
    const bool trades = !stores.offset.empty() && can_trade_vectors(tiles, array.type, count);
    const std::vector<std::string> names = trades ? traded(unit, array.type, stores.names, count) : stores.names;
    for (int at = 0; at < std::ssize(names); at += count) {
      const std::string y = plus("y", at / cells);
      std::string x = plus("x", at % cells);
      if (trades) {
        const bool is_first = at / count % 2 == 0;
        x = fmt::format("({} + (lane & 1 ? {} : {}))", x, is_first ? count - cells : 0, is_first ? 0 : cells - count);
      }
      const Cell cell = tiles.owned_cell(stores.row.empty() ? stores.z : stores.row, y, x);
      const auto first = names.begin() + at;
      by_test[owns(tiles, stores.cells, stores.z, y, x)].push_back(fmt::format(
          "*({})({} + ({}{})) = {};", unit.pointer_type(vector_type(unit, array.type, count), true),
          unit.pointer(array.field, true), array.offset(cell), stores.offset.empty() ? "" : " + " + stores.offset,
          make_vector(unit, array.type, {first, first + count})));
    }
  }
  for (const auto& [test, lines] : by_test) {
    unit.code.open("if ({})", test);
    for (const std::string& line : lines) unit.code.line("{}", line);
    unit.code.close();
  }
}

}  // namespace shoal::emit
