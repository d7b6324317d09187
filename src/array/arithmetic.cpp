// Element-wise operations: promotion, broadcasting, and which product fuses with which sum.
#include <functional>
#include <limits>
#include <shoal/math.hpp>

#include "array/make_node.hpp"
#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace {

using detail::Access;
using detail::make_cast;
using detail::Node;
using detail::NodePtr;
using detail::promote;
using ir::Op;

struct Type {
  DType type;
  bool weak;
};

/// The type that `array` has after meeting something made of plain numbers and indices.
DType absorb(DType array, const Node& weak) {
  if (ir::is_float(array)) return array;
  const bool fits_int32 = weak.kind == Node::Kind::number && weak.type == DType::int64 &&
                          ir::convert(weak.bits, DType::int64, DType::int32).bits == weak.bits.bits;
  return array == DType::int32 && fits_int32 ? array : weak.type;
}

Type common_type(std::initializer_list<const Node*> nodes) {
  Type result{DType::boolean, true};
  for (const Node* node : nodes) {
    if (!node->weak) result = {promote(result.type, node->type), false};
  }
  // A mask does not settle the width of the numbers that it meets: `(a > 0) * 0.5 * a` has the type of a.
  const bool meets_array = !result.weak && result.type != DType::boolean;
  for (const Node* node : nodes) {
    if (node->weak) result.type = meets_array ? absorb(result.type, *node) : promote(result.type, node->type);
  }
  result.weak = !meets_array && result.type != DType::boolean;
  return result;
}

Type floating(Type type) { return ir::is_float(type.type) ? type : Type{DType::float64, type.weak}; }

NodePtr converted(const NodePtr& node, Type type) {
  // A whole number that meets an array is data, which a cached kernel takes as an argument.
  const bool is_data = node->kind == Node::Kind::number && !type.weak;
  return node->type == type.type && !is_data ? node : make_cast(node, type.type, type.weak);
}

std::shared_ptr<Node> apply(Op op, Type result, std::array<NodePtr, 3> operands) {
  Shape shape = operands[0]->shape;
  for (std::size_t i = 1; i < operands.size() && operands[i]; ++i) {
    shape = detail::broadcast(shape, operands[i]->shape, ir::name(op));
  }
  auto node = detail::make_node(Node::Kind::apply, result.type, shape, std::move(operands));
  node->op = op;
  node->weak = result.weak;
  return node;
}

Type type_of(const Expr& a) { return {Access::node(a)->type, Access::node(a)->weak}; }

Type common_type(const Expr& a, const Expr& b) { return common_type({Access::node(a).get(), Access::node(b).get()}); }

Expr unary(Op op, Type type, const Expr& a) {
  return Access::expr(apply(op, type, {converted(Access::node(a), type)}));
}

Expr binary(Op op, Type type, const Expr& a, const Expr& b) {
  const Type result = ir::is_comparison(op) ? Type{DType::boolean, false} : type;
  return Access::expr(apply(op, result, {converted(Access::node(a), type), converted(Access::node(b), type)}));
}

/// `on_booleans` stands in for `op` between two masks, as in NumPy.
Expr binary_or_logical(Op op, Op on_booleans, const Expr& a, const Expr& b) {
  const Type type = common_type(a, b);
  return binary(type.type == DType::boolean ? on_booleans : op, type, a, b);
}

Expr sum_or_difference(Op op, const Expr& a, const Expr& b) {
  const Type type = common_type(a, b);
  if (type.type == DType::boolean) {
    if (op == Op::sub) fail("booleans can't be subtracted; use != or ^, or cast<int> them");
    return binary(Op::bit_or, type, a, b);
  }
  auto node = apply(op, type, {converted(Access::node(a), type), converted(Access::node(b), type)});
  const auto is_product = [&](std::size_t side) {
    const Node& operand = *node->operands[side];
    return operand.kind == Node::Kind::apply && operand.op == Op::mul && ir::is_float(operand.type);
  };
  const bool left = is_product(0);
  const bool right = is_product(1);
  // A fused a * b - c * d would not be zero where the products are equal.
  if (op == Op::add ? left || right : left != right) node->fused_operand = left ? 0 : 1;
  return Access::expr(node);
}

Expr rounding_division(Op op, const Expr& a, const Expr& b) {
  const Type type = common_type(a, b);
  return binary(op, type.type == DType::boolean ? Type{DType::int32, false} : type, a, b);
}

Type bitwise(Type type) {
  if (ir::is_float(type.type)) {
    fail("& | ^ and ~ take integers or booleans, not {}; for a power use pow() or square()", ir::name(type.type));
  }
  return type;
}

