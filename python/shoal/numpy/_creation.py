"""New arrays, copies and conversions."""

import math
from typing import Any

import numpy
from numpy.typing import DTypeLike

from .. import _queue as q
from .._array import Expr
from ._fallback import adopted, borrowed, compiles, has_ours
from ._kinds import (
    BOOL,
    FLOAT64,
    NATIVE,
    NUMBERS,
    OURS,
    DType,
    as_type,
    assign,
    constant,
    empty,
    is_traced,
    need,
    operand,
    ours,
    parts_of,
    readable,
    require,
    steps_of,
)
from ._views import broadcast_to, empty_in_order, is_dense, lengths_of, memory_order, reshape

_MOST_STACKED = 128  # Each item of a list takes a statement.


def _dtype(dtype: DTypeLike | None, default: DType) -> DType:
    return default if dtype is None else numpy.dtype(dtype)


def as_element(value: Any, dtype: DType) -> Any:
    """A number as an assignment to an array of `dtype` would convert it."""
    cell = numpy.empty((), dtype)
    cell[()] = value
    return cell[()]


def _filled(a: Any, value: Any) -> Any:
    assign(a, value)
    return a


@compiles(numpy.empty)
def _empty(shape: Any, dtype: DTypeLike | None = None, order: str = "C") -> Any:
    if order == "C" and type(shape) in (int, tuple):
        return empty((shape,) if type(shape) is int else shape, FLOAT64 if dtype is None else numpy.dtype(dtype))
    shape = lengths_of(shape)
    require(order in ("C", "F") and min(shape, default=0) >= 0)
    return empty_in_order(shape, _dtype(dtype, FLOAT64), None if order == "C" else range(len(shape))[::-1])


@compiles(numpy.zeros)
def zeros(shape: Any, dtype: DTypeLike | None = None, order: str = "C") -> Any:
    return _filled(_empty(shape, dtype, order), 0)


@compiles(numpy.ones)
def _ones(shape: Any, dtype: DTypeLike | None = None, order: str = "C") -> Any:
    return _filled(_empty(shape, dtype, order), 1)


@compiles(numpy.full)
def _full(shape: Any, fill_value: Any, dtype: DTypeLike | None = None, order: str = "C") -> Any:
    value = operand(fill_value)
    own = value.dtype if isinstance(value, OURS) else numpy.asarray(value).dtype
    return _filled(_empty(shape, _dtype(dtype, own), order), value)


@compiles(numpy.empty_like)
def empty_like(a: Any, /, dtype: DTypeLike | None = None, order: str = "K", *, shape: Any = None) -> Any:
    if type(a) is q.Marked and dtype is None and shape is None and order == "K" and is_dense(a.shape, a._steps):
        return q.empty(a.shape, a.dtype)
    a = readable(a) if isinstance(a, Expr) else ours(a)
    axes = memory_order(a, order)
    require(shape is None or (axes is None and order != "F"))
    return empty_in_order(a.shape if shape is None else lengths_of(shape), _dtype(dtype, a.dtype), axes)


@compiles(numpy.zeros_like)
def _zeros_like(a: Any, dtype: DTypeLike | None = None, order: str = "K", *, shape: Any = None) -> Any:
    return _filled(empty_like(a, dtype, order, shape=shape), 0)


@compiles(numpy.ones_like)
def _ones_like(a: Any, dtype: DTypeLike | None = None, order: str = "K", *, shape: Any = None) -> Any:
    return _filled(empty_like(a, dtype, order, shape=shape), 1)


@compiles(numpy.full_like)
def _full_like(a: Any, fill_value: Any, dtype: DTypeLike | None = None, order: str = "K", *, shape: Any = None) -> Any:
    return _filled(empty_like(a, dtype, order, shape=shape), operand(fill_value))


@compiles(numpy.copy)
def copy(a: Any, order: str = "K") -> Any:
    if type(a) is q.Marked and order == "K" and is_dense(a.shape, a._steps):
        return a.copy()
    return _filled(empty_like(a, None, order), ours(a))


@compiles(numpy.copyto)
def _copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    require(not isinstance(dst, q.Scalar))
    dst, src = ours(dst), operand(src)
    kind = src.dtype if hasattr(src, "dtype") else numpy.result_type(dst.dtype, src)
    require(numpy.can_cast(kind, dst.dtype, casting))
    if where is True:
        return assign(dst, src)
    require(ours(where).dtype == BOOL and dst.dtype in NATIVE)
    need(q.apply("where", ours(where), *parts_of(src, dst.dtype), dst, out=dst))


@compiles(numpy.putmask)
def _putmask(a: Any, /, mask: Any, values: Any) -> None:
    require(ours(mask).shape == ours(a).shape and getattr(operand(values), "shape", ()) in ((), a.shape))
    _copyto(a, values, "safe", mask)


@compiles(numpy.astype)
def astype(x: Any, dtype: DTypeLike, /, *, copy: bool = True) -> Any:
    a, dtype = ours(x), numpy.dtype(dtype)
    if dtype == a.dtype and not copy:
        return x
    if isinstance(a, q.Scalar):
        require(dtype.kind == "f" and dtype.itemsize in (4, 8))
        return as_type(a, dtype)
    return _filled(empty_like(a, dtype), a)


def _is_few(items: int) -> bool:
    return items <= _MOST_STACKED or is_traced()


