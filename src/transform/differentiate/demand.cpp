#include "transform/differentiate/demand.hpp"

#include <ranges>

#include "ir/taps.hpp"

namespace shoal::transform {
namespace {

void want(Demands& demands, int vertex, const ir::Box& cells, bool is_shifted) {
  if (cells.points() == 0) return;
  Demand& demand = demands.try_emplace(vertex, Demand{cells}).first->second;
  demand = {ir::hull(demand.cells, cells), demand.is_shifted || is_shifted};
}

void want_reads(Dataflow& flow, ir::Taps& taps, Demands& demands, const ir::Stage& stage, bool is_tapped = false) {
  ir::Graph& graph = flow.program.graph;
  for (const auto& [value, points] : taps.boxes_of_use(stage)) {
    if (value == ir::no_value || value == stage.target || graph[value].op != ir::Op::load) continue;
    const int vertex = graph[value].id();
    ir::Bounds bounds(graph, points);
    ir::Box cells = flow.program.field(vertex).extent();
    for (std::size_t at = 0; const int axis : flow[vertex].axes) {
      const ir::Interval read = bounds.of(graph[value].in[at++]);
      cells[axis] = flow[vertex].has_shape ? read & cells[axis] : read;
    }
    want(demands, vertex, cells, is_tapped || value != flow.own_cell(vertex));
  }
}

}  // namespace

bool pads(const ir::Graph& graph, ir::Value value) {
  const ir::Node& node = graph[value];
  return node.op == ir::Op::select && (graph[node.in[0]].uses & ~ir::uses_coordinates) == 0 &&
         graph[node.in[1]].op == ir::Op::load && (graph[node.in[2]].uses & ir::uses_coordinates) == 0;
}

bool is_padding(const Dataflow& flow, int vertex) {
  return !flow[vertex].has_shape && pads(flow.program.graph, flow[vertex].value);
}

Demands with_operands(Dataflow& flow, Demands wanted, const ir::FieldSet& given, Form form) {
  ir::Taps taps(flow.program);
  for (const int vertex : flow.order | std::views::reverse) {
    const Dataflow::Vertex& it = flow[vertex];
    if (!wanted.contains(vertex) || given.contains(vertex) || it.kind == Dataflow::Vertex::Kind::input) continue;
    const std::optional<ir::Stage>& stage = form == Form::as_written && it.as_written ? it.as_written : it.stage;
    const Demand demand = wanted.at(vertex);
    if (!stage)
      want_reads(flow, taps, wanted, {.box = demand.cells, .value = it.value},
                 demand.is_shifted && is_padding(flow, vertex));
    if (stage && stage->stores()) want_reads(flow, taps, wanted, *stage);
    if (stage && stage->base != ir::no_field)
      want(wanted, stage->base, flow.program.field(stage->base).extent(), false);
  }
  return wanted;
}

}  // namespace shoal::transform
