#include "ir/graph.hpp"

#include <algorithm>

namespace shoal::ir {
namespace {

/// Longer sums stay as they were written, which bounds the work done for each node.
constexpr int linear_budget = 64;
/// Stands for "no bound" in a `within` made from a comparison; no variable reaches it.
constexpr std::int64_t far_away = std::int64_t{1} << 62U;

std::int64_t multiply_add(std::int64_t a, std::int64_t b, std::int64_t c) {
  return Scalar{Scalar::of(a).bits * Scalar::of(b).bits + Scalar::of(c).bits}.integer();
}

bool is_modest(std::int64_t value) { return value > -far_away / 4 && value < far_away / 4; }

Node operation(Op op, DType type, std::span<const Value> operands) {
  Node node{.op = op, .type = type, .arity = static_cast<std::uint8_t>(operands.size())};
  std::ranges::copy(operands, node.in.begin());
  return node;
}

/// Marks on the nodes of a graph, for one walk. Walks nest, so each borrows a table that is all clear.
class Marks {
 public:
  explicit Marks(std::size_t nodes) {
    if (!idle_.empty()) {
      table_ = std::move(idle_.back());
      idle_.pop_back();
    }
    if (table_.size() < nodes) table_.resize(2 * nodes, no_value);
  }
  Marks(const Marks&) = delete;
  Marks& operator=(const Marks&) = delete;
  ~Marks() {
    for (const Value value : marked_) table_[static_cast<std::size_t>(value)] = no_value;
    idle_.push_back(std::move(table_));
  }

  [[nodiscard]] Value of(Value value) const { return table_[static_cast<std::size_t>(value)]; }
  void set(Value value, Value mark) {
    marked_.push_back(value);
    table_[static_cast<std::size_t>(value)] = mark;
  }

