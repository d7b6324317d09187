#include "emit/cpu/values.hpp"

#include "schedule/loops/row_access.hpp"
#include "schedule/loops/seams.hpp"

namespace shoal::emit {

using ir::Op;
using ir::Value;

VectorValues::VectorValues(const Values& outer, Vectors& vectors, int axis, std::string first, std::string count)
    : Values(outer), vectors_(vectors), axis_(axis), first_(std::move(first)), count_(std::move(count)) {}

std::string VectorValues::vector(Value value) {
  const std::string name = (*this)(value);
  return graph_[value].varies_with(axis_) ? name : vectors_.splat(graph_[value].type, name);
}

std::string VectorValues::address(Value load, bool writes) {
  ir::Linear row = graph_.linear(graph_[load].in[0]);
  const Value lane = graph_.variable(axis_);
  const std::int64_t stride = row.factor_of(lane);
  row.add({.terms = {{lane, stride}}}, -1);
  const std::string offset = sum(row);
  return fmt::format("{} + ({}) + {}{}", unit_.pointer(graph_[load].id(), writes), offset, first_,
                     stride == 1 ? "" : " * " + unit_.number(stride));
}

std::string VectorValues::narrow_position(Value value, const std::string& positions) {
  const Value index = graph_[value].in[0];
  const std::string at_zero = (*this)(graph_.substitute(index, axis_, ir::Graph::zero));
  const std::int64_t stride = graph_.stride(index, axis_).value();
  return declare(
      vectors_.type(DType::int32),
      fmt::format("{}{} + (i32){}", positions, stride == 1 ? "" : " * (i32)" + unit_.number(stride), at_zero));
}

std::string VectorValues::load(Value value) {
  const ir::Node& node = graph_[value];
  if (const std::optional<schedule::Seam> seam = schedule::seam_of(graph_, node.in[0], axis_)) {
    const std::string before = address(graph_.load(node.id(), node.type, {&seam->before, 1}), false);
    const std::string jump = unit_.number(seam->jump);
    const std::string split = fmt::format("{} - {}", unit_.number(seam->at), first_);
    return declare(vectors_.type(node.type), vectors_.load_split(node.type, before, jump, split, count_));
  }
  if (const std::optional<schedule::RowAccess> access = schedule::halved_access(graph_, node.in[0], axis_)) {
    const std::string row = fmt::format("{} + ({})", unit_.pointer(node.id()), sum(access->row));
    const std::string at_zero = (*this)(graph_.substitute(access->position, axis_, ir::Graph::zero));
    return declare(vectors_.type(node.type), vectors_.load_halved(node.type, row, at_zero + " + " + first_, count_));
  }
  const std::int64_t stride = graph_.stride(node.in[0], axis_).value_or(0);
  const std::string first = address(value, false);
  return declare(vectors_.type(node.type), stride == 1
                                               ? vectors_.load(node.type, first, count_)
                                               : vectors_.load_strided(node.type, first, unit_.number(stride), count_));
}

bool VectorValues::is_leaf(Value value) const {
  return Values::is_leaf(value) || is_narrow_position(graph_, value, axis_);
}

std::string VectorValues::print(Value value) {
  const ir::Node& node = graph_[value];
  if (!node.varies_with(axis_)) return Values::print(value);
  if (is_narrow_position(graph_, value, axis_)) return narrow_position(value, vectors_.ramp(DType::int32, first_));
  return node.op == Op::load ? load(value) : declare(vectors_.type(node.type), vector_expression(value));
}

std::string VectorValues::vector_expression(Value value) {
  const ir::Node& node = graph_[value];
  if (node.op == Op::variable) return vectors_.ramp(DType::int64, first_);
  std::vector<std::string> in;
  for (const Value operand : node.operands()) in.push_back(vector(operand));
  const DType type = graph_[node.operands().back()].type;
  const auto against = [&](Op op, const std::string& index, std::int64_t bound) {
    return declare(vectors_.type(ir::is_comparison(op) ? DType::boolean : type),
                   vectors_.operation(op, type, {index, vectors_.splat(type, unit_.number(bound))}));
  };
  switch (node.op) {
    case Op::cast: return vectors_.cast(type, node.type, in[0]);
    case Op::guard: return against(Op::min, against(Op::max, in[0], 0), node.a - 1);
    case Op::within: {
      const std::string before = against(Op::less, in[0], node.a);
      return fmt::format("~{} & {}", before, against(Op::less, in[0], node.b));
    }
    default: return vectors_.operation(node.op, type, in);
  }
}

bool is_narrow_position(const ir::Graph& graph, Value value, int axis) {
  const ir::Node& node = graph[value];
  return node.op == Op::cast && node.type == DType::int32 && graph[node.in[0]].type == DType::int64 &&
         graph.stride(node.in[0], axis).value_or(0) != 0;
}

int widest_lane(const ir::Graph& graph, std::span<const Value> roots, int axis) {
  int widest = 1;
  const auto varies = [&](Value value) { return graph[value].varies_with(axis); };
  const auto is_leaf = [&](Value v) {
    return !varies(v) || graph[v].op == Op::load || is_narrow_position(graph, v, axis);
  };
  for (const Value value : graph.walk(roots, is_leaf)) {
    if (varies(value)) widest = std::max(widest, ir::size_of(graph[value].type));
  }
  return widest;
}

}  // namespace shoal::emit
