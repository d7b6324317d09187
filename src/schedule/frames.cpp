#include "schedule/frames.hpp"

#include <algorithm>

namespace shoal::schedule {

using ir::Stage;
using ir::Value;

std::optional<Stage> on_its_grid(ir::Program& program, Stage stage, int axes) {
  if (stage.kind != Stage::Kind::assign || stage.base == ir::no_field) return {};
  ir::Graph& graph = program.graph;
  const ir::Node target = graph[stage.target];
  const int leading = target.arity - axes;
  if (leading < 1) return {};
  ir::Graph::Substitution renaming = ir::Graph::no_substitution();
  const ir::Box box = stage.box;
  for (int axis = 0; axis < target.arity; ++axis) {
    const auto at = static_cast<std::size_t>(axis);
    if (axis < leading ? !box[axis].is_point() : target.in[at] != graph.variable(axis)) return {};
    renaming[at] = axis < leading ? graph.integer(box[axis].first) : graph.variable(axis - leading);
    stage.box[axis] = axis + leading < target.arity ? box[axis + leading] : ir::Interval{};
  }
  stage.change_roots([&](std::span<Value> roots) { graph.substitute(roots, renaming); });
  return stage;
}

Stage as_frame_store(ir::Program& program, Stage stage) {
  if (stage.kind != Stage::Kind::assign || program.writes_own_cell(stage)) return stage;
  const int arity = program.graph[stage.target].arity;
  int axes = arity;
  while (axes > 0 && stage.box[arity - axes].is_point()) --axes;
  const std::optional<Stage> restated = axes > 0 ? on_its_grid(program, stage, axes) : std::nullopt;
  return restated && frame_of(program, *restated) ? *restated : stage;
}

std::optional<Shape> frame_of(const ir::Program& program, const Stage& stage) {
  if (stage.kind != Stage::Kind::assign || stage.base == ir::no_field) return {};
  const ir::Graph& graph = program.graph;
  const std::span<const Value> indices = graph[stage.target].operands();
  const auto is_fixed = [&](Value index) { return (graph[index].uses & ir::uses_coordinates) == 0; };
  const auto leading = std::ranges::find_if_not(indices, is_fixed) - indices.begin();
  Shape frame;
  for (auto axis = static_cast<std::size_t>(leading); axis < indices.size(); ++axis) {
    const ir::Node& index = graph[indices[axis]];
    if (index.op != ir::Op::variable || index.id() != frame.rank()) return {};
    frame.push_back(program.field_of(stage.target).layout.shape[axis]);
  }
  if (leading == 0 || frame.rank() == 0 || !graph.loads(indices).empty()) return {};
  const auto is_base = [&](Value load) { return graph[load].id() == stage.base; };
  return std::ranges::none_of(program.reads(stage), is_base) ? std::optional(frame) : std::nullopt;
}

Value in_first_frame(ir::Program& program, const Stage& stage, int axes) {
  const ir::Node target = program.graph[stage.target];
  std::vector<Value> indices(target.operands().begin(), target.operands().end());
  std::fill(indices.begin(), indices.end() - axes, ir::Graph::zero);
  return program.graph.load(target.id(), target.type, indices);
}

}  // namespace shoal::schedule
