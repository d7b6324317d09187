"""NumPy's functions that give views. Each is tried on a NumPy array, and Shoal then takes the same elements."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _memory, _native
from ._array import Array, Expr, Stored
from ._memory import Window

_NAMES = """transpose matrix_transpose swapaxes moveaxis rollaxis squeeze expand_dims atleast_1d atleast_2d atleast_3d
    split array_split hsplit vsplit dsplit unstack fliplr flipud rot90 diagonal real broadcast_to broadcast_arrays"""
# These look at no element, so they need no copy of the values, and work in a step too.
FUNCTIONS = {getattr(np, name) for name in _NAMES.split()} | {np.lib.stride_tricks.sliding_window_view}


def mapped(function: Callable[[Any], Any], argument: Any, kind: type = Expr) -> Any:
    if type(argument) in (list, tuple):
        return type(argument)(mapped(function, each, kind) for each in argument)
    return function(argument) if isinstance(argument, kind) else argument


def call(function: Callable[..., Any], inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """None where it takes the values after all."""
    takes_several = function in (np.broadcast_arrays, np.atleast_1d, np.atleast_2d, np.atleast_3d)
    others: list[Expr] = []
    mapped(others.append, (() if takes_several else inputs[1:], tuple(keywords.values())))
    sources = [x for x in (inputs if takes_several else inputs[:1]) if isinstance(x, Expr)]
    if (
        others
        or not sources
        or not all(x.size > 0 and (isinstance(x, Stored) or _native.is_recording()) for x in sources)
    ):
        return None
    blanks = {id(x): (x, np.empty(x.shape, np.int8)) for x in sources}  # Their pages are never touched.
    result = function(*(blanks[id(x)][1] if id(x) in blanks else x for x in inputs), **keywords)

    def live(view: NDArray[Any]) -> Any:
        for source, blank in blanks.values():
            if view is blank or view.base is blank or np.may_share_memory(view, blank):
                return _same_part(source, view, blank)
        return view

    return mapped(live, result, np.ndarray)


def made_live(result: Any, copies: list[tuple[Expr, NDArray[Any]]]) -> Any:
    """Turns the views that a function has given of copies into views of the originals."""

    def live(view: NDArray[Any]) -> Any:
        for source, values in copies:
            if not np.may_share_memory(view, values):
                continue
            if not isinstance(source, Stored):
                return source._aliased_by(view)
            if view.dtype != source.dtype:
                raise TypeError(f"Shoal's arrays can't be viewed as {view.dtype}; take a copy with numpy.array first")
            return _same_part(source, view, values)
        return view

    return mapped(live, result, np.ndarray)


def _same_part(source: Expr, view: NDArray[Any], whole: NDArray[Any]) -> Expr:
    """`whole` is dense, and has the shape of `source`."""
    window = Window.of(view, whole) if view.size > 0 else Window(0, view.shape, (0,) * view.ndim)
    if view.size > 0 and (slices := window.as_slices(source.shape)):
        key, axes = slices
        return source[*key, ...]._permuted(axes)[*(None if n == 1 else slice(None) for n in view.shape), ...]
    return source._rearranged(lambda values: _gathered(values, window), window.within)


def _gathered(values: Expr, window: Window) -> Expr:
    position: Any = window.first
    for axis, stride in enumerate(window.strides):
        lengths = [window.shape[axis]] + [1] * (len(window.shape) - axis - 1)
        position = position + stride * Expr._of(_native.numbering(lengths))
    shape = values.shape or (1,)
    return values.reshape(shape)[*(position // math.prod(shape[axis + 1 :]) % n for axis, n in enumerate(shape))]


def reshape(a: Expr, shape: Any, order: str = "C", *, copy: bool | None = None) -> Expr:
    if _is_fortran(a, order):
        return reshape(a.T, tuple(np.atleast_1d(shape))[::-1], copy=copy).T
    result = a.reshape(shape)
    if copy is False and isinstance(a, Stored) and not share_memory(np.may_share_memory, a, result):
        raise ValueError(f"this array can't take the shape {result.shape} without a copy")
    return result.copy() if copy else result


def ravel(a: Expr, order: str = "C") -> Expr:
    if order.upper() == "K" and isinstance(a, Stored):
        return a._permuted(np.argsort(-np.abs(a._ghost().strides), kind="stable").tolist()).ravel()
    return (a.T if _is_fortran(a, order) else a).ravel()


def _is_fortran(a: Expr, order: str) -> bool:
    if order.upper() not in ("C", "F", "A", "K"):
        raise ValueError(f"the order is one of C, F, A and K, not {order!r}")
    return order.upper() == "F" or (order.upper() == "A" and isinstance(a, Stored) and a._ghost().flags.fnc)


def share_memory(test: Callable[..., bool], a: Any, b: Any, /, max_work: int | None = None) -> bool:
    """`test` is NumPy's shares_memory or may_share_memory."""
    if isinstance(a, Stored) and isinstance(b, Stored) and a._whole._handle.owner == b._whole._handle.owner:
        return test(a._ghost(), b._ghost(), max_work=max_work)
    if type(a) is Expr and a._aliases and id(b) in a._aliases and a is not b:
        raise TypeError("an Expr is in no memory, so it has none to share; make an array of it with copy()")
    places = [_seen_from_outside(each) for each in (a, b)]
    return a is b if any(each is None for each in places) else test(*places, max_work=max_work)


def _seen_from_outside(x: Any) -> Any:
    if not isinstance(x, Expr):
        return x
    if not isinstance(x, Stored) or not x._whole._handle.is_shared:
        return None
    ghost = _memory.ghost_of(x._whole._handle, is_true=True)
    return ghost if isinstance(x, Array) or not _memory.is_true(x._ghost()) else x._ghost()
