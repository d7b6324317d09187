#include "transform/differentiate/extract.hpp"

#include <map>

namespace shoal::transform {

using ir::Value;

ir::Program extract(const ir::Program& from, std::vector<ir::Stage> stages, std::span<const int> arrays) {
  ir::Program step{.arguments = from.arguments};
  std::map<int, int> fields;
  const auto number_of = [&](int field) {
    if (fields.try_emplace(field, step.fields.size()).second) step.add(from.field(field));
    return fields.at(field);
  };
  for (const int array : arrays) step.field(number_of(array)).temporary = false;

  std::vector<Value> roots;
  for (const ir::Stage& stage : stages) roots.insert(roots.end(), {stage.target, stage.value});
  std::unordered_map<Value, Value> values{{ir::no_value, ir::no_value}};
  for (const Value value : from.graph.walk(roots)) {
    ir::Node node = from.graph[value];
    for (Value& operand : std::span(node.in).first(node.arity)) operand = values.at(operand);
    if (node.op == ir::Op::load) node.a = number_of(node.id());
    if (node.op == ir::Op::checked) node.b = step.site(from.sites[static_cast<std::size_t>(node.b)]);
    values[value] = step.graph.make(node);
  }
  for (ir::Stage& stage : stages) {
    stage.target = values.at(stage.target);
    stage.value = values.at(stage.value);
    if (stage.kind == ir::Stage::Kind::swap) stage.swapped = {number_of(stage.swapped[0]), number_of(stage.swapped[1])};
    for (int& field : stage.call.fields) field = number_of(field);
  }
  step.stages = std::move(stages);
  return step;
}

}  // namespace shoal::transform