Expr truth(const Expr& a) { return cast(a, DType::boolean); }

Expr library_call(Op op, const Expr& a) { return unary(op, floating(type_of(a)), a); }

Expr power_by_count(const Expr& base, std::int64_t exponent) {
  if (exponent == 0) return base * 0 + 1;
  if (exponent == 1) return base;
  const Expr even = square(power_by_count(base, exponent / 2));
  return exponent % 2 == 0 ? even : even * base;
}

/// By squaring, over the lowest `bits` of the exponent.
Expr power_by_bits(Expr base, const Expr& exponent, int bits) {
  Expr result = where((exponent & 1) != 0, base, 1);
  for (int bit = 1; bit < bits; ++bit) {
    base *= base;
    result *= where((exponent & (std::int64_t{1} << bit)) != 0, base, 1);
  }
  return result;
}

/// pow() of integers is a double, as in C++, and loses its last digits past 2^53. `use` gets them while 64 bits hold
/// it.
template <class Use>
Expr with_all_digits(const Expr& power, const Use& use, const Expr& otherwise) {
  const Node& node = *Access::node(power);
  const Expr base = Access::expr(node.operands[0]->operands[0]), exponent = Access::expr(node.operands[1]->operands[0]);
  const Expr exact = use(power_by_bits(cast<std::int64_t>(base), exponent, 6));
  const bool weak = Access::node(otherwise)->weak;
  const Expr chosen = where(exponent >= 0 && abs(power) < 0x1p63, cast(exact, otherwise.dtype()), otherwise);
  return Access::expr(make_cast(Access::node(chosen), otherwise.dtype(), weak));
}

}  // namespace

Expr operator+(const Expr& a) { return a; }

Expr operator-(const Expr& a) {
  if (a.dtype() == DType::boolean) fail("a boolean can't be negated with -; use !, or cast<int> it");
  return unary(Op::neg, type_of(a), a);
}

Expr operator+(const Expr& a, const Expr& b) { return sum_or_difference(Op::add, a, b); }
Expr operator-(const Expr& a, const Expr& b) { return sum_or_difference(Op::sub, a, b); }
Expr operator*(const Expr& a, const Expr& b) { return binary_or_logical(Op::mul, Op::bit_and, a, b); }
Expr operator/(const Expr& a, const Expr& b) { return binary(Op::div, floating(common_type(a, b)), a, b); }
Expr operator%(const Expr& a, const Expr& b) {
  Expr remainder = rounding_division(Op::mod, a, b);
  if (!Access::node(a)->of_integers || !ir::is_integer(b.dtype())) return remainder;
  return with_all_digits(
      a, [&](const Expr& whole) { return whole % b; }, remainder);
}
Expr floor_div(const Expr& a, const Expr& b) { return rounding_division(Op::floor_div, a, b); }

Expr operator==(const Expr& a, const Expr& b) { return binary(Op::equal, common_type(a, b), a, b); }
Expr operator!=(const Expr& a, const Expr& b) { return binary(Op::not_equal, common_type(a, b), a, b); }
Expr operator>(const Expr& a, const Expr& b) { return b < a; }
Expr operator>=(const Expr& a, const Expr& b) { return b <= a; }

Expr operator<(const Expr& a, const Expr& b) {
  const Type type = common_type(a, b);
  return type.type == DType::boolean ? !a && b : binary(Op::less, type, a, b);
}

Expr operator<=(const Expr& a, const Expr& b) {
  const Type type = common_type(a, b);
  return type.type == DType::boolean ? !a || b : binary(Op::less_equal, type, a, b);
}

Expr operator&&(const Expr& a, const Expr& b) { return truth(a) & truth(b); }
Expr operator||(const Expr& a, const Expr& b) { return truth(a) | truth(b); }
Expr operator!(const Expr& a) { return ~truth(a); }
Expr operator&(const Expr& a, const Expr& b) { return binary(Op::bit_and, bitwise(common_type(a, b)), a, b); }
Expr operator|(const Expr& a, const Expr& b) { return binary(Op::bit_or, bitwise(common_type(a, b)), a, b); }
Expr operator^(const Expr& a, const Expr& b) { return binary(Op::bit_xor, bitwise(common_type(a, b)), a, b); }
Expr operator~(const Expr& a) { return unary(Op::bit_not, bitwise(type_of(a)), a); }

Expr where(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  const Type type = common_type(if_true, if_false);
  return Access::expr(apply(Op::select, type,
                            {Access::node(truth(condition)), converted(Access::node(if_true), type),
                             converted(Access::node(if_false), type)}));
}

