#include "ir/op.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "support/fail.hpp"

namespace shoal::ir {
namespace {

template <class T>
bool compare(Op op, T a, T b) {
  switch (op) {
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::equal: return a == b;
    default: return a != b;
  }
}

template <class T>
T python_mod(T a, T b) {
  const T remainder = std::fmod(a, b);
  if (remainder == 0) return std::copysign(T{0}, b);
  return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

template <class T>
T python_floor_div(T a, T b) {
  if (b == 0) return a / b;
  const T remainder = std::fmod(a, b);
  const T quotient = (a - remainder) / b - (remainder != 0 && (remainder < 0) != (b < 0) ? T{1} : T{0});
  if (quotient == 0) return std::copysign(T{0}, a / b);
  const T whole = std::floor(quotient);
  return quotient - whole > T{0.5} ? whole + 1 : whole;
}

template <class T>
T extreme(bool least, T a, T b) {
  if (std::isnan(a) || std::isnan(b)) return std::numeric_limits<T>::quiet_NaN();
  const bool a_is_below = a == b ? std::signbit(a) : a < b;
  return a_is_below == least ? a : b;
}

template <class T>
T arithmetic(Op op, T a, T b, T c) {
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::div: return a / b;
    case Op::fma: return std::fma(a, b, c);
    case Op::neg: return -a;
    case Op::abs: return std::fabs(a);
    case Op::min: return extreme(true, a, b);
    case Op::max: return extreme(false, a, b);
    case Op::floor_div: return python_floor_div(a, b);
    case Op::mod: return python_mod(a, b);
    case Op::sqrt: return std::sqrt(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::pow: return std::pow(a, b);
    case Op::atan2: return std::atan2(a, b);
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    default: internal_error("an operation that floating-point numbers lack");
  }
}

/// SplitMix64's finaliser, cut to 53 bits so that a double holds the result.
std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return (x ^ (x >> 31U)) >> 11U;
}

std::uint64_t wrapping(Op op, Scalar a, Scalar b) {
  const std::int64_t x = a.integer();
  const std::int64_t y = b.integer();
  switch (op) {
    case Op::add: return a.bits + b.bits;
    case Op::sub: return a.bits - b.bits;
    case Op::mul: return a.bits * b.bits;
    case Op::neg: return -a.bits;
    case Op::abs: return x < 0 ? -a.bits : a.bits;
    case Op::min: return x < y ? a.bits : b.bits;
    case Op::max: return x < y ? b.bits : a.bits;
    case Op::floor_div: return y == 0 ? 0 : y == -1 ? -a.bits : Scalar::of(floor_div(x, y)).bits;
    case Op::mod: return y == 0 || y == -1 ? 0 : Scalar::of(floor_mod(x, y)).bits;
    case Op::bit_and: return a.bits & b.bits;
    case Op::bit_or: return a.bits | b.bits;
    case Op::bit_xor: return a.bits ^ b.bits;
    case Op::bit_not: return ~a.bits;
    case Op::rotate: return std::rotl(static_cast<std::uint32_t>(a.bits), static_cast<int>(y));
    case Op::hash: return scramble(a.bits);
    default: internal_error("an operation that integers lack");
  }
}

template <class Integer>
Scalar saturate(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) return {};
  if (value >= -static_cast<double>(Limits::min())) return Scalar::of(std::int64_t{Limits::max()});
  return Scalar::of(static_cast<std::int64_t>(std::max(value, static_cast<double>(Limits::min()))));
}

}  // namespace

std::string_view name(Op op) {
  static constexpr std::array<std::string_view, static_cast<int>(Op::tanh) + 1> names{
      "constant", "argument",  "variable", "load",    "total", "checked", "guard", "within",     "cast",  "select",
      "hash",     "rotate",    "add",      "sub",     "mul",   "div",     "fma",   "neg",        "abs",   "min",
      "max",      "floor_div", "mod",      "sqrt",    "floor", "ceil",    "less",  "less_equal", "equal", "not_equal",
      "bit_and",  "bit_or",    "bit_xor",  "bit_not", "pow",   "atan2",   "exp",   "log",        "sin",   "cos",
      "tan",      "asin",      "acos",     "atan",    "sinh",  "cosh",    "tanh"};
  return names[static_cast<std::size_t>(op)];
}

std::string_view symbol(Op op) {
  switch (op) {
    case Op::add: return "+";
    case Op::sub: return "-";
    case Op::mul: return "*";
    case Op::div: return "/";
    case Op::less: return "<";
    case Op::less_equal: return "<=";
    case Op::equal: return "==";
    case Op::not_equal: return "!=";
    case Op::bit_and: return "&";
    case Op::bit_or: return "|";
    case Op::bit_xor: return "^";
    default: return {};
  }
}

std::string_view name(DType type) {
  static constexpr std::array<std::string_view, 5> names{"bool", "int32", "int64", "float32", "float64"};
  return names[static_cast<std::size_t>(type)];
}

Scalar evaluate(Op op, DType type, Scalar a, Scalar b, Scalar c) {
  if (op == Op::select) return a.bits != 0 ? b : c;
  if (type == DType::float32) {
    return is_comparison(op) ? Scalar::of(compare(op, a.float32(), b.float32()))
                             : Scalar::of(arithmetic(op, a.float32(), b.float32(), c.float32()));
  }
  if (type == DType::float64) {
    return is_comparison(op) ? Scalar::of(compare(op, a.float64(), b.float64()))
                             : Scalar::of(arithmetic(op, a.float64(), b.float64(), c.float64()));
  }
  if (is_comparison(op)) return Scalar::of(compare(op, a.integer(), b.integer()));
  const Scalar wide{wrapping(op, a, b)};
  return type == DType::boolean ? Scalar{wide.bits & 1U} : convert(wide, DType::int64, type);
}

Scalar convert(Scalar value, DType from, DType to) {
  if (from == to) return value;
  if (is_float(from)) {
    const double number = from == DType::float32 ? value.float32() : value.float64();
    switch (to) {
      case DType::boolean: return Scalar::of(number != 0);
      case DType::int32: return saturate<std::int32_t>(number);
      case DType::int64: return saturate<std::int64_t>(number);
      case DType::float32: return Scalar::of(static_cast<float>(number));
      case DType::float64: return Scalar::of(number);
    }
  }
  switch (to) {
    case DType::boolean: return Scalar::of(value.bits != 0);
    case DType::int32: return Scalar::of(std::int64_t{static_cast<std::int32_t>(value.bits)});
    case DType::float32: return Scalar::of(static_cast<float>(value.integer()));
    case DType::float64: return Scalar::of(static_cast<double>(value.integer()));
    default: return value;
  }
}

static_assert(std::endian::native == std::endian::little, "an element is taken to be the low bytes of its Scalar");

Scalar read_scalar(const void* address, DType type) {
  Scalar value;
  std::memcpy(&value.bits, address, static_cast<std::size_t>(size_of(type)));
  return is_float(type) ? value : convert(value, DType::int64, type);
}

void write_scalar(void* address, DType type, Scalar value) {
  std::memcpy(address, &value.bits, static_cast<std::size_t>(size_of(type)));
}

Scalar identity(Op combine, DType type) {
  if (combine == Op::add) return {};
  if (type == DType::boolean) return Scalar::of(combine == Op::min);
  const double infinity = std::numeric_limits<double>::infinity();
  return convert(Scalar::of(combine == Op::min ? infinity : -infinity), DType::float64, type);
}

}  // namespace shoal::ir
