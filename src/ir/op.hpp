#pragma once

#include <bit>
#include <cstdint>
#include <shoal/shape.hpp>
#include <string_view>

namespace shoal::ir {

/// Operands of one operation have one type, conditions and indices aside; casts are explicit.
enum class Op : std::uint8_t {
  constant,  ///< a: the bits
  argument,  ///< a: which of the program's scalars
  variable,  ///< a: which coordinate, counter or the step
  load,      ///< a: the field; the operands are its indices
  total,     ///< What a kernel has gathered so far: the result of its reduction, or the cell that it updates.
  checked,   ///< The operand if it lies in [0, a); else 0, and an error at the next wait. b: the site
  guard,     ///< The operand if it lies in [0, a); else the nearest index that does, and the value is unused.
  within,    ///< Whether the operand lies in [a, b).
  // clang-format off
  cast, select, hash,
  rotate,  ///< The bits of an int32, leftwards by 1 to 31 places.
  add, sub, mul, div, fma, neg, abs, min, max, floor_div, mod, sqrt, floor, ceil,
  less, less_equal, equal, not_equal, bit_and, bit_or, bit_xor, bit_not,
  pow, atan2, exp, log, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh,
  // clang-format on
};

std::string_view name(Op op);
/// The C operator that stands between its two operands, if there is one.
std::string_view symbol(Op op);
std::string_view name(DType type);

constexpr bool is_comparison(Op op) { return op >= Op::less && op <= Op::not_equal; }
/// A function of the device's maths library, whose last bits Shoal does not fix.
constexpr bool is_library_call(Op op) { return op >= Op::pow; }
constexpr bool is_float(DType type) { return type >= DType::float32; }
constexpr bool is_integer(DType type) { return type == DType::int32 || type == DType::int64; }
constexpr int size_of(DType type) {
  return type == DType::boolean ? 1 : type == DType::int32 || type == DType::float32 ? 4 : 8;
}

/// One value of a type known elsewhere. Integers and booleans are widened to 64 bits.
struct Scalar {
  std::uint64_t bits = 0;

  static Scalar of(std::int64_t value) { return {static_cast<std::uint64_t>(value)}; }
  static Scalar of(bool value) { return {value ? 1U : 0U}; }
  static Scalar of(float value) { return {std::bit_cast<std::uint32_t>(value)}; }
  static Scalar of(double value) { return {std::bit_cast<std::uint64_t>(value)}; }

  [[nodiscard]] std::int64_t integer() const { return static_cast<std::int64_t>(bits); }
  [[nodiscard]] float float32() const { return std::bit_cast<float>(static_cast<std::uint32_t>(bits)); }
  [[nodiscard]] double float64() const { return std::bit_cast<double>(bits); }
};

/// The meaning of every operation from `select` on. `type` is that of the operands.
Scalar evaluate(Op op, DType type, Scalar a, Scalar b = {}, Scalar c = {});
Scalar convert(Scalar value, DType from, DType to);
/// An element as it lies in an array, at any alignment.
Scalar read_scalar(const void* address, DType type);
void write_scalar(void* address, DType type, Scalar value);
/// What a reduction by add, min or max starts from.
Scalar identity(Op combine, DType type);

constexpr std::int64_t floor_div(std::int64_t a, std::int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}
constexpr std::int64_t floor_mod(std::int64_t a, std::int64_t b) {
  return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
}
constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return -floor_div(-a, b); }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }
constexpr std::int64_t round_down(std::int64_t a, std::int64_t b) { return floor_div(a, b) * b; }

}  // namespace shoal::ir
