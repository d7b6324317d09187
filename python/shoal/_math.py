"""Functions on expressions, and the statements that are not assignments."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from . import _native
from ._array import Array, Axes, Expr, Operand, apply, axes_of, lower, lower_beside, unmarked
from ._creation import ShapeLike, lengths_of
from ._device import stream_order
from ._host_values import as_element

ArrayOrExpr = TypeVar("ArrayOrExpr", Array, Expr)


def as_expr(x: Operand) -> Expr:
    return x if isinstance(x, Expr) else Expr._of(*lower(x))


def abs(x: Operand) -> Expr:
    """The absolute value."""
    return apply(_native.abs, x)


def square(x: Operand) -> Expr:
    """x * x."""
    return apply(_native.square, x)


def sqrt(x: Operand) -> Expr:
    """The square root."""
    return apply(_native.sqrt, x)


def floor(x: Operand) -> Expr:
    """The nearest whole number that is not above."""
    return apply(_native.floor, x)


def ceil(x: Operand) -> Expr:
    """The nearest whole number that is not below."""
    return apply(_native.ceil, x)


def isnan(x: Operand) -> Expr:
    """Whether each element is NaN."""
    return apply(_native.isnan, x)


def isfinite(x: Operand) -> Expr:
    """Whether each element is neither infinite nor NaN."""
    return apply(_native.isfinite, x)


def exp(x: Operand) -> Expr:
    """The exponential."""
    return apply(_native.exp, x)


def log(x: Operand) -> Expr:
    """The natural logarithm."""
    return apply(_native.log, x)


def sin(x: Operand) -> Expr:
    """The sine."""
    return apply(_native.sin, x)


def cos(x: Operand) -> Expr:
    """The cosine."""
    return apply(_native.cos, x)


def tan(x: Operand) -> Expr:
    """The tangent."""
    return apply(_native.tan, x)


def asin(x: Operand) -> Expr:
    """The inverse sine."""
    return apply(_native.asin, x)


def acos(x: Operand) -> Expr:
    """The inverse cosine."""
    return apply(_native.acos, x)


def atan(x: Operand) -> Expr:
    """The inverse tangent."""
    return apply(_native.atan, x)


def sinh(x: Operand) -> Expr:
    """The hyperbolic sine."""
    return apply(_native.sinh, x)


def cosh(x: Operand) -> Expr:
    """The hyperbolic cosine."""
    return apply(_native.cosh, x)


def tanh(x: Operand) -> Expr:
    """The hyperbolic tangent."""
    return apply(_native.tanh, x)


def atan2(y: Operand, x: Operand) -> Expr:
    """The angle of the point (x, y)."""
    return apply(_native.atan2, y, x)


def minimum(a: Operand, b: Operand) -> Expr:
    """The lesser of each pair. NaN is passed on, and -0 is below +0."""
    return apply(_native.minimum, a, b)


def maximum(a: Operand, b: Operand) -> Expr:
    """The greater of each pair. NaN is passed on, and -0 is below +0."""
    return apply(_native.maximum, a, b)


def fma(a: Operand, b: Operand, c: Operand) -> Expr:
    """a * b + c, rounded once."""
    return apply(_native.fma, a, b, c)


def where(condition: Operand, if_true: Operand, if_false: Operand) -> Expr:
    """A choice for each element. Both sides are always computed."""
    return apply(_native.where, condition, if_true, if_false)


def sum(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Expr:
    """The sum of all the elements, or along axes."""
    return as_expr(x).sum(axis, keepdims=keepdims)


def mean(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Expr:
    """The mean of all the elements, or along axes."""
    return as_expr(x).mean(axis, keepdims=keepdims)


def amin(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Expr:
    """The least of all the elements, or along axes. NaN is passed on."""
    return as_expr(x).min(axis, keepdims=keepdims)


def amax(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Expr:
    """The greatest of all the elements, or along axes. NaN is passed on."""
    return as_expr(x).max(axis, keepdims=keepdims)


def concatenate(pieces: Iterable[Operand], axis: int = 0) -> Expr:
    """The pieces end to end along one axis. Their other axes broadcast."""
    return Expr._of(_native.concatenate(lower(*pieces), operator.index(axis)))


def stack(pieces: Iterable[Operand], axis: int = 0) -> Expr:
    """The pieces side by side along a new axis. They broadcast to one shape."""
    return Expr._of(_native.stack(lower(*pieces), operator.index(axis)))


def broadcast_to(x: Operand, shape: ShapeLike) -> Expr:
    """The values of `x`, repeated along the axes that it lacks or has of length 1."""
    return Expr._of(_native.broadcast_to(lower(x)[0], lengths_of(shape)))


def reshape(x: Operand, shape: ShapeLike) -> Expr:
    """x.reshape(shape)."""
    return as_expr(x).reshape(shape)


def shift(x: Operand, axis: int, distance: int) -> Expr:
    """Element i along `axis` is x[i + distance]. Say what lies outside with periodic, clamped, mirrored or padded."""
    return Expr._of(_native.shift(lower(x)[0], operator.index(axis), operator.index(distance)))


def _bounded(boundary: Callable[..., _native.Expr], axis: Axes, *operands: Operand) -> Expr:
    value, *padding = lower(*operands)
    for each in axes_of(axis, len(value.shape)):
        value = boundary(value, *padding, each)
    return Expr._of(value)


def periodic(x: Operand, axis: Axes = None) -> Expr:
    """`x` repeats outside its shape, on every axis or on some. This survives shift, but not slicing or arithmetic."""
    return _bounded(_native.periodic, axis, x)


def clamped(x: Operand, axis: Axes = None) -> Expr:
    """Like periodic, but the edge cell goes on outside: a a | a b c."""
    return _bounded(_native.clamped, axis, x)


def mirrored(x: Operand, axis: Axes = None) -> Expr:
    """Like periodic, but `x` is reflected, with the edge cell repeated: b a | a b c."""
    return _bounded(_native.mirrored, axis, x)


def padded(x: Operand, value: Operand, axis: Axes = None) -> Expr:
    """Like periodic, but one value lies outside."""
    return _bounded(_native.padded, axis, x, as_element(value, as_expr(x).dtype))


def interior(x: ArrayOrExpr, width: int = 1) -> ArrayOrExpr:
    """All but `width` cells at both ends of every axis; of an Array, a view."""
    if width < 0:
        raise ValueError(f"the width of the edge must be 0 or more, not {width}")
    return x[(*(slice(width, max(length - width, 0)) for length in x.shape), ...)]


def scatter_add(target: Array, key: Any, values: Operand) -> None:
    """target[key] += values, where several values may land on one element, as in numpy.add.at."""
    if not isinstance(target := unmarked(target), Array):
        raise TypeError(f"scatter_add adds to one of Shoal's arrays, not to {type(target).__name__}")
    target._target(key)._store(lower_beside(values, target), adds=True)


def swap(a: Array, b: Array) -> None:
    """Exchange contents, as views and programs see too. Whole arrays that only Shoal knows do so in constant time."""
    a, b = unmarked(a), unmarked(b)
    if not (isinstance(a, Array) and isinstance(b, Array) and a.dtype == b.dtype):
        raise TypeError("swap takes two of Shoal's arrays, of one dtype")
    a._require_writable()
    b._require_writable()
    with stream_order:
        a._handle.exchange(b._handle)
