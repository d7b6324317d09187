"""Ufuncs, operators and the other functions that work element by element."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy

from .. import _queue as q
from . import _formulas
from ._creation import is_like
from ._fallback import compiles, shortcut
from ._kinds import (
    BOOL,
    NATIVE,
    NUMBERS,
    OURS,
    PART,
    WIDE,
    Complex,
    DType,
    apply,
    assembled,
    assign,
    copy_of,
    finished,
    is_stored,
    is_traced,
    need,
    operand,
    ours,
    parts_of,
    require,
    where,
)
from ._selection import is_unsettled, nonzero, on_whole

# The low bytes of their results depend on the low bytes of the operands alone.
_MODULAR = frozenset("add subtract multiply negative positive square bitwise_and bitwise_or bitwise_xor invert".split())
_REAL = (int, float)
_WEAK = (*_REAL, complex)


def _type_of(x: Any) -> Any:
    return type(x) if type(x) in _WEAK else BOOL if type(x) is bool else getattr(x, "dtype", None)


@functools.cache
def _loop_of(ufunc: numpy.ufunc, *types: Any) -> tuple[DType, ...]:
    """The types that NumPy converts the operands to, and that of the result."""
    return ufunc.resolve_dtypes((*types, None))


def _common_shape(operands: Sequence[Any]) -> tuple[int, ...]:
    shapes = {x.shape for x in operands if isinstance(x, OURS)}
    return shapes.pop() if len(shapes) == 1 else numpy.broadcast_shapes(*shapes)


def compute(ufunc: numpy.ufunc, *inputs: Any) -> Any:
    """ufunc(*inputs), of which one at least is Shoal's."""
    name = ufunc.__name__
    if name in q.UFUNCS and (result := q.apply(name, *inputs)) is not NotImplemented:
        return result
    require(ufunc.nout == 1 and ufunc.signature is None and not q.raises() and getattr(numpy, name, None) is ufunc)
    first = inputs[0]
    if name in _formulas.OF_FLOATS and type(first) is q.Marked and first.dtype.kind == "f" and first.ndim:
        if ufunc.nin == 1 or is_like(inputs[1], first):
            return _formulas.REAL[name](*inputs)
    if (spread := on_whole(inputs)) is not None:
        return spread[0]._like(compute(ufunc, *spread[1]))
    operands = [operand(x) for x in inputs]
    shape = _common_shape(operands)
    *types, result_type = _loop_of(ufunc, *map(_type_of, operands))
    # A scalar is NumPy's own or a queued one, as timing has it, and both must give the same bits.
    require((shape or is_traced()) and all(is_stored(each, len(shape)) for each in (*types, result_type)))
    parts = [parts_of(x, each, name not in _MODULAR) for x, each in zip(operands, types, strict=True)]
    if types[0] in PART:
        require(name in _formulas.COMPLEX)
        with numpy.errstate(all="ignore"):
            result = _formulas.COMPLEX[name](*parts)
        return assembled(result_type, result, shape) if result_type in PART else result
    values = [part for (part,) in parts]
    if name in q.UFUNCS:
        result = apply(name, *values)
    else:
        require(name in _formulas.REAL)
        with numpy.errstate(all="ignore"):
            result = _formulas.REAL[name](*values)
    require(result.dtype == WIDE.get(result_type, result_type))
    return assembled(result_type, (result,))


def compute_into(ufunc: numpy.ufunc, inputs: Sequence[Any], out: Any, mask: Any = True) -> Any:
    require(not isinstance(out, q.Scalar) and isinstance(out, OURS))
    if is_unsettled(out) and mask is True and (spread := on_whole((out, *inputs))) is not None:
        compute_into(ufunc, spread[1][1:], out._whole)
        return out
    target = ours(out)
    require(any(isinstance(x, OURS) for x in inputs))
    result = operand(compute(ufunc, *inputs))
    require(numpy.can_cast(result.dtype, target.dtype, "same_kind"))
    if mask is not True:
        mask = operand(mask)
        require(mask.dtype == BOOL)
        result = _choose(mask, result, target, target.dtype)
    require(_common_shape((result, target)) == target.shape)
    assign(target, result)
    return out


def power(base: Any, exponent: Any) -> Any:
    """The operator, which NumPy turns into other ufuncs for some exponents."""
    if isinstance(base, Complex) and type(exponent) is int and exponent == 2:
        return compute(numpy.square, base)
    if is_unsettled(base) and (spread := on_whole((base, exponent))) is not None:
        return base._like(base._whole ** spread[1][1])
    require(getattr(base, "dtype", None) != BOOL)
    return compute(numpy.power, base, exponent)


