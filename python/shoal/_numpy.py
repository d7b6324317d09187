"""NumPy's own functions on Shoal's arrays, so that a step written for NumPy can be recorded as it stands."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _creation, _math, _native
from ._array import Array, Expr, Operand, apply
from ._math import as_expr
from ._native import Error

_UFUNC_NAMES = """negative invert logical_not abs square sqrt floor ceil isnan isfinite exp log sin cos tan asin acos
    atan sinh cosh tanh add subtract multiply divide remainder floor_divide pow atan2 equal not_equal less less_equal
    greater greater_equal logical_and logical_or bitwise_and bitwise_or bitwise_xor minimum maximum"""
_UFUNCS = {getattr(np, name): getattr(_native, name) for name in _UFUNC_NAMES.split()}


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


def _clip(a: Operand, a_min: "Operand | None", a_max: "Operand | None") -> Expr:
    a = a if a_min is None else _math.maximum(a, a_min)
    return as_expr(a) if a_max is None else _math.minimum(a, a_max)


def _zeros_like(a: Expr, dtype: DTypeLike | None = None) -> Array:
    return _creation.zeros(a.shape, a.dtype if dtype is None else dtype, a.device)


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
    np.concatenate: _concatenate,
    np.roll: _roll,
    np.diff: _diff,
    np.clip: _clip,
    np.zeros_like: _zeros_like,
    np.empty_like: _zeros_like,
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
        raise Error(
            f"numpy.{name} can't be recorded with these arguments; write it with Shoal's functions, and wrap the "
            "NumPy arrays that the step writes with shoal.asarray"
        )
    return function(*_fetched(inputs), **{key: _fetched(value) for key, value in keywords.items()})


def _fetched(argument: Any) -> Any:
    if isinstance(argument, (list, tuple)):
        return (list if isinstance(argument, list) else tuple)(map(_fetched, argument))
    if not isinstance(argument, Expr):
        return argument
    values = np.asarray(argument)
    values.flags.writeable = False  # A write to this copy would be lost.
    return values
