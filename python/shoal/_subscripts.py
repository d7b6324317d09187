"""NumPy's rules for what stands between square brackets."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _masks, _native


class Subscripts(NamedTuple):
    new_axes: list[int]
    items: list[int | range | _native.Expr]  # One for each axis, the new ones included.
    gives_view: bool  # Else NumPy would give a copy: one element, or those at arrays of positions.


def parse(key: Any, shape: tuple[int, ...], open_axes: int, lower: Callable[[Any], _native.Expr]) -> Subscripts:
    """`open_axes` has a bit for each axis that may be read outside. `lower` makes an expression of an operand."""
    given = key if isinstance(key, tuple) else (key,)
    ellipses = sum(item is Ellipsis for item in given)
    used = sum(map(_masks.count_axes, given))
    if ellipses > 1:
        raise IndexError("a subscript can have only one ellipsis")
    if used > len(shape):
        raise IndexError(f"{used} subscripts are too many for the shape {shape}")

    new_axes: list[int] = []
    items: list[int | range | _native.Expr] = []
    gap = 0
    for item in given if ellipses else (*given, ...):
        axis = len(items) - len(new_axes)
        if item is Ellipsis:
            gap = len(items)
            items += map(range, shape[axis : axis + len(shape) - used])
        elif item is None:
            new_axes.append(len(items))
            items.append(range(1))
        elif isinstance(item, slice):
            items.append(range(shape[axis])[item])
        elif _masks.is_mask(item):
            items += map(lower, _masks.positions_of(item, shape[axis : axis + np.ndim(item)]))
        else:
            items.append(_position(item, axis, shape[axis], bool(open_axes >> axis & 1), lower))

    if not any(isinstance(item, _native.Expr) and item.shape for item in items):
        has_axes = bool(ellipses) or any(isinstance(item, range) for item in items)
        return Subscripts(new_axes, items, has_axes and not any(isinstance(item, np.ndarray) for item in given))
    if used == len(shape) and 0 < gap < len(items) and not any(isinstance(x, range) for x in items[gap - 1 : gap + 1]):
        raise IndexError("an ellipsis of no axes can't stand between arrays of positions; leave it out")
    return Subscripts(new_axes, [_spread(item) for item in items], False)


def _position(
    item: Any, axis: int, length: int, is_open: bool, lower: Callable[[Any], _native.Expr]
) -> int | _native.Expr:
    if isinstance(item, (int, np.integer)) and not isinstance(item, bool):
        _check_inside(operator.index(item), axis, length)
        return operator.index(item) % length
    if isinstance(item, (list, tuple, range, np.ndarray)):
        host = np.asarray(item)
        if host.dtype.kind in "iu" or host.size == 0:
            for extreme in (host.min(), host.max()) if host.size > 0 and not is_open else ():
                _check_inside(int(extreme), axis, length)
            if host.ndim == 0:
                return _position(int(host), axis, length, is_open, lower)
            item = host.astype(np.int64) if host.dtype.kind == "u" or host.size == 0 else item
    positions = lower(item)
    if positions.dtype == _native.DType.bool:
        raise IndexError(f"a mask is an array of NumPy's or Shoal's, not {type(item).__name__}; use shoal.asarray")
    if positions.dtype not in (_native.DType.int32, _native.DType.int64):
        raise IndexError(f"a subscript must be an integer, not {positions.dtype.name}; use // or astype(int)")
    if is_open or not positions.shape:  # The index of a loop never counts from the end.
        return positions
    is_negative = _native.less(positions, _native.Expr.of_int(0))
    return _native.where(is_negative, _native.add(positions, _native.Expr.of_int(length)), positions)


def _check_inside(position: int, axis: int, length: int) -> None:
    if not -length <= position < length:
        raise IndexError(f"index {position} is outside axis {axis}, which has length {length}")


def _spread(item: int | range | _native.Expr) -> range | _native.Expr:
    """Beside an array of positions, a single one counts as an array too, which settles the order of the axes."""
    if isinstance(item, range):
        return item
    position = _native.Expr.of_int(item) if isinstance(item, int) else item
    return position if position.shape else position.select([0], [range(1)])
