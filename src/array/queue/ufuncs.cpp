// Element-wise functions, with NumPy's promotion.
#include <algorithm>
#include <limits>

#include "array/queue/queue.hpp"
#include "array/queue/submit.hpp"

namespace shoal::queue {
namespace {

using ir::Op;
using F = Function;

int kind_of(DType type) { return ir::is_float(type) ? 2 : ir::is_integer(type) ? 1 : 0; }

std::optional<DType> common_type(std::span<const Term> terms) {
  DType type = DType::boolean;
  for (const Term& term : terms) {
    if (term.is_weak) continue;
    const auto [narrow, wide] = std::minmax({type, term.type});
    type = wide == DType::float32 && ir::is_integer(narrow) ? DType::float64 : wide;
  }
  for (const Term& term : terms) {
    if (term.is_weak && kind_of(term.type) > kind_of(type)) type = term.type;
  }
  const auto overflows = [](const Term& term) { return term.is_weak && !std::in_range<int>(term.number.integer()); };
  return type == DType::int32 && std::ranges::any_of(terms, overflows) ? std::optional<DType>() : type;
}

bool is_from_library(F function, std::span<const Term> operands) {
  if (function != F::power) return function == F::arctan2 || (function >= F::exp && function <= F::tanh);
  return operands[1].is_array() || cast(operands[1], DType::float64).number.float64() != 2;
}

Term constant(double value, DType type) { return cast({ir::Scalar::of(value), DType::float64}, type); }

/// One call of a function, whose last operation may write straight to `out`.
class Call {
 public:
  Call(std::span<const Term> operands, DType type, const Strided* out) : in_(operands), type_(type), out_(out) {}

  std::optional<Term> result(F function) {
    const bool on_masks = type_ == DType::boolean, on_floats = ir::is_float(type_);
    const DType real = on_floats ? type_ : DType::float64;
    switch (function) {
      case F::add: return binary(on_masks ? Op::bit_or : Op::add, type_);
      case F::subtract: return on_masks ? std::nullopt : binary(Op::sub, type_);
      case F::multiply: return binary(on_masks ? Op::bit_and : Op::mul, type_);
      case F::divide: return binary(Op::div, real);
      case F::floor_divide: return on_masks ? std::nullopt : binary(Op::floor_div, type_);
      case F::remainder: return on_masks ? std::nullopt : binary(Op::mod, type_);
      case F::power: return on_masks ? std::nullopt : power();
      case F::minimum: return binary(on_masks ? Op::bit_and : Op::min, type_);
      case F::maximum: return binary(on_masks ? Op::bit_or : Op::max, type_);
      case F::arctan2: return on_floats ? binary(Op::atan2, type_) : std::nullopt;
      case F::less: return comparison(Op::less, 0, 1);
      case F::less_equal: return comparison(Op::less_equal, 0, 1);
      case F::greater: return comparison(Op::less, 1, 0);
      case F::greater_equal: return comparison(Op::less_equal, 1, 0);
      case F::equal: return comparison(Op::equal, 0, 1);
      case F::not_equal: return comparison(Op::not_equal, 0, 1);
      case F::bitwise_and: return on_floats ? std::nullopt : binary(Op::bit_and, type_);
      case F::bitwise_or: return on_floats ? std::nullopt : binary(Op::bit_or, type_);
      case F::bitwise_xor: return on_floats ? std::nullopt : binary(Op::bit_xor, type_);
      case F::logical_and: return binary(Op::bit_and, DType::boolean);
      case F::logical_or: return binary(Op::bit_or, DType::boolean);
      case F::logical_xor: return binary(Op::bit_xor, DType::boolean);
      case F::negative: return on_masks ? std::nullopt : unary(Op::neg, type_);
      case F::positive: return on_masks ? std::nullopt : unary(Op::cast, type_);
      case F::absolute: return unary(on_masks ? Op::cast : Op::abs, type_);
      case F::square: return on_masks ? std::nullopt : last(Op::mul, type_, {&as(0, type_), &as(0, type_)});
      case F::reciprocal: return on_floats ? reciprocal() : std::nullopt;
      case F::floor: return on_floats ? unary(Op::floor, type_) : std::nullopt;
      case F::ceil: return on_floats ? unary(Op::ceil, type_) : std::nullopt;
      case F::invert: return on_floats ? std::nullopt : unary(Op::bit_not, type_);
      case F::logical_not: return unary(Op::bit_not, DType::boolean);
      case F::isnan: return comparison(Op::not_equal, 0, 0);
      case F::isfinite: return beside_infinity(Op::less, real);
      case F::isinf: return beside_infinity(Op::equal, real);
      case F::where: return last(Op::select, type_, {&as(0, DType::boolean), &as(1, type_), &as(2, type_)});
      case F::fma:
        return on_floats ? last(Op::fma, type_, {&as(0, type_), &as(1, type_), &as(2, type_)}) : std::nullopt;
      default: return on_masks ? std::nullopt : unary(library_op(function), real);
    }
  }

