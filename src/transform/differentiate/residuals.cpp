#include "transform/differentiate/residuals.hpp"

#include <ranges>

#include "support/flow_network.hpp"

namespace shoal::transform {
namespace {

constexpr int source = 0, sink = 1;
/// To compute so many taps again takes as long as to write a field to a tape and read it back.
constexpr std::int64_t taps_worth_a_tape = 8;

/// As u is by `old = u`. One tape may then serve both.
bool is_handed_on(const Dataflow& flow, int vertex) {
  return flow[vertex].kind == Dataflow::Vertex::Kind::input && std::ranges::any_of(flow.parts, [&](const auto& part) {
           return part.last == vertex && part.initial != vertex;
         });
}

std::int64_t taps_of(Dataflow& flow, int vertex, const ir::FieldSet& changing) {
  if (flow[vertex].kind != Dataflow::Vertex::Kind::formula || is_padding(flow, vertex)) return 0;
  const ir::Graph& graph = flow.program.graph;
  return std::ranges::count_if(graph.loads({&flow[vertex].value, 1}), [&](ir::Value load) {
    const int operand = graph[load].id();
    return changing.contains(operand) && (load != flow.own_cell(operand) || is_padding(flow, operand));
  });
}

}  // namespace

ir::FieldSet choose_residuals(Dataflow& flow, const ir::FieldSet& changing, const Demands& demands) {
  // A vertex is an edge from its entry to its exit, as wide as its bytes. An edge from the source prices its taps.
  const auto entry = [](int vertex) { return 2 * vertex + 2; };
  const auto exit = [](int vertex) { return 2 * vertex + 3; };
  FlowNetwork network(2 * flow.program.fields.size() + 2);
  for (const auto& [vertex, demand] : demands) {
    const bool changes = changing.contains(vertex);
    if (changes) {
      const std::int64_t bytes = demand.cells.points() * ir::size_of(flow.program.field(vertex).layout.type);
      network.connect(entry(vertex), exit(vertex), is_handed_on(flow, vertex) ? bytes / 2 : bytes);
      network.connect(source, entry(vertex), bytes * taps_of(flow, vertex, changing) / taps_worth_a_tape);
    }
    // To make a reduction again would take a pass of its own, and to change a part again a copy.
    if (changes && flow[vertex].kind != Dataflow::Vertex::Kind::formula) {
      network.connect(source, entry(vertex));
      continue;
    }
    for (const int operand : flow.operands(vertex)) {
      if (changing.contains(operand)) network.connect(exit(operand), changes ? entry(vertex) : sink);
    }
  }
  const std::vector<bool> is_behind = network.behind_cut(source, sink);
  ir::FieldSet residuals;
  for (const int vertex : demands | std::views::keys) {
    if (!is_behind[entry(vertex)] && is_behind[exit(vertex)]) residuals.insert(vertex);
  }
  return residuals;
}

}  // namespace shoal::transform
