"""NumPy's own functions on Shoal's arrays, so that a step written for NumPy can be recorded as it stands."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _creation, _math, _native
from ._array import Array, Axes, Expr, Operand, apply, axes_of, lower
from ._math import as_expr
from ._native import Error

_UFUNC_NAMES = """negative invert logical_not abs square sqrt floor ceil isnan isfinite exp log sin cos tan asin acos
    atan sinh cosh tanh add subtract multiply divide remainder floor_divide pow atan2 equal not_equal less less_equal
    greater greater_equal logical_and logical_or bitwise_and bitwise_or bitwise_xor minimum maximum"""
_UFUNCS = {getattr(np, name): getattr(_native, name) for name in _UFUNC_NAMES.split()}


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


def _pad(array: Expr, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Expr:
    boundaries: dict[str, Callable[[Expr, int], Expr]] = {
        "constant": lambda a, axis: _math.padded(a, constant_values, axis),
        "wrap": _math.periodic,
        "edge": _math.clamped,
        "symmetric": _math.mirrored,
    }
    if mode not in boundaries or np.ndim(constant_values) > 0 or np.asarray(pad_width).dtype.kind != "i":
        return NotImplemented
    widths = np.broadcast_to(pad_width, (array.ndim, 2)).tolist()
    if not all(0 <= width <= length for pair, length in zip(widths, array.shape, strict=True) for width in pair):
        return NotImplemented
    for axis, (before, after) in enumerate(widths):
        outer, others = boundaries[mode](array, axis), (slice(None),) * axis
        low, high = _math.shift(outer, axis, -before), _math.shift(outer, axis, array.shape[axis])
        array = _math.concatenate([low[*others, :before], array, high[*others, :after]], axis)
    return +array


def _stack(arrays: Any, axis: int = 0) -> Expr:
    if len({np.shape(each) for each in arrays}) != 1:
        return NotImplemented
    axis = np.lib.array_utils.normalize_axis_index(axis, np.ndim(arrays[0]) + 1)
    return _math.concatenate([Expr._of(each)[*[slice(None)] * axis, None] for each in lower(*arrays)], axis)


def _concatenate(arrays: Any, axis: int | None = 0) -> Expr:
    return NotImplemented if axis is None else _math.concatenate(arrays, axis)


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
    np.reshape: lambda a, shape: a.reshape(shape),
    np.ravel: lambda a: a.ravel(),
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
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a: a.size,
}


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if method == "at":
        if ufunc is not np.add or not isinstance(inputs[0], Array):
            return NotImplemented
        return _math.scatter_add(*inputs)
    if method == "__call__" and ufunc in _UFUNCS:
        if not keywords:
            return apply(_UFUNCS[ufunc], *inputs)
        if keywords.keys() == {"out"} and isinstance(target := keywords["out"][0], Array):
            target._update(apply(_UFUNCS[ufunc], *inputs))
            return target
    return _call_on_host(ufunc.__name__, getattr(ufunc, method), inputs, keywords)


def call_function(function: Callable[..., Any], inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    ours = _FUNCTIONS.get(function)
    if ours is not None and _accepts(ours, inputs, keywords):
        result = ours(*inputs, **keywords)
        if result is not NotImplemented:
            return result
    return _call_on_host(function.__name__, function, inputs, keywords)


def _accepts(function: Callable[..., Any], inputs: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*inputs, **keywords)
    except TypeError:
        return False
    return True


def _call_on_host(name: str, function: Callable[..., Any], inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if _native.is_recording():
        is_known = function in _FUNCTIONS or getattr(function, "__self__", None) in _UFUNCS
        advice = (
            " with these arguments; give an axis and no rare options, and wrap what it writes with shoal.asarray"
            if is_known
            else "; write it with slices, arithmetic and Shoal's functions"
        )
        raise Error(f"numpy.{name} can't be recorded{advice}")
    return function(*_fetched(inputs), **{key: _fetched(value) for key, value in keywords.items()})


def _fetched(argument: Any) -> Any:
    if isinstance(argument, (list, tuple)):
        return (list if isinstance(argument, list) else tuple)(map(_fetched, argument))
    if not isinstance(argument, Expr):
        return argument
    values = np.asarray(argument)
    values.flags.writeable = False  # A write to this copy would be lost.
    return values
