"""Gradients by reverse-mode differentiation."""

import functools
import importlib
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _native, _queue
from ._array import Array, Expr, unmarked
from ._creation import asarray
from ._device import Device, stream_order
from ._native import Error
from ._trees import leaves_of, map_leaves, with_leaves


class Tape:
    """In a `with` of this, all that is done with the `inputs`, which are whole arrays, is remembered."""

    def __init__(self, inputs: Sequence[Any], memory: float | None) -> None:
        if _native.is_recording():
            raise Error("a gradient can't be taken in a compiled step or a loop; put the loop inside the function")
        self._inputs = inputs
        self._memory = None if memory is None else min(int(memory), 2**62)

    def __enter__(self) -> "Tape":
        inputs, self._inputs = self._inputs, ()
        self._handle = _native.Tape([unmarked(each)._handle for each in inputs], self._memory)
        return self

    def __exit__(self, *exception: object) -> None:
        self._handle.close()

    def result(self, value: Any) -> Array:
        """Add a result, and return a dense copy of it."""
        made = dense(value)
        self._handle.add_result(made._handle)
        return made

    @property
    def has_varied_result(self) -> bool:
        return self._handle.has_varied_result

    def pull_back(self, seeds: Sequence[Array | None]) -> list[Array]:
        """For each input, the gradient of the sum of the results times their seeds."""
        with stream_order:
            views = self._handle.pull_back([None if seed is None else seed._handle for seed in seeds])
        return [Array._of(view) for view in views]


def dense(x: Any) -> Array:
    """A copy without gaps, which any library can borrow."""
    kinds = importlib.import_module("shoal.numpy._kinds")
    if isinstance(x, kinds.Complex):
        raise TypeError("a result that is differentiated must be real; return its real and imaginary parts")
    if isinstance(x, kinds.Deferred):
        x = kinds.ours(x)
    x = unmarked(x) if isinstance(x, (Expr, _queue.Marked)) else asarray(np.asarray(x), Device._of(_queue.device()))
    made = Array._of(_native.View.allocate_dense(x._handle.dtype, x.shape, x.device._handle))
    made[...] = x
    return made


def marked_copy(x: Any) -> Any:
    """An array of `shoal.numpy` with the values of any library's array."""
    importlib.import_module("shoal.numpy")  # It gives such arrays their methods.
    if type(x) is _queue.Marked:
        return x.copy()
    if type(x) is float:  # It still takes the type of the arrays that it meets.
        return _queue.marked(Expr._of(_native.Expr.of_float(x)))
    return _queue.marked(Expr._of(asarray(unmarked(x), Device._of(_queue.device()))._live()))


def _is_array(x: Any) -> bool:
    return hasattr(x, "__array_function__") and hasattr(x, "fill") and not isinstance(x, np.generic)


def _as_input(x: Any) -> Any:
    if not (isinstance(x, (Expr, _queue.Marked, float, np.floating)) or hasattr(x, "__dlpack__")):
        raise TypeError(
            f"a gradient is taken with respect to floating-point numbers and arrays, not {type(x).__name__}"
        )
    made = x.copy() if isinstance(x, Expr) else marked_copy(x)
    if made.dtype.kind != "f":
        raise TypeError(f"a gradient is taken with respect to floating-point numbers and arrays, not {made.dtype}")
    return made


def _like(given: Any, values: Array) -> Any:
    """In the kind of array or number that was given."""
    if isinstance(given, Expr):
        return values
    if not values.shape:
        return np.array(values)[()]
    return marked_copy(values) if isinstance(given, _queue.Marked) else np.array(values)


def _positions(argnums: int | Sequence[int], count: int) -> list[int]:
    numbers = [operator.index(each) for each in (argnums if isinstance(argnums, Sequence) else [argnums])]
    if not all(-count <= each < count for each in numbers):
        raise TypeError(f"argnums is {argnums}, but the function got {count} positional arguments")
    if len({each % count for each in numbers}) < len(numbers):
        raise ValueError(f"argnums is {argnums}, which names an argument twice")
    return [each % count for each in numbers]


