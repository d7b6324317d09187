"""What a mask selects. Its length depends on the data, so it is kept on the whole grid for as long as possible.

Then `u[wet] += dt * f[wet]` is `u[...] = where(wet, u + dt * f, u)`, which waits for nothing and is a stencil.
"""

from __future__ import annotations

import collections
import hashlib
import weakref
from collections.abc import Callable, Hashable
from typing import Any

import numpy

from .. import _queue as q
from ._fallback import compiles
from ._kinds import BOOL, INT64, Deferred, DType, Shape, copied_in, host_view, need, require
from ._views import permuted, reshape

_MOST_REMEMBERED = 32
_MOST_SEARCHED = 128  # Elements, among which NumPy may as well find the true ones at once.
# A selection holds a whole grid, so one that outlives this many others is settled.
_MOST_UNSETTLED = 32

_remembered: collections.OrderedDict[Hashable, Any] = collections.OrderedDict()
_recent: collections.deque[weakref.ref[Deferred]] = collections.deque()


def state_of(a: Any) -> Hashable | None:
    """Equal for two arrays only if their elements are. None if that can't be told."""
    if not isinstance(a, q.Marked):
        return None
    if a._stamp is not None:
        return a._stamp, a._offset, a.shape, a._steps
    # NumPy may write it unseen. A tape would keep what is made of it anew in each step, so there it is worth a look.
    if not q.is_taping() or q.is_recording():
        return None
    return a.dtype, a.shape, hashlib.sha256(host_view(a).tobytes()).digest()


def remembered(key: tuple[Hashable, ...], compute: Callable[[], Any]) -> Any:
    """So that masks and indices which do not change are read only once. A key with None in it matches nothing."""
    if None in key or q.is_recording():
        return compute()
    value = _remembered.pop(key, None)
    _remembered[key] = value = compute() if value is None else value
    while len(_remembered) > _MOST_REMEMBERED:
        _remembered.popitem(last=False)
    return value


def _note_unsettled(new: Deferred) -> None:
    _recent.append(weakref.ref(new))
    if len(_recent) > _MOST_UNSETTLED and (oldest := _recent.popleft()()) is not None and not q.is_recording():
        oldest._settled()


class Mask:
    """A mask as it was when it was used."""

    __slots__ = ("_positions", "state", "values")

    def __init__(self, values: Any) -> None:
        self.state, copy = state_of(values), lambda: q.Marked.copy(values)
        self.values = copy() if values._stamp is not None else remembered(("mask", self.state), copy)
        self._positions = None

    def equals(self, other: Mask) -> bool:
        if self is other or (self.state is not None and self.state == other.state):
            return True
        return self.values.shape == other.values.shape and not q.reduce("sum", self.values != other.values, None)

    def positions(self) -> Any:
        """In row-major order."""
        if self._positions is None:
            self._positions = remembered(
                ("true", self.state), lambda: copied_in(numpy.flatnonzero(host_view(self.values)))
            )
        return self._positions


class Selection(Deferred):
    """The elements of `_whole` where the mask is true. The mask covers the axes from `_axis` on."""

    __slots__ = ("_array", "_axis", "_mask", "_whole", "dtype")
    _array: Any

    def __init__(self, whole: Any, mask: Mask, axis: int) -> None:
        self._whole, self._mask, self._axis, self._array = whole, mask, axis, None
        self.dtype: DType = whole.dtype
        _note_unsettled(self)

    @property
    def shape(self) -> Shape:
        return self._settled().shape

    @property
    def ndim(self) -> int:
        return self._array.ndim if self._whole is None else self._whole.ndim - self._mask.values.ndim + 1

    def _settled(self) -> Any:
        whole, mask, axis = self._whole, self._mask, self._axis
        if whole is not None:
            end = axis + mask.values.ndim
            rows = permuted(whole, [*range(axis, end), *range(axis), *range(end, whole.ndim)])
            taken = need(q.take(reshape(rows, (mask.values.size, *rows.shape[end - axis :])), mask.positions()))
            self._array = permuted(taken, [*range(1, axis + 1), 0, *range(axis + 1, taken.ndim)]) if axis else taken
            self._whole = self._mask = None  # type: ignore[assignment]
        return self._array

    def _spread_mask(self) -> Any:
        """The mask, to broadcast against the whole."""
        return self._mask.values[(..., *(None,) * (self._whole.ndim - self._axis - self._mask.values.ndim))]

    def _like(self, whole: Any) -> Selection:
        require(isinstance(whole, q.Marked))
        return Selection(whole, self._mask, self._axis)

    def _fits(self, shape: Shape, mask: Mask, axis: int) -> bool:
        return self._whole.shape == shape and self._axis == axis and self._mask.equals(mask)


class Places(Deferred):
    """One of the arrays that `nonzero` gives. As a key, all of them together stand for the mask."""

    __slots__ = ("_array", "_axis", "_mask")
    _array: Any
    _mask: Any
    dtype = INT64

    def __init__(self, mask: Mask, axis: int) -> None:
        self._mask, self._axis, self._array = mask, axis, None
        _note_unsettled(self)

    @property
    def shape(self) -> Shape:
        return self._settled().shape

    def _settled(self) -> Any:
        if (mask := self._mask) is not None:
            self._array = copied_in(numpy.unravel_index(host_view(mask.positions()), mask.values.shape)[self._axis])
            self._mask = None
        return self._array


@compiles(numpy.nonzero)
def nonzero(a: Any) -> tuple[Places, ...]:
    require(type(a) is q.Marked and a.ndim and a.size > _MOST_SEARCHED)
    mask = Mask(a if a.dtype == BOOL else a != 0)
    return tuple(Places(mask, axis) for axis in range(a.ndim))


def as_mask(key: Any, shape: Shape) -> Any:
    """The mask of this shape that the key stands for, or else the key."""
    items = key if type(key) is tuple else (key,)
    mask = items[0]._mask if items and type(items[0]) is Places else None
    if mask is None or mask.values.shape != shape or len(items) != len(shape):
        return key
    is_mask = all(type(x) is Places and x._mask is mask and x._axis == at for at, x in enumerate(items))
    return mask.values if is_mask else key


def is_unsettled(x: Any) -> bool:
    return type(x) is Selection and x._whole is not None


def on_whole(operands: Any) -> tuple[Selection, list[Any]] | None:
    """The operands on the whole grid, if all are numbers or alike selections, and the first of the latter."""
    first = next(filter(is_unsettled, operands), None)
    if first is None:
        return None
    wholes = []
    for x in operands:
        if is_unsettled(x) and x._fits(first._whole.shape, first._mask, first._axis):
            wholes.append(x._whole)
        elif isinstance(x, (q.Scalar, int, float, numpy.integer, numpy.floating, numpy.bool)):
            wholes.append(x)
        else:
            return None
    return first, wholes
