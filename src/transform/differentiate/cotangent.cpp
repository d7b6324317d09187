#include "transform/differentiate/cotangent.hpp"

#include <cmath>
#include <utility>

namespace shoal::transform {
namespace {

using ir::no_value;
using ir::Op;
using ir::Value;

std::optional<double> as_number(const ir::Node& node) {
  if (node.op != Op::constant) return {};
  return ir::convert(ir::Scalar::of(node.a), node.type, DType::float64).float64();
}

/// In the order of their first appearance.
template <class Key>
std::vector<std::vector<Cotangent>> grouped(std::span<const Cotangent> terms, Key Cotangent::*key) {
  std::vector<std::vector<Cotangent>> groups;
  for (const Cotangent& term : terms) {
    const auto group = std::ranges::find(groups, term.*key, [&](const auto& members) { return members[0].*key; });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(term);
  }
  return groups;
}

}  // namespace

Value Cotangents::number(double value, DType type) {
  return graph_.constant(ir::convert(ir::Scalar::of(value), DType::float64, type), type);
}

Value Cotangents::both(Value test, Value other) {
  return test == no_value || test == other ? other
         : other == no_value               ? test
                                           : graph_.apply(Op::bit_and, {test, other});
}

Value Cotangents::inside(const ir::Box& box, const ir::Box& whole) {
  Value test = no_value;
  for (int axis = 0; axis < ir::max_coordinates; ++axis) {
    if (!box[axis].contains(whole[axis]))
      test = both(test, graph_.within(graph_.variable(axis), box[axis].first, box[axis].end()));
  }
  return test;
}

Value Cotangents::only_if(Value test, Value value) {
  return test == no_value ? value : graph_.apply(Op::select, {test, value, number(0, graph_[value].type)});
}

Cotangent Cotangents::negated(Cotangent term) {
  term.is_negated = !term.is_negated;
  return term;
}

bool Cotangents::can_scale(Value factor) const {
  const ir::Node& node = graph_[factor];
  if (const std::optional<double> known = as_number(node)) return std::isfinite(*known);
  return node.op == Op::argument && has_finite_arguments_;
}

Cotangent Cotangents::without_zeros(Cotangent term) {
  term.mask = both(term.mask, graph_.apply(Op::not_equal, {term.value, number(0, graph_[term.value].type)}));
  term.masks_zeros = true;
  return term;
}

Cotangent Cotangents::times(Cotangent term, Value factor) {
  const ir::Node& node = graph_[factor];
  if (node.op == Op::neg) return negated(times(term, node.in[0]));
  if (as_number(node).value_or(0) < 0) return negated(times(term, graph_.apply(Op::neg, {factor})));
  if (!can_scale(factor)) {
    if (!term.masks_zeros) term = without_zeros(term);
    term.value = graph_.apply(Op::mul, {term.value, factor});
  } else if (as_number(node) != 1.0) {
    term.scale = term.scale == no_value ? factor : graph_.apply(Op::mul, {term.scale, factor});
  }
  return term;
}

Cotangent Cotangents::times_singular(Cotangent term, Value factor) { return times(without_zeros(term), factor); }

Cotangent Cotangents::over(Cotangent term, Value divisor) {
  const ir::Node& node = graph_[divisor];
  if (const std::optional<double> known = as_number(node)) return times(term, number(1 / *known, node.type));
  if ((node.uses & ir::uses_coordinates) == 0)
    return times_singular(term, graph_.apply(Op::div, {number(1, node.type), divisor}));
  term = without_zeros(term);
  term.value = graph_.apply(Op::div, {term.value, divisor});
  return term;
}

Cotangent Cotangents::cast(Cotangent term, DType type) {
  if (term.scale != no_value) term.value = graph_.apply(Op::mul, {std::exchange(term.scale, no_value), term.value});
  term.value = graph_.cast(term.value, type);
  return term;
}

Cotangent Cotangents::where(Cotangent term, Value test, bool outcome) {
  if ((graph_[test].uses & ~ir::uses_coordinates) == 0) {
    term.box = taps_.narrowed(term.box, test, outcome);
    if (term.box.points() == 0) return term;
    const ir::Interval outcomes = ir::Bounds(graph_, term.box).of(test);
    if (outcomes.is_point() && (outcomes.first != 0) == outcome) return term;
  }
  term.mask = both(term.mask, outcome ? test : graph_.apply(Op::bit_not, {test}));
  return term;
}

void Cotangents::add(std::optional<Cotangent>& sum, Value value, bool is_negated) {
  if (!sum) {
    sum = {.value = value, .is_negated = is_negated};
    return;
  }
  const bool subtracts = is_negated != sum->is_negated;
  if (const ir::Node& product = graph_[value]; product.op == Op::mul) {
    const Value first = subtracts ? graph_.apply(Op::neg, {product.in[0]}) : product.in[0];
    sum->value = graph_.apply(Op::fma, {first, product.in[1], sum->value});
  } else {
    sum->value = graph_.apply(subtracts ? Op::sub : Op::add, {sum->value, value});
  }
}

Cotangent Cotangents::sum(std::span<const Cotangent> given) {
  ir::Box box = given[0].box;
  for (const Cotangent& term : given) box = ir::hull(box, term.box);
  std::vector<Cotangent> terms(given.begin(), given.end());
  for (Cotangent& term : terms) term.mask = both(inside(term.box, box), term.mask);
  const bool has_one_mask = std::ranges::count(terms, terms[0].mask, &Cotangent::mask) == std::ssize(terms);

  const auto by_scale = grouped<Value>(terms, &Cotangent::scale);
  std::optional<Cotangent> whole;
  for (const std::vector<Cotangent>& scaled : by_scale) {
    std::optional<Cotangent> part;
    for (const std::vector<Cotangent>& alike : grouped<Value>(scaled, &Cotangent::mask)) {
      std::optional<Cotangent> plain;
      for (const Cotangent& term : alike) add(plain, term.value, term.is_negated);
      add(part, only_if(has_one_mask ? no_value : alike[0].mask, plain->value), plain->is_negated);
    }
    const bool stays_apart = by_scale.size() == 1 || scaled[0].scale == no_value;
    add(whole, stays_apart ? part->value : graph_.apply(Op::mul, {scaled[0].scale, part->value}), part->is_negated);
  }
  whole->box = box;
  if (by_scale.size() == 1) whole->scale = terms[0].scale;
  if (has_one_mask) {
    whole->mask = terms[0].mask;
    whole->masks_zeros = std::ranges::all_of(terms, &Cotangent::masks_zeros);
  }
  return *whole;
}

Value Cotangents::masked(const Cotangent& term) { return only_if(term.mask, term.value); }

Value Cotangents::total(const Cotangent& term, const ir::Box& whole) {
  Value value = term.scale == no_value ? term.value : graph_.apply(Op::mul, {term.scale, term.value});
  if (term.is_negated) value = graph_.apply(Op::neg, {value});
  return only_if(both(inside(term.box, whole), term.mask), value);
}

}  // namespace shoal::transform