 private:
  static inline thread_local std::vector<std::vector<Value>> idle_;
  std::vector<Value> table_;
  std::vector<Value> marked_;
};

}  // namespace

void Linear::add(const Linear& other, std::int64_t factor) {
  constant = multiply_add(other.constant, factor, constant);
  for (const Term& term : other.terms) {
    auto place = std::ranges::lower_bound(terms, term.value, {}, &Term::value);
    if (place == terms.end() || place->value != term.value) place = terms.insert(place, {term.value, 0});
    place->factor = multiply_add(term.factor, factor, place->factor);
    if (place->factor == 0) terms.erase(place);
  }
}

std::int64_t Linear::factor_of(Value value) const {
  const auto place = std::ranges::find(terms, value, &Term::value);
  return place == terms.end() ? 0 : place->factor;
}

Value& Graph::place_of(const Node& node) {
  std::uint64_t hash = static_cast<std::uint64_t>(node.op) * 8 + static_cast<std::uint64_t>(node.type);
  const auto mix = [&hash](std::int64_t word) {
    hash = (std::rotl(hash, 23) ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15U;
  };
  for (const Value operand : node.operands()) mix(operand);
  mix(node.a);
  mix(node.b);
  for (hash >>= 32U;; ++hash) {
    Value& place = numbers_[hash & (numbers_.size() - 1)];
    if (place == no_value || (*this)[place] == node) return place;
  }
}

Value Graph::intern(Node node) {
  switch (node.op) {
    case Op::variable: node.uses = bit(node.id()); break;
    case Op::load: node.uses = uses_memory; break;
    case Op::argument: node.uses = uses_arguments; break;
    case Op::checked: node.uses = uses_check; break;
    case Op::total: node.uses = uses_total; break;
    default: node.uses = 0;
  }
  for (const Value operand : node.operands()) node.uses |= (*this)[operand].uses;
  const auto count = static_cast<Value>(nodes_.size());
  if (2 * nodes_.size() >= numbers_.size()) {
    constexpr std::size_t smallest_table = 64;
    numbers_.assign(std::max(2 * numbers_.size(), smallest_table), no_value);
    for (Value value = 0; value < count; ++value) place_of((*this)[value]) = value;
  }
  Value& place = place_of(node);
  if (place != no_value) return place;
  nodes_.push_back(node);
  return place = count;
}

Value Graph::make(Node node) {
  const std::optional<Value> simpler = simplify(node);
  return simpler ? *simpler : intern(node);
}

Value Graph::constant(Scalar value, DType type) { return intern({.type = type, .a = value.integer()}); }

Value Graph::load(int field, DType type, std::span<const Value> indices) {
  Node node = operation(Op::load, type, indices);
  node.a = field;
  return intern(node);
}

Value Graph::cast(Value value, DType type) { return make(operation(Op::cast, type, {&value, 1})); }

Value Graph::bound(Op op, Value index, std::int64_t a, std::int64_t b) {
  return make(
      {.op = op, .type = op == Op::within ? DType::boolean : DType::int64, .arity = 1, .in = {index}, .a = a, .b = b});
}

Value Graph::apply(Op op, std::initializer_list<Value> operands) {
  return make(operation(op, is_comparison(op) ? DType::boolean : (*this)[std::rbegin(operands)[0]].type, operands));
}

Value Graph::affine(Value index, std::int64_t factor, std::int64_t offset) {
  Linear result{.constant = offset};
  result.add(linear(index), factor);
  return sum(result);
}

Value Graph::sum(const Linear& linear) {
  const auto plain = [this](Op op, Value a, Value b) { return intern(operation(op, DType::int64, {{a, b}})); };
  Value total = no_value;
  for (const auto& [value, factor] : linear.terms) {
    const Value term = factor == 1 ? value : plain(Op::mul, value, integer(factor));
    total = total == no_value ? term : plain(Op::add, total, term);
  }
  if (total == no_value) return integer(linear.constant);
  return linear.constant == 0 ? total : plain(Op::add, total, integer(linear.constant));
}

std::optional<Value> Graph::simplify(const Node& node) {
  if (node.arity == 0 || node.op == Op::load) return {};
  const Node& first = (*this)[node.in[0]];
  const bool known = std::ranges::all_of(node.operands(), [this](Value v) { return (*this)[v].op == Op::constant; });
  const auto bits = [&](std::size_t i) { return i < node.arity ? Scalar::of((*this)[node.in[i]].a) : Scalar{}; };
  switch (node.op) {
    case Op::within: return known ? truth(first.a >= node.a && first.a < node.b) : std::optional<Value>();
    case Op::guard: return known ? integer(std::clamp<std::int64_t>(first.a, 0, node.a - 1)) : std::optional<Value>();
    case Op::checked: return known && first.a >= 0 && first.a < node.a ? node.in[0] : std::optional<Value>();
    case Op::cast:
      if (first.type == node.type) return node.in[0];
      return known ? constant(convert(bits(0), first.type, node.type), node.type) : std::optional<Value>();
    case Op::select:
      if (first.op == Op::constant) return node.in[first.a != 0 ? 1 : 2];
      return node.in[1] == node.in[2] ? node.in[1] : std::optional<Value>();
    default: break;
  }
  if (is_float(first.type)) {
    return known && node.op == Op::neg ? constant(evaluate(node.op, node.type, bits(0)), node.type)
                                       : std::optional<Value>();
  }
  if (known) return constant(evaluate(node.op, first.type, bits(0), bits(1)), node.type);
  if (first.type == DType::boolean) return simplify_logic(node);
  if (first.type != DType::int64) return {};
  return is_comparison(node.op) ? as_within(node) : as_sum(node);
}

std::optional<Value> Graph::simplify_logic(const Node& node) {
  if (node.op != Op::bit_and && node.op != Op::bit_or) return {};
  for (const std::size_t side : {0U, 1U}) {
    if (const auto value = as_integer(node.in[side])) {
      return (*value != 0) == (node.op == Op::bit_or) ? node.in[side] : node.in[1 - side];
    }
  }
  return {};
}

std::optional<Value> Graph::as_sum(const Node& node) {
  const Value a = node.in[0];
  const Value b = node.in[1];
  switch (node.op) {
    case Op::neg: return affine(a, -1, 0);
    case Op::mul:
      if (const auto factor = as_integer(b)) return affine(a, *factor, 0);
      if (const auto factor = as_integer(a)) return affine(b, *factor, 0);
      return {};
    case Op::add:
    case Op::sub: {
      Linear total = linear(a);
      total.add(linear(b), node.op == Op::add ? 1 : -1);
      return sum(total);
    }
    case Op::mod: return as_one_wrap(node);
    default: return {};
  }
}

// A wrap of a wrapped coordinate is one wrap, so a neighbour's neighbour is the cell itself.
std::optional<Value> Graph::as_one_wrap(const Node& mod) {
  const auto is_offset = [](const Linear& index) {
    return index.terms.size() == 1 && index.terms[0].factor == 1 && is_modest(index.constant);
  };
  const Linear outer = linear(mod.in[0]);
  if (!is_offset(outer) || !is_modest(as_integer(mod.in[1]).value_or(far_away))) return {};
  const Node& wrap = (*this)[outer.terms[0].value];
  if (wrap.op != Op::mod || wrap.in[1] != mod.in[1]) return {};
  const Linear inner = linear(wrap.in[0]);
  if (!is_offset(inner) || (*this)[inner.terms[0].value].op != Op::variable) return {};
  return apply(Op::mod, {affine(wrap.in[0], 1, outer.constant), mod.in[1]});
}

// A coordinate compared with a number is an edge of a region, which planners know how to peel.
std::optional<Value> Graph::as_within(const Node& comparison) {
  Linear gap = linear(comparison.in[0]);
  const Linear right = linear(comparison.in[1]);
  if (!is_modest(gap.constant) || !is_modest(right.constant) || gap.terms.size() + right.terms.size() != 1) return {};
  gap.add(right, -1);
  const auto [value, factor] = gap.terms[0];
  if ((*this)[value].op != Op::variable || (factor != 1 && factor != -1)) return {};
  const Value difference = sum(gap);
  switch (comparison.op) {
    case Op::less: return within(difference, -far_away, 0);
    case Op::less_equal: return within(difference, -far_away, 1);
    case Op::equal: return within(difference, 0, 1);
    default: return apply(Op::bit_not, {within(difference, 0, 1)});
  }
}

bool Graph::gather_terms(Value index, std::int64_t factor, Linear& linear, int& budget) const {
  if (--budget < 0) return false;
  const Node& node = (*this)[index];
  if (node.op == Op::constant) {
    linear.constant = multiply_add(node.a, factor, linear.constant);
  } else if (node.op == Op::add) {
    return gather_terms(node.in[0], factor, linear, budget) && gather_terms(node.in[1], factor, linear, budget);
  } else if (node.op == Op::mul && (*this)[node.in[1]].op == Op::constant) {
    return gather_terms(node.in[0], multiply_add(factor, (*this)[node.in[1]].a, 0), linear, budget);
  } else {
    linear.add({.terms = {{index, 1}}}, factor);
  }
  return true;
}

Linear Graph::linear(Value index) const {
  Linear result;
  int budget = linear_budget;
  return gather_terms(index, 1, result, budget) ? result : Linear{.terms = {{index, 1}}};
}

std::optional<std::int64_t> Graph::as_integer(Value value) const {
  const Node& node = (*this)[value];
  return node.op == Op::constant && !is_float(node.type) ? node.a : std::optional<std::int64_t>();
}

std::optional<std::int64_t> Graph::stride(Value index, int variable) const {
  std::int64_t result = 0;
  if (!(*this)[index].varies_with(variable)) return result;
  for (const auto& [value, factor] : linear(index).terms) {
    if (!(*this)[value].varies_with(variable)) continue;
    if ((*this)[value].op != Op::variable) return {};
    result = factor;
  }
  return result;
}

std::vector<Value> Graph::walk(std::span<const Value> roots, const std::function<bool(Value)>& opaque) const {
  struct Visit {
    Value value;
    std::size_t operands_left;
  };
  std::vector<Value> order;
  std::vector<Visit> stack;
  Marks seen(nodes_.size());
  const auto enter = [&](Value value) {
    if (value == no_value || seen.of(value) != no_value) return;
    seen.set(value, value);
    stack.push_back({value, opaque && opaque(value) ? 0U : (*this)[value].arity});
  };
  for (const Value root : roots) {
    for (enter(root); !stack.empty();) {
      const Node& node = (*this)[stack.back().value];
      if (stack.back().operands_left > 0) {
        enter(node.in[node.arity - stack.back().operands_left--]);
      } else {
        order.push_back(stack.back().value);
        stack.pop_back();
      }
    }
  }
  return order;
}

std::vector<Value> Graph::walk_to_loads(std::span<const Value> roots) const {
  return walk(roots, [this](Value v) { return (*this)[v].op == Op::load; });
}

std::vector<Value> Graph::loads(std::span<const Value> roots) const {
  std::vector<Value> found = walk(roots, [this](Value v) { return ((*this)[v].uses & uses_memory) == 0; });
  std::erase_if(found, [this](Value v) { return (*this)[v].op != Op::load; });
  return found;
}

void Graph::rewrite(std::span<Value> roots, const std::function<Value(Value, Value)>& change) {
  Marks rebuilt(nodes_.size());
  for (const Value value : walk(roots)) {
    Node node = (*this)[value];
    for (std::size_t i = 0; i < node.arity; ++i) node.in[i] = rebuilt.of(node.in[i]);
    rebuilt.set(value, change(value, node.in == (*this)[value].in ? value : make(node)));
  }
  for (Value& root : roots) root = root == no_value ? root : rebuilt.of(root);
}

Graph::Substitution Graph::no_substitution() {
  Substitution values;
  values.fill(no_value);
  return values;
}

void Graph::substitute(std::span<Value> roots, const Substitution& values) {
  rewrite(roots, [&](Value old, Value rebuilt) {
    const Node& node = (*this)[old];
    const Value replacement = node.op == Op::variable ? values[static_cast<std::size_t>(node.a)] : no_value;
    return replacement == no_value ? rebuilt : replacement;
  });
}

Value Graph::substitute(Value root, int variable, Value replacement) {
  Substitution values = no_substitution();
  values[static_cast<std::size_t>(variable)] = replacement;
  substitute({&root, 1}, values);
  return root;
}

}  // namespace shoal::ir
