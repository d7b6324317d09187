#include "ir/program.hpp"

#include <ranges>

namespace shoal::ir {

std::int64_t Program::site(std::string_view what) {
  auto place = std::ranges::find(sites, what);
  if (place == sites.end()) place = sites.emplace(place, what);
  return place - sites.begin();
}

int Program::add(Field field) {
  fields.push_back(std::move(field));
  return static_cast<int>(fields.size()) - 1;
}

int Program::add_temporary(const Layout& layout, std::string name) {
  return add({.layout = layout, .name = std::move(name), .temporary = true});
}

int Program::add_version(int field) {
  Field version = this->field(field);
  version.temporary = true;
  version.table.reset();
  return add(std::move(version));
}

Value Program::temporary_over(const Box& box, const std::vector<int>& axes, DType type, std::string name) {
  Shape shape;
  std::vector<Value> indices;
  for (const int axis : axes) {
    if (box[axis].is_point()) continue;
    const Value index = graph.affine(graph.variable(axis), 1, -box[axis].first);
    if (shape.rank() < max_rank) {
      shape.push_back(box[axis].count());
      indices.push_back(index);
    } else {
      shape[max_rank - 1] *= box[axis].count();
      indices.back() = graph.apply(Op::add, {graph.affine(indices.back(), box[axis].count(), 0), index});
    }
  }
  return graph.load(add_temporary(Layout::owned(type, shape), std::move(name)), type, indices);
}

Value Program::own_cell(int field) {
  const Layout& layout = this->field(field).layout;
  std::vector<Value> indices(layout.shape.size());
  for (std::size_t axis = 0; axis < indices.size(); ++axis) indices[axis] = graph.variable(static_cast<int>(axis));
  return graph.load(field, layout.type, indices);
}

Stage Program::copy(int to, int from) {
  return {.box = field(to).extent(), .target = own_cell(to), .value = own_cell(from)};
}

Value Program::passes_checks(Value target) {
  Value all = no_value;
  for (const Value value : graph.walk({&target, 1})) {
    if (graph[value].op != Op::checked) continue;
    const Value inside = graph.within(graph[value].in[0], 0, graph[value].a);
    all = all == no_value ? inside : graph.apply(Op::bit_and, {all, inside});
  }
  return all;
}

Value Program::address(Value load) {
  const Layout& layout = field_of(load).layout;
  Linear offset{.constant = layout.origin};
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    offset.add(graph.linear(graph[load].in[axis]), layout.strides[axis]);
  }
  return graph.sum(offset);
}

std::vector<Value> Program::reads(const Stage& stage) const {
  std::vector<Value> roots{stage.value};
  for (const Value index : graph[stage.target].operands()) roots.push_back(index);
  return graph.loads(roots);
}

Uses Program::uses(const Stage& stage) const {
  Uses all = 0;
  for_each_stage(std::span(&stage, 1), [&](const Stage& inner) {
    if (inner.stores()) all |= graph[inner.target].uses | graph[inner.value].uses;
    if (inner.kind == Stage::Kind::every) all |= bit(step_variable);
  });
  return all;
}

bool Program::writes_own_cell(const Stage& stage) const {
  int axis = 0;
  return stage.kind == Stage::Kind::assign && std::ranges::all_of(graph[stage.target].operands(), [&](Value index) {
           return graph[index].op == Op::variable && graph[index].a == axis++;
         });
}

bool Program::writes_whole(const Stage& stage) const {
  return writes_own_cell(stage) && stage.box.points() == field_of(stage.target).cells();
}

void Program::rename(Stage& stage, const std::function<int(int)>& renamed) {
  const auto change = [&](int& field) { field = field == no_field ? field : renamed(field); };
  const auto change_load = [&](Value old, Value rebuilt) {
    if (graph[old].op != Op::load) return rebuilt;
    return graph.load(renamed(graph[old].id()), graph[old].type, graph[rebuilt].operands());
  };
  for_each_stage(std::span(&stage, 1), [&](Stage& inner) {
    inner.change_roots([&](std::span<Value> roots) { graph.rewrite(roots, change_load); });
    if (inner.kind == Stage::Kind::swap) std::ranges::for_each(inner.swapped, change);
    std::ranges::for_each(inner.call.fields, change);
    change(inner.base);
    change(inner.limit);
    for (Carry& carry : inner.carried) {
      for (int* field : {&carry.initial, &carry.argument, &carry.next, &carry.result}) change(*field);
    }
  });
}

FieldSet Program::written(std::span<const Stage> among) const {
  FieldSet found;
  for_each_stage(among, [&](const Stage& stage) {
    if (stage.stores()) found.insert(target_of(stage));
    if (stage.kind == Stage::Kind::swap) found.insert(stage.swapped.begin(), stage.swapped.end());
    found.insert(stage.call.fields.begin(), stage.call.fields.end());
  });
  return found;
}

FieldSet Program::named(std::span<const Stage> among) const {
  FieldSet found = written(among);
  std::vector<Value> roots;
  for_each_stage(among, [&](const Stage& stage) {
    roots.insert(roots.end(), {stage.target, stage.value});
    found.insert({stage.base, stage.limit});
    for (const Carry& carry : stage.carried) found.insert({carry.initial, carry.argument, carry.next, carry.result});
  });
  for (const Value load : graph.loads(roots)) found.insert(graph[load].id());
  found.erase(no_field);
  return found;
}

std::vector<int> Program::outputs(const Stage& stage) const {
  if (stage.stores()) return {target_of(stage)};
  std::vector<int> made;
  for (const Carry& carry : stage.carried) made.push_back(carry.result);
  return made;
}

FieldSet Program::inputs(const Stage& stage) const {
  FieldSet found = named({&stage, 1});
  for_each_stage(std::span(&stage, 1), [&](const Stage& inner) {
    if (inner.stores()) found.erase(target_of(inner));
    for (const Carry& carry : inner.carried) {
      found.erase(carry.argument);
      found.erase(carry.result);
    }
  });
  return found;
}

std::vector<Stage> Program::slice(std::span<const Stage> among, FieldSet& needed) const {
  std::vector<Stage> kept;
  for (const Stage& stage : among | std::views::reverse) {
    const bool is_needed = std::ranges::any_of(outputs(stage), [&](int field) { return needed.contains(field); });
    if (!is_needed && (uses(stage) & uses_check) == 0) continue;
    needed.merge(inputs(stage));
    kept.push_back(stage);
  }
  std::ranges::reverse(kept);
  return kept;
}

std::vector<int> variables_in(Uses set) {
  std::vector<int> variables;
  for (int variable = 0; variable < variable_count; ++variable) {
    if ((set & bit(variable)) != 0) variables.push_back(variable);
  }
  return variables;
}

}  // namespace shoal::ir
