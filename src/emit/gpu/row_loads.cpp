#include "emit/gpu/row_loads.hpp"

#include "emit/gpu/syntax.hpp"
#include "schedule/tiles/gpu/layout.hpp"

namespace shoal::emit {
namespace {

using ir::Value;

/// The term of a load's address that moves it along the row, if that is all that does, and it needs no other load.
std::optional<Value> column_of(const ir::Graph& graph, Value load, int lane_axis) {
  if (schedule::loads_field(graph[load]) || !graph.loads(graph[load].operands()).empty()) return {};
  std::optional<Value> column;
  for (const auto& [value, factor] : graph.linear(graph[load].in[0]).terms) {
    const ir::Node& term = graph[value];
    if (!term.varies_with(lane_axis)) continue;
    if (column || factor != 1 || term.op != ir::Op::guard || term.uses != ir::bit(lane_axis) ||
        graph.stride(term.in[0], lane_axis) != 1) {
      return {};
    }
    column = value;
  }
  return column;
}

bool lies_in_vectors(const Tiles& tiles, Value load, Value column, int count) {
  const ir::Graph& graph = tiles.unit.graph;
  const ir::Linear address = graph.linear(graph[load].in[0]);
  const schedule::Cut& cut = tiles.tiling.cuts[tiles.tiling.lane_axis];
  std::vector<std::int64_t> offsets{cut.first, cut.stride, address.constant,
                                    graph.linear(graph[column].in[0]).constant};
  for (const auto& [value, factor] : address.terms) offsets.push_back(value == column ? 0 : factor);
  return count > 1 && graph[load].type != DType::boolean && !tiles.chain.frame.wraps[tiles.tiling.lane_axis] &&
         tiles.unit.program.field_of(load).layout.alignment >= count * ir::size_of(graph[load].type) &&
         std::ranges::all_of(offsets, [&](std::int64_t offset) { return offset % count == 0; });
}

}  // namespace

RowLoads print_row_loads(Tiles& tiles, const Values& outer, Value root, const std::string& z, const std::string& y) {
  Unit& unit = tiles.unit;
  const ir::Graph& graph = unit.graph;
  const schedule::Tiling& tiling = tiles.tiling;
  RowLoads names;
  for (const Value load : graph.loads({&root, 1})) {
    const std::optional<Value> column = column_of(graph, load, tiling.lane_axis);
    if (!column) continue;
    const DType type = graph[load].type;
    const int count = schedule::vector_cells(type, tiling.cells);
    if (!lies_in_vectors(tiles, load, *column, count)) continue;
    const std::string vector = vector_type(unit, type, count);
    for (int cell = 0; cell < tiling.cells; cell += count) {
      // What lies past a guard is unused, so a whole vector may stop at it.
      Values values = outer;
      tiles.bind(values, tiles.cell(z, y, plus("x", cell)));
      values.bind(*column, fmt::format("lesser(greater((int){}, 0), {})", values(graph[*column].in[0]),
                                       ir::round_down(graph[*column].a - 1, count)));
      const std::string name = values.declare(
          vector, fmt::format("*({})&{}", unit.pointer_type(vector, false), values.element(load, false)));
      for (int lane = 0; lane < count; ++lane) names[load].push_back(vector_lane(name, count, lane));
    }
  }
  return names;
}

}  // namespace shoal::emit
