#include "models/ocean/dependence.hpp"

#include <algorithm>
#include <map>
#include <shoal/inspect.hpp>
#include <shoal/math.hpp>

namespace shoal::models {
namespace {

const void* identity_of(const Expr& part) { return inspect(part).identity; }

/// Every part once, after its operands, with the leaves beneath it.
struct Walk {
  const Leaves& visit(const Expr& part) {
    const Term term = inspect(part);
    if (const auto seen = leaves.find(term.identity); seen != leaves.end()) return seen->second;
    Leaves mine;
    if (term.source != nullptr) mine.insert(term.source);
    for (const Expr& operand : term.operands) mine.merge(Leaves(visit(operand)));
    order.push_back(part);
    return leaves[term.identity] = std::move(mine);
  }

  std::vector<Expr> order;
  std::map<const void*, Leaves> leaves;
};

}  // namespace

Leaves leaves_of(const Expr& expression) { return Walk().visit(expression); }

bool overlap(const Leaves& a, const Leaves& b) {
  return std::ranges::any_of(a, [&](const void* leaf) { return b.contains(leaf); });
}

std::vector<Expr> signals_in(const Expr& term, const Expr& time, const Leaves& fields) {
  const void* const clock = identity_of(time);
  Walk walk{.leaves = {{clock, {clock}}}};  // The time counts as a leaf, whatever it is made of.
  walk.visit(term);
  const auto is_signal = [&](const Expr& part) {
    const Leaves& leaves = walk.leaves.at(identity_of(part));
    return leaves.contains(clock) && !overlap(leaves, fields);
  };
  std::set<const void*> largest{identity_of(term)};
  for (const Expr& part : walk.order) {
    if (!is_signal(part))
      std::ranges::transform(inspect(part).operands, std::inserter(largest, largest.end()), identity_of);
  }
  std::vector<Expr> signals;
  for (const Expr& part : walk.order) {
    if (!is_signal(part)) continue;
    const Term top = inspect(part);
    const bool is_scalar = part.rank() == 0;
    if (is_scalar || largest.contains(top.identity)) signals.push_back(part);
    if (is_scalar && top.kind == Term::Kind::sum && is_signal(top.operands[0]) != is_signal(top.operands[1]))
      signals.push_back(part > 0);
  }
  return signals;
}

}  // namespace shoal::models
