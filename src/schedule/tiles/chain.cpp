#include "schedule/tiles/chain.hpp"

#include <ranges>

#include "schedule/cost.hpp"
#include "schedule/loops/row_access.hpp"

namespace shoal::schedule {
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
  for (const Sink& sink : sinks) reach[sink.field] = {};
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
  for (Sink& sink : sinks) sink.field = number[sink.field];
}

void Chain::change_roots(const std::function<void(std::span<Value>)>& change) {
  for (Field& field : fields) {
    for (Value* root : {&field.value, &field.element, &field.update}) change({root, 1});
  }
  for (Sink& sink : sinks) {
    for (Value* root : {&sink.offset, &sink.condition}) change({root, 1});
  }
}

std::int64_t Chain::segment() const {
  std::int64_t rows = 0;
  for (const Sink& sink : sinks) rows = std::max(rows, sink.kind == Sink::Kind::column_sums ? sink.segment : 0);
  return rows;
}

Chain unrolled(ir::Graph& graph, const Chain& chain, int steps) {
  if (steps == 1) return chain;
  Chain longer = chain;
  longer.fields.clear();
  longer.sinks.clear();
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
    const auto at_turn = [&](Value& value) {
      value = graph.substitute(value, chain.counter, graph.affine(graph.variable(chain.counter), 1, step));
    };
    for (const int stage : chain.stages()) {
      Chain::Field field = chain[stage];
      field.value = with_taps(graph, chain, field.value, [&](Chain::Tap read) {
        return Chain::Tap{now[read.field].field, now[read.field].offset + read.offset};
      });
      at_turn(field.value);
      at_turn(field.update);
      number[stage] = longer.size();
      // Who reads a mere copy reads the original, so that it is kept once.
      const bool is_copy = loads_field(graph[field.value]) && field.update == ir::no_value;
      now[stage] = is_copy ? chain.tap(graph, field.value) : Chain::Tap{longer.size(), {}};
      longer.fields.push_back(field);
    }
    for (Chain::Sink sink : chain.sinks) {
      sink.field = number[sink.field];
      sink.level = step;
      at_turn(sink.offset);
      at_turn(sink.condition);
      longer.sinks.push_back(sink);
    }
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

double operations_of(ir::Graph& graph, const Chain& chain, int field, const OperationCosts& costs) {
  if (chain[field].is_input()) return 0;
  const Value value = chain.frame.as_usual(graph, chain[field].value);
  const auto is_free = [&](Value v) {
    return loads_field(graph[v]) || !graph[v].varies_with(chain.frame.axes().back());
  };
  double total = 0;
  for (const Value part : graph.walk({&value, 1}, [&](Value v) { return is_free(v) || graph[v].op == ir::Op::load; })) {
    const ir::Node& node = graph[part];
    if (is_free(part)) continue;
    if (node.op == ir::Op::load) {
      total += row_access(graph, node.in[0], chain.frame.axes().back()) ? costs.row_load : costs.gather;
    } else {
      total += operation_cost(node) * (node.type == DType::float64 ? costs.in_double : 1);
    }
  }
  return total;
}

double operations_per_cell(ir::Graph& graph, const Chain& chain, const OperationCosts& costs) {
  /// A GPU converts to float64 at an eighth of the rate at which it adds.
  constexpr double conversion_cost = 4;
  double total = 0;
  for (const int stage : chain.stages()) total += operations_of(graph, chain, stage, costs);
  for (const Chain::Sink& sink : chain.sinks) {
    const bool converts = sink.kind == Chain::Sink::Kind::column_sums && chain[sink.field].type == DType::float32;
    total += sink.kind == Chain::Sink::Kind::samples ? 0 : converts ? conversion_cost * costs.in_double : 1;
  }
  return total;
}

}  // namespace shoal::schedule
