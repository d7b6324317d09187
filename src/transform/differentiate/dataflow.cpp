#include "transform/differentiate/dataflow.hpp"

#include <numeric>
#include <ranges>
#include <utility>

#include "ir/stop_gradient.hpp"
#include "support/fail.hpp"
#include "transform/differentiate/factor.hpp"
#include "transform/passes.hpp"
#include "transform/versions.hpp"

namespace shoal::transform {
namespace {

using ir::Op;
using ir::Value;

/// The element of its array that a component's own cell is. Both are dense, so the strides tell its axes.
Value element_in_array(ir::Program& program, int component) {
  const ir::Field& field = program.field(component);
  if (field.component_of == ir::no_field) return program.own_cell(component);
  const ir::Layout &part = field.layout, &whole = program.field(field.component_of).layout;
  std::vector<Value> indices;
  for (std::size_t axis = 0, own = 0; axis < whole.shape.size(); ++axis) {
    const bool is_own =
        own < part.shape.size() && part.shape[own] == whole.shape[axis] && part.strides[own] == whole.strides[axis];
    indices.push_back(is_own ? program.graph.variable(static_cast<int>(own++))
                             : program.graph.integer(part.origin / whole.strides[axis] % whole.shape[axis]));
  }
  return program.graph.load(field.component_of, part.type, indices);
}

/// Returns the element of each array or component that the step names.
std::map<int, Value> split_arrays(ir::Program& program) {
  const std::vector<ir::Field> original = program.fields;
  for (ir::Field& field : program.fields) field.layout = ir::Layout::dense(field.layout.type, field.layout.shape);
  split_components(program);
  std::map<int, Value> elements;
  for (const int field : program.named(program.stages)) {
    if (!program.field(field).temporary) elements[field] = element_in_array(program, field);
  }
  std::ranges::copy(original, program.fields.begin());
  return elements;
}

bool is_flat(const ir::Node& node) {
  return node.op == Op::floor || node.op == Op::ceil || node.op == Op::floor_div || ir::stops_gradient(node);
}

}  // namespace

Dataflow::Dataflow(ir::Program step, std::span<const int> scalars)
    : program(std::move(step)),
      arrays(static_cast<int>(std::ranges::count(program.fields, false, &ir::Field::temporary))),
      reads(static_cast<std::size_t>(arrays) + scalars.size()),
      writes(reads) {
  const std::map<int, Value> elements = split_arrays(program);
  Versions versions(program, true);
  const std::vector<ir::Stage> stages = versions.convert(std::exchange(program.stages, {}));
  for (const auto& [field, element] : elements) {
    add(field, {.kind = Vertex::Kind::input, .value = element});
    parts.push_back({program.graph[element].id(), field, versions.current(field)});
  }
  std::map<int, int> vertex_of_scalar;
  for (int variable = arrays; const int scalar : scalars) {
    program.arguments.push_back({scalar});
    const Value argument = program.graph.leaf(Op::argument, DType::float64, std::ssize(program.arguments) - 1);
    const int field = program.add_temporary(ir::Layout::owned(DType::float64, {}), "parameter");
    vertex_of_scalar[scalar] = add(field, {.kind = Vertex::Kind::input, .value = argument});
    parts.push_back({variable++, field, field});
  }
  factor(*this, stages, vertex_of_scalar);

  ir::FieldSet needed;
  std::map<int, std::int64_t> written_cells;
  for (const Part& part : parts) {
    if (part.last == part.initial) continue;
    needed.insert(part.last);
    written_cells[part.variable] += program.field(part.initial).cells();
  }
  // An index is checked even where its value is not needed.
  for (const ir::Stage& stage : stages) {
    if ((program.uses(stage) & ir::uses_check) != 0) needed.merge(program.inputs(stage));
  }
  for (const int vertex : order | std::views::reverse) {
    if (needed.contains(vertex)) std::ranges::copy(operands(vertex), std::inserter(needed, needed.end()));
  }
  for (const auto& [array, cells] : written_cells) {
    writes[array] = true;
    reads[array] = cells < program.field(array).cells();
  }
  for (const Part& part : parts) reads[part.variable] = reads[part.variable] || needed.contains(part.initial);
}

Value Dataflow::own_cell(int vertex) {
  std::vector<Value> indices;
  for (const int axis : vertices.at(vertex).axes) indices.push_back(program.graph.variable(axis));
  return program.graph.load(vertex, program.field(vertex).layout.type, indices);
}

int Dataflow::add(int field, Vertex vertex) {
  if (vertex.has_shape) {
    vertex.axes.resize(program.field(field).layout.shape.size());
    std::iota(vertex.axes.begin(), vertex.axes.end(), 0);
  }
  vertices.emplace(field, std::move(vertex));
  return order.emplace_back(field);
}

Value Dataflow::add_formula(Value value, bool is_kept) {
  if (const auto known = formulas_.find({value, is_kept}); known != formulas_.end()) return own_cell(known->second);
  const ir::Node& node = program.graph[value];
  std::vector<int> axes = ir::variables_in(node.uses & ir::uses_coordinates);
  if (std::ssize(axes) > max_rank) {
    fail("a statement over {} axes, of loops and arrays together, has no gradient yet; the most is {}", axes.size(),
         max_rank);
  }
  const int field = program.add_temporary({.type = node.type}, is_kept ? "adjoint" : "stage");
  formulas_[{value, is_kept}] = field;
  return own_cell(add(field, {.axes = std::move(axes), .value = value, .has_shape = false, .is_kept = is_kept}));
}

Value Dataflow::add_array(const Shape& shape, Value value, bool is_kept) {
  const int field = program.add_temporary(ir::Layout::owned(program.graph[value].type, shape), "adjoint");
  return own_cell(add(field, {.value = value, .is_kept = is_kept}));
}

int Dataflow::add_store(const ir::Stage& stage) {
  return add(program.target_of(stage), {.kind = Vertex::Kind::store, .stage = stage});
}

std::vector<int> Dataflow::operands(int vertex) const {
  const Vertex& it = vertices.at(vertex);
  std::vector<int> found;
  if (it.kind == Vertex::Kind::formula || it.kind == Vertex::Kind::store) {
    for (const Value load : it.stage ? program.reads(*it.stage) : program.graph.loads({&it.value, 1}))
      found.push_back(program.graph[load].id());
  }
  if (it.stage && it.stage->base != ir::no_field) found.push_back(it.stage->base);
  return found;
}

std::vector<int> Dataflow::smooth_operands(int vertex) const {
  const Vertex& it = vertices.at(vertex);
  const ir::Graph& graph = program.graph;
  std::vector<int> found;
  const auto take = [&](Value value) {
    if (value != ir::no_value && graph[value].op == Op::load && ir::is_float(graph[value].type))
      found.push_back(graph[value].id());
  };
  if (it.kind == Vertex::Kind::input || !ir::is_float(program.field(vertex).layout.type)) return found;
  if (it.stage) {
    take(it.increment != ir::no_value ? it.increment : it.stage->value);
    if (it.stage->base != ir::no_field) found.push_back(it.stage->base);
  } else if (graph[it.value].op == Op::load) {
    take(it.value);
  } else if (!is_flat(graph[it.value])) {
    std::ranges::for_each(graph[it.value].operands(), take);
  }
  return found;
}

ir::FieldSet Dataflow::varied_vertices(const Flags& varied) const {
  ir::FieldSet found;
  for (const Part& part : parts) {
    if (varied[part.variable]) found.insert(part.initial);
  }
  for (const int vertex : order) {
    if (std::ranges::any_of(smooth_operands(vertex), [&](int operand) { return found.contains(operand); }))
      found.insert(vertex);
  }
  return found;
}

Dataflow::Flags Dataflow::varied_after(const Flags& varied) const {
  const ir::FieldSet found = varied_vertices(varied);
  Flags after = varied;
  std::map<int, std::int64_t> clean_cells;
  for (const Part& part : parts) {
    if (part.last != part.initial && !found.contains(part.last))
      clean_cells[part.variable] += program.field(part.initial).cells();
  }
  for (const auto& [array, cells] : clean_cells) after[array] = after[array] && cells < program.field(array).cells();
  for (const Part& part : parts) after[part.variable] = after[part.variable] || found.contains(part.last);
  return after;
}

Dataflow::Flags Dataflow::useful_before(const Flags& useful) const {
  ir::FieldSet found;
  for (const Part& part : parts) {
    if (useful[part.variable]) found.insert(part.last);
  }
  for (const int vertex : order | std::views::reverse) {
    if (found.contains(vertex)) std::ranges::copy(smooth_operands(vertex), std::inserter(found, found.end()));
  }
  Flags before(useful.size());
  for (const Part& part : parts) before[part.variable] = before[part.variable] || found.contains(part.initial);
  return before;
}

}  // namespace shoal::transform
