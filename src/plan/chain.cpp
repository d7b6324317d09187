#include "plan/chain.hpp"

#include <ranges>

#include "plan/cost.hpp"

namespace shoal::plan {
namespace {

using ir::Value;

/// Replaces each tap with what `change` makes of it.
template <class Change>
Value with_taps(ir::Graph& graph, const Chain& chain, Value value, Change change) {
  graph.rewrite({&value, 1}, [&](Value old, Value rebuilt) {
    if (!loads_field(graph[old])) return rebuilt;
    const Chain::Tap tap = change(chain.tap(graph, old));
    return chain.frame.tap(graph, tap.field, graph[old].type, tap.offset);
  });
  return value;
}

std::vector<int> fields_that_are(const Chain& chain, bool inputs) {
  std::vector<int> found;
  for (int field = 0; field < chain.size(); ++field) {
    if (chain[field].is_input() == inputs) found.push_back(field);
  }
  return found;
}

}  // namespace

std::vector<int> Chain::inputs() const { return fields_that_are(*this, true); }
std::vector<int> Chain::stages() const { return fields_that_are(*this, false); }

const Chain::Output* Chain::successor(int input) const {
  const auto output = std::ranges::find(outputs, input, &Output::input);
  return output == outputs.end() ? nullptr : &*output;
}

bool Chain::reads_every_output() const {
  return std::ranges::all_of(outputs, [](const Output& output) { return output.input >= 0; });
}

Chain::Tap Chain::tap(const ir::Graph& graph, Value load) const {
  return {field_of(graph[load]), frame.offset_of(graph, load).value()};
}

std::vector<Chain::Tap> Chain::taps(const ir::Graph& graph, Value value) const {
  std::vector<Tap> found;
  if (value == ir::no_value) return found;
  for (const Value load : graph.loads({&value, 1})) {
    if (loads_field(graph[load])) found.push_back(tap(graph, load));
  }
  return found;
}

std::vector<ir::Box> Chain::reaches(const ir::Graph& graph) const {
  ir::Box nowhere;
  for (int axis = 0; axis < frame_axes; ++axis) nowhere[axis] = ir::nothing;
  std::vector<ir::Box> reach(fields.size(), nowhere);
  for (const Output& output : outputs) reach[output.field] = {};
  for (const Sample& sample : samples) reach[sample.field] = {};
  for (int field = size(); field-- > 0;) {
    if (reach[field][0].empty()) continue;
    for (const Tap& read : taps(graph, fields[field].value)) {
      ir::Box there = reach[field];
      for (int axis = 0; axis < frame.rank; ++axis) there[axis] = there[axis].shifted(read.offset[axis]);
      reach[read.field] = hull(reach[read.field], there);
    }
  }
  return reach;
}

ir::Box Chain::reach(const ir::Graph& graph) const {
  ir::Box all;
  for (const ir::Box& one : reaches(graph)) all = hull(all, one);
  return all;
}

ir::Box Chain::needed() const {
  ir::Box all = frame.whole();
  for (const Field& field : fields) all = hull(all, field.needed);
  return all;
}

void Chain::prune(ir::Graph& graph) {
  const std::vector<ir::Box> reach = reaches(graph);
  std::vector<int> number(fields.size(), -1);
  std::vector<Field> kept;
  for (int field = 0; field < size(); ++field) {
    if (reach[field][0].empty()) continue;
    number[field] = static_cast<int>(kept.size());
    Field& copy = kept.emplace_back(fields[field]);
    if (copy.is_input()) continue;
    copy.value = with_taps(graph, *this, copy.value, [&](Tap read) { return Tap{number[read.field], read.offset}; });
  }
  fields = std::move(kept);
  for (Output& output : outputs) {
    output.field = number[output.field];
    if (output.input >= 0) output.input = number[output.input];
  }
  for (Sample& sample : samples) sample.field = number[sample.field];
}

Chain unrolled(ir::Graph& graph, const Chain& chain, int steps) {
  if (steps == 1) return chain;
  Chain longer = chain;
  longer.fields.clear();
  longer.samples.clear();
  std::vector<Chain::Tap> now(chain.fields.size());
  for (const int input : chain.inputs()) {
    now[input] = {longer.size(), {}};
    longer.fields.push_back(chain[input]);
  }
  for (Chain::Output& output : longer.outputs) {
    if (output.input >= 0) output.input = now[output.input].field;
  }

  for (int step = 0; step < steps; ++step) {
    std::vector<int> number(chain.fields.size());
    for (const int stage : chain.stages()) {
      Chain::Field field = chain[stage];
      field.value = with_taps(graph, chain, field.value, [&](Chain::Tap read) {
        return Chain::Tap{now[read.field].field, now[read.field].offset + read.offset};
      });
      const Value step_now = graph.affine(graph.variable(ir::step_variable), 1, step);
      field.value = graph.substitute(field.value, ir::step_variable, step_now);
      number[stage] = longer.size();
      // Who reads a mere copy reads the original, so that it is kept once.
      now[stage] = loads_field(graph[field.value]) ? chain.tap(graph, field.value) : Chain::Tap{longer.size(), {}};
      longer.fields.push_back(field);
    }
    for (const Chain::Sample& sample : chain.samples)
      longer.samples.push_back({number[sample.field], sample.buffer, step});
    const std::vector<Chain::Tap> ended = now;
    for (std::size_t at = 0; at < chain.outputs.size(); ++at) {
      const Chain::Output& output = chain.outputs[at];
      if (output.input >= 0) now[output.input] = ended[output.field];
      longer.outputs[at].field = number[output.field];
    }
  }
  longer.prune(graph);
  return longer;
}

double operations_per_cell(ir::Graph& graph, const Chain& chain, double double_cost) {
  double total = 0;
  for (const int stage : chain.stages()) {
    const Value value = chain.frame.as_usual(graph, chain[stage].value);
    const auto is_free = [&](Value v) {
      return loads_field(graph[v]) || !graph[v].varies_with(chain.frame.axes().back());
    };
    for (const Value part : graph.walk({&value, 1}, is_free)) {
      if (!is_free(part)) total += operation_cost(graph[part]) * (graph[part].type == DType::float64 ? double_cost : 1);
    }
  }
  return total;
}

}  // namespace shoal::plan
