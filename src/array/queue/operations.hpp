#pragma once

#include <optional>
#include <string_view>

#include "array/queue/instruction.hpp"

/// NumPy's operations, as instructions. Those that can give nothing do so for whatever is not plain, mistakes included,
/// and then have changed no array.
namespace shoal::queue {

/// An array, or a number.
struct Term {
  Term() = default;
  Term(Strided elements) : array(std::move(elements)), type(array.type()) {}
  Term(ir::Scalar bits, DType of, bool weak = false) : number(bits), type(of), is_weak(weak) {}

  [[nodiscard]] bool is_array() const { return array.store.get() != nullptr; }

  Strided array;
  ir::Scalar number;
  DType type = DType::boolean;
  bool is_weak = false;  ///< A Python number, which takes the type of what it meets.
};

// clang-format off
enum class Function : std::uint8_t {
  add, subtract, multiply, divide, floor_divide, remainder, power, minimum, maximum, arctan2,
  less, less_equal, greater, greater_equal, equal, not_equal,
  bitwise_and, bitwise_or, bitwise_xor, logical_and, logical_or, logical_xor,
  negative, positive, absolute, square, reciprocal, floor, ceil, invert, logical_not, isnan, isfinite, isinf,
  sqrt, exp, log, sin, cos, tan, arcsin, arccos, arctan, sinh, cosh, tanh,
  where, fma,
};
// clang-format on

/// NumPy's, in the order of Function.
std::span<const std::string_view> function_names();
constexpr std::size_t arity(Function function) {
  return function >= Function::where ? 3 : function < Function::negative ? 2 : 1;
}

/// Memory is taken late, so an array that can never have any must be refused when it is made.
bool fits_in_memory(DType type, const Shape& shape);

/// The result is a number if it has no axes and its operands are at hand. It goes to `out` if there is one.
std::optional<Term> apply(Function function, std::span<const Term> operands, const Strided* out = nullptr);
/// Converts any type. False if the shapes do not fit.
bool assign(const Strided& to, const Term& value);
Strided copy_as(const Strided& array, DType type);
/// The value that an array of no axes has now.
Term element(const Strided& array);

/// By add, min or max.
std::optional<Term> reduce(ir::Op op, const Strided& array, std::optional<int> axis);
Strided running_sums(const Strided& array, int axis);
/// `length` cells from `first` on along an axis, which may reach outside the array.
std::optional<Strided> window(const Strided& array, int axis, std::int64_t first, std::int64_t length, Outside outside,
                              const Term& padding);

/// A position that lies outside an axis, even if counted from its end. Waits if the positions are still queued.
std::optional<std::int64_t> stray_position(const Strided& positions, std::int64_t length);
/// Along the first axis. No position may stray.
std::optional<Strided> take(const Strided& array, const Strided& positions);
bool put(const Strided& array, const Strided& positions, const Term& values, bool adds);

/// The view of another shape, if NumPy has one.
std::optional<Strided> reshaped(const Strided& array, const Shape& shape);

}  // namespace shoal::queue
