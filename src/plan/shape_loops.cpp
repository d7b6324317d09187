#include "plan/shape_loops.hpp"

#include <map>
#include <ranges>
#include <utility>

#include "plan/seams.hpp"

namespace shoal::plan {
namespace {

using ir::Graph;
using ir::Interval;
using ir::Op;
using ir::Value;

template <class Change>
void change_roots(Part& part, Change change) {
  std::vector<Value> roots = part.roots();
  change(std::span(roots));
  part.set_roots(roots);
}

/// Changes the values of every part, and of the fold's result.
template <class Change>
void change_roots(LoopKernel& kernel, Change change) {
  for (Part& part : kernel.parts) change_roots(part, change);
  if (!kernel.fold) return;
  Part result{.stores = {kernel.fold->result}};
  change_roots(result, change);
  kernel.fold->result = result.stores[0];
}

void set_variable(Graph& graph, LoopKernel& kernel, int variable, std::int64_t value) {
  Graph::Substitution fixed = Graph::no_substitution();
  fixed[static_cast<std::size_t>(variable)] = graph.integer(value);
  change_roots(kernel, [&](std::span<Value> roots) { graph.substitute(roots, fixed); });
}

/// Whether `outer` and `inner` appear only as outer * (the length of inner) + inner.
bool run_as_one(const Graph& graph, const LoopKernel& kernel, int outer, int inner) {
  const Interval row = kernel.domain[inner];
  if (row.first != 0 || std::ranges::any_of(kernel.parts, [&](const Part& part) { return part.box[inner] != row; }))
    return false;
  const auto is_load = [&](Value value) { return graph[value].op == Op::load; };
  return std::ranges::all_of(graph.walk(kernel.roots(), is_load), [&](Value value) {
    const ir::Node& node = graph[value];
    if (node.op == Op::variable) return node.a != outer && node.a != inner;
    if (node.op != Op::load) return true;
    const auto along_row = graph.stride(node.in[0], inner);
    return along_row && graph.stride(node.in[0], outer) == *along_row * row.count();
  });
}

void merge_axes(Graph& graph, LoopKernel& kernel, std::vector<int>& axes) {
  for (std::size_t at = axes.size(); at-- > 1;) {
    const int outer = axes[at - 1];
    const int inner = axes[at];
    if (!run_as_one(graph, kernel, outer, inner)) continue;
    const std::int64_t length = kernel.domain[inner].count();
    const auto merge = [&](ir::Box& box) {
      box[inner] = {box[outer].first * length, box[outer].end() * length - 1};
      box[outer] = {};
    };
    set_variable(graph, kernel, outer, 0);
    merge(kernel.domain);
    for (Part& part : kernel.parts) merge(part.box);
    axes.erase(axes.begin() + static_cast<std::ptrdiff_t>(at) - 1);
  }
}

/// The access whose order in memory the loops should follow.
Value leading_address(const Graph& graph, const LoopKernel& kernel) {
  const Part& part = kernel.largest_part();
  if (!kernel.fold) return graph[part.stores[0].element].in[0];
  const std::vector<Value> loads = graph.loads({&part.term, 1});
  const auto widest = std::ranges::max_element(
      loads, {}, [&](Value load) { return std::popcount(graph[load].uses & ir::uses_coordinates); });
  return widest == loads.end() ? Graph::zero : graph[*widest].in[0];
}

/// The addresses, and if asked the tests of position, that depend on `axis` but not on data.
std::vector<Value> kinks(const Graph& graph, const Part& part, int axis, bool with_tests) {
  std::vector<Value> found;
  for (const Value value : graph.walk(part.roots())) {
    const ir::Node& node = graph[value];
    if (node.op == Op::within && with_tests && (node.uses & ir::uses_memory) == 0) found.push_back(value);
    if (node.op == Op::load && !graph.stride(node.in[0], axis)) found.push_back(node.in[0]);
  }
  std::erase_if(found, [&](Value value) { return (graph[value].uses & ir::bit(axis)) == 0; });
  return found;
}

/// Cuts `range` into long runs without kinks and the short rests between them.
void cut(Graph& graph, ir::Box box, std::span<const Value> values, int axis, Interval range, int depth,
         std::vector<Interval>& pieces) {
  constexpr std::int64_t shortest_run = 8;
  if (range.empty()) return;
  box[axis] = range;
  const Interval run = depth > 0 && range.count() >= shortest_run
                           ? ir::linear_run(graph, box, values, axis, range.middle())
                           : ir::nothing;
  if (run.count() < std::max(shortest_run, range.count() / 8)) return pieces.push_back(range);
  cut(graph, box, values, axis, {range.first, run.first - 1}, depth - 1, pieces);
  pieces.push_back(run);
  cut(graph, box, values, axis, {run.end(), range.last}, depth - 1, pieces);
}

bool can_vectorize(Graph& graph, const Part& part, int axis) {
  const auto is_plain = [&](const Store& store) {
    return store.mode == Store::Mode::write && store.condition == ir::no_value &&
           graph.stride(graph[store.element].in[0], axis) == 1;
  };
  return part.box[axis].count() >= 4 && std::ranges::all_of(part.stores, is_plain) &&
         std::ranges::all_of(graph.walk(part.roots()), [&](Value value) {
           const ir::Node& node = graph[value];
           if (node.op == Op::checked) return (node.uses & ir::bit(axis)) == 0;
           return node.op != Op::load || graph.stride(node.in[0], axis) || seam_of(graph, node.in[0], axis);
         });
}

/// The part with its seams exposed, if they are all that its edges have to be peeled for.
std::optional<Part> with_only_seams(Graph& graph, Part part, int axis) {
  change_roots(part, [&](std::span<Value> roots) { ir::Bounds(graph, part.box).specialize(roots); });
  expose_seams(graph, part, axis);
  const auto is_load = [&](Value value) { return graph[value].op == Op::load; };
  const auto tests_position = [&](Value value) {
    return graph[value].op == Op::within && (graph[value].uses & ir::bit(axis)) != 0;
  };
  part.vectorizes = run_between_seams(graph, part, axis) != part.box[axis] && can_vectorize(graph, part, axis) &&
                    std::ranges::none_of(graph.walk(part.roots(), is_load), tests_position);
  return part.vectorizes ? std::optional(part) : std::nullopt;
}

double cycles_per_point(const Graph& graph, const Target& target, const LoopKernel& kernel) {
  double cycles = 0;
  for (const Part& part : kernel.parts) {
    double cost = 0;
    for (const Value value : graph.walk(part.roots(), [&](Value v) { return graph[v].op == Op::load; })) {
      cost +=
          operation_cost(graph[value]) * ir::size_of(graph[value].type) / (part.vectorizes ? target.vector_bytes : 4);
    }
    for (const int counter : ir::variables_in(ir::uses_counters))
      cost *= static_cast<double>(part.box[counter].count());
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
  for (const int buffer : is_read | std::views::keys) {
    const ir::Layout& layout = program.buffer(buffer).layout;
    bytes += std::min(layout.elements, kernel.domain.points()) * ir::size_of(layout.type);
  }
  if (bytes < 2 * std::max(target.l3_bytes, target.l2_bytes * target.units)) return;
  for (Part& part : kernel.parts) {
    if (!part.vectorizes || part.box[kernel.lane_axis()].count() < 128) continue;
    for (Store& store : part.stores) {
      if (!is_read[graph[store.element].id()]) store.mode = Store::Mode::bypass_cache;
    }
  }
}

}  // namespace

double operation_cost(const ir::Node& node) {
  if (ir::is_library_call(node.op)) return 20;
  if (node.op == Op::mod || node.op == Op::floor_div) return 20;
  if (node.op == Op::div || node.op == Op::sqrt) return 8;
  return node.arity == 0 || node.op == Op::neg ? 0 : 1;
}

void add_statement(ir::Program& program, std::vector<Part>& parts, const ir::Statement& statement, bool may_join) {
  Store store{statement.target, statement.value, program.passes_checks(statement.target)};
  if (statement.combine) store.mode = *statement.combine == Op::add ? Store::Mode::add : Store::Mode::max;
  if (!may_join || parts.empty() || parts.back().box != statement.box)
    return parts.push_back({.box = statement.box, .stores = {store}});

  std::vector<Store>& stores = parts.back().stores;
  const auto stored_to = [&](Value element) { return std::ranges::find(stores, element, &Store::element); };
  const auto is_stored = [&](Value load) { return stored_to(load) != stores.end(); };
  const bool feeds_index = std::ranges::any_of(program.reads(statement), [&](Value load) {
    return std::ranges::any_of(program.graph.loads(program.graph[load].operands()), is_stored);
  });
  if (feeds_index || std::ranges::any_of(program.graph.loads(program.graph[store.element].operands()), is_stored)) {
    return parts.push_back({.box = statement.box, .stores = {store}});
  }
  program.graph.rewrite({&store.value, 1},
                        [&](Value old, Value rebuilt) { return is_stored(old) ? stored_to(old)->value : rebuilt; });
  if (is_stored(store.element)) stores.erase(stored_to(store.element));
  stores.push_back(store);
}

void flatten(ir::Program& program, LoopKernel& kernel) {
  Graph& graph = program.graph;
  change_roots(kernel, [&](std::span<Value> roots) {
    graph.rewrite(roots, [&](Value old, Value rebuilt) {
      if (graph[old].op != Op::load) return rebuilt;
      return graph.load(graph[old].id(), graph[old].type, {{program.address(rebuilt)}});
    });
  });

  kernel.domain = kernel.parts[0].box;
  std::vector<int> moving;
  for (int axis = 0; axis < ir::first_counter; ++axis) {
    for (const Part& part : kernel.parts) kernel.domain[axis] = kernel.domain[axis] | part.box[axis];
    if (!kernel.domain[axis].is_point()) {
      moving.push_back(axis);
    } else if ((std::ranges::any_of(kernel.roots(), [&](Value v) {
                 return v != ir::no_value && (graph[v].uses & ir::bit(axis)) != 0;
               }))) {
      set_variable(graph, kernel, axis, kernel.domain[axis].first);
    }
  }
  const Value address = leading_address(graph, kernel);
  const auto distance = [&](int axis) {
    const std::int64_t stride = std::abs(graph.stride(address, axis).value_or(1));
    return stride == 0 ? std::numeric_limits<std::int64_t>::max() : stride;
  };
  if (!kernel.in_order) std::ranges::stable_sort(moving, std::greater{}, distance);

  const std::vector<int> folded = kernel.fold ? std::exchange(kernel.fold->axes, {}) : std::vector<int>();
  for (const int axis : moving)
    (std::ranges::count(folded, axis) > 0 ? kernel.fold->axes : kernel.axes).push_back(axis);
  merge_axes(graph, kernel, kernel.axes);
  if (kernel.fold) {
    merge_axes(graph, kernel, kernel.fold->axes);
    constexpr std::int64_t shortest_row = 16;
    kernel.fold->across_lanes = !kernel.fold->axes.empty() && kernel.fold->axes.back() == moving.back() &&
                                (kernel.domain[moving.back()].count() >= shortest_row || kernel.axes.empty());
  } else if (kernel.axes.empty()) {
    kernel.axes = {ir::chunk_variable};
  }
}

std::vector<Layers> layers_read(Graph& graph, const LoopKernel& kernel, int axis) {
  std::map<std::pair<int, std::int64_t>, std::pair<Value, Interval>> reach;  // By buffer and stride.
  for (const Part& part : kernel.parts) {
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

Interval interior_run(Graph& graph, const Part& part, int axis) {
  return ir::linear_run(graph, part.box, kinks(graph, part, axis, true), axis, part.box[axis].middle());
}

void peel_edges(Graph& graph, LoopKernel& kernel) {
  const int axis = kernel.lane_axis();
  for (const Part& whole : std::exchange(kernel.parts, {})) {
    if (const std::optional<Part> periodic = kernel.in_order ? std::nullopt : with_only_seams(graph, whole, axis)) {
      kernel.parts.push_back(*periodic);
      continue;
    }
    std::vector<Interval> pieces;
    for (const bool with_tests : {true, false}) {
      if (pieces.size() > 1) break;
      pieces.clear();
      cut(graph, whole.box, kinks(graph, whole, axis, with_tests), axis, whole.box[axis], kernel.in_order ? 0 : 2,
          pieces);
    }
    for (const Interval piece : pieces) {
      Part& part = kernel.parts.emplace_back(whole);
      part.box[axis] = piece;
      if (piece != pieces.front()) part.opens.clear();
      if (piece != pieces.back()) part.closes = 0;
      change_roots(part, [&](std::span<Value> roots) { ir::Bounds(graph, part.box).specialize(roots); });
      part.vectorizes = !kernel.in_order && can_vectorize(graph, part, axis);
    }
  }
}

void tile_for_cpu(ir::Program& program, const Target& target, LoopKernel& kernel) {
  // Waking a thread costs about as much as the shortest task; the longest keeps the threads in balance.
  constexpr double shortest_task = 6000;
  constexpr double longest_task = 100000;
  const double per_point = cycles_per_point(program.graph, target, kernel);
  double points = 1;
  for (const int axis : kernel.axes) points *= static_cast<double>(kernel.domain[axis].count());
  const bool alone = kernel.in_order || points * per_point < 2 * shortest_task;
  const double task = std::clamp(points * per_point / (4.0 * target.units), shortest_task, longest_task);
  auto room = static_cast<std::int64_t>(task / per_point) + 1;

  const Part& largest = kernel.largest_part();
  const bool sweeps = kernel.sweeps();
  for (const int axis : kernel.axes | std::views::reverse) {
    const Interval range = kernel.domain[axis];
    if (axis == kernel.lane_axis()) {
      // Parts and sweeps go over a row several times, so it must stay in cache.
      const std::int64_t most = sweeps                    ? (largest.vectorizes ? 1024 : 16)
                                : kernel.parts.size() > 1 ? 16384
                                                          : range.end();
      kernel.tile(axis) = alone ? range.end() : std::min(most, ir::round_up(room, largest.vectorizes ? 256 : 16));
    } else {
      kernel.tile(axis) = alone || room >= range.count() ? range.end() : room;
    }
    room = std::max<std::int64_t>(room / std::min(kernel.tile(axis), range.count()), 1);
  }

  if (kernel.fold || sweeps || alone) return;
  bypass_cache_for_large_outputs(program, target, kernel);
  if (kernel.axes.size() < 3) return;
  const int planes = kernel.axes.end()[-3];
  const int rows = kernel.axes.end()[-2];
  const std::int64_t live = live_bytes_per_row(program.graph, kernel, planes, rows);
  if (live * kernel.domain[rows].count() <= target.l2_bytes / 2) return;
  const std::int64_t bands =
      ir::ceil_div(kernel.domain[rows].end(), std::max<std::int64_t>(target.l2_bytes / 2 / live, 8));
  kernel.tile(rows) = ir::ceil_div(kernel.domain[rows].end(), bands);
  kernel.tile(planes) = ir::ceil_div(kernel.domain[planes].end(), ir::ceil_div(8 * std::int64_t{target.units}, bands));
}

void tile_for_gpu(Graph& graph, LoopKernel& kernel) {
  if (kernel.fold || kernel.sweeps() || kernel.in_order || kernel.axes.size() < 3) return;
  const int planes = kernel.axes.end()[-3];
  const int rows = kernel.axes.end()[-2];
  // Neighbours in other blocks come through the L2 cache, which is only about twice as fast as memory. Blocks of
  // several planes were slower on an H100.
  const std::vector<Layers> layers = layers_read(graph, kernel, planes);
  std::int64_t loaded = 0;
  for (const Layers& buffer : layers) loaded += buffer.count;
  if (2 * loaded <= 3 * std::ssize(layers) || kernel.domain[rows].count() < 16) return;
  kernel.tile(rows) = 4;
}

}  // namespace shoal::plan