def _split(returned: Any, has_aux: bool) -> tuple[Any, Any]:
    if has_aux and not (isinstance(returned, (tuple, list)) and len(returned) == 2):
        raise TypeError(f"with has_aux, the function must return a pair, not {type(returned).__name__}")
    value, aux = returned if has_aux else (returned, None)
    kind = type(value).__name__
    if isinstance(value, (Expr, _queue.Marked, np.ndarray, np.generic)):
        kind = f"{value.dtype} of shape {value.shape}"
        if value.dtype.kind == "f" and not value.shape:
            return value, aux
    if not isinstance(value, float):
        raise TypeError(f"the function must return one floating-point number, not {kind}; reduce it, as by sum()")
    return value, aux


def value_and_grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False, memory: float | None = None
) -> Callable[..., tuple[Any, Any]]:
    """A function that gives `f`'s value, one number, and its gradient with respect to the arguments at `argnums`.

    These are arrays or floats, or nests of lists, tuples and dicts of them, and the gradient has the same form. `f`
    gets copies of the arrays among its arguments. With `has_aux` it returns a pair, whose first is differentiated.
    `memory` is the bytes that checkpoints, tapes and derivatives may take; by default most of what is free.
    """

    @functools.wraps(f)
    def differentiated(*arguments: Any, **keywords: Any) -> tuple[Any, Any]:
        positions = _positions(argnums, len(arguments))
        passed = [
            map_leaves(_as_input, each) if at in positions else _protected(each) for at, each in enumerate(arguments)
        ]
        keywords = _protected(keywords)
        with Tape(leaves_of([passed[at] for at in positions]), memory) as tape:
            value, aux = _split(f(*passed, **keywords), has_aux)
            result = tape.result(value)
        del passed
        if not tape.has_varied_result:
            warnings.warn(
                "the value does not depend on the arguments, so its gradient is 0", RuntimeWarning, stacklevel=2
            )
        given = tuple(arguments[at] for at in positions)
        gradients = tape.pull_back([asarray(1.0, result.device)])
        slopes = with_leaves(given, map(_like, leaves_of(given), gradients))
        number = result if isinstance(value, Expr) else np.array(result)[()]
        return (number, aux) if has_aux else number, slopes if isinstance(argnums, Sequence) else slopes[0]

    return differentiated


def _protected(tree: Any) -> Any:
    """A nest without arrays stays the same object, so the function can log to a list."""
    if not any(map(_is_array, leaves_of(tree))):
        return tree
    return map_leaves(lambda leaf: leaf.copy() if _is_array(leaf) else leaf, tree)


def grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False, memory: float | None = None
) -> Callable[..., Any]:
    """`value_and_grad` without the value. With `has_aux`, the function gives the gradient and `f`'s second result."""
    both = value_and_grad(f, argnums, has_aux, memory)

    @functools.wraps(f)
    def differentiated(*arguments: Any, **keywords: Any) -> Any:
        value, slopes = both(*arguments, **keywords)
        return (slopes, value[1]) if has_aux else slopes

    return differentiated


def stop_gradient(x: Any) -> Any:
    """The same values, with a derivative of zero. They may leave Shoal, as by `float`. `x` may be a nest."""
    kinds = importlib.import_module("shoal.numpy._kinds")

    def stopped(leaf: Any) -> Any:
        if isinstance(leaf, _queue.Marked) or (isinstance(leaf, kinds.Emulated) and leaf.dtype.kind in "fc"):
            return kinds.by_planes(kinds.ours(leaf), _native.stop_marked_gradient)
        if isinstance(leaf, Expr):
            return Expr._of(_native.stop_gradient(leaf._now()))
        is_plain = isinstance(leaf, (int, float, complex, str, np.generic, kinds.Emulated))
        if is_plain or (hasattr(leaf, "__dlpack__") and leaf.dtype != object):
            return leaf
        raise TypeError(f"stop_gradient takes numbers and arrays, in lists, tuples or dicts, not {type(leaf).__name__}")

    return map_leaves(stopped, x)
