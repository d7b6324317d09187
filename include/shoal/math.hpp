#pragma once

#include <shoal/expr.hpp>

/// Operations on expressions. Operands broadcast and promote as in NumPy.
namespace shoal {

Expr operator+(const Expr& a);
Expr operator-(const Expr& a);
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
/// True division, of integers too.
Expr operator/(const Expr& a, const Expr& b);
/// These two round down, as in Python. An integer divided by zero gives 0.
Expr operator%(const Expr& a, const Expr& b);
Expr floor_div(const Expr& a, const Expr& b);

Expr operator==(const Expr& a, const Expr& b);
Expr operator!=(const Expr& a, const Expr& b);
Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);

/// Both sides are always evaluated.
Expr operator&&(const Expr& a, const Expr& b);
Expr operator||(const Expr& a, const Expr& b);
Expr operator!(const Expr& a);
/// Bitwise, on integers and booleans.
Expr operator&(const Expr& a, const Expr& b);
Expr operator|(const Expr& a, const Expr& b);
Expr operator^(const Expr& a, const Expr& b);
Expr operator~(const Expr& a);

Expr where(const Expr& condition, const Expr& if_true, const Expr& if_false);
/// These two pass NaN on, and put -0 below +0.
Expr min(const Expr& a, const Expr& b);
Expr max(const Expr& a, const Expr& b);
/// a * b + c, rounded once.
Expr fma(const Expr& a, const Expr& b, const Expr& c);

Expr abs(const Expr& a);
Expr square(const Expr& a);
Expr sqrt(const Expr& a);
Expr floor(const Expr& a);
Expr ceil(const Expr& a);
Expr isnan(const Expr& a);
Expr isfinite(const Expr& a);

/// These come from each device's maths library, so their last bits may differ between devices.
Expr pow(const Expr& base, const Expr& exponent);
Expr exp(const Expr& a);
Expr log(const Expr& a);
Expr sin(const Expr& a);
Expr cos(const Expr& a);
Expr tan(const Expr& a);
Expr asin(const Expr& a);
Expr acos(const Expr& a);
Expr atan(const Expr& a);
Expr atan2(const Expr& y, const Expr& x);
Expr sinh(const Expr& a);
Expr cosh(const Expr& a);
Expr tanh(const Expr& a);

/// From floating point to an integer it truncates and saturates, and NaN gives 0.
Expr cast(const Expr& a, DType type);
template <Element T>
Expr cast(const Expr& a) {
  return cast(a, dtype_of<T>);
}

/// Over every element, or along one axis. A negative axis counts from the last.
Expr sum(const Expr& a);
Expr sum(const Expr& a, int axis);
Expr mean(const Expr& a);
Expr mean(const Expr& a, int axis);
Expr amin(const Expr& a);
Expr amin(const Expr& a, int axis);
Expr amax(const Expr& a);
Expr amax(const Expr& a, int axis);

/// Element i of the result is a[i + distance].
Expr shift(const Expr& a, int axis, std::int64_t distance);

/// These say what lies outside `a`, on every axis or on one. They survive shift, but not slicing or arithmetic.
Expr periodic(const Expr& a);
Expr periodic(const Expr& a, int axis);
Expr clamped(const Expr& a);
Expr clamped(const Expr& a, int axis);
/// The edge cell is repeated: ... c b a | a b c ...
Expr mirrored(const Expr& a);
Expr mirrored(const Expr& a, int axis);
Expr padded(const Expr& a, const Expr& value);
Expr padded(const Expr& a, const Expr& value, int axis);

/// The pieces end to end along one axis. Their other axes broadcast.
Expr concatenate(const std::vector<Expr>& pieces, int axis = 0);
/// The pieces side by side along a new axis. They broadcast to one shape.
Expr stack(const std::vector<Expr>& pieces, int axis = 0);

/// `a` under one subscript along `axis`, and `all` along the others.
Expr slice_axis(const Expr& a, int axis, const detail::Subscript& subscript);
/// With an axis of length 1, which is `axis` of the result.
Expr expand_dims(const Expr& a, int axis);
Expr broadcast_to(const Expr& a, const Shape& shape);
/// The same elements, in row-major order. One length may be -1, for whatever is left.
Expr reshape(const Expr& a, const Shape& shape);
/// All but `width` cells at both ends of every axis.
Expr interior(const Expr& a, std::int64_t width = 1);
/// The axes in reverse order.
Expr transpose(const Expr& a);

/// Random numbers in [0, 1), computed where they are used, and the same on every device. `seed` is one integer, which
/// may come from step_index(), a Param or an array.
Expr noise(const Shape& shape, const Expr& seed, DType type);
template <std::floating_point T>
Expr noise(const Shape& shape, const Expr& seed) {
  return noise(shape, seed, dtype_of<T>);
}

template <class Number>
requires std::is_arithmetic_v<Number>
constexpr auto square(Number a) { return a * a; }

namespace detail {
template <class T>
concept Symbolic = std::is_class_v<T> && std::convertible_to<const T&, Expr>;
}

// Beside `using namespace std`, std::min would otherwise be the better match for two arrays of one type.
template <class T>
requires detail::Symbolic<T> Expr min(const T& a, const T& b) { return min(Expr(a), Expr(b)); }
template <class T>
requires detail::Symbolic<T> Expr max(const T& a, const T& b) { return max(Expr(a), Expr(b)); }

}  // namespace shoal
