#include "schedule/loops/carry.hpp"

#include <map>
#include <utility>

#include "schedule/cost.hpp"
#include "schedule/loops/peel.hpp"
#include "schedule/loops/seams.hpp"

namespace shoal::schedule {
namespace {

using ir::Graph;
using ir::Op;
using ir::Value;

/// A load, a store and a share of the first row cost about a third of this, in additions.
constexpr double least_cost = 32;
constexpr std::int64_t longest_row = 4096;
constexpr std::int64_t fewest_rows = 8;

/// The values of a part that the position before along an axis has computed under another name.
struct Repeats {
  int axis = 0;
  ir::Interval valid;             ///< The positions where that holds.
  std::map<Value, Value> before;  ///< For each value, that name.
};

double cost_of(const Graph& graph, Value value, int lanes) {
  double cost = 0;
  for (const Value each : graph.walk_to_loads({&value, 1})) {
    if (graph[each].op != Op::load && graph[each].varies_with(lanes)) cost += operation_cost(graph[each]);
  }
  return cost;
}

/// The numbers that a part computes, where they vary along `axis` and the lanes; none if they are too few to matter.
std::vector<Value> candidates(const Graph& graph, const Part& part, int axis, int lanes) {
  std::vector<Value> values = graph.walk_to_loads(part.roots());
  std::erase_if(values, [&](Value value) {
    const ir::Uses moving = ir::bit(axis) | ir::bit(lanes);
    return !ir::is_float(graph[value].type) || (graph[value].uses & (moving | ir::uses_check)) != moving;
  });
  return static_cast<double>(values.size()) < 2 * least_cost ? std::vector<Value>() : values;
}

/// Pairs each of `values` with one whose form in `here` is its own form in `ahead`. Keeps the outermost, if costly.
std::map<Value, Value> costly_pairs(const Graph& graph, const Part& part, int lanes, std::span<const Value> values,
                                    std::span<const Value> here, std::span<const Value> ahead) {
  std::map<Value, Value> of_form, partners, pairs;
  for (std::size_t at = 0; at < values.size(); ++at) of_form.try_emplace(here[at], values[at]);
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (ahead[at] != here[at] && of_form.contains(ahead[at])) partners[values[at]] = of_form.at(ahead[at]);
  }
  const auto is_outermost = [&](Value value) { return graph[value].op == Op::load || partners.contains(value); };
  for (const Value value : graph.walk(part.roots(), is_outermost)) {
    if (partners.contains(value) && cost_of(graph, value, lanes) >= least_cost) pairs[value] = partners.at(value);
  }
  return pairs;
}

Repeats repeats_across_rows(Graph& graph, const Part& part, int axis, int lanes) {
  const std::vector<Value> values = candidates(graph, part, axis, lanes);
  if (values.empty()) return {};
  // Between the edges, equal computations are equal values.
  ir::Box interior = part.box;
  interior[axis] = interior_run(graph, part, axis);
  if (interior[axis].count() < fewest_rows) return {};
  std::vector<Value> here = values;
  ir::Bounds(graph, interior).specialize(here);
  std::vector<Value> ahead = here;
  move_along(graph, ahead, axis, 1, interior[axis]);
  return {axis, {interior[axis].first + 1, interior[axis].last}, costly_pairs(graph, part, lanes, values, here, ahead)};
}

/// Those that hold all around a periodic row, where the last cell comes before the first.
Repeats repeats_around_row(Graph& graph, const Part& part, int lanes) {
  const ir::Interval row = part.box[lanes];
  const std::vector<Value> values = candidates(graph, part, lanes, lanes);
  std::vector<Value> here = values, ahead = values;
  move_along(graph, here, lanes, 0, {row.first, row.last - 1});
  move_along(graph, ahead, lanes, 1, {row.first, row.last - 1});
  Repeats repeats{lanes, row, costly_pairs(graph, part, lanes, values, here, ahead)};
  std::erase_if(repeats.before, [&](const auto& pair) {
    return graph.substitute(pair.first, lanes, graph.integer(row.first)) !=
           graph.substitute(pair.second, lanes, graph.integer(row.last));
  });
  return repeats;
}

/// The element after `place` around a part's row.
Value next_around(Graph& graph, const Part& part, Value place, int lanes) {
  const ir::Interval row = part.box[lanes];
  const Value wrapped =
      graph.apply(Op::mod, {graph.affine(graph.variable(lanes), 1, 1 - row.first), graph.integer(row.count())});
  const Value next = graph.substitute(place, lanes, graph.affine(wrapped, 1, row.first));
  Part reader{.box = part.box, .term = ir::Bounds(graph, part.box).specialize(next)};
  expose_seams(graph, reader, lanes);
  return reader.term;
}

/// Whole rows in a task, and longer runs of them and of planes, as far as the threads stay in balance.
void lengthen_tiles(LoopKernel& kernel, std::span<const int> axes, const Target& target) {
  const int rows = axes.back();
  kernel.tile(kernel.lane_axis()) = kernel.domain[kernel.lane_axis()].end();
  kernel.tile(rows) = std::clamp<std::int64_t>(kernel.tile(rows), 2 * fewest_rows, 8 * fewest_rows);
  if (axes.size() < 2) return;
  const std::int64_t cuts = ir::ceil_div(4 * std::int64_t{target.units}, kernel.tiles_along(rows).count());
  kernel.tile(axes[0]) = std::clamp(kernel.domain[axes[0]].count() / cuts, std::int64_t{1}, 4 * fewest_rows);
}

/// A new place to keep one value along `axis`: a row, or for planes one for each row of a tile.
Value keeping_place(ir::Program& program, const Target& target, const LoopKernel& kernel, int axis, DType type) {
  Graph& graph = program.graph;
  const int lanes = kernel.lane_axis();
  const int rows = kernel.axes.end()[-2];
  const std::int64_t count = axis == rows || axis == lanes ? 1 : kernel.tile(rows);
  const int scratch =
      program.add_temporary(ir::Layout::owned(type, {target.units, count, kernel.domain[lanes].end()}), "kept");
  const Value row = count == 1 ? Graph::zero : graph.apply(Op::mod, {graph.variable(rows), graph.integer(count)});
  const Value element = graph.load(scratch, type, {{graph.variable(ir::chunk_variable), row, graph.variable(lanes)}});
  return graph.load(scratch, type, {{program.address(element)}});
}

/// Adds the parts that start the carrying, and then the part itself.
void add_carrying(ir::Program& program, const Target& target, LoopKernel& kernel, Part part,
                  std::span<const Repeats> all_repeats) {
  Graph& graph = program.graph;
  std::map<Value, Value> places;
  for (const auto& [axis, valid, before] : all_repeats) {
    Part start{.box = part.box, .vectorizes = true};
    const bool is_around = axis == kernel.lane_axis();
    for (const auto& [value, partner] : before) {
      if (places.contains(value)) continue;
      const Value place = places[value] = keeping_place(program, target, kernel, axis, graph[value].type);
      start.stores.push_back({place, value});
      if (is_around) {
        places[partner] = next_around(graph, part, place, axis);
      } else {
        part.stores.push_back({place, partner});
      }
    }
    if (!is_around) {
      const Value position = graph.variable(axis);
      const Value in_tile = graph.apply(Op::mod, {position, graph.integer(kernel.tile(axis))});
      const Value near_edge = graph.apply(Op::bit_not, {graph.within(position, valid.first, valid.end())});
      start.row_test = graph.apply(Op::bit_or, {graph.within(in_tile, 0, 1), near_edge});
      start.share = 1 / static_cast<double>(kernel.tile(axis));
    }
    if (!start.stores.empty()) kernel.parts.push_back(std::move(start));
  }
  const auto as_kept = [&](Value old, Value rebuilt) { return places.contains(old) ? places.at(old) : rebuilt; };
  part.change_roots([&](std::span<Value> roots) { graph.rewrite(roots, as_kept); });
  kernel.parts.push_back(std::move(part));
}

}  // namespace

