"""Ufuncs that the queue lacks, in terms of those that it has. The operands come in the type that NumPy computes in."""

import math
from collections.abc import Callable
from typing import Any

import numpy

from .._gradients import stop_gradient
from ._kinds import apply, is_traced, require, where


def _number(value: float, like: Any) -> Any:
    return like.dtype.type(value)


def _is_negative(x: Any) -> Any:
    """True of -0 too."""
    return (x < 0) | (1 / x < 0)


def _flat(whole: Any) -> Any:
    """The same whole numbers, with a derivative of zero."""
    return apply("floor", whole) if is_traced() and whole.dtype.kind == "f" else whole


def copysign(x: Any, y: Any) -> Any:
    return where(_is_negative(y), -abs(x), abs(x))


def sign(x: Any) -> Any:
    return where(x > 0, 1, where(x < 0, -1, _flat(abs(x))))


def _trunc(x: Any) -> Any:
    return where(x < 0, apply("ceil", x), apply("floor", x)) if x.dtype.kind == "f" else +x


def rint(x: Any) -> Any:
    # From here on floats are whole, so the addition rounds, to even.
    whole = 2.0 ** numpy.finfo(x.dtype).nmant
    return _flat(where(abs(x) < whole, copysign((abs(x) + whole) - whole, x), x))


