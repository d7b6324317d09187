// Makes a stencil of a write to every other cell, as in red-black relaxation, so that it can join a tile:
//
//     u[2 i + 1] = u[2 i] + u[2 i + 2]    becomes    u[i] = i is odd ? u[i - 1] + u[i + 1] : u[i]
#include "ir/taps.hpp"
#include "transform/passes.hpp"

namespace shoal::transform {
namespace {

using ir::Op;
using ir::Stage;
using ir::Value;

/// A stage that writes fewer than one in so many cells is left as it is.
constexpr std::int64_t most_cells_per_point = 12;

/// The index at which each axis with a stride of 2 starts. Empty if the target is of another kind.
std::map<int, std::int64_t> strided_axes(const ir::Graph& graph, const Stage& stage) {
  std::map<int, std::int64_t> starts;
  int axis = 0;
  for (const Value index : graph[stage.target].operands()) {
    const ir::Linear sum = graph.linear(index);
    const std::int64_t stride = sum.factor_of(sum.terms.empty() ? ir::no_value : sum.terms[0].value);
    if (sum.terms.size() != 1 || ir::sole_axis(graph[index]) != axis || graph.stride(index, axis) != stride) return {};
    if (stride == 2) starts[axis] = sum.constant;
    if (stride != 2 && (stride != 1 || sum.constant != 0)) return {};
    ++axis;
  }
  return starts;
}

void mask(ir::Program& program, Stage& stage, int axis, std::int64_t start) {
  ir::Graph& graph = program.graph;
  const Value coordinate = graph.variable(axis);
  const Value distance = graph.affine(coordinate, 1, -start);
  const Value half = graph.apply(Op::floor_div, {distance, graph.integer(2)});
  // Where the mask is set, twice the half is the distance.
  graph.rewrite({&stage.value, 1}, [&](Value old, Value rebuilt) {
    if (old == coordinate) return half;
    if (graph[rebuilt].type != DType::int64) return rebuilt;
    ir::Linear sum = graph.linear(rebuilt);
    const std::int64_t factor = sum.factor_of(half);
    if (factor == 0 || factor % 2 != 0) return rebuilt;
    sum.add({.terms = {{half, factor}}}, -1);
    sum.add(graph.linear(distance), factor / 2);
    return graph.sum(sum);
  });
  stage.box[axis] = {start + 2 * stage.box[axis].first, start + 2 * stage.box[axis].last};
}

}  // namespace

void mask_strides(ir::Program& program) {
  ir::Graph& graph = program.graph;
  ir::for_each_stage(program.stages, [&](Stage& stage) {
    if (stage.kind != Stage::Kind::assign || stage.base == ir::no_field ||
        (program.uses(stage) & ir::uses_check) != 0 ||
        most_cells_per_point * stage.box.points() < program.field(stage.base).cells()) {
      return;
    }
    const std::map<int, std::int64_t> starts = strided_axes(graph, stage);
    if (starts.empty()) return;
    Value is_written = graph.truth(true);
    for (const auto& [axis, start] : starts) {
      mask(program, stage, axis, start);
      const Value parity = graph.apply(Op::bit_and, {graph.cast(graph.variable(axis), DType::int32),
                                                     graph.constant(ir::Scalar::of(true), DType::int32)});
      const Value wanted = graph.constant(ir::Scalar::of(start % 2), DType::int32);
      is_written = graph.apply(Op::bit_and, {is_written, graph.apply(Op::equal, {parity, wanted})});
    }
    stage.target = program.own_cell(program.target_of(stage));
    stage.value = graph.apply(Op::select, {is_written, stage.value, program.own_cell(stage.base)});
  });
}

}  // namespace shoal::transform
