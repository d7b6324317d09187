#include "measure/explain/traffic.hpp"

#include <map>

#include "measure/explain/counts.hpp"
#include "measure/explain/footprint.hpp"

namespace shoal::measure {
namespace {

using ir::Carry;
using ir::Stage;
using ir::Value;

/// Follows each field back to the one that it was made from by writing a part.
class Tracer {
 public:
  /// Places that depend on a variable in `turn` move. The loop over the steps takes `steps` of them.
  Tracer(ir::Program& program, ir::Uses turn, std::int64_t steps) : program_(program), turn_(turn), steps_(steps) {}

  void trace(std::span<const Stage> stages) {
    for (const Stage& stage : stages) {
      if (stage.stores()) trace_store(stage, stage.base, ir::uses_coordinates);
      if (stage.kind == Stage::Kind::in_place) trace_in_place(stage);
      if (stage.kind == Stage::Kind::repeat) trace_region(stage, stage.counter != ir::step_variable || steps_ > 1);
      if (stage.kind != Stage::Kind::every) continue;
      for (const Carry& carry : stage.carried) versions_[carry.result] = version(carry.initial);
    }
  }

  void trace_region(const Stage& region, bool has_many_turns) {
    for (const Carry& carry : region.carried) versions_[carry.argument] = version(carry.initial);
    trace(region.body);
    for (const Carry& carry : region.carried) {
      // After `old = u`, the second turn finds in old what the first has written.
      const auto passed_on = std::ranges::find(region.carried, carry.next, &Carry::argument);
      const bool is_passed_on = has_many_turns && passed_on != region.carried.end();
      versions_[carry.result] = version(is_passed_on ? passed_on->next : carry.next);
    }
  }

  /// The field that this one is, unchanged; or no_field.
  [[nodiscard]] int renamed_from(int field) const {
    const Version found = version(field);
    return found.written.fixed.bytes(1) + found.written.moving.bytes(1) == 0 ? found.source : ir::no_field;
  }

  [[nodiscard]] Traffic traffic(const ir::FieldSet& left) const {
    Traffic sum;
    for (const auto& [field, cells] : read_) {
      sum.each_pass.read += bytes(cells.fixed, field);
      sum.each_turn.read += bytes(cells.moving, field);
    }
    for (const int field : left) {
      const Cells written = version(field).written;
      sum.each_pass.written += bytes(written.fixed, field);
      sum.each_turn.written += bytes(written.moving, field);
    }
    return sum;
  }

  [[nodiscard]] double whole_bytes(int field) const {
    return static_cast<double>(program_.field(field).cells() * ir::size_of(program_.field(field).layout.type));
  }

 private:
  struct Cells {
    Footprint fixed, moving;
  };
  struct Version {
    int source;  ///< The field from outside that most of its cells come from, or no_field.
    Cells written;
  };

  [[nodiscard]] Version version(int field) const {
    const auto found = versions_.find(field);
    return found == versions_.end() ? Version{field} : found->second;
  }

  [[nodiscard]] double bytes(const Footprint& footprint, int field) const {
    return std::min(footprint.bytes(1), whole_bytes(field));
  }

  void add(Cells& cells, Value element, ir::Box box, ir::Uses varying) {
    ir::Graph& graph = program_.graph;
    for (const int counter : ir::variables_in(ir::uses_counters & ~varying)) box[counter] = {};
    const ir::Node node = graph[element];
    const Value address = program_.address(element);
    const int lane_axis = std::max(static_cast<int>(std::bit_width(node.uses & ir::uses_coordinates)) - 1, 0);
    Access access = access_of(graph, graph.load(node.id(), node.type, {&address, 1}), box, lane_axis);
    if (access.gathers) access.lattice.axes = {{access.lattice.element, points_in(box, node.uses & varying)}};
    ((node.uses & turn_) != 0 ? cells.moving : cells.fixed).add(access.lattice);
  }

  void trace_store(const Stage& stage, int base, ir::Uses varying) {
    const int target = program_.target_of(stage);
    std::vector<Value> loads = program_.reads(stage);
    if (stage.kind == Stage::Kind::scatter && stage.combine) loads.push_back(stage.target);
    for (const Value load : loads) {
      const int field = program_.graph[load].id();
      // A recurrence finds what it has just stored.
      if (field == target && load != stage.target && (varying & ir::uses_counters) != 0) continue;
      const int source = version(field == target ? base : field).source;
      if (source != ir::no_field) add(read_[source], load, stage.box, varying);
    }
    Version made = version(base);
    add(made.written, stage.target, stage.box, varying);
    if (2 * made.written.fixed.bytes(1) > whole_bytes(target)) made.source = ir::no_field;
    versions_[target] = std::move(made);
  }

  void trace_in_place(const Stage& region) {
    const bool is_call = region.body[0].kind == Stage::Kind::external;
    for (const Carry& carry : region.carried) versions_[carry.result] = version(is_call ? ir::no_field : carry.initial);
    ir::Uses varying = ir::uses_coordinates;
    ir::for_each_stage(region.body, [&](const Stage& stage) {
      if (stage.kind == Stage::Kind::repeat) varying |= ir::bit(stage.counter);
      if (stage.stores()) trace_store(stage, program_.target_of(stage), varying);
    });
  }

  ir::Program& program_;
  ir::Uses turn_;
  std::int64_t steps_;
  std::map<int, Version> versions_;
  std::map<int, Cells> read_;
};

}  // namespace

Traffic traffic_of_region(ir::Program& program, const Stage& region, std::int64_t depth) {
  Tracer tracer(program, region.kind == Stage::Kind::repeat ? ir::bit(region.counter) : 0, depth);
  tracer.trace_region(region, depth > 1);
  ir::FieldSet left;
  for (const Carry& carry : region.carried) left.insert(carry.result);
  return tracer.traffic(left);
}

Moved traffic_of_run(ir::Program& program, std::int64_t steps) {
  Tracer tracer(program, 0, steps);
  tracer.trace(program.stages);
  ir::FieldSet left, changed;
  for (const auto [array, field] : program.results) {
    left.insert(field);
    changed.insert(array);
  }
  Moved moved = tracer.traffic(left).each_pass;
  // An array can take over the memory of one that changes, but must copy one that stays.
  for (const auto [array, field] : program.results) {
    const int source = tracer.renamed_from(field);
    if (source == ir::no_field || changed.contains(source)) continue;
    moved.read += tracer.whole_bytes(source);
    moved.written += tracer.whole_bytes(source);
  }
  return moved;
}

}  // namespace shoal::measure
