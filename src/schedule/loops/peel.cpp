#include "schedule/loops/peel.hpp"

#include <utility>

#include "schedule/loops/row_access.hpp"
#include "schedule/loops/seams.hpp"

namespace shoal::schedule {
namespace {

using ir::Graph;
using ir::Interval;
using ir::Op;
using ir::Value;

/// The addresses, and if asked the tests of position, that depend on `axis` but not on data.
std::vector<Value> kinks(const Graph& graph, const Part& part, int axis, bool with_tests) {
  std::vector<Value> found;
  for (const Value value : graph.walk(part.roots())) {
    const ir::Node& node = graph[value];
    if (node.op == Op::within && with_tests && (node.uses & ir::uses_memory) == 0) found.push_back(value);
    if (node.op != Op::load || graph.stride(node.in[0], axis)) continue;
    const std::optional<RowAccess> access = row_access(graph, node.in[0], axis);
    if (!access || !access->is_halved || access->end) {
      found.push_back(node.in[0]);
    } else if (!graph.stride(access->position, axis)) {
      found.push_back(access->position);
    }
  }
  std::erase_if(found, [&](Value value) { return !graph[value].varies_with(axis); });
  return found;
}

/// Cuts `range` into a long run without kinks and the rests on either side, and those again, `depth` times.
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

/// Where tests of position leave no long run, only the addresses count, and the tests stay as selects.
std::vector<Interval> pieces_of_row(Graph& graph, const Part& part, int axis) {
  constexpr int depth = 2;
  std::vector<Interval> pieces;
  for (const bool with_tests : {true, false}) {
    pieces.clear();
    cut(graph, part.box, kinks(graph, part, axis, with_tests), axis, part.box[axis], depth, pieces);
    if (pieces.size() > 1) break;
  }
  return pieces;
}

bool can_vectorize(Graph& graph, const Part& part, int axis, bool loads_halves) {
  const auto is_plain = [&](const Store& store) {
    return store.mode == Store::Mode::write && store.condition == ir::no_value &&
           graph.stride(graph[store.element].in[0], axis) == 1;
  };
  return part.box[axis].count() >= 4 && std::ranges::all_of(part.stores, is_plain) &&
         std::ranges::all_of(graph.walk(part.roots()), [&](Value value) {
           const ir::Node& node = graph[value];
           if (node.op == Op::checked) return !node.varies_with(axis);
           return node.op != Op::load || graph.stride(node.in[0], axis) || seam_of(graph, node.in[0], axis) ||
                  (loads_halves && halved_access(graph, node.in[0], axis));
         });
}

/// The part with its seams exposed, if they are all that its edges have to be peeled for.
std::optional<Part> with_only_seams(Graph& graph, Part part, int axis, bool loads_halves) {
  part.specialize(graph);
  expose_seams(graph, part, axis);
  const auto tests_position = [&](Value value) {
    return graph[value].op == Op::within && graph[value].varies_with(axis);
  };
  part.vectorizes = run_between_seams(graph, part, axis) != part.box[axis] &&
                    can_vectorize(graph, part, axis, loads_halves) &&
                    std::ranges::none_of(graph.walk_to_loads(part.roots()), tests_position);
  return part.vectorizes ? std::optional(part) : std::nullopt;
}

}  // namespace

Interval interior_run(Graph& graph, const Part& part, int axis) {
  return ir::linear_run(graph, part.box, kinks(graph, part, axis, true), axis, part.box[axis].middle());
}

void peel_edges(Graph& graph, LoopKernel& kernel, const Target& target) {
  const bool loads_halves = !target.is_gpu();
  const int axis = kernel.lane_axis();
  for (const Part& whole : std::exchange(kernel.parts, {})) {
    if (const std::optional<Part> periodic =
            kernel.in_order ? std::nullopt : with_only_seams(graph, whole, axis, loads_halves)) {
      kernel.parts.push_back(*periodic);
      continue;
    }
    const std::vector<Interval> pieces =
        kernel.in_order ? std::vector{whole.box[axis]} : pieces_of_row(graph, whole, axis);
    for (const Interval piece : pieces) {
      Part& part = kernel.parts.emplace_back(whole);
      part.box[axis] = piece;
      if (piece != pieces.front()) part.opens.clear();
      if (piece != pieces.back()) part.closes = 0;
      part.specialize(graph);
      part.vectorizes = !kernel.in_order && can_vectorize(graph, part, axis, loads_halves);
    }
  }
}

}  // namespace shoal::schedule
