#include "ir/bounds.hpp"

#include <algorithm>
#include <vector>

namespace shoal::ir {
namespace {

__extension__ using Wide = __int128;

Interval whole_range(DType type) {
  using Limits = std::numeric_limits<std::int32_t>;
  if (type == DType::boolean) return {0, 1};
  return type == DType::int32 ? Interval{Limits::min(), Limits::max()} : Interval::everything();
}

/// The hull of exact results, or the whole type if any of them wraps.
Interval hull_in(std::initializer_list<Wide> ends, DType type) {
  const auto [least, most] = std::minmax(ends);
  const Interval whole = whole_range(type);
  if (least < whole.first || most > whole.last) return whole;
  return {static_cast<std::int64_t>(least), static_cast<std::int64_t>(most)};
}

Interval decided(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }

Interval of_comparison(Op op, Interval a, Interval b) {
  const bool same = a.is_point() && a == b;
  switch (op) {
    case Op::less: return decided(a.last < b.first, a.first >= b.last);
    case Op::less_equal: return decided(a.last <= b.first, a.first > b.last);
    case Op::equal: return decided(same, (a & b).empty());
    default: return decided((a & b).empty(), same);
  }
}

Interval of_mod(Interval a, Interval b, DType type) {
  if (b.first <= 0) return whole_range(type);
  const bool one_period = b.is_point() && floor_div(a.first, b.first) == floor_div(a.last, b.first);
  return one_period ? Interval{floor_mod(a.first, b.first), floor_mod(a.last, b.first)} : Interval::below(b.last);
}

Interval of_arithmetic(Op op, DType type, Interval a, Interval b) {
  const Wide a0 = a.first;
  const Wide a1 = a.last;
  switch (op) {
    case Op::add: return hull_in({a0 + b.first, a1 + b.last}, type);
    case Op::sub: return hull_in({a0 - b.last, a1 - b.first}, type);
    case Op::mul: return hull_in({a0 * b.first, a0 * b.last, a1 * b.first, a1 * b.last}, type);
    case Op::neg: return hull_in({-a0, -a1}, type);
    case Op::abs: return hull_in({a0 < 0 ? -a0 : a0, a1 < 0 ? -a1 : a1, std::max({a0, -a1, Wide{0}})}, type);
    case Op::min: return {std::min(a.first, b.first), std::min(a.last, b.last)};
    case Op::max: return {std::max(a.first, b.first), std::max(a.last, b.last)};
    case Op::mod: return of_mod(a, b, type);
    case Op::floor_div:
      if (b.first <= 0) return whole_range(type);
      return hull_in({floor_div(a.first, b.first), floor_div(a.first, b.last), floor_div(a.last, b.first),
                      floor_div(a.last, b.last)},
                     type);
    case Op::bit_and:
      if (type == DType::boolean) return {a.first & b.first, a.last & b.last};
      return b.first >= 0 ? Interval{0, b.last} : whole_range(type);
    case Op::bit_or: return type == DType::boolean ? Interval{a.first | b.first, a.last | b.last} : whole_range(type);
    case Op::bit_not: return type == DType::boolean ? Interval{1 - a.last, 1 - a.first} : Interval{~a.last, ~a.first};
    default: return whole_range(type);
  }
}

}  // namespace

std::int64_t Box::points() const {
  std::int64_t product = 1;
  for (int axis = 0; axis < first_counter; ++axis) product *= (*this)[axis].count();
  return product;
}

Box hull(Box a, const Box& b) {
  for (int axis = 0; axis < max_coordinates; ++axis) a[axis] = a[axis] | b[axis];
  return a;
}

Interval Bounds::of(Value value) {
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  const auto opaque = [this](Value v) {
    return known_.contains(v) || graph_[v].op == Op::load || is_float(graph_[v].type);
  };
  for (const Value next : graph_.walk({&value, 1}, opaque)) {
    if (!known_.contains(next)) known_.emplace(next, compute(graph_[next]));
  }
  return known_.at(value);
}

Interval Bounds::compute(const Node& node) {
  if (is_float(node.type) || node.op == Op::load) return whole_range(node.type);
  if (node.op == Op::constant) return {node.a, node.a};
  if (node.op == Op::variable) return box_[node.id()];
  if (node.arity == 0 || is_float(graph_[node.in[0]].type)) return whole_range(node.type);
  const Interval a = known_.at(node.in[0]);
  const Interval b = node.arity > 1 ? known_.at(node.in[1]) : a;
  const auto clamp = [&node](std::int64_t index) { return std::clamp<std::int64_t>(index, 0, node.a - 1); };
  switch (node.op) {
    case Op::within:
      return decided(Interval{node.a, node.b - 1}.contains(a), (Interval{node.a, node.b - 1} & a).empty());
    case Op::guard: return {clamp(a.first), clamp(a.last)};
    case Op::checked: return Interval::below(node.a).contains(a) ? a : Interval::below(node.a);
    case Op::cast: return hull_in({a.first, a.last}, node.type);
    case Op::select: return a.first == 1 ? b : a.last == 0 ? known_.at(node.in[2]) : b | known_.at(node.in[2]);
    default: break;
  }
  if (is_comparison(node.op)) return of_comparison(node.op, a, b);
  if (!a.is_point() || !b.is_point()) return of_arithmetic(node.op, node.type, a, b);
  const std::int64_t exact = evaluate(node.op, node.type, Scalar::of(a.first), Scalar::of(b.first)).integer();
  return {exact, exact};
}

void Bounds::specialize(std::span<Value> roots) {
  graph_.rewrite(roots, [this](Value, Value rebuilt) { return simplify(rebuilt); });
}

Value Bounds::simplify(Value value) {
  const Node& node = graph_[value];
  if (is_float(node.type) || node.arity == 0 || node.op == Op::load || is_float(graph_[node.in[0]].type)) return value;
  const Interval a = of(node.in[0]);
  const bool is_discrete = node.type == DType::boolean || node.op == Op::floor_div;
  if (is_discrete && (node.uses & uses_check) == 0 && of(value).is_point()) {
    return graph_.constant(Scalar::of(of(value).first), node.type);
  }
  switch (node.op) {
    case Op::guard:
      if ((Interval::below(node.a) & a).empty()) return graph_.integer(of(value).first);
      [[fallthrough]];
    case Op::checked: return Interval::below(node.a).contains(a) ? node.in[0] : value;
    case Op::abs: return a.first >= 0 ? node.in[0] : a.last <= 0 ? graph_.apply(Op::neg, {node.in[0]}) : value;
    case Op::min:
    case Op::max: {
      const Interval b = of(node.in[1]);
      if (a.last > b.first && b.last > a.first) return value;
      return node.in[(a.last <= b.first) == (node.op == Op::min) ? 0 : 1];
    }
    case Op::mod: {
      const auto divisor = graph_.as_integer(node.in[1]);
      return divisor && *divisor > 0 && node.type == DType::int64 ? simplify_mod(value, node.in[0], *divisor) : value;
    }
    default: return value;
  }
}

Value Bounds::simplify_mod(Value value, Value dividend, std::int64_t divisor) {
  const Interval range = of(dividend);
  if (!Interval{-(std::int64_t{1} << 61U), std::int64_t{1} << 61U}.contains(range)) return value;
  const std::int64_t first_period = floor_div(range.first, divisor);
  const std::int64_t last_period = floor_div(range.last, divisor);
  const Value lower = graph_.affine(dividend, 1, -first_period * divisor);
  if (first_period == last_period) return lower;
  if (first_period + 1 != last_period) return value;
  // One wrap needs no division.
  const Value wrapped =
      graph_.apply(Op::select, {graph_.within(lower, 0, divisor), lower, graph_.affine(lower, 1, -divisor)});
  known_[wrapped] = Interval::below(divisor);
  return wrapped;
}

Containment contains(Graph& graph, const Box& box, Value index, Interval allowed) {
  using enum Containment::Verdict;
  if (allowed.contains(Bounds(graph, box).of(index))) return {inside};
  const Uses uses = graph[index].uses;
  if ((uses & (uses_memory | uses_arguments)) != 0) return {unknown};

  // Going outside at a late step is no error until that step is run.
  const bool depends_on_step = (uses & bit(step_variable)) != 0;
  std::vector<Box> pending{box};
  for (int budget = 4096; !pending.empty(); --budget) {
    Box part = pending.back();
    pending.pop_back();
    const Interval range = Bounds(graph, part).of(index);
    if (allowed.contains(range)) continue;
    if (budget < 0 || (depends_on_step && (allowed & range).empty())) return {unknown};
    int widest = -1;
    for (int variable = 0; variable < variable_count; ++variable) {
      if ((uses & bit(variable)) == 0 || part[variable].is_point()) continue;
      if (widest < 0 || part[variable].count() > part[widest].count()) widest = variable;
    }
    if (widest < 0) return {range.is_point() ? outside : unknown, range.first};
    const Interval whole = part[widest];
    for (const Interval half : {Interval{whole.middle() + 1, whole.last}, Interval{whole.first, whole.middle()}}) {
      part[widest] = half;
      pending.push_back(part);
    }
  }
  return {inside};
}

Interval linear_run(Graph& graph, Box box, std::span<const Value> values, int variable, std::int64_t position) {
  const Interval whole = box[variable];
  const auto is_linear = [&](Interval run) {
    box[variable] = run;
    std::vector<Value> special(values.begin(), values.end());
    Bounds(graph, box).specialize(special);
    return std::ranges::all_of(special, [&](Value value) {
      return graph[value].type == DType::int64 ? graph.stride(value, variable).has_value()
                                               : !graph[value].varies_with(variable);
    });
  };
  if (is_linear(whole)) return whole;
  Interval run{position, position};
  if (!is_linear(run)) return nothing;
  for (auto reach = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(whole.count()))); reach > 0;
       reach /= 2) {
    if (run.last + reach <= whole.last && is_linear({run.first, run.last + reach})) run.last += reach;
    if (run.first - reach >= whole.first && is_linear({run.first - reach, run.last})) run.first -= reach;
  }
  return run;
}

}  // namespace shoal::ir