 private:
  static Op library_op(F function) {
    if (function == F::sqrt) return Op::sqrt;
    static_assert(static_cast<int>(F::tanh) - static_cast<int>(F::exp) ==
                  static_cast<int>(Op::tanh) - static_cast<int>(Op::exp));
    return static_cast<Op>(static_cast<int>(Op::exp) + static_cast<int>(function) - static_cast<int>(F::exp));
  }

  const Term& as(std::size_t operand, DType type) {
    if (in_[operand].type == type) return in_[operand];
    if (!cast_[operand]) cast_[operand] = cast(in_[operand], type);
    return *cast_[operand];
  }

  std::optional<Term> last(Op op, DType result, std::initializer_list<const Term*> terms) {
    if (out_ == nullptr || out_->type() == result) return map(op, result, terms, out_);
    if (kind_of(result) > kind_of(out_->type())) return {};
    assign(*out_, map(op, result, terms));
    return *out_;
  }

  std::optional<Term> unary(Op op, DType type) { return last(op, type, {&as(0, type)}); }
  std::optional<Term> binary(Op op, DType type) { return last(op, type, {&as(0, type), &as(1, type)}); }

  std::optional<Term> comparison(Op op, std::size_t left, std::size_t right) {
    const DType type = type_ == DType::boolean ? DType::int32 : type_;
    return last(op, DType::boolean, {&as(left, type), &as(right, type)});
  }

  std::optional<Term> beside_infinity(Op op, DType type) {
    const Term size = map(Op::abs, type, {&as(0, type)});
    const Term infinity = constant(std::numeric_limits<double>::infinity(), type);
    return last(op, DType::boolean, {&size, &infinity});
  }

  std::optional<Term> reciprocal() {
    const Term one = constant(1, type_);
    return last(Op::div, type_, {&one, &as(0, type_)});
  }

  std::optional<Term> power() {
    constexpr std::int64_t highest_float_product = 4;
    const bool on_floats = ir::is_float(type_);
    if (in_[1].is_array()) return on_floats ? binary(Op::pow, type_) : std::nullopt;
    if (!on_floats) return in_[1].number.integer() > 0 ? product(in_[1].number.integer()) : std::nullopt;
    const double exponent = cast(in_[1], DType::float64).number.float64();
    if (exponent == 0.5) return unary(Op::sqrt, type_);
    if (exponent == -1) return reciprocal();
    for (std::int64_t count = 1; count <= highest_float_product; ++count) {
      if (exponent == static_cast<double>(count)) return product(count);
    }
    return binary(Op::pow, type_);
  }

  std::optional<Term> product(std::int64_t count) {
    const Term& base = as(0, type_);
    if (count == 1) return unary(Op::cast, type_);
    const Term half = raised(base, count % 2 == 0 ? count / 2 : count - 1);
    return last(Op::mul, type_, {&half, count % 2 == 0 ? &half : &base});
  }

  Term raised(const Term& base, std::int64_t count) {
    if (count == 1) return base;
    const Term half = raised(base, count % 2 == 0 ? count / 2 : count - 1);
    return map(Op::mul, type_, {&half, count % 2 == 0 ? &half : &base});
  }

  std::span<const Term> in_;
  DType type_;
  const Strided* out_;
  std::array<std::optional<Term>, 3> cast_;
};

}  // namespace

std::span<const std::string_view> function_names() {
  // clang-format off
  static constexpr std::array<std::string_view, static_cast<std::size_t>(F::fma) + 1> names{
      "add", "subtract", "multiply", "divide", "floor_divide", "remainder", "power", "minimum", "maximum", "arctan2",
      "less", "less_equal", "greater", "greater_equal", "equal", "not_equal",
      "bitwise_and", "bitwise_or", "bitwise_xor", "logical_and", "logical_or", "logical_xor",
      "negative", "positive", "absolute", "square", "reciprocal", "floor", "ceil", "invert", "logical_not", "isnan",
      "isfinite", "isinf", "sqrt", "exp", "log", "sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh",
      "tanh", "where", "fma"};
  // clang-format on
  return names;
}

std::optional<Term> apply(Function function, std::span<const Term> operands, const Strided* out) {
  Shape shape = out != nullptr ? out->shape : operands[0].array.shape;
  for (const Term& operand : operands) {
    if (!broadcast(shape, operand.array.shape)) return {};
  }
  // Whether a scalar is NumPy's own depends on what was queued, and must not change a bit.
  if (shape.empty() && is_from_library(function, operands) && !keeps_scalars()) return {};
  const std::optional<DType> type = common_type(operands.subspan(function == F::where ? 1 : 0));
  if (!type || (out != nullptr ? shape != out->shape : !fits_in_memory(*type, shape))) return {};
  return Call(operands, *type, out).result(function);
}

}  // namespace shoal::queue