def hypot(x: Any, y: Any) -> Any:
    x, y = abs(x), abs(y)
    large, small = apply("maximum", x, y), apply("minimum", x, y)
    # A power of two scales exactly, and keeps the squares within range.
    far = 2.0 ** (numpy.finfo(x.dtype).maxexp * 3 // 8)
    scale = where(large > far, _number(far**-2, x), where(large < 1 / far, _number(far**2, x), _number(1, x)))
    large, small = large * scale, small * scale
    length = apply("sqrt", large * large + small * small) / scale
    return where((x == math.inf) | (y == math.inf), _number(math.inf, x), length)


def _logarithm(base: int) -> Callable[[Any], Any]:
    def logarithm(x: Any) -> Any:
        rough = apply("log", x) / math.log(base)
        whole = apply("floor", rough + 0.5)
        # Exact powers must give whole numbers, since callers round these down.
        is_exact = apply("power", _number(base, x), whole) == x
        if is_traced():  # They keep their derivative.
            return where(is_exact & apply("isfinite", rough), whole + (rough - stop_gradient(rough)), rough)
        return where(is_exact, whole, rough)

    return logarithm


def _log1p(x: Any) -> Any:
    """By Kahan's correction of the rounding in 1 + x."""
    sum = 1 + x
    return where((sum == 1) | (x == math.inf), x, apply("log", sum) * (x / (sum - 1)))


def _expm1(x: Any) -> Any:
    power = apply("exp", x)
    near = where(power == 1, x, (power - 1) * (x / apply("log", power)))
    return where(abs(x) < 1, near, power - 1)


def _cbrt(x: Any) -> Any:
    rough = apply("power", abs(x), _number(1 / 3, x))
    # A third is not exact, which a step of Newton's mends.
    root = rough + (abs(x) / (rough * rough) - rough) / 3
    return where((x == 0) | ~apply("isfinite", x), x, where(x < 0, -root, root))


def _skipping_nan(name: str) -> Callable[[Any, Any], Any]:
    return lambda x, y: where(x != x, y, where(y != y, x, apply(name, x, y)))


def _heaviside(x: Any, at_zero: Any) -> Any:
    return where(x == 0, at_zero, where(x > 0, _number(1, x), where(x < 0, _number(0, x), x)))


def _power_of_two(places: Any) -> Any:
    require(type(places) in (numpy.int32, numpy.int64) and 0 <= places < 8 * places.itemsize - 1)
    return _number(1 << int(places), places)


REAL: dict[str, Callable[..., Any]] = {
    "cbrt": _cbrt,
    "conjugate": lambda x: +x,
    "copysign": copysign,
    "deg2rad": lambda x: x * (_number(math.pi, x) / 180),
    "exp2": lambda x: apply("power", _number(2, x), x),
    "expm1": _expm1,
    "fabs": abs,
    "float_power": lambda x, y: apply("power", x, y),
    "fmax": _skipping_nan("maximum"),
    "fmin": _skipping_nan("minimum"),
    "heaviside": _heaviside,
    "hypot": hypot,
    "left_shift": lambda x, places: x * _power_of_two(places),
    "log10": _logarithm(10),
    "log1p": _log1p,
    "log2": _logarithm(2),
    "rad2deg": lambda x: x * (180 / _number(math.pi, x)),
    "right_shift": lambda x, places: x // _power_of_two(places),
    "rint": rint,
    "sign": sign,
    "trunc": _trunc,
}
OF_FLOATS = REAL.keys() - {"float_power", "left_shift", "right_shift"}  # These keep the type of floats.
REAL["radians"], REAL["degrees"] = REAL["deg2rad"], REAL["rad2deg"]

# A complex operand is its real and its imaginary part.
Pair = tuple[Any, Any]


def _numpy_fuses() -> bool:
    """NumPy's complex product has fused multiply-adds where the processor does."""
    z = numpy.full(16, complex(1 + 2.0**-30, 1))
    return bool((z * z)[0].real != 2.0**-29)


_FUSES = _numpy_fuses()


def _multiply_add(a: Any, b: Any, c: Any) -> Any:
    return apply("fma", a, b, c) if _FUSES else a * b + c


def _product(z: Pair, w: Pair) -> Pair:
    return _multiply_add(z[0], w[0], -(z[1] * w[1])), _multiply_add(z[0], w[1], z[1] * w[0])


def _quotient(z: Pair, w: Pair) -> Pair:
    """By Smith's method, as NumPy's."""
    (a, b), (c, d) = z, w
    if type(d).__module__ == "numpy" and d == 0:  # The usual divisor is real, and takes half the statements.
        ratio, scale = d / c, 1 / c
        return where(c == 0, a * abs(scale), (a + b * ratio) * scale), where(
            c == 0, b * abs(scale), (b - a * ratio) * scale
        )
    is_wide = abs(c) >= abs(d)
    large, small = where(is_wide, c, d), where(is_wide, d, c)
    ratio = small / large
    scale = 1 / (large + small * ratio)
    real = where(is_wide, a + b * ratio, a * ratio + b) * scale
    imag = where(is_wide, b - a * ratio, b * ratio - a) * scale
    is_zero = is_wide & (c == 0)
    return where(is_zero, a / abs(c), real), where(is_zero, b / abs(c), imag)


def _modulus(z: Pair) -> Any:
    x, y = abs(z[0]), abs(z[1])
    large = apply("maximum", x, y)
    ratio = where(large == 0, large, apply("minimum", x, y) / large)
    length = apply("sqrt", _multiply_add(ratio, ratio, _number(1, x))) * large
    return where((x == math.inf) | (y == math.inf), _number(math.inf, x), length)


def _exponential(z: Pair) -> Pair:
    x, y = z
    # In halves near overflow, where the cosine may bring the product back within range.
    is_large = x > math.log(numpy.finfo(x.dtype).max) - 1
    first = apply("exp", where(is_large, 0.5 * x, x))
    second = where(is_large, first, _number(1, x))
    real, imag = first * apply("cos", y) * second, first * apply("sin", y) * second
    imag = where((y == 0) & (imag != 0), y, imag)
    has_no_angle = ~apply("isfinite", y)
    real = where(has_no_angle & (abs(x) == math.inf), first, real)
    return real, where(has_no_angle & (x == -math.inf), first, imag)


def _whole_power(z: Pair, exponent: Pair) -> Pair:
    require(type(exponent[0]).__module__ == "numpy" and exponent[1] == 0 and exponent[0] in (1, 2, 3))
    result = z
    for _ in range(int(exponent[0]) - 1):
        result = z[0] * result[0] - z[1] * result[1], z[0] * result[1] + z[1] * result[0]
    is_zero = (z[0] == 0) & (z[1] == 0)
    return where(is_zero, result[0] + 0, result[0]), where(is_zero, result[1] + 0, result[1])


COMPLEX: dict[str, Callable[..., Any]] = {
    "absolute": _modulus,
    "add": lambda z, w: (z[0] + w[0], z[1] + w[1]),
    "conjugate": lambda z: (z[0], -z[1]),
    "divide": _quotient,
    "equal": lambda z, w: (z[0] == w[0]) & (z[1] == w[1]),
    "exp": _exponential,
    "isfinite": lambda z: apply("isfinite", z[0]) & apply("isfinite", z[1]),
    "isinf": lambda z: apply("isinf", z[0]) | apply("isinf", z[1]),
    "isnan": lambda z: apply("isnan", z[0]) | apply("isnan", z[1]),
    "multiply": _product,
    "negative": lambda z: (-z[0], -z[1]),
    "not_equal": lambda z, w: (z[0] != w[0]) | (z[1] != w[1]),
    "positive": lambda z: z,
    "power": _whole_power,
    "square": lambda z: _product(z, z),
    "subtract": lambda z, w: (z[0] - w[0], z[1] - w[1]),
}
