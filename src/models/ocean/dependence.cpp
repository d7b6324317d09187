#include "models/ocean/dependence.hpp"

#include <algorithm>
#include <map>
#include <shoal/math.hpp>

#include "array/node.hpp"

namespace shoal::models {
namespace {

using detail::Access;
using detail::Node;
using detail::NodePtr;

/// Every node once, after its operands, with the leaves beneath it. An `atom` is taken for a leaf.
struct Walk {
  explicit Walk(const Expr& expression, const NodePtr& atom = {}) {
    if (atom) leaves[atom] = {atom.get()};
    visit(Access::node(expression));
  }

  const Leaves& visit(const NodePtr& node) {
    if (const auto seen = leaves.find(node); seen != leaves.end()) return seen->second;
    Leaves mine;
    if (node->kind == Node::Kind::parameter) mine.insert(node->cell.get());
    if (node->kind == Node::Kind::read) mine.insert(detail::as_select(*node).buffer.get());
    detail::for_each_child(*node, [&](const NodePtr& child) { mine.merge(Leaves(visit(child))); });
    order.push_back(node);
    return leaves[node] = std::move(mine);
  }

  std::vector<NodePtr> order;
  std::map<NodePtr, Leaves> leaves;
};

}  // namespace

Leaves leaves_of(const Expr& expression) { return Walk(expression).visit(Access::node(expression)); }

bool overlap(const Leaves& a, const Leaves& b) {
  return std::ranges::any_of(a, [&](const void* leaf) { return b.contains(leaf); });
}

std::vector<Expr> signals_in(const Expr& term, const Expr& time, const Leaves& fields) {
  Walk walk(term, Access::node(time));
  const auto is_signal = [&](const NodePtr& node) {
    return walk.leaves[node].contains(Access::node(time).get()) && !overlap(walk.leaves[node], fields);
  };
  std::set<NodePtr> largest{Access::node(term)};
  for (const NodePtr& node : walk.order) {
    if (!is_signal(node)) detail::for_each_child(*node, [&](const NodePtr& child) { largest.insert(child); });
  }
  std::vector<Expr> signals;
  for (const NodePtr& node : walk.order) {
    if (!is_signal(node)) continue;
    const bool is_scalar = node->shape.rank() == 0;
    if (is_scalar || largest.contains(node)) signals.push_back(Access::expr(node));
    const bool is_sum = node->kind == Node::Kind::apply && (node->op == ir::Op::add || node->op == ir::Op::sub);
    if (is_scalar && is_sum && is_signal(node->operands[0]) != is_signal(node->operands[1]))
      signals.push_back(Access::expr(node) > 0);
  }
  return signals;
}

}  // namespace shoal::models
