#include "transform/differentiate/assembler.hpp"

#include <ranges>

#include "support/linear_work.hpp"

namespace shoal::transform {

using ir::Op;
using ir::Stage;
using ir::Value;
using Kind = Dataflow::Vertex::Kind;

Value room_for(Dataflow& flow, int vertex, const ir::Box& cells, Value row, std::int64_t rows) {
  ir::Graph& graph = flow.program.graph;
  const ir::Field field = flow.program.field(vertex);
  std::vector<std::int64_t> lengths;
  std::vector<Value> indices;
  for (const int axis : flow[vertex].axes) {
    // Most of a grid lies as the grid does, so that it can share a tile with it.
    const std::int64_t end = flow[vertex].has_shape ? field.layout.shape[indices.size()] : cells[axis].end();
    const bool is_aligned = cells[axis].first >= 0 && 2 * cells[axis].count() >= end;
    lengths.push_back(is_aligned ? end : cells[axis].count());
    indices.push_back(graph.affine(graph.variable(axis), 1, is_aligned ? 0 : -cells[axis].first));
  }
  if (row != ir::no_value && std::ssize(indices) == max_rank) {
    indices[0] = graph.apply(Op::add, {graph.affine(row, lengths[0], 0), indices[0]});
    lengths[0] *= rows;
  } else if (row != ir::no_value) {
    indices.insert(indices.begin(), row);
    lengths.insert(lengths.begin(), rows);
  }
  Shape shape;
  for (const std::int64_t length : lengths) shape.push_back(length);
  const int room = flow.program.add_temporary(ir::Layout::owned(field.layout.type, shape),
                                              row == ir::no_value ? field.name : "tape_" + field.name);
  return graph.load(room, field.layout.type, indices);
}

void Assembler::yield(int vertex, Value element) {
  yields_.push_back({vertex, program_.field(vertex).extent(), element});
}

std::vector<Stage> Assembler::run() && {
  Demands demands;
  for (const std::vector<Store>* stores : {&records_, &yields_}) {
    for (const Store& store : *stores) demands[store.vertex] = {store.cells};
  }
  ir::FieldSet given;
  for (const int vertex : given_ | std::views::keys) given.insert(vertex);
  demands = with_operands(flow_, std::move(demands), given, form_);

  for (const int vertex : flow_.order) {
    if (!demands.contains(vertex)) continue;
    const Value element = elements_[vertex] = make(vertex, demands.at(vertex));
    for (const Store& record : records_) {
      if (record.vertex == vertex) emit({.box = record.cells, .target = record.element, .value = element});
    }
  }
  // All of them read before any writes.
  std::vector<Stage> last;
  for (const Store& store : yields_) {
    const Value value = stored(store.vertex, store.cells, elements_.at(store.vertex));
    last.push_back({.box = store.cells, .target = store.element, .value = value});
  }
  stages_.insert(stages_.end(), last.begin(), last.end());
  return std::move(stages_);
}

Value Assembler::make(int vertex, const Demand& demand) {
  const Dataflow::Vertex& it = flow_[vertex];
  if (const auto given = given_.find(vertex); given != given_.end()) {
    const bool is_tapped = demand.is_shifted && graph_[given->second].varies_with(ir::step_variable);
    return is_tapped ? stored(vertex, demand.cells, given->second) : given->second;
  }
  if (it.kind == Kind::input) return it.value;
  if (it.kind == Kind::call) return make_by_call(*it.stage);
  if (form_ == Form::as_written && it.as_written) return make_by_stage(vertex, *it.as_written, true);
  if (it.stage) return make_by_stage(vertex, *it.stage, false);

  const ir::Node& node = graph_[it.value];
  const bool is_free =
      node.op == Op::load ? flow_[node.id()].kind != Kind::formula : (node.uses & ir::uses_memory) == 0;
  const bool is_written_out =
      form_ == Form::as_written || (!it.is_kept && (is_free || is_padding(flow_, vertex) || !demand.is_shifted));
  const Value value = resolved(it.value);
  return is_written_out ? value : stored(vertex, demand.cells, value);
}

Value Assembler::stored(int vertex, const ir::Box& cells, Value value) {
  const Value element = room_for(flow_, vertex, cells);
  emit({.box = cells, .target = element, .value = value});
  return element;
}

/// Versions remove the copy, so a stage that then writes part of it works in place.
int Assembler::copy_of(int array, const ir::Layout& layout) {
  const int copy = program_.add_temporary(layout, program_.field(array).name);
  emit({.box = program_.field(copy).extent(), .target = program_.own_cell(copy), .value = elements_.at(array)});
  return copy;
}

Value Assembler::make_by_stage(int vertex, Stage stage, bool is_as_written) {
  const ir::Field field = program_.field(vertex);
  const auto layout = ir::Layout::owned(field.layout.type, field.layout.shape);
  const int made =
      stage.base == ir::no_field ? program_.add_temporary(layout, field.name) : copy_of(stage.base, layout);
  ir::Node target = graph_[stage.target];
  target.a = made;
  for (Value& index : std::span(target.in).first(target.arity)) index = resolved(index);
  stage.target = graph_.make(target);
  stage.value = resolved(stage.value);
  stage.base = ir::no_field;
  is_as_written ? stages_.push_back(stage) : emit(stage);
  return program_.own_cell(made);
}

Value Assembler::make_by_call(Stage stage) {
  const std::size_t input = static_cast<const LinearWork&>(*stage.call.work).input();
  int &read = stage.call.fields[input], &made = stage.call.fields[1 - input];
  read = copy_of(stage.base, ir::Layout(program_.field(read).layout));
  made = program_.add_temporary(ir::Layout(program_.field(made).layout), program_.field(made).name);
  stage.base = ir::no_field;
  stages_.push_back(stage);
  return program_.own_cell(made);
}

/// With the elements of vertices in place of their loads.
Value Assembler::resolved(Value value) {
  graph_.rewrite({&value, 1}, [&](Value old, Value rebuilt) {
    const ir::Node& load = graph_[rebuilt];
    if (graph_[old].op != Op::load) return rebuilt;
    const auto made = elements_.find(load.id());
    if (made == elements_.end()) return graph_.constant({}, load.type);  // No point uses it.
    if (old == flow_.own_cell(load.id())) return made->second;
    const auto [entry, is_new] = loads_.try_emplace(old, made->second);
    if (!is_new) return entry->second;
    ir::Graph::Substitution cell = ir::Graph::no_substitution();
    for (std::size_t at = 0; const int axis : flow_[load.id()].axes)
      cell[static_cast<std::size_t>(axis)] = load.in[at++];
    graph_.substitute({&entry->second, 1}, cell);
    return entry->second;
  });
  return value;
}

/// Puts guards on the indices that may stray. Coordinates start where those of a lowered stage would.
void Assembler::emit(Stage stage) {
  ir::Graph::Substitution moved = ir::Graph::no_substitution();
  for (int axis = 0; axis < ir::max_coordinates; ++axis) {
    const std::int64_t first = stage.box[axis].first;
    if (first == 0 || (first > 0 && stage.kind == Stage::Kind::assign)) continue;
    moved[static_cast<std::size_t>(axis)] = graph_.affine(graph_.variable(axis), 1, first);
    stage.box[axis] = stage.box[axis].shifted(-first);
  }
  ir::Bounds bounds(graph_, stage.box);
  const auto guarded = [&](Value old, Value rebuilt) {
    if (graph_[old].op != Op::load) return rebuilt;
    ir::Node load = graph_[rebuilt];
    for (std::size_t axis = 0; axis < load.arity; ++axis) {
      const std::int64_t length = program_.field(load.id()).layout.shape[axis];
      if (!ir::Interval::below(length).contains(bounds.of(load.in[axis])))
        load.in[axis] = graph_.bound(Op::guard, load.in[axis], length);
    }
    return graph_.make(load);
  };
  stage.change_roots([&](std::span<Value> roots) {
    if (moved != ir::Graph::no_substitution()) graph_.substitute(roots, moved);
    graph_.rewrite(roots, guarded);
  });
  stages_.push_back(std::move(stage));
}

}  // namespace shoal::transform
