"""Sums, extremes and what is made of them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from .. import _queue as q
from ._creation import as_one, positions
from ._elementwise import isclose
from ._fallback import compiles
from ._kinds import (
    BOOL,
    FLOAT64,
    INT64,
    NATIVE,
    OURS,
    PART,
    WIDE,
    Complex,
    Narrow,
    apply,
    as_type,
    assembled,
    by_planes,
    converted,
    copy_of,
    finished,
    is_traced,
    need,
    operand,
    ours,
    readable,
    require,
    where,
)
from ._selection import is_unsettled
from ._views import along, ravel, reshape

_MOST_FACTORS = 32


def axes_of(axis: Any, a: Any) -> Sequence[int]:
    require(type(axis) not in (bool, list))
    return range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)


def _kept(result: Any, a: Any, axes: Sequence[int]) -> Any:
    """With axes of length 1 where those of `a` were reduced."""
    whole = result if isinstance(result, OURS) and result.shape else copy_of(readable(result))
    return reshape(whole, tuple(1 if axis in axes else length for axis, length in enumerate(a.shape)))


def _reduced(name: str, a: Any, axis: Any, keepdims: bool) -> Any:
    """Of a native array."""
    if axis is None and not keepdims:
        return need(q.reduce(name, a, None))
    axes = axes_of(axis, a)
    require(axes)
    if len(axes) == a.ndim:
        result = need(q.reduce(name, a, None))
    else:
        result = a
        for each in sorted(axes, reverse=True):
            result = need(q.reduce(name, result, each))
    return _kept(result, a, axes) if keepdims else result


def _from_scalars(dtype: Any, parts: Sequence[Any]) -> Any:
    if parts[0].shape or is_traced():
        return assembled(dtype, [part if part.shape else copy_of(readable(part)) for part in parts])
    return dtype.type(complex(*map(float, parts)) if dtype in PART else int(parts[0]))


@compiles(numpy.sum)
def total(a: Any, axis: Any = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Any:
    if dtype is None and isinstance(a, q.Marked):
        return _reduced("sum", a, axis, keepdims)
    if is_unsettled(a) and axis is None and not keepdims:
        return total(where(a._spread_mask(), a._whole, a.dtype.type(0)), None, dtype)
    a = as_one(a)
    wanted = numpy.dtype(dtype) if dtype is not None else a.dtype if a.dtype.kind in "fc" else INT64
    require(wanted != BOOL and (dtype is not None or a.dtype.kind != "u"))  # Shoal has no uint64.
    a = as_type(a, wanted)
    if isinstance(a, Complex):
        return _from_scalars(wanted, [_reduced("sum", plane, axis, keepdims) for plane in a._planes()])
    if isinstance(a, Narrow):
        sums = _reduced("sum", a._values(), axis, keepdims)
        return as_type(sums, wanted) if sums.shape else numpy.int64(int(sums)).astype(wanted)
    return converted(_reduced("sum", a, axis, keepdims), wanted)


def _extreme(name: str, a: Any, axis: Any, keepdims: bool) -> Any:
    if not isinstance(a, q.Marked) and isinstance(a := as_one(a), Narrow):
        return _from_scalars(a.dtype, [_reduced(name, a._values(), axis, keepdims)])
    require(isinstance(a, q.Marked))
    return _reduced(name, a, axis, keepdims)


@compiles(numpy.max, numpy.amax)
def greatest(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _extreme("max", a, axis, keepdims)


@compiles(numpy.min, numpy.amin)
def least(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _extreme("min", a, axis, keepdims)


@compiles(numpy.ptp)
def _ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return greatest(a, axis, keepdims=keepdims) - least(a, axis, keepdims=keepdims)


@compiles(numpy.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    require(isinstance(a, OURS))
    return total(a if a.dtype == BOOL else a != 0, axis, keepdims=keepdims)


@compiles(numpy.any)
def _any(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return count_nonzero(a, axis, keepdims=keepdims) > 0


@compiles(numpy.all)
def every(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    require(isinstance(a, OURS))
    return total(~a if a.dtype == BOOL else a == 0, axis, keepdims=keepdims) == 0


@compiles(numpy.allclose)
def _allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    return bool(every(isclose(a, b, rtol, atol, equal_nan)))


@compiles(numpy.array_equal)
def _array_equal(a1: Any, a2: Any) -> bool:
    a, b = ours(a1), ours(a2)
    return a.shape == b.shape and bool(every(a == b))


def _count(a: Any, axis: Any) -> int:
    return a.size if axis is None else math.prod(a.shape[each] for each in axes_of(axis, a))


def as_inexact(a: Any) -> Any:
    a = as_one(a)
    return a if a.dtype.kind in "fc" else converted(a, FLOAT64)


@compiles(numpy.mean)
def mean(a: Any, axis: Any = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Any:
    a = as_inexact(a) if dtype is None else as_type(ours(a), numpy.dtype(dtype))
    require(a.dtype.kind in "fc")
    return total(a, axis, keepdims=keepdims) / _count(a, axis)


def squared_modulus(a: Any) -> Any:
    if isinstance(a, Complex):
        real, imag = a._planes()
        return real * real + imag * imag
    return a * a


@compiles(numpy.var)
def _var(a: Any, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    a = as_inexact(a)
    require(type(ddof) in (int, float) and _count(a, axis) > ddof)
    squares = squared_modulus(a - mean(a, axis, keepdims=axis is not None))
    return total(squares, axis, keepdims=keepdims) / (_count(a, axis) - ddof)


@compiles(numpy.std)
def _std(a: Any, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    return apply("sqrt", _var(a, axis, ddof=ddof, keepdims=keepdims))


@compiles(numpy.nansum)
def _nansum(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    a = ours(a)
    require(a.dtype.kind == "f" and a.shape)
    return total(where(a != a, a.dtype.type(0), a), axis, keepdims=keepdims)


@compiles(numpy.nanmean)
def _nanmean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    counts = total(ours(a) == a, axis, keepdims=keepdims)
    return _nansum(a, axis, keepdims=keepdims) / converted(counts, a.dtype)


def _offer_without_nan(original: Any, name: str, neutral: float) -> None:
    def extreme(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        a = ours(a)
        require(a.dtype.kind == "f" and a.shape)
        found, counts = (
            _reduced(name, where(a == a, a, neutral), axis, keepdims),
            total(a == a, axis, keepdims=keepdims),
        )
        return finished(where(counts > 0, found, math.nan))

    compiles(original)(extreme)


_offer_without_nan(numpy.nanmax, "max", -math.inf)
_offer_without_nan(numpy.nanmin, "min", math.inf)


@compiles(numpy.prod)
def _prod(a: Any, axis: int, *, keepdims: bool = False) -> Any:
    a = ours(a)
    axis = normalize_axis_index(axis, a.ndim)
    require(1 < a.shape[axis] <= _MOST_FACTORS and a.ndim > 1 and (a.dtype.kind in "fc" or a.dtype == INT64))
    first, *others = (a[along(axis, at)] for at in range(a.shape[axis]))
    result = math.prod(others, start=first)
    return _kept(result, a, (axis,)) if keepdims else result


def _first_place(name: str, a: Any, axis: int | None) -> Any:
    a = ours(a)
    a = converted(a, WIDE[a.dtype]) if a.dtype in WIDE else a
    require(a.dtype in NATIVE and a.ndim)
    if axis is None:
        places = sum(positions(a.shape, at) * math.prod(a.shape[at + 1 :]) for at in range(a.ndim))
    else:
        places = positions(a.shape, normalize_axis_index(axis, a.ndim))
    is_extreme = (a == _reduced(name, a, axis, axis is not None)) | (a != a)
    return _reduced("min", where(is_extreme, places, a.size), axis, False)


@compiles(numpy.argmax)
def _argmax(a: Any, axis: int | None = None) -> Any:
    return _first_place("max", a, axis)


@compiles(numpy.argmin)
def _argmin(a: Any, axis: int | None = None) -> Any:
    return _first_place("min", a, axis)


@compiles(numpy.cumsum)
def cumsum(a: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Any:
    a = ours(a)
    wanted = numpy.dtype(dtype) if dtype is not None else a.dtype if a.dtype.kind in "fc" else INT64
    require(wanted != BOOL and (dtype is not None or a.dtype.kind != "u") and a.ndim)
    a = ravel(a) if axis is None else a
    along_axis = 0 if axis is None else normalize_axis_index(axis, a.ndim)
    return by_planes(as_type(a, wanted), lambda plane: need(q.cumsum(plane, along_axis)))


@compiles(numpy.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    a = as_inexact(x)
    axes = axes_of(axis, a)
    require(ord is None or type(ord) in (int, float, str))
    if (ord is None and (axis is None or len(axes) < 3)) or (ord, len(axes)) in ((2, 1), ("fro", 2)):
        return apply("sqrt", total(squared_modulus(a), axis, keepdims=keepdims))
    if len(axes) == 2:
        require(ord in (1, math.inf))
        sums = total(abs(a), axes[0 if ord == 1 else 1], keepdims=True)
        return greatest(sums, tuple(axes), keepdims=keepdims)
    require(len(axes) == 1 and ord != 0)
    if ord in (math.inf, -math.inf):
        return _extreme("max" if ord > 0 else "min", abs(a), axis, keepdims)
    return total(abs(a), axis, keepdims=keepdims) if ord == 1 else _p_norm(abs(a), float(ord), axis, keepdims)


def _p_norm(a: Any, p: float, axis: Any, keepdims: bool) -> Any:
    return total(a**p, axis, keepdims=keepdims) ** (1 / p)


@compiles(numpy.linalg.vector_norm)
def _vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    require(ord == 2)
    return apply("sqrt", total(squared_modulus(as_inexact(x)), axis, keepdims=keepdims))


@compiles(numpy.average)
def _average(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return mean(a, axis, keepdims=keepdims)


@compiles(numpy.trapezoid)
def _trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = ours(y)
    axis = normalize_axis_index(axis, y.ndim)
    if x is not None:
        x = readable(x)
        require(x.ndim == 1)
        dx = (x[1:] - x[:-1])[(..., *(None,) * (y.ndim - 1 - axis))]
    sums = y[along(axis, slice(1, None))] + y[along(axis, slice(-1))]
    return finished(total(operand(dx) * sums / 2.0, axis))