def _leaves(items: Any, shape: list[int], depth: int = 0) -> list[Any]:
    """The items of nested lists, whose lengths go into `shape`."""
    if depth == len(shape):
        shape.append(len(items))
    require(shape[depth] == len(items) and 0 < math.prod(shape) and _is_few(math.prod(shape)))
    nested = [type(item) in (list, tuple) for item in items]
    require(all(nested) or not any(nested))
    return [leaf for item in items for leaf in _leaves(item, shape, depth + 1)] if nested[0] else list(items)


def is_like(a: Any, other: Any) -> bool:
    """Whether both are native arrays, of one shape and type."""
    return type(a) is type(other) is q.Marked and a.shape == other.shape and a.dtype is other.dtype


def _stacked(items: Any, dtype: DTypeLike | None) -> Any:
    first = items[0]
    if _is_few(len(items)) and dtype is None and all(is_like(item, first) for item in items):
        result = empty((len(items), *first.shape), first.dtype)
        for row, item in enumerate(items):
            result[row] = item
        return result
    lengths: list[int] = []
    leaves = [operand(leaf) for leaf in _leaves(items, lengths)]
    (shape,) = {leaf.shape if isinstance(leaf, OURS) else () for leaf in leaves}
    require(len(leaves) == math.prod(lengths))
    types = {leaf.dtype if isinstance(leaf, OURS) else numpy.asarray(leaf).dtype for leaf in leaves}
    result = empty((*lengths, *shape), _dtype(dtype, numpy.result_type(*types)))
    require(shape or result.dtype.kind in "fc" or types == {result.dtype})  # NumPy checks that numbers fit.
    for place, leaf in zip(numpy.ndindex(*lengths), leaves, strict=True):
        assign(result[(*place, ...)], leaf)
    return result


def _has_order(a: Any, order: str | None) -> bool:
    if order == "C":
        return is_dense(a.shape, steps_of(a))
    return is_dense(a.shape[::-1], steps_of(a)[::-1]) if order == "F" else order in (None, "K")


@compiles(numpy.array)
def array(
    object: Any,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
) -> Any:
    require(copy in (True, False, None))
    if type(object) in (list, tuple) and has_ours(object):
        require(copy is not False and order in (None, "K", "C"))
        a = _stacked(object, dtype)
    elif isinstance(object, (*OURS, Expr)):
        a = readable(object)
        is_array = a is not object or not isinstance(a, q.Scalar)
        if is_array and not copy and _dtype(dtype, a.dtype) == a.dtype and _has_order(a, order):
            require(isinstance(object, OURS))
            a = object
        else:
            require(copy is not False and (is_array or dtype is None or numpy.dtype(dtype).kind in "fc"))
            a = _filled(empty_like(a, dtype, order or "K"), a)
    else:
        a = numpy.array(object, dtype, copy=copy, order=order, subok=subok, ndmin=ndmin)
        if type(a) is not numpy.ndarray:
            return a
        is_new = copy or type(object) in (list, tuple, range) or isinstance(object, NUMBERS)
        is_new = is_new or (isinstance(object, numpy.ndarray) and a is not object and a.base is None)
        return adopted(a) if is_new else borrowed(a)
    return a[(*(None,) * (ndmin - a.ndim), ...)] if ndmin > a.ndim else a


def as_one(x: Any) -> Any:
    """One of Shoal's arrays, or a list of them, as an array."""
    return _stacked(x, None) if type(x) in (list, tuple) and has_ours(x) else ours(x)


def as_readable(x: Any) -> Any:
    """The same, or a copy of anything else that is like an array."""
    return _stacked(x, None) if type(x) in (list, tuple) and has_ours(x) else readable(x)


@compiles(numpy.asarray)
def asarray(a: Any, dtype: DTypeLike | None = None, order: Any = None, *, copy: bool | None = None) -> Any:
    if type(a) is q.Marked and order is None and not copy and (dtype is None or a.dtype == dtype):
        return a
    return array(a, dtype, copy=copy, order=order)


@compiles(numpy.asanyarray)
def _asanyarray(a: Any, dtype: DTypeLike | None = None, order: Any = None, *, copy: bool | None = None) -> Any:
    return array(a, dtype, copy=copy, order=order, subok=True)


@compiles(numpy.ascontiguousarray)
def _ascontiguousarray(a: Any, dtype: DTypeLike | None = None) -> Any:
    return array(a, dtype, copy=None, order="C", ndmin=1)


@compiles(numpy.asfortranarray)
def _asfortranarray(a: Any, dtype: DTypeLike | None = None) -> Any:
    return array(a, dtype, copy=None, order="F", ndmin=1)


@compiles(numpy.meshgrid)
def _meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Any, ...]:
    require(copy and indexing in ("xy", "ij"))
    lines = [readable(x) for x in xi]
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else list(range(len(xi)))
    shape = tuple(lines[axis].size for axis in axes)
    grids = []
    for line, axis in zip(lines, axes, strict=True):
        line = reshape(line, tuple(length if at == axis else 1 for at, length in enumerate(shape)))
        grids.append(_filled(empty(line.shape if sparse else shape, line.dtype), line))
    return tuple(grids)


@compiles(numpy.ix_)
def _ix(*args: Any) -> tuple[Any, ...]:
    require(all(type(line) is q.Marked and line.ndim == 1 and line.dtype.kind == "i" for line in args))
    return tuple(line[(*(None,) * at, ..., *(None,) * (len(args) - 1 - at))] for at, line in enumerate(args))


def positions(shape: tuple[int, ...], axis: int) -> Any:
    """Each element's index along an axis."""
    line = constant(numpy.arange(shape[axis]))
    return broadcast_to(line[(..., *(None,) * (len(shape) - 1 - axis))], shape)
