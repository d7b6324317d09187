#include "schedule/tiles/frame.hpp"

namespace shoal::schedule {

using ir::Op;
using ir::Value;

Offset operator+(Offset a, const Offset& b) {
  for (int axis = 0; axis < frame_axes; ++axis) a[axis] += b[axis];
  return a;
}

Offset operator-(Offset a) {
  for (int& distance : a) distance = -distance;
  return a;
}

std::vector<int> Frame::axes() const {
  std::vector<int> moving;
  for (int axis = 0; axis < rank; ++axis) {
    if (extent[axis] > 1) moving.push_back(axis);
  }
  return moving;
}

ir::Box Frame::whole() const {
  ir::Box box;
  for (int axis = 0; axis < rank; ++axis) box[axis] = ir::Interval::below(extent[axis]);
  return box;
}

ir::Box Frame::usual_cell() const {
  ir::Box box;
  for (int axis = 0; axis < rank; ++axis) box[axis] = {usual[axis], usual[axis]};
  return box;
}

ir::Box Frame::moved(ir::Box box, const Offset& offset) const {
  for (int axis = 0; axis < rank; ++axis) {
    box[axis] = box[axis].shifted(offset[axis]);
    if (!wraps[axis]) continue;
    const ir::Interval period = ir::Interval::below(extent[axis]);
    box[axis] = box[axis].shifted(-ir::round_down(box[axis].first, extent[axis]));
    if (!period.contains(box[axis])) box[axis] = period;
  }
  return box;
}

std::int64_t Frame::shortest(int axis, std::int64_t offset) const {
  const std::int64_t behind = (extent[axis] - 1) / 2;
  return wraps[axis] ? ir::floor_mod(offset + behind, extent[axis]) - behind : offset;
}

Value Frame::index(ir::Graph& graph, int axis, Value position) const {
  if (!wraps[axis] || ir::sole_axis(graph[position]) != axis) return position;
  const Value period = graph.integer(extent[axis]);
  const ir::Linear written = graph.linear(position);
  ir::Linear plain{.constant = written.constant};
  for (const auto& [term, factor] : written.terms) {
    const bool is_wrap = graph[term].op == Op::mod && graph[term].in[1] == period;
    plain.add(graph.linear(is_wrap ? graph[term].in[0] : term), factor);
  }
  plain.constant = shortest(axis, plain.constant);
  const Value sum = graph.sum(plain);
  return sum == graph.variable(axis) ? sum : graph.apply(Op::mod, {sum, period});
}

Value Frame::tap(ir::Graph& graph, int field, DType type, const Offset& offset) const {
  std::vector<Value> indices(static_cast<std::size_t>(rank), ir::Graph::zero);
  for (const int axis : axes())
    indices[static_cast<std::size_t>(axis)] = index(graph, axis, graph.affine(graph.variable(axis), 1, offset[axis]));
  return graph.load(as_load_id(field), type, indices);
}

std::optional<Offset> Frame::offset_of(const ir::Graph& graph, Value load) const {
  Offset offset{};
  for (int axis = 0; axis < rank; ++axis) {
    if (extent[axis] == 1) continue;
    Value position = graph[load].in[static_cast<std::size_t>(axis)];
    const ir::Node& node = graph[position];
    if (wraps[axis] && node.op == Op::mod && graph.as_integer(node.in[1]) == extent[axis]) position = node.in[0];
    if (ir::sole_axis(graph[position]) != axis || graph.stride(position, axis) != 1) return {};
    const std::int64_t distance = graph.linear(position).constant;
    if (std::abs(distance) > beyond_any_axis / 2) return {};
    offset[axis] = static_cast<int>(distance);
  }
  return offset;
}

Value Frame::tidied(ir::Graph& graph, Value value) const {
  ir::Node node = graph[value];
  if (loads_field(node)) {
    for (int axis = 0; axis < rank; ++axis) {
      Value& position = node.in[static_cast<std::size_t>(axis)];
      position = index(graph, axis, position);
    }
    return graph.make(node);
  }
  const std::optional<int> axis = node.op == Op::mod && node.type == DType::int64 ? ir::sole_axis(node) : std::nullopt;
  const bool is_wrap = axis && wraps[*axis] && graph.as_integer(node.in[1]) == extent[*axis];
  return is_wrap ? index(graph, *axis, node.in[0]) : value;
}

Value Frame::shifted(ir::Graph& graph, Value value, const Offset& offset) const {
  if (offset == Offset{}) return value;
  graph.rewrite({&value, 1}, [&](Value old, Value rebuilt) {
    const ir::Node& node = graph[old];
    if (node.op != Op::variable || node.id() >= rank) return tidied(graph, rebuilt);
    return index(graph, node.id(), graph.affine(old, 1, offset[node.id()]));
  });
  return value;
}

Value Frame::as_usual(ir::Graph& graph, Value value) const {
  ir::Bounds there(graph, usual_cell());
  graph.rewrite({&value, 1}, [&](Value, Value rebuilt) {
    const ir::Node& node = graph[rebuilt];
    const bool is_decided = node.op == Op::within && ir::sole_axis(node) && there.of(rebuilt).is_point();
    return is_decided ? graph.truth(there.of(rebuilt).first != 0) : rebuilt;
  });
  return value;
}

}  // namespace shoal::schedule
