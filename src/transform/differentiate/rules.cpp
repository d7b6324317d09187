// The derivative of each operation. At a kink it is JAX's: a tie of min or max is shared, and abs rises at 0.
#include "transform/differentiate/rules.hpp"

#include "support/fail.hpp"

namespace shoal::transform {

using ir::Op;
using ir::Value;

Cotangent pull_back(Dataflow& flow, Cotangents& algebra, int vertex, std::size_t operand, const Cotangent& term) {
  ir::Graph& graph = flow.program.graph;
  const ir::Node& node = graph[flow[vertex].value];
  const Value a = node.in[0], b = node.in[1], result = flow.own_cell(vertex);
  const Value own = node.in[operand], other = operand == 0 ? b : a;
  const auto number = [&](double value) { return algebra.number(value, node.type); };
  const auto of = [&](Op op, auto... operands) { return graph.apply(op, {operands...}); };
  const auto test = [&](Op op, Value left, Value right) { return flow.add_formula(of(op, left, right)); };
  const auto negated_if = [&](bool is_so, const Cotangent& it) { return is_so ? Cotangents::negated(it) : it; };

  switch (node.op) {
    case Op::cast: return algebra.cast(term, graph[a].type);
    case Op::select: return algebra.where(term, a, operand == 1);
    case Op::add: return term;
    case Op::sub: return negated_if(operand == 1, term);
    case Op::neg: return Cotangents::negated(term);
    case Op::mul: return algebra.times(term, other);
    case Op::fma: return operand == 2 ? term : algebra.times(term, other);
    case Op::div:
      if (operand == 0) return algebra.over(term, b);
      if (a == number(1)) return Cotangents::negated(algebra.times_singular(term, of(Op::mul, result, result)));
      return Cotangents::negated(algebra.times(algebra.over(term, b), result));
    case Op::mod: return operand == 0 ? term : Cotangents::negated(algebra.times(term, of(Op::floor_div, a, b)));
    case Op::abs: {
      Cotangent flipped = term;
      flipped.value = of(Op::select, test(Op::less, a, number(0)), of(Op::neg, term.value), term.value);
      return flipped;
    }
    case Op::min:
    case Op::max: {
      const Value wins = node.op == Op::min ? test(Op::less_equal, own, other) : test(Op::less_equal, other, own);
      Cotangent share = algebra.where(term, wins, true);
      share.value = of(Op::select, test(Op::equal, a, b), of(Op::mul, number(0.5), term.value), term.value);
      return share;
    }
    case Op::sqrt: return algebra.times(algebra.over(term, result), number(0.5));
    case Op::pow: {
      const Cotangent defined = algebra.where(term, of(Op::not_equal, other, number(0)), true);
      if (operand == 1) return algebra.times_singular(defined, of(Op::mul, result, of(Op::log, a)));
      return algebra.times(algebra.times_singular(defined, of(Op::pow, a, of(Op::sub, b, number(1)))), b);
    }
    case Op::atan2:
      return negated_if(operand == 1, algebra.times(algebra.over(term, of(Op::fma, a, a, of(Op::mul, b, b))), other));
    case Op::exp: return algebra.times(term, result);
    case Op::log: return algebra.over(term, a);
    case Op::sin: return algebra.times(term, of(Op::cos, a));
    case Op::cos: return Cotangents::negated(algebra.times(term, of(Op::sin, a)));
    case Op::tan: return algebra.times(term, of(Op::fma, result, result, number(1)));
    case Op::asin:
    case Op::acos:
      return negated_if(node.op == Op::acos,
                        algebra.over(term, of(Op::sqrt, of(Op::fma, of(Op::neg, a), a, number(1)))));
    case Op::atan: return algebra.over(term, of(Op::fma, a, a, number(1)));
    case Op::sinh: return algebra.times(term, of(Op::cosh, a));
    case Op::cosh: return algebra.times(term, of(Op::sinh, a));
    case Op::tanh: return algebra.times(term, of(Op::fma, of(Op::neg, result), result, number(1)));
    default: fail("{} has no gradient yet", ir::name(node.op));
  }
}

}  // namespace shoal::transform
