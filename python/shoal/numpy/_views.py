"""Functions that give views. They look at no element, so nothing waits."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from numpy.typing import NDArray

from .. import _queue as q
from ._fallback import Function, address_of, compiles, has_ours
from ._kinds import (
    OURS,
    Complex,
    Narrow,
    Shape,
    assign,
    carrier_of,
    copy_of,
    empty,
    is_stored,
    is_traced,
    need,
    ours,
    require,
    steps_of,
    viewed,
)

_NO_BYTES = numpy.empty(1, numpy.dtype([]))


def viewable(x: Any) -> Any:
    if not isinstance(x, q.Scalar):
        return ours(x)
    require(is_traced())
    return copy_of(x)


def strided(a: Any, shape: Shape, steps: Shape, offset: int = 0, writable: bool = True) -> Any:
    """The steps and the offset are in elements of the carrier."""
    carrier = carrier_of(a)
    require(carrier is a or is_stored(a.dtype, len(shape)))
    return viewed(a, need(q.strided(carrier, shape, steps, offset, writable and carrier._writable)))


def permuted(a: Any, axes: Sequence[int]) -> Any:
    shape, steps = a.shape, carrier_of(a)._steps
    return strided(a, tuple([shape[axis] for axis in axes]), tuple([steps[axis] for axis in axes]))


def along(axis: int, item: Any) -> tuple[Any, ...]:
    """The key that has `item` on one axis."""
    return (*(slice(None),) * axis, item, ...)


def lengths_of(shape: Any) -> Shape:
    if type(shape) in (tuple, list) or (not isinstance(shape, (int, numpy.integer)) and numpy.ndim(shape)):
        require(bool not in map(type, shape))
        return tuple(map(operator.index, shape))
    require(type(shape) is not bool)
    return (operator.index(shape),)


def is_dense(shape: Shape, steps: Shape) -> bool:
    """Whether the elements lie side by side in row-major order."""
    if steps == (1,) or (len(steps) == 2 and steps == (shape[1], 1)):
        return True
    expected = 1
    for length, step in zip(shape[::-1], steps[::-1], strict=True):
        if length != 1 and step != expected:
            return 0 in shape
        expected *= length
    return True


def memory_order(a: Any, order: str | None) -> Sequence[int] | None:
    """The axes, slowest first, of a new array like `a`. None stands for row-major order."""
    require(order in ("C", "F", "A", "K"))
    if order == "C" or a.ndim < 2:
        return None
    shape, steps, axes = a.shape, steps_of(a), range(a.ndim)
    if order == "F":
        return axes[::-1]
    if is_dense(shape, steps):
        return None
    if is_dense(shape[::-1], steps[::-1]):
        return axes[::-1]
    by_steps = sorted(axes, key=lambda axis: -abs(steps[axis]))
    return None if order == "A" or by_steps == list(axes) else by_steps


def empty_in_order(shape: Shape, dtype: Any, axes: Sequence[int] | None) -> Any:
    if axes is None:
        return empty(shape, dtype)
    return permuted(empty(tuple(shape[axis] for axis in axes), dtype), [axes.index(at) for at in range(len(axes))])


def _ghost(a: Any) -> NDArray[Any]:
    """It has the layout of the carrier, but elements of no bytes."""
    return as_strided(_NO_BYTES, a.shape, carrier_of(a)._steps)


def _like_ghost(a: Any, ghost: NDArray[Any], view: Any) -> Any:
    if isinstance(view, (list, tuple)):
        return type(view)(_like_ghost(a, ghost, each) for each in view)
    if view is ghost:
        return a
    require(isinstance(view, numpy.ndarray) and view.base is not None)
    offset = address_of(view) - address_of(ghost) if view.size else 0
    return strided(a, view.shape, view.strides, offset, view.flags.writeable)


def _by_ghost(original: Function) -> Function:
    """NumPy works out the view, and checks the arguments."""

    def view(a: Any, /, *args: Any, **kwargs: Any) -> Any:
        a = viewable(a)
        ghost = _ghost(a)
        return _like_ghost(a, ghost, original(ghost, *args, **kwargs))

    return compiles(original)(view)


for _name in """matrix_transpose rollaxis squeeze expand_dims split array_split hsplit vsplit dsplit unstack
    fliplr flipud rot90 diagonal""".split():
    _by_ghost(getattr(numpy, _name))
_by_ghost(sliding_window_view)
moveaxis = _by_ghost(numpy.moveaxis)
broadcast_to = _by_ghost(numpy.broadcast_to)


@compiles(numpy.transpose)
def transpose(a: Any, axes: Any = None) -> Any:
    a = viewable(a)
    axes = range(a.ndim)[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)
    require(len(axes) == a.ndim)
    return permuted(a, axes)


@compiles(numpy.swapaxes)
def _swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    axes = list(range(viewable(a).ndim))
    axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    return permuted(ours(a), axes)


@compiles(numpy.flip)
def flip(m: Any, axis: Any = None) -> Any:
    a = viewable(m)
    require(a.ndim)
    axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
    return a[tuple([slice(None, None, -1 if each in axes else 1) for each in range(a.ndim)])]


@compiles(numpy.reshape)
def reshape(a: Any, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> Any:
    is_plain = type(a) is q.Marked and type(shape) is tuple and order == "C" and copy is None
    if is_plain and type(view := q.reshape(a, shape)) is q.Marked:
        return view
    a, shape = viewable(a), lengths_of(shape)
    require(order in ("C", "F"))
    if order == "F":
        return transpose(reshape(transpose(a), shape[::-1], copy=copy))
    if -1 in shape:
        known = -math.prod(shape)
        require(known > 0 and shape.count(-1) == 1)
        shape = tuple(a.size // known if length == -1 else length for length in shape)
    require(math.prod(shape) == a.size and min(shape, default=0) >= 0 and is_stored(a.dtype, len(shape)))
    view = None if copy else need(q.reshape(carrier_of(a), shape))
    if view is None:
        require(copy is not False)
        a = copy_of(a)
        view = q.reshape(carrier_of(a), shape)
    return viewed(a, view)


@compiles(numpy.ravel)
def ravel(a: Any, order: str = "C") -> Any:
    if type(a) is q.Marked and order == "C":
        return q.reshape(a if is_dense(a.shape, a._steps) else a.copy(), (a.size,))
    a = viewable(a)
    require(order != "K" or min(steps_of(a), default=1) > 0)
    axes = memory_order(a, order)
    a = a if axes is None else permuted(a, axes)
    return reshape(a, (a.size,), copy=None if is_dense(a.shape, steps_of(a)) else True)


def at_least(a: Any, axes: int) -> Any:
    if a.ndim >= axes:
        return a
    leading = (None,) * (axes - a.ndim) if axes < 3 else (None,) * (2 - a.ndim)
    return a[(*leading, ..., None) if axes == 3 else (*leading, ...)]


def _offer_at_least(original: Function, axes: int) -> None:
    def widened(*arrays: Any) -> Any:
        results = tuple(at_least(viewable(a), axes) for a in arrays)
        return results[0] if len(results) == 1 else results

    compiles(original)(widened)


for _axes, _original in enumerate((numpy.atleast_1d, numpy.atleast_2d, numpy.atleast_3d), 1):
    _offer_at_least(_original, _axes)


@compiles(numpy.broadcast_arrays)
def _broadcast_arrays(*arrays: Any) -> tuple[Any, ...]:
    arrays = tuple(map(viewable, arrays))
    shape = numpy.broadcast_shapes(*(a.shape for a in arrays))
    return tuple(
        a if a.shape == shape else strided(a, shape, carrier_of(broadcast_to(a, shape))._steps) for a in arrays
    )


@compiles(as_strided)
def _as_strided(x: Any, shape: Any = None, strides: Any = None, *, writeable: bool = True) -> Any:
    x = viewable(x)
    require(not isinstance(x, Narrow))
    strides = carrier_of(x).strides if strides is None else lengths_of(strides)
    require(not any(stride % x.dtype.itemsize for stride in strides))
    steps = tuple(stride // carrier_of(x).dtype.itemsize for stride in strides)
    return strided(x, x.shape if shape is None else lengths_of(shape), steps, 0, writeable)


@compiles(numpy.real)
def real(val: Any) -> Any:
    return val._carrier[...] if isinstance(val, Complex) else val if isinstance(val, OURS) else ours(val)


@compiles(numpy.imag)
def imag(val: Any) -> Any:
    val = viewable(val)
    if isinstance(val, Complex):
        return val._planes()[1][...]
    zeros = empty(val.shape, val.dtype)
    assign(zeros, 0)
    carrier_of(zeros)._writable = False
    return zeros


@compiles(numpy.shape)
def _shape(a: Any) -> Shape:
    return ours(a).shape


@compiles(numpy.ndim)
def _ndim(a: Any) -> int:
    return a.ndim if isinstance(a, OURS) else numpy.ndim(a) if isinstance(a, (int, float)) else ours(a)


@compiles(numpy.size)
def _size(a: Any, axis: int | None = None) -> int:
    return ours(a).size if axis is None else ours(a).shape[axis]


@compiles(numpy.isscalar)
def _isscalar(element: Any) -> bool:
    return numpy.isscalar(element)  # Scalar passes for one of NumPy's.


def _offer_by_types(original: Function) -> None:
    """For a function that looks only at types."""

    def answer(*args: Any, **kwargs: Any) -> Any:
        require(not has_ours(list(kwargs.values())))
        return original(*(numpy.empty(0, x.dtype) if isinstance(x, OURS) else x for x in args), **kwargs)

    compiles(original)(answer)


for _name in ("result_type", "can_cast", "common_type", "iscomplexobj", "isrealobj"):
    _offer_by_types(getattr(numpy, _name))
