#include "schedule/tiles/boundary_regions.hpp"

namespace shoal::schedule {
namespace {

using ir::Interval;
using ir::Value;

/// `value` with its tests along `axes` coming out as at the usual cell.
Value decided(ir::Graph& graph, const Frame& frame, Value value, ir::Uses axes) {
  graph.rewrite({&value, 1}, [&](Value old, Value rebuilt) {
    const std::optional<int> axis = tested_axis(graph, old);
    if (!axis || (axes & ir::bit(*axis)) == 0) return rebuilt;
    return graph.truth(passing_cells(graph[old]).contains(frame.usual[*axis]));
  });
  return value;
}

void merge(std::vector<Interval>& zones) {
  std::erase_if(zones, [](Interval zone) { return zone.empty(); });
  std::ranges::sort(zones, {}, &Interval::first);
  std::vector<Interval> merged;
  for (const Interval zone : zones) {
    if (merged.empty() || zone.first > merged.back().end()) merged.push_back(zone);
    merged.back() = merged.back() | zone;
  }
  zones = std::move(merged);
}

}  // namespace

std::optional<int> tested_axis(const ir::Graph& graph, Value value) {
  const ir::Node& node = graph[value];
  return node.op == ir::Op::within && graph[node.in[0]].op == ir::Op::variable ? ir::sole_axis(node) : std::nullopt;
}

Interval passing_cells(const ir::Node& test) {
  const auto clamped = [](std::int64_t bound) { return std::clamp(bound, -beyond_any_axis, beyond_any_axis); };
  return {clamped(test.a), clamped(test.b) - 1};
}

Regions::Regions(ir::Graph& graph, const Chain& chain, ir::Uses side_axes) {
  for (const Chain::Field& field : chain.fields) {
    const Value side = decided(graph, chain.frame, field.value, ~side_axes);
    values_[0].push_back(decided(graph, chain.frame, side, side_axes));
    values_[1].push_back(side);
    values_[2].push_back(field.value);
    // A zone is where a test that was decided above comes out the other way.
    for (const auto& [root, axes] : {std::pair(side, side_axes), std::pair(field.value, ~side_axes)}) {
      for (const Value value : graph.walk({&root, 1})) {
        const std::optional<int> axis = tested_axis(graph, value);
        if (!axis || (axes & ir::bit(*axis)) == 0) continue;
        const Interval passing = passing_cells(graph[value]);
        const Interval needed = field.needed[*axis];
        if (passing.contains(chain.frame.usual[*axis])) {
          zones_[*axis].push_back(needed & Interval{needed.first, passing.first - 1});
          zones_[*axis].push_back(needed & Interval{passing.end(), needed.last});
        } else {
          zones_[*axis].push_back(needed & passing);
        }
      }
    }
  }
  for (std::vector<Interval>& zones : zones_) merge(zones);
}

}  // namespace shoal::schedule