def _choose(condition: Any, x: Any, y: Any, dtype: DType) -> Any:
    planes = [where(condition, a, b) for a, b in zip(parts_of(x, dtype), parts_of(y, dtype), strict=True)]
    return assembled(dtype, planes, _common_shape((condition, x, y)))


def _result_type(*operands: Any) -> DType:
    return numpy.result_type(*(x.dtype if isinstance(x, OURS) else x for x in operands))


@compiles(numpy.where)
def choose(condition: Any, /, *choices: Any) -> Any:
    if not choices:
        return nonzero(condition)
    x, y = choices
    result = q.apply("where", condition, x, y) if isinstance(condition, q.Marked) else NotImplemented
    if result is NotImplemented:
        require(any(isinstance(each, OURS) for each in (condition, x, y)))
        if (spread := on_whole((condition, x, y))) is not None:
            return spread[0]._like(choose(*spread[1]))
        condition, x, y = operand(condition), operand(x), operand(y)
        require(_common_shape((condition, x, y)) and isinstance(condition, OURS))
        return _choose(condition if condition.dtype == BOOL else condition != 0, x, y, _result_type(x, y))
    # Unlike a ufunc, it gives an array even if that has no axes.
    return result if result.shape else copy_of(result) if isinstance(result, q.Marked) else numpy.asarray(result)


shortcut(numpy.where)


@compiles(numpy.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    conditions, choices, result = list(map(ours, condlist)), list(map(operand, choicelist)), operand(default)
    require(conditions and all(each.dtype == BOOL and each.shape for each in conditions))
    dtype = _result_type(*choices, result)
    for condition, choice in reversed(list(zip(conditions, choices, strict=True))):
        result = _choose(condition, choice, result, dtype)
    return result


@compiles(numpy.clip)
def clip(a: Any, *bounds: Any, **named: Any) -> Any:
    if not bounds:
        names = ("a_min", "a_max") if named.keys() == {"a_min", "a_max"} else ("min", "max")
        bounds = tuple(named.pop(name, None) for name in names)
    low, high = bounds
    if type(a) is q.Marked and a.dtype.kind == "f" and not named and type(low) in _REAL and type(high) in _REAL:
        return apply("minimum", apply("maximum", a, low), high)
    require(not named and isinstance(a, OURS) and a.dtype.kind != "c" and not (low is None and high is None))
    if low is not None and high is not None:
        # Both comparisons are made in the common type.
        dtype = _result_type(a, operand(low), operand(high))
        low = low if dtype == a.dtype or not isinstance(low, NUMBERS) else dtype.type(low)
    a = a if low is None else compute(numpy.maximum, a, low)
    return a if high is None else compute(numpy.minimum, a, high)


@compiles(numpy.round, numpy.around)
def _round(a: Any, decimals: int = 0) -> Any:
    a, decimals = ours(a), operator.index(decimals)
    require(a.dtype.kind == "f" and a.shape and abs(decimals) < 10)
    scale = 10.0 ** abs(decimals)
    if decimals == 0:
        return _formulas.rint(a)
    return _formulas.rint(a * scale) / scale if decimals > 0 else _formulas.rint(a / scale) * scale


@compiles(numpy.nan_to_num)
def _nan_to_num(x: Any, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    a = ours(x)
    require(a.dtype.kind == "f" and a.shape and copy in (True, False))
    limits, number = numpy.finfo(a.dtype), a.dtype.type
    result = where(a != a, number(nan), a)
    result = where(a == math.inf, limits.max if posinf is None else number(posinf), result)
    result = where(a == -math.inf, limits.min if neginf is None else number(neginf), result)
    if not copy:
        a[...] = result
    return result if copy else x


@compiles(numpy.angle)
def _angle(z: Any, deg: bool = False) -> Any:
    require(isinstance(z, Complex) and z.shape)
    angle = need(q.apply("arctan2", *z._planes()[::-1]))
    return angle * (180 / math.pi) if deg else angle


@compiles(numpy.sinc)
def _sinc(x: Any) -> Any:
    x = ours(x)
    require(x.dtype.kind == "f" and x.shape)
    angle = math.pi * x
    return where(angle == 0, x.dtype.type(1), apply("sin", angle) / angle)


@compiles(numpy.isclose)
def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
    require(isinstance(a, OURS) or isinstance(b, OURS))
    a, b = operand(a), operand(b)
    require(all(type(x) in (int, float) or (x.dtype in NATIVE and x.dtype.kind == "f") for x in (a, b)))
    require(type(rtol) in (int, float) and type(atol) in (int, float) and math.isfinite(rtol + atol))
    b = float(b) if type(b) is int else b
    close = (abs(a - b) <= atol + rtol * abs(b)) & apply("isfinite", b) | (a == b)
    return finished(close | (a != a) & (b != b) if equal_nan else close)
