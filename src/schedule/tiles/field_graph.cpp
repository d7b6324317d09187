#include "schedule/tiles/field_graph.hpp"

#include <set>

#include "schedule/cost.hpp"

namespace shoal::schedule {
namespace {

using ir::Op;
using ir::Value;

/// Bounds the time spent on planning and compiling.
constexpr int most_fields = 4000;
constexpr std::size_t most_written_out = 8 * std::size_t{most_fields};

}  // namespace

int FieldGraph::add(Chain::Field field, bool may_move) {
  if (draft.size() == most_fields)
    throw NoTile{"a step has more than " + std::to_string(most_fields) + " operations for each cell"};
  draft.fields.push_back(field);
  may_move_.push_back(may_move);
  return draft.size() - 1;
}

int FieldGraph::add_input(Value element) { return add({.type = graph_[element].type, .element = element}, false); }

int FieldGraph::add_contents(Value value) { return add({.type = graph_[value].type, .value = value}, false); }

Value FieldGraph::absorb(Value value, const std::map<int, int>& contents) {
  const Frame& frame = draft.frame;
  graph_.rewrite({&value, 1}, [&](Value old, Value rebuilt) {
    const ir::Node& node = graph_[rebuilt];
    if (node.op != graph_[old].op || loads_field(node)) return rebuilt;  // It came down to an operand.
    switch (node.op) {
      case Op::variable: return node.id() < frame.rank && frame.extent[node.id()] == 1 ? ir::Graph::zero : rebuilt;
      case Op::guard: return node.in[0];
      case Op::load: return absorb_load(node, contents);
      case Op::checked:
        if ((node.uses & ir::uses_coordinates) != 0) throw NoTile{"an index comes from data"};
        return rebuilt;
      default: break;
    }
    for (const Value operand : node.operands()) {
      const std::optional<Offset> anchor = graph_[operand].op == Op::load ? anchor_of(operand) : std::nullopt;
      if (!anchor) continue;
      const auto [entry, is_new] = numbers_.try_emplace(frame.shifted(graph_, rebuilt, -*anchor), draft.size());
      if (is_new) homes_[add({.type = node.type, .value = entry->first}, true)] = -*anchor;
      if (homes_.contains(entry->second) && homes_.at(entry->second) != -*anchor) homes_.erase(entry->second);
      return frame.tap(graph_, entry->second, node.type, *anchor);
    }
    return frame.tidied(graph_, rebuilt);
  });
  return value;
}

Value FieldGraph::absorb_load(ir::Node load, const std::map<int, int>& contents) {
  const ir::Field& array = program_.field(load.id());
  for (const Value inner : graph_.loads(load.operands())) {
    if (loads_field(graph_[inner])) throw NoTile{"an index into " + array.name + " comes from data"};
  }
  for (std::size_t axis = 0; axis < load.arity; ++axis) {
    const std::int64_t length =
        contents.contains(load.id()) ? draft.frame.extent[static_cast<int>(axis)] : array.layout.shape[axis];
    if (length == 1 && (graph_[load.in[axis]].uses & ir::uses_check) == 0) load.in[axis] = ir::Graph::zero;
  }
  if (const auto field = contents.find(load.id()); field != contents.end()) {
    if ((load.uses & ir::uses_check) != 0) throw NoTile{"an index into " + array.name + " must be checked as it runs"};
    load.a = as_load_id(field->second);
  }
  return draft.frame.tidied(graph_, graph_.make(load));
}

std::optional<Offset> FieldGraph::anchor_of(Value load) {
  const auto [entry, is_new] = anchors_.try_emplace(load);
  const Frame& frame = draft.frame;
  if (!is_new || graph_[load].arity != frame.rank) return entry->second;
  ir::Bounds there(graph_, frame.usual_cell());
  Offset anchor{};
  for (const int axis : frame.axes()) {
    const Value index = graph_[load].in[static_cast<std::size_t>(axis)];
    if (ir::sole_axis(graph_[index]) != axis || !there.of(index).is_point()) return {};
    const std::int64_t offset = frame.shortest(axis, there.of(index).first - frame.usual[axis]);
    if (std::abs(offset) > ir::longest_offset) return {};
    anchor[axis] = static_cast<int>(offset);
  }
  return entry->second = anchor;
}

/// What it takes to compute each field again: its own operation, and those that serve it alone.
std::vector<int> FieldGraph::costs() {
  std::vector<int> readers(draft.fields.size());
  std::vector<std::vector<int>> operands(draft.fields.size());
  std::vector<int> cost(draft.fields.size());
  for (const int field : draft.stages()) {
    const Value value = draft.frame.as_usual(graph_, draft[field].value);
    for (const Value part : graph_.walk_to_loads({&value, 1})) {
      if (loads_field(graph_[part])) {
        operands[field].push_back(field_of(graph_[part]));
        ++readers[field_of(graph_[part])];
      } else if (graph_[part].op != Op::load && graph_[part].varies_with(draft.frame.axes().back())) {
        cost[field] += static_cast<int>(operation_cost(graph_[part]));
      }
    }
  }
  for (int field = 0; field < draft.size(); ++field) {
    for (const int operand : operands[field]) cost[field] += readers[operand] == 1 ? cost[operand] : 0;
  }
  return cost;
}

void FieldGraph::mark_stages(bool shares_stages) {
  const std::vector<int> cost = costs();
  std::vector<std::set<Use>> uses(draft.fields.size());  // Away from the boundaries.
  is_stage_.assign(draft.fields.size(), false);
  for (const Chain::Output& output : draft.outputs) is_stage_[output.field] = true;
  for (const Chain::Sink& sink : draft.sinks) is_stage_[sink.field] = true;
  std::vector<bool> is_read = is_stage_;
  for (const int field : kept_) is_stage_[field] = true;

  for (int field = draft.size(); field-- > 0;) {
    // A stage takes registers or cache, which one addition done twice is not worth. What only a boundary needs is
    // left to the code for boundaries.
    const auto repeats = static_cast<int>(uses[field].size()) - 1;
    if (draft[field].is_input() || (shares_stages && repeats * cost[field] >= 2)) is_stage_[field] = true;
    if (is_stage_[field]) uses[field] = {{field, {}}};
    if (draft[field].is_input() || !is_read[field]) continue;

    // A field that is read through a bent index must be a stage, for the taps to choose from.
    const Value value = draft[field].value;
    for (const Value load : graph_.loads({&value, 1})) {
      if (!loads_field(graph_[load])) continue;
      is_read[field_of(graph_[load])] = true;
      if (!draft.frame.offset_of(graph_, load)) is_stage_[field_of(graph_[load])] = true;
    }
    const Value usual = draft.frame.as_usual(graph_, value);
    for (const Value load : graph_.loads({&usual, 1})) {
      const auto offset = loads_field(graph_[load]) ? draft.frame.offset_of(graph_, load) : std::nullopt;
      if (!offset) continue;
      for (const Use& use : uses[field]) uses[field_of(graph_[load])].insert({use.stage, use.offset + *offset});
    }
  }
}

/// The value of a field at `offset` from each cell, in terms of stages alone.
Value FieldGraph::written_out(int field, const Offset& offset) {
  if (const auto known = written_out_.find({field, offset}); known != written_out_.end()) return known->second;
  if (written_out_.size() > most_written_out) throw NoTile{"the code for its boundaries is too long"};
  Value value = draft.frame.shifted(graph_, draft[field].value, offset);
  graph_.rewrite({&value, 1}, [&](Value old, Value rebuilt) {
    const std::optional<Offset> at = loads_field(graph_[old]) ? draft.frame.offset_of(graph_, old) : std::nullopt;
    if (!at) return rebuilt;
    const int operand = field_of(graph_[old]);
    return is_stage_[operand] ? draft.frame.tap(graph_, operand, graph_[old].type, *at + centres_[operand])
                              : written_out(operand, *at);
  });
  return written_out_[{field, offset}] = value;
}

/// Along each axis, the offset at which most is read. There, the fewest values need to cross between lanes. But its
/// readers have the others too, so a field that was written at just one cell leaves that only for a majority.
Offset FieldGraph::centre_of(int field) {
  const Value value = draft.frame.as_usual(graph_, written_out(field, {}));
  Offset centre{};
  for (const int axis : draft.frame.axes()) {
    std::map<int, int> votes{{0, 0}};
    int voters = 0;
    for (const Value load : graph_.loads({&value, 1})) {
      const std::optional<Offset> anchor = anchor_of(load);
      voters += anchor ? 1 : 0;
      if (anchor) ++votes[(*anchor)[axis]];
    }
    const auto most = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
    centre[axis] = homes_.contains(field) && 2 * most->second <= voters ? homes_.at(field)[axis] : most->first;
  }
  return centre;
}

void FieldGraph::choose_shared_nodes(bool shares_stages) {
  mark_stages(shares_stages);
  centres_.assign(draft.fields.size(), {});
  std::vector<Value> values(draft.fields.size(), ir::no_value);
  for (const int field : draft.stages()) {
    if (!is_stage_[field]) continue;
    if (may_move_[field]) centres_[field] = centre_of(field);
    values[field] = written_out(field, -centres_[field]);
  }
  for (const int field : draft.stages()) draft.fields[field].value = values[field];
}

}  // namespace shoal::schedule
