#include "measure/explain/distinct_arithmetic.hpp"

#include <map>

namespace shoal::measure {
namespace {

using ir::Op;
using ir::Stage;
using ir::Value;

class Catalogue {
 public:
  explicit Catalogue(ir::Graph& graph) : graph_(graph) {}

  /// The stage has an element for each point of its box along the variables in `varying`.
  void add(const Stage& stage, ir::Uses varying) {
    // Boundaries are left out, by taking the branches of the middle cell.
    ir::Box middle = stage.box;
    for (int variable = 0; variable < ir::depth_variable; ++variable)
      middle[variable] = {stage.box[variable].middle(), stage.box[variable].middle()};
    const Value root = ir::Bounds(graph_, middle).specialize(stage.value);
    for (const Value value : graph_.walk_to_loads({&root, 1})) {
      const ir::Node& node = graph_[value];
      if (!placed_.contains(value)) placed_[value] = place(value);
      if (!is_arithmetic(node, varying)) continue;
      auto& [example, points] = work_[placed_.at(value).kind];
      example = value;
      points = std::max(points, points_in(stage.box, node.uses & varying));
    }
  }

  void add_to(Counts& counts, double times) const {
    for (const auto& [kind, work] : work_) counts.add_operation(graph_, work.example, times * work.points);
  }

 private:
  using Key = std::vector<std::int64_t>;

  /// Two values of one kind are the same field, at the cells that their offsets give.
  struct Placed {
    std::int64_t kind;
    std::map<int, std::int64_t> offsets;  ///< Along each variable.
  };
  struct Work {
    Value example = ir::no_value;
    double points = 0;
  };

  Placed place(Value value) {
    const ir::Node& node = graph_[value];
    if (node.op != Op::load && !is_arithmetic(node, ~ir::Uses{0})) return {-1 - value};
    Placed placed;
    Key key{static_cast<std::int64_t>(node.op), static_cast<std::int64_t>(node.type), node.a};
    for (const Value operand : node.operands()) {
      const Placed part = node.op == Op::load ? place_index(operand) : placed_.at(operand);
      key.push_back(part.kind);
      for (const auto& [variable, offset] : part.offsets)
        key.push_back(offset - placed.offsets.try_emplace(variable, offset).first->second);
    }
    placed.kind = kind_of(std::move(key));
    return placed;
  }

  /// 2 i + 3 is 2 i + 1, one cell further on.
  Placed place_index(Value index) {
    const ir::Linear sum = graph_.linear(index);
    if (sum.terms.size() != 1 || graph_[sum.terms[0].value].op != Op::variable) return {-1 - index};
    const auto [variable, stride] = sum.terms[0];
    return {kind_of({-1, variable, stride, ir::floor_mod(sum.constant, stride)}),
            {{graph_[variable].id(), ir::floor_div(sum.constant, stride)}}};
  }

  std::int64_t kind_of(Key key) { return kinds_.try_emplace(std::move(key), std::ssize(kinds_)).first->second; }

  ir::Graph& graph_;
  std::map<Key, std::int64_t> kinds_;
  std::unordered_map<Value, Placed> placed_;
  std::map<std::int64_t, Work> work_;  // By kind.
};

}  // namespace

void add_distinct_arithmetic(Counts& counts, ir::Program& program, std::span<const Stage> stages, double times) {
  Catalogue catalogue(program.graph);
  const auto add = [&](const auto& self, const Stage& stage, ir::Uses varying) -> void {
    if (stage.kind == Stage::Kind::repeat) varying |= ir::bit(stage.counter);  // Of a scan.
    for (const Stage& inner : stage.body) self(self, inner, varying);
    if (!stage.stores()) return;
    catalogue.add(stage, varying);
    if (stage.kind == Stage::Kind::reduce)
      counts.add_terms(program.graph[stage.value].type, times * points_in(stage.box, varying));
  };
  for (const Stage& stage : stages) {
    if (stage.stores() || stage.kind == Stage::Kind::in_place) add(add, stage, ir::uses_coordinates);
  }
  catalogue.add_to(counts, times);
}

}  // namespace shoal::measure
