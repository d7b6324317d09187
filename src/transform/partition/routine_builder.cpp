#include "transform/partition/routine_builder.hpp"

#include "ir/boxes.hpp"

namespace shoal::partition {

using ir::Value;

namespace {

/// One field for each box of a memory, so that the planner sees which stages meet.
int field_for(Routine& routine, int memory, const ir::Layout& layout) {
  std::vector<ir::Field>& fields = routine.program.fields;
  std::size_t at = 0;
  while (at < fields.size() && (routine.memories[at] != memory || fields[at].layout != layout)) ++at;
  if (at == fields.size()) {
    routine.memories.push_back(memory);
    fields.push_back({.layout = layout, .name = "edge", .pinned = true});
  }
  return static_cast<int>(at);
}

}  // namespace

RoutineBuilder::RoutineBuilder(const ir::Program& global) : global_(global.graph) {
  routine.program.arguments = global.arguments;
  routine.program.sites = global.sites;
}

Local RoutineBuilder::add_field(const Placed& placed, std::string name) {
  const bool is_scratch = placed.memory == Placed::scratch;
  if (!is_scratch) routine.memories.push_back(placed.memory);
  routine.program.fields.push_back({.layout = placed.patch.layout, .name = std::move(name), .temporary = is_scratch});
  return {static_cast<int>(routine.program.fields.size()) - 1, placed.patch};
}

Value RoutineBuilder::translate(Value root, const ir::Graph::Substitution& positions, const Access& access) {
  std::unordered_map<Value, Value> local;
  for (const Value value : global_.walk({&root, 1})) {
    ir::Node node = global_[value];
    const std::span operands = std::span(node.in).first(node.arity);
    for (Value& operand : operands) operand = local.at(operand);
    const Value position = node.op == ir::Op::variable ? positions[static_cast<std::size_t>(node.id())] : ir::no_value;
    local[value] = node.op == ir::Op::load    ? access(value, operands)
                   : position != ir::no_value ? position
                                              : routine.program.graph.make(node);
  }
  return local.at(root);
}

Value RoutineBuilder::element(const Local& local, std::span<Value> indices, const ir::Box* box) {
  ir::Graph& graph = routine.program.graph;
  int axis = 0;
  for (Value& index : indices) {
    const ir::Interval held = local.patch.box[axis++];
    if (held.first != 0) index = graph.affine(index, 1, -held.first);
    if (box != nullptr && !ir::Interval::below(held.count()).contains(ir::Bounds(graph, *box).of(index)))
      index = graph.bound(ir::Op::guard, index, held.count());
  }
  return graph.load(local.field, local.patch.layout.type, indices);
}

void add_copy(Routine& routine, const Placed& to, const Placed& from, std::optional<ir::Op> combine) {
  const int axes = to.patch.layout.shape.rank();
  const ir::Box common = ir::common(to.patch.box, from.patch.box, axes);
  if (common.points() == 0) return;
  ir::Program& program = routine.program;
  const Value target = program.own_cell(field_for(routine, to.memory, to.patch.layout_of(common)));
  const Value source = program.own_cell(field_for(routine, from.memory, from.patch.layout_of(common)));
  program.stages.push_back({.box = whole_of(shape_of(common, axes)),
                            .target = target,
                            .value = combine ? program.graph.apply(*combine, {target, source}) : source});
}

void add_fill(ir::Program& program, int field, ir::Scalar value) {
  program.stages.push_back({.box = program.field(field).extent(),
                            .target = program.own_cell(field),
                            .value = program.graph.constant(value, program.field(field).layout.type)});
}

}  // namespace shoal::partition