Expr min(const Expr& a, const Expr& b) { return binary_or_logical(Op::min, Op::bit_and, a, b); }
Expr max(const Expr& a, const Expr& b) { return binary_or_logical(Op::max, Op::bit_or, a, b); }

Expr fma(const Expr& a, const Expr& b, const Expr& c) {
  const Type type = common_type({Access::node(a).get(), Access::node(b).get(), Access::node(c).get()});
  if (!ir::is_float(type.type)) return a * b + c;
  return Access::expr(
      apply(Op::fma, type,
            {converted(Access::node(a), type), converted(Access::node(b), type), converted(Access::node(c), type)}));
}

Expr abs(const Expr& a) { return a.dtype() == DType::boolean ? a : unary(Op::abs, type_of(a), a); }
Expr square(const Expr& a) { return a * a; }
Expr sqrt(const Expr& a) { return unary(Op::sqrt, floating(type_of(a)), a); }
Expr floor(const Expr& a) { return ir::is_float(a.dtype()) ? unary(Op::floor, type_of(a), a) : a; }
Expr ceil(const Expr& a) { return ir::is_float(a.dtype()) ? unary(Op::ceil, type_of(a), a) : a; }
Expr isnan(const Expr& a) { return a != a; }  // NOLINT(misc-redundant-expression)
Expr isfinite(const Expr& a) { return abs(a) < std::numeric_limits<double>::infinity(); }

Expr pow(const Expr& base, const Expr& exponent) {
  const Node& power = *Access::node(exponent);
  const bool is_count = power.kind == Node::Kind::number && ir::is_integer(power.type) && power.bits.integer() >= 0;
  if (is_count && ir::is_integer(base.dtype())) {
    const NodePtr& factor = Access::node(base);
    return power_by_count(power.weak ? base : Access::expr(converted(factor, common_type(base, exponent))),
                          power.bits.integer());
  }
  const Type type = floating(common_type(base, exponent));
  if (!ir::is_integer(base.dtype()) || !ir::is_integer(power.type)) return binary(Op::pow, type, base, exponent);
  auto node = apply(Op::pow, type,
                    {apply(Op::cast, type, {Access::node(base)}), apply(Op::cast, type, {Access::node(exponent)})});
  node->of_integers = true;
  return Access::expr(node);
}

Expr detail::integer_power(const Expr& base, const Expr& exponent) {
  const DType type = std::max(common_type(base, exponent).type, DType::int32);
  const Expr count = cast<std::int64_t>(exponent);
  const Expr zero = unary(Op::checked, {DType::int64, false}, min(count, 0));
  return power_by_bits(cast(base, type), cast(count + zero, type), 8 * ir::size_of(type) - 1);
}

Expr atan2(const Expr& y, const Expr& x) { return binary(Op::atan2, floating(common_type(y, x)), y, x); }
Expr exp(const Expr& a) { return library_call(Op::exp, a); }
Expr log(const Expr& a) { return library_call(Op::log, a); }
Expr sin(const Expr& a) { return library_call(Op::sin, a); }
Expr cos(const Expr& a) { return library_call(Op::cos, a); }
Expr tan(const Expr& a) { return library_call(Op::tan, a); }
Expr asin(const Expr& a) { return library_call(Op::asin, a); }
Expr acos(const Expr& a) { return library_call(Op::acos, a); }
Expr atan(const Expr& a) { return library_call(Op::atan, a); }
Expr sinh(const Expr& a) { return library_call(Op::sinh, a); }
Expr cosh(const Expr& a) { return library_call(Op::cosh, a); }
Expr tanh(const Expr& a) { return library_call(Op::tanh, a); }

Expr noise(const Shape& shape, const Expr& seed, DType type) {
  detail::check_countable(shape);
  if (!ir::is_float(type)) fail("noise gives float32 or float64, not {}; scale it and cast it", ir::name(type));
  if (seed.rank() != 0 || !ir::is_integer(seed.dtype())) {
    fail("the seed of noise must be one integer, but it is {} of shape {}", ir::name(seed.dtype()),
         ir::to_string(seed.shape()));
  }
  return Access::expr(detail::make_node(Node::Kind::noise, type, shape, {make_cast(Access::node(seed), DType::int64)}));
}

Expr cast(const Expr& a, DType type) {
  const NodePtr& source = Access::node(a);
  if (source->of_integers && type == DType::int64)
    return with_all_digits(a, std::identity(), Access::expr(make_cast(source, type)));
  // A cast rounds, even to the type that a product already has.
  if (source->kind == Node::Kind::apply && source->op == Op::mul) {
    return Access::expr(apply(Op::cast, {type, false}, {source}));
  }
  return Access::expr(make_cast(source, type));
}

}  // namespace shoal
