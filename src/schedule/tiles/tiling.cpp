#include "schedule/tiles/tiling.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <utility>

namespace shoal::schedule {
namespace {

/// How far a tiling is from what the options ask for, the weightiest first.
std::array<double, 3> distance_from(const Options& options, const Tiling& tiling, bool is_gpu) {
  const auto gap = [](int wanted, std::int64_t have) {
    return wanted == 0 ? 0 : std::abs(std::log(static_cast<double>(have) / wanted));
  };
  const bool has_height = is_gpu && tiling.row_axis != no_row_axis;
  return {gap(options.depth, tiling.depth), is_gpu ? gap(options.tile_width, tiling.width()) : 0,
          has_height ? gap(options.tile_height, tiling.height()) : 0};
}

}  // namespace

Cut Cut::even(std::int64_t extent, std::int64_t count, std::int64_t multiple) {
  const std::int64_t stride = ir::round_up(ir::ceil_div(extent, count), multiple);
  return {.stride = stride, .count = ir::ceil_div(extent, stride)};
}

std::int64_t Tiling::tiles() const {
  std::int64_t product = 1;
  for (const Cut& cut : cuts) product *= cut.count;
  return product;
}

std::string describe(const Tiling& tiling, const Target& target) {
  std::string sides;
  for (const int axis : {tiling.march_axis, tiling.row_axis, tiling.lane_axis}) {
    if (axis < max_rank) sides += fmt::format("{}{}", sides.empty() ? "" : " x ", tiling.cuts[axis].stride);
  }
  std::string text =
      fmt::format("{}, depth {}, {} of {}", tiling.schedule == Schedule::stream ? "stream" : "resident", tiling.depth,
                  tiling.tiles() == 1 ? "1 tile" : fmt::format("{} tiles", tiling.tiles()), sides);
  if (!target.is_gpu()) return tiling.rows == 1 ? text : text + fmt::format(", {} rows at once", tiling.rows);
  text += fmt::format(", {} threads of {} x {} cells", tiling.threads(), tiling.rows, tiling.cells);
  if (tiling.groups > 1) {
    text += tiling.marches() ? fmt::format(", {} steps to a warp", tiling.levels)
                             : fmt::format(", meeting every {} steps", tiling.levels);
  }
  if (tiling.has_rings) text += fmt::format(", rings in shared memory, {} blocks", tiling.blocks_per_unit);
  if (tiling.is_roomy) text += fmt::format(", {} blocks", tiling.blocks_per_unit);
  if (tiling.marches()) text += fmt::format(", {} rows ahead", tiling.ahead);
  return text + (tiling.shares_stages ? "" : ", stages not shared");
}

std::vector<Tiling> list_tilings(const TilingRequest& request) {
  // The windows of more fill a core's cache or a GPU's registers, and their kernel takes a minute to compile.
  constexpr std::size_t most_outputs = 40;
  const Options& options = request.options;
  if (request.chain.outputs.size() > most_outputs && options.schedule == Schedule::automatic && options.depth == 0)
    throw NoTile{fmt::format("it writes more than {} arrays", most_outputs)};
  const bool is_gpu = request.target.is_gpu();
  std::vector<Tiling> tilings = is_gpu ? gpu_tilings(request) : cpu_tilings(request);
  std::erase_if(tilings, [&](const Tiling& tiling) {
    return options.schedule != Schedule::automatic && tiling.schedule != options.schedule;
  });
  if (tilings.empty()) throw NoTile{"no tile of it fits on the chip"};
  const auto distance = [&](const Tiling& tiling) { return distance_from(options, tiling, is_gpu); };
  const auto nearest = distance(std::ranges::min(tilings, {}, distance));
  std::erase_if(tilings, [&](const Tiling& tiling) { return distance(tiling) != nearest; });
  return tilings;
}

Tiling with_roles(const ir::Graph& graph, const Chain& chain) {
  const ir::Box reach = chain.reach(graph);
  std::vector<int> outer = chain.frame.axes();
  Tiling tiling{.lane_axis = outer.back()};
  for (const int axis : outer) tiling.cuts[axis].count = chain.frame.extent[axis];
  outer.pop_back();
  std::erase_if(outer, [&](int axis) { return reach[axis].is_point() && (axis > 0 || chain.segment() == 0); });
  if (outer.size() > 2) throw NoTile{"it reaches along more than three axes"};
  if (!outer.empty()) tiling.march_axis = outer[0];
  if (outer.size() == 2) tiling.row_axis = outer[1];
  return tiling;
}

int words_crossing(ir::Graph& graph, const Chain& chain, int axis) {
  int words = 0;
  for (const int stage : chain.stages()) {
    std::map<std::pair<int, Offset>, ir::Interval> lines;
    for (Chain::Tap tap : chain.taps(graph, chain.frame.as_usual(graph, chain[stage].value))) {
      const int along = std::exchange(tap.offset[axis], 0);
      ir::Interval& offsets = lines[{tap.field, tap.offset}];
      offsets = offsets | ir::Interval{along, along};
    }
    for (const auto& [line, offsets] : lines)
      words += static_cast<int>(offsets.count() - 1) * (ir::size_of(chain[line.first].type) + 3) / 4;
  }
  return words;
}

CellBytes cell_bytes(const ir::Program& program, const Chain& chain) {
  const auto share = [&](int field) {
    const ir::Layout& layout = program.field(field).layout;
    const auto cells = static_cast<double>(chain.frame.cells());
    return ir::size_of(layout.type) * std::min(static_cast<double>(layout.shape.count()) / cells, 1.0);
  };
  const ir::Graph& graph = program.graph;
  ir::FieldSet loaded;
  for (const Chain::Field& field : chain.fields) {
    for (const ir::Value load : graph.loads({{field.value, field.element}})) {
      if (!loads_field(graph[load]) && (graph[load].uses & ir::uses_coordinates) != 0) loaded.insert(graph[load].id());
    }
  }
  CellBytes bytes;
  for (const int field : loaded) bytes.loaded += share(field);
  for (const Chain::Output& output : chain.outputs) bytes.stored += share(graph[output.element].id());
  for (const Chain::Sink& sink : chain.sinks) {
    using enum Chain::Sink::Kind;
    // Column sums are read again.
    const double each = sink.kind == tape          ? ir::size_of(chain[sink.field].type)
                        : sink.kind == column_sums ? 16.0 / static_cast<double>(sink.segment)
                                                   : 0;
    bytes.each_turn += each * static_cast<double>(sink.cells.points()) / static_cast<double>(chain.frame.cells());
  }
  return bytes;
}

}  // namespace shoal::schedule
