#include "schedule/loops/loop_tasks.hpp"

#include <map>
#include <ranges>

#include "schedule/cost.hpp"

namespace shoal::schedule {
namespace {

using ir::Graph;
using ir::Interval;
using ir::Value;

/// Into how many tasks a thread's share is cut, so that the others can steal some.
constexpr double tasks_per_thread = 4;

/// One of the loads from a field, and how many positions along an axis they span for a cell far from any edge.
struct Layers {
  Value load;
  std::int64_t count;
};

std::vector<Layers> layers_read(Graph& graph, const LoopKernel& kernel, int axis) {
  std::map<std::pair<int, std::int64_t>, std::pair<Value, Interval>> reach;  // By field and stride.
  for (const Part& part : kernel.parts) {
    // Edges are too small to matter.
    if (8 * part.box.points() < kernel.largest_part().box.points()) continue;
    ir::Box middle = part.box;
    for (const int each : ir::variables_in(ir::uses_coordinates))
      middle[each] = {part.box[each].middle(), part.box[each].middle()};
    std::vector<Value> roots = part.roots();
    ir::Bounds(graph, middle).specialize(roots);
    for (const Value load : graph.loads(roots)) {
      const std::int64_t offset = graph.linear(graph[load].in[0]).constant;
      const std::pair key{graph[load].id(), std::abs(graph.stride(graph[load].in[0], axis).value_or(0))};
      Interval& offsets = reach.try_emplace(key, load, ir::nothing).first->second.second;
      offsets = offsets | Interval{offset, offset};
    }
  }
  std::vector<Layers> layers;
  for (const auto& [key, read] : reach) {
    const std::int64_t stride = key.second;
    layers.push_back({read.first, stride == 0 ? 1 : (read.second.count() + stride / 2) / stride + 1});
  }
  return layers;
}

double cycles_per_point(const Graph& graph, const Target& target, const LoopKernel& kernel) {
  double cycles = 0;
  ir::Uses own_counters = 0;
  for (const Part& part : kernel.parts) {
    double cost = 0;
    for (const Value value : graph.walk_to_loads(part.roots())) {
      cost +=
          operation_cost(graph[value]) * ir::size_of(graph[value].type) / (part.vectorizes ? target.vector_bytes : 4);
    }
    for (const SerialLoop& loop : part.opens) own_counters |= ir::bit(loop.counter);
    for (const int counter : ir::variables_in(own_counters)) cost *= static_cast<double>(part.box[counter].count());
    cycles += cost * static_cast<double>(part.box.points());
  }
  for (const int axis : kernel.axes) cycles /= static_cast<double>(kernel.domain[axis].count());
  return std::max(cycles, 1.0 / 64);
}

/// The bytes that must stay in cache, for each row along `rows`, so that planes are loaded once. 0 if none is reused.
std::int64_t live_bytes_per_row(Graph& graph, const LoopKernel& kernel, int planes, int rows) {
  std::int64_t bytes = 0;
  bool reused = false;
  for (const auto [load, live] : layers_read(graph, kernel, planes)) {
    bytes += live * std::abs(graph.stride(graph[load].in[0], rows).value_or(0)) * ir::size_of(graph[load].type);
    reused = reused || live > 1;
  }
  return reused ? bytes : 0;
}

void bypass_cache_for_large_outputs(const ir::Program& program, const Target& target, LoopKernel& kernel) {
  const Graph& graph = program.graph;
  std::map<int, bool> is_read;
  for (const Part& part : kernel.parts) {
    for (const Store& store : part.stores) {
      is_read.try_emplace(graph[store.element].id(), false);
      for (const Value load : graph.loads({&store.value, 1})) is_read[graph[load].id()] = true;
    }
  }
  std::int64_t bytes = 0;
  for (const int field : is_read | std::views::keys) {
    const ir::Layout& layout = program.field(field).layout;
    bytes += std::min(layout.elements, kernel.domain.points()) * ir::size_of(layout.type);
  }
  constexpr std::int64_t shortest_row = 128;
  if (bytes < 2 * target.last_cache_bytes()) return;
  for (Part& part : kernel.parts) {
    if (!part.vectorizes || part.box[kernel.lane_axis()].count() < shortest_row) continue;
    for (Store& store : part.stores) {
      if (!is_read[graph[store.element].id()]) store.mode = Store::Mode::bypass_cache;
    }
  }
}

/// The cells of a row in a task that has room for so many points.
std::int64_t row_of_task(const LoopKernel& kernel, std::int64_t room) {
  constexpr std::int64_t vector_multiple = 256, scalar_multiple = 16;
  // Parts and sweeps go over a row several times, so it must stay in cache.
  constexpr std::int64_t longest_swept = 1024, longest_in_parts = 16384;
  const bool vectorizes = kernel.largest_part().vectorizes;
  const std::int64_t wanted = ir::round_up(room, vectorizes ? vector_multiple : scalar_multiple);
  if (kernel.sweeps()) return std::min(wanted, vectorizes ? longest_swept : scalar_multiple);
  return std::min(wanted, kernel.parts.size() > 1 ? longest_in_parts : kernel.domain[kernel.lane_axis()].end());
}

/// Where whole planes would leave L2 before their last use, a task takes a band of rows through many planes.
void cut_planes_into_bands(Graph& graph, const Target& target, LoopKernel& kernel) {
  constexpr std::int64_t fewest_rows = 8, bands_per_thread = 8;
  const int planes = kernel.axes.end()[-3];
  const int rows = kernel.axes.end()[-2];
  const std::int64_t room = target.l2_bytes / 2;
  const std::int64_t live = live_bytes_per_row(graph, kernel, planes, rows);
  if (live * kernel.domain[rows].count() <= room) return;
  const std::int64_t bands = ir::ceil_div(kernel.domain[rows].end(), std::max(room / live, fewest_rows));
  kernel.tile(rows) = ir::ceil_div(kernel.domain[rows].end(), bands);
  kernel.tile(planes) = ir::ceil_div(kernel.domain[planes].end(), ir::ceil_div(bands_per_thread * target.units, bands));
}

}  // namespace

void tile_for_cpu(ir::Program& program, const Target& target, LoopKernel& kernel) {
  // In cycles. Waking a thread costs about as much as the shortest task; the longest keeps the threads in balance.
  constexpr double shortest_task = 6000;
  constexpr double longest_task = 100000;
  const double per_point = cycles_per_point(program.graph, target, kernel);
  double points = 1;
  for (const int axis : kernel.axes) points *= static_cast<double>(kernel.domain[axis].count());
  const bool alone = kernel.in_order || points * per_point < 2 * shortest_task;
  const double share = points * per_point / (tasks_per_thread * target.units);
  // Columns come from memory in runs only as long as a task is wide.
  const bool has_columns = kernel.fold && !kernel.fold->across_lanes;
  const double task = std::max(has_columns ? share : std::min(share, longest_task), shortest_task);

  auto room = static_cast<std::int64_t>(task / per_point) + 1;
  if (has_columns) room = std::min(room, most_folded_columns);
  for (const int axis : kernel.axes | std::views::reverse) {
    const Interval range = kernel.domain[axis];
    if (alone) {
      kernel.tile(axis) = range.end();
    } else if (axis == kernel.lane_axis()) {
      kernel.tile(axis) = row_of_task(kernel, room);
    } else {
      kernel.tile(axis) = room >= range.count() ? range.end() : room;
    }
    if (kernel.fold && axis == kernel.lane_axis()) kernel.tile(axis) = std::min(kernel.tile(axis), most_folded_columns);
    if (axis == kernel.band_axis())
      kernel.tile(axis) = std::min(kernel.tile(axis), most_folded_columns / kernel.tile(kernel.lane_axis()));
    room = std::max<std::int64_t>(room / std::min(kernel.tile(axis), range.count()), 1);
  }

  if (kernel.fold || kernel.sweeps() || alone) return;
  bypass_cache_for_large_outputs(program, target, kernel);
  if (kernel.axes.size() >= 3) cut_planes_into_bands(program.graph, target, kernel);
}

void tile_for_gpu(Graph& graph, LoopKernel& kernel) {
  constexpr std::int64_t rows_in_block = 4;
  if (kernel.fold || kernel.sweeps() || kernel.in_order || kernel.axes.size() < 3) return;
  const int planes = kernel.axes.end()[-3];
  const int rows = kernel.axes.end()[-2];
  // Neighbours in other blocks come through the L2 cache, which is only about twice as fast as memory. Blocks of
  // several planes are slower on an H100.
  const std::vector<Layers> layers = layers_read(graph, kernel, planes);
  std::int64_t loaded = 0;
  for (const Layers& some : layers) loaded += some.count;
  const bool reads_many_planes = 2 * loaded > 3 * std::ssize(layers);
  if (reads_many_planes && kernel.domain[rows].count() >= 4 * rows_in_block) kernel.tile(rows) = rows_in_block;
}

}  // namespace shoal::schedule
