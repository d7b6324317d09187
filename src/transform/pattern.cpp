#include "transform/pattern.hpp"

#include <unordered_map>

namespace shoal::transform {
namespace {

using ir::Op;
using ir::Stage;
using ir::Value;

/// Walks a stage in an order that its numbers do not affect. It notes each hole, and fills it if it has a filling.
class Walker {
 public:
  Walker(ir::Program& program, std::span<const Value> numbers, std::span<const int> fields)
      : program_(program), graph_(program.graph), numbers_(numbers), fields_(fields) {}

  Pattern pattern;

  Stage walk(Stage stage) {
    put({static_cast<int>(stage.kind), stage.combine ? static_cast<int>(*stage.combine) : -1, stage.folded,
         stage.divisor, stage.counter, stage.period, std::ssize(stage.body),
         reinterpret_cast<std::intptr_t>(stage.call.work.get())});
    for (int variable = 0; variable < ir::depth_variable; ++variable)
      put({stage.box[variable].first, stage.box[variable].last});
    if (stage.kind == Stage::Kind::swap) stage.swapped = {field(stage.swapped[0]), field(stage.swapped[1])};
    if (stage.limit != ir::no_field) stage.limit = field(stage.limit);
    for (int& operand : stage.call.fields) operand = field(operand);
    if (stage.stores()) {
      done_.clear();
      for (Value* root : {&stage.target, &stage.value}) {
        walk_below(*root);
        *root = operand(*root);
      }
    }
    for (Stage& inner : stage.body) inner = walk(inner);
    return stage;
  }

 private:
  struct Done {
    std::int64_t number;
    Value rebuilt;
  };

  void put(std::initializer_list<std::int64_t> words) { pattern.form.insert(pattern.form.end(), words); }

  int field(int id) {
    const ir::Layout& layout = program_.field(id).layout;
    put({static_cast<int>(layout.type), layout.shape.rank()});
    pattern.form.insert(pattern.form.end(), layout.shape.begin(), layout.shape.end());
    pattern.fields.push_back(id);
    return fields_.empty() ? id : fields_[pattern.fields.size() - 1];
  }

  Value number(ir::Scalar bits, DType type, bool is_offset) {
    put({-1, static_cast<int>(type)});
    pattern.numbers.push_back({bits, type, is_offset});
    return numbers_.empty() ? graph_.constant(bits, type) : numbers_[pattern.numbers.size() - 1];
  }

  Value operand(Value value) {
    const ir::Node& node = graph_[value];
    if (node.op == Op::constant) return number(ir::Scalar::of(node.a), node.type, false);
    put({done_.at(value).number});
    return done_.at(value).rebuilt;
  }

  /// An index always has a hole for what is added to it, since the graph leaves out a 0.
  Value index(Value value) {
    const ir::Linear written = graph_.linear(value);
    ir::Linear sum;
    for (const auto [term, factor] : written.terms) {
      put({factor});
      sum.add(graph_.linear(operand(term)), factor);
    }
    const bool is_offset = (graph_[value].uses & ir::uses_coordinates) != 0;
    sum.add(graph_.linear(number(ir::Scalar::of(written.constant), DType::int64, is_offset)), 1);
    return graph_.sum(sum);
  }

  static bool takes_indices(const ir::Node& node) {
    return node.op == Op::load || node.op == Op::checked || node.op == Op::guard || node.op == Op::within;
  }

  [[nodiscard]] std::vector<Value> children(const ir::Node& node) const {
    if (!takes_indices(node)) return {node.operands().begin(), node.operands().end()};
    std::vector<Value> terms;
    for (const Value each : node.operands()) {
      for (const ir::Linear::Term& term : graph_.linear(each).terms) terms.push_back(term.value);
    }
    return terms;
  }

  void walk_below(Value root) {
    for (std::vector<std::pair<Value, bool>> pending{{root, false}}; !pending.empty();) {
      const auto [value, has_children] = pending.back();
      pending.pop_back();
      ir::Node node = graph_[value];
      if (node.op == Op::constant || done_.contains(value)) continue;
      if (!has_children) {
        pending.emplace_back(value, true);
        for (const Value child : children(node)) pending.emplace_back(child, false);
        continue;
      }
      put({static_cast<int>(node.op), static_cast<int>(node.type), node.op == Op::load ? 0 : node.a, node.b});
      if (node.op == Op::load) node.a = field(node.id());
      for (Value& each : std::span(node.in).first(node.arity)) each = takes_indices(node) ? index(each) : operand(each);
      done_.emplace(value, Done{std::ssize(done_), graph_.make(node)});
    }
  }

  ir::Program& program_;
  ir::Graph& graph_;
  std::span<const Value> numbers_;
  std::span<const int> fields_;
  std::unordered_map<Value, Done> done_;
};

}  // namespace

void Pattern::append(const Pattern& other) {
  numbers.insert(numbers.end(), other.numbers.begin(), other.numbers.end());
  fields.insert(fields.end(), other.fields.begin(), other.fields.end());
}

Pattern pattern_of(ir::Program& program, const Stage& stage) {
  Walker walker(program, {}, {});
  walker.walk(stage);
  return std::move(walker.pattern);
}

std::vector<Stage> filled(ir::Program& program, std::span<const Stage> stages, std::span<const Value> numbers,
                          std::span<const int> fields) {
  Walker walker(program, numbers, fields);
  std::vector<Stage> result;
  for (const Stage& stage : stages) result.push_back(walker.walk(stage));
  return result;
}

}  // namespace shoal::transform
