#include "emit/gpu_arrays.hpp"

#include "emit/gpu_syntax.hpp"

namespace shoal::emit {
namespace {

/// The tests that the tile owns the cell at (z, y, x), and that the array has it.
std::string owns(Tiles& tiles, const Placement& array, const std::string& z, const std::string& y,
                 const std::string& x) {
  const plan::Tiling& tiling = tiles.tiling;
  std::vector<std::string> tests = tiles.exists(
      array, tiles.cell(z, y, x), ~(ir::bit(tiling.march_axis) | ir::bit(tiling.row_axis) | ir::bit(tiling.lane_axis)));
  for (const auto& [axis, at] :
       {std::pair(tiling.lane_axis, x), std::pair(tiling.row_axis, y), std::pair(tiling.march_axis, z)}) {
    if (axis >= max_rank) continue;
    const bool is_short = array.cells[axis].end() < tiles.chain.frame.extent[axis];
    const std::string end = "end_" + tiles.name(axis);
    tests.push_back(fmt::format("{0} >= first_{1} && {0} < {2}", at, tiles.name(axis),
                                is_short ? fmt::format("lesser({}, {})", end, array.cells[axis].end()) : end));
  }
  if (tiles.chain.probes > 0) tests.insert(tests.begin(), "probe < 0");
  return all_of(tests);
}

}  // namespace

int cells_moved_together(const Tiles& tiles, const Placement& array, bool stores) {
  const int count = plan::packet_cells(array.type, tiles.tiling.cells);
  const int lane_axis = tiles.tiling.lane_axis;
  const ir::Buffer& buffer = tiles.unit.program.buffer(array.buffer);
  bool is_aligned = array.stride[lane_axis] == 1 && array.origin % count == 0 &&
                    buffer.layout.alignment >= count * ir::size_of(array.type);
  for (int axis = 0; axis < max_rank; ++axis)
    is_aligned = is_aligned && (axis == lane_axis || array.stride[axis] % count == 0);
  // A row's last packet may run over into padding, but not into memory that is somebody else's.
  const bool is_lent = std::ranges::any_of(tiles.chain.outputs, [&](const plan::Chain::Output& output) {
    return tiles.unit.program.buffer(output.buffer).pinned;
  });
  return is_aligned && !(stores && is_lent && array.cells[lane_axis].end() % count != 0) ? count : 1;
}

std::string array_packet(Unit& unit, const Placement& array, const Cell& cell, int count, bool stores) {
  return fmt::format("*({})({} + ({}))", unit.pointer_type(packet_type(unit, array.type, count), stores),
                     unit.pointer(array.buffer, stores), array.offset(cell));
}

void print_own_stores(Tiles& tiles, std::size_t output, const GpuCells::Names& names, const std::string& z) {
  const Placement array = tiles.destination(output);
  const plan::Tiling& tiling = tiles.tiling;
  const int count = cells_moved_together(tiles, array, true);
  for (int at = 0; at < std::ssize(names); at += count) {
    const std::string y = plus("y", at / tiling.cells);
    const std::string x = plus("x", at % tiling.cells);
    tiles.unit.code.line("if ({}) {} = {};", owns(tiles, array, z, y, x),
                         array_packet(tiles.unit, array, tiles.owned_cell(z, y, x), count, true),
                         make_packet(tiles.unit, array.type, {names.begin() + at, names.begin() + at + count}));
  }
}

}  // namespace shoal::emit
