"""NumPy's own functions on Shoal's arrays, so that a step written for NumPy can be recorded as it stands."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _creation, _math, _native, _views
from ._array import Array, Axes, Expr, Operand, apply, axes_of, lower, power
from ._math import as_expr
from ._native import Error

_UFUNC_NAMES = """negative invert logical_not abs square sqrt floor ceil isnan isfinite exp log sin cos tan asin acos
    atan sinh cosh tanh add subtract multiply divide remainder floor_divide pow atan2 equal not_equal less less_equal
    greater greater_equal logical_and logical_or bitwise_and bitwise_or bitwise_xor minimum maximum"""
_UFUNCS = {getattr(np, name): getattr(_native, name) for name in _UFUNC_NAMES.split()}


_UFUNCS[np.pow] = power
_PADDINGS: dict[str, Any] = {
    "constant": None,
    "reflect": None,
    "wrap": _math.periodic,
    "edge": _math.clamped,
    "symmetric": _math.mirrored,
}


def _sign(x: _native.Expr) -> _native.Expr:
    a = Expr._of(x)
    return _math.where(a > 0, 1, _math.where(a < 0, -1, abs(a)))._now()


_UFUNCS[np.sign] = _sign


def _roll(a: Expr, shift: int | tuple[int, ...], axis: int | tuple[int, ...] | None = None) -> Expr:
    if axis is None and a.ndim != 1:
        return NotImplemented
    for distance, along in np.broadcast(shift, 0 if axis is None else axis):
        a = _math.shift(_math.periodic(a, int(along)), int(along), -int(distance))
    return a[...]


def _diff(a: Expr, n: int = 1, axis: int = -1) -> Expr:
    if n < 0 or a.dtype == np.bool_:
        return NotImplemented
    before = (slice(None),) * np.lib.array_utils.normalize_axis_index(axis, a.ndim)
    for _ in range(n):
        a = a[*before, 1:] - a[*before, :-1]
    return a


def _clip(a: Operand, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Expr:
    for bound, limited in ((a_min, _math.maximum), (min, _math.maximum), (a_max, _math.minimum), (max, _math.minimum)):
        a = a if bound is None else limited(a, bound)
    return +as_expr(a)


def _flip(m: Expr, axis: Axes = None) -> Expr:
    flipped = axes_of(axis, m.ndim)
    return m[*(slice(None, None, -1 if each in flipped else 1) for each in range(m.ndim))]


def _zeros_like(a: Expr, dtype: DTypeLike | None = None) -> Array:
    return _creation.zeros(a.shape, a.dtype if dtype is None else dtype, a.device)


def _full_like(a: Expr, fill_value: Operand, dtype: DTypeLike | None = None) -> Array:
    return _creation.full(a.shape, fill_value, a.dtype if dtype is None else dtype, a.device)


def _pad(array: Expr, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Expr:
    if mode not in _PADDINGS or np.asarray(pad_width).dtype.kind != "i" or np.min(pad_width) < 0 or array.size == 0:
        return NotImplemented
    widths = np.broadcast_to(pad_width, (array.ndim, 2)).tolist()
    is_one = np.ndim(constant_values) == 0
    constants = (
        [[constant_values] * 2] * array.ndim if is_one else np.broadcast_to(constant_values, (array.ndim, 2)).tolist()
    )
    array = +array
    for axis, (before, after) in enumerate(widths):
        low = _margin(array, axis, range(-before, 0), mode, constants[axis][0])
        high = _margin(array, axis, range(array.shape[axis], array.shape[axis] + after), mode, constants[axis][1])
        array = _math.concatenate([*low, array, *high], axis)
    return array


def _margin(array: Expr, axis: int, cells: range, mode: str, constant: Any) -> list[Expr]:
    """The cells at these places outside an axis, in pieces that are no longer than it."""
    others, length = (slice(None),) * axis, array.shape[axis]
    if mode == "constant":
        outer = _math.padded(array, constant, axis)
    elif mode == "reflect":
        outer = _math.periodic(_math.concatenate([array, array[*others, -2:0:-1]], axis), axis)
    else:
        outer = _PADDINGS[mode](array, axis)
    return [_math.shift(outer, axis, first)[*others, : min(length, cells.stop - first)] for first in cells[::length]]


def _stack(arrays: Any, axis: int = 0) -> Expr:
    if len({np.shape(each) for each in arrays}) != 1:
        return NotImplemented
    axis = np.lib.array_utils.normalize_axis_index(axis, np.ndim(arrays[0]) + 1)
    return _math.stack([_typed(Expr._of(each)) for each in lower(*arrays)], axis)


def _concatenate(arrays: Any, axis: int | None = 0) -> Expr:
    if axis is None:
        return NotImplemented
    joined = _math.concatenate(arrays, axis)
    if len({tuple(np.delete(np.shape(each), axis)) for each in arrays}) > 1:
        shapes = " and ".join(str(np.shape(each)) for each in arrays)
        raise ValueError(f"the shapes {shapes} must be equal apart from axis {axis}; shoal.concatenate broadcasts them")
    return joined


_FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.where: _math.where,
    np.sum: _math.sum,
    np.mean: _math.mean,
    np.min: _math.amin,
    np.amin: _math.amin,
    np.max: _math.amax,
    np.amax: _math.amax,
    np.any: lambda a, axis=None, *, keepdims=False: a.any(axis, keepdims=keepdims),
    np.all: lambda a, axis=None, *, keepdims=False: a.all(axis, keepdims=keepdims),
    np.concatenate: _concatenate,
    np.stack: _stack,
    np.pad: _pad,
    np.reshape: _views.reshape,
    np.ravel: _views.ravel,
    np.flip: _flip,
    np.roll: _roll,
    np.diff: _diff,
    np.clip: _clip,
    np.zeros_like: _zeros_like,
    np.empty_like: _zeros_like,
    np.full_like: _full_like,
    np.ones_like: lambda a, dtype=None: _full_like(a, 1, dtype),
    np.copy: lambda a: a.copy(),
    np.transpose: lambda a: a.T,
    np.shares_memory: functools.partial(_views.share_memory, np.shares_memory),
    np.may_share_memory: functools.partial(_views.share_memory, np.may_share_memory),
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a: a.size,
}


_LIMITS: dict[Callable[..., Any], str] = {
    np.pad: f"it takes constant_values, and the modes {', '.join(_PADDINGS)}",
    np.roll: "give an axis",
    np.concatenate: "give an axis, and no other options",
    np.where: "give it three",
    np.stack: "give it arrays of one shape, and no option but the axis",
}


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if method == "at":
        if ufunc is not np.add or not isinstance(inputs[0], Array):
            return NotImplemented
        if (
            inputs[0].dtype.kind != "f"
            and np.result_type(getattr(inputs[2], "dtype", None) or np.asarray(inputs[2])).kind == "f"
        ):
            raise TypeError(f"floating-point numbers can't be added in place to {inputs[0].dtype}; use astype")
        return _math.scatter_add(*inputs)
    if method == "__call__" and ufunc in _UFUNCS:
        if not keywords:
            return _typed(apply(_UFUNCS[ufunc], *inputs))
        if keywords.keys() == {"out"} and isinstance(target := keywords["out"][0], Array):
            target._update(apply(_UFUNCS[ufunc], *inputs))
            return target
    return _call_on_host(ufunc.__name__, getattr(ufunc, method), inputs, keywords)


def call_function(function: Callable[..., Any], inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    ours = _FUNCTIONS.get(function)
    if ours is not None and _accepts(ours, inputs, keywords):
        result = ours(*inputs, **keywords)
        if result is not NotImplemented:
            return _typed(result)
    if function in _views.FUNCTIONS and inputs and (views := _views.call(function, inputs, keywords)) is not None:
        return views
    return _call_on_host(function.__name__, function, inputs, keywords)


def _typed(result: Any) -> Any:
    """Unlike a plain number, what NumPy makes of one does not take the type of the arrays that it meets."""
    return result.astype(result.dtype) if type(result) is Expr and result._handle.is_weak else result


def _accepts(function: Callable[..., Any], inputs: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*inputs, **keywords)
    except TypeError:
        return False
    return True


def _call_on_host(name: str, function: Callable[..., Any], inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if _native.is_recording():
        is_known = function in _FUNCTIONS or getattr(function, "__self__", None) in _UFUNCS
        if not is_known:
            raise Error(f"numpy.{name} can't be recorded; write it with slices, arithmetic and Shoal's functions")
        advice = _LIMITS.get(function, "leave out rare options, and wrap what it writes with shoal.asarray")
        raise Error(f"numpy.{name} can't be recorded with these arguments; {advice}")
    copies: list[tuple[Expr, Any]] = []

    def fetch(source: Expr) -> Any:
        values = np.asarray(source)
        values.flags.writeable = False  # A write to this copy would be lost.
        copies.append((source, values))
        return values

    result = function(*_views.mapped(fetch, inputs), **{key: _views.mapped(fetch, x) for key, x in keywords.items()})
    return _views.made_live(result, copies)


Expr._call_ufunc, Expr._call_function = staticmethod(call_ufunc), staticmethod(call_function)