void carry_between_rows(ir::Program& program, const Target& target, LoopKernel& kernel) {
  const int lanes = kernel.lane_axis();
  if (kernel.fold || kernel.in_order || kernel.sweeps() || kernel.axes.size() < 2 ||
      kernel.domain[lanes].end() > longest_row) {
    return;
  }
  const std::span axes = std::span(kernel.axes).first(kernel.axes.size() - 1).last(kernel.axes.size() > 2 ? 2 : 1);
  std::vector<std::vector<Repeats>> repeats(kernel.parts.size());
  for (std::size_t at = 0; at < kernel.parts.size(); ++at) {
    const Part& part = kernel.parts[at];
    if (!part.vectorizes) continue;
    for (const int axis : axes) repeats[at].push_back(repeats_across_rows(program.graph, part, axis, lanes));
    repeats[at].push_back(repeats_around_row(program.graph, part, lanes));
    std::erase_if(repeats[at], [](const Repeats& found) { return found.before.empty(); });
  }
  if (std::ranges::all_of(repeats, [](const auto& found) { return found.empty(); })) return;
  lengthen_tiles(kernel, axes, target);
  auto found = repeats.begin();
  for (Part& part : std::exchange(kernel.parts, {})) add_carrying(program, target, kernel, std::move(part), *found++);
}

}  // namespace shoal::schedule
