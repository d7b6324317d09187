#pragma once

#include <unordered_map>

#include "emit/common/unit.hpp"

namespace shoal::emit {

/// Prints the values of a graph as constants, each once. A copy is an inner scope.
class Values {
 public:
  explicit Values(Unit& unit) : unit_(unit), graph_(unit.graph) {}
  Values(const Values&) = default;
  Values& operator=(const Values&) = delete;
  virtual ~Values() = default;

  /// The name of `value`, printing first whatever it needs.
  std::string operator()(ir::Value value);
  void bind(ir::Value value, std::string name) { names_[value] = std::move(name); }
  void bind_variable(int variable, std::string name) { bind(graph_.variable(variable), std::move(name)); }
  [[nodiscard]] bool knows(ir::Value value) const { return names_.contains(value); }
  /// Prints those values under `roots` that depend on none of `moving`, so that a loop need not.
  void hoist(std::span<const ir::Value> roots, ir::Uses moving);

  /// An address as a plain sum, in which a compiler finds the strides and offsets.
  std::string sum(const ir::Linear& address);
  /// The element that a flat load names, as something to assign to.
  std::string element(ir::Value load, bool writes);
  /// Prints `const type name = expression;` and returns the name.
  std::string declare(const std::string& type, const std::string& expression);

 protected:
  /// Whether print() takes a value whole, so that its operands need no names.
  [[nodiscard]] virtual bool is_leaf(ir::Value value) const { return graph_[value].op == ir::Op::load; }
  /// Prints one value, and returns its name.
  virtual std::string print(ir::Value value);

  Unit& unit_;
  ir::Graph& graph_;

 private:
  std::string scalar_expression(ir::Value value);

  std::unordered_map<ir::Value, std::string> names_;
};

}  // namespace shoal::emit
