"""Masks and arrays of indices. Where they allow it, they become `where` and slices, which are stencils."""

import math
import operator
from typing import Any, NamedTuple

import numpy
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from .. import _queue as q
from ._creation import array, as_element, positions
from ._fallback import compiles
from ._kinds import (
    BOOL,
    INT32,
    INT64,
    NUMBERS,
    OURS,
    WIDE,
    Narrow,
    Shape,
    as_type,
    by_planes,
    converted,
    copied_in,
    copy_of,
    empty,
    host_view,
    need,
    ours,
    parts_of,
    planes_of,
    readable,
    require,
)
from ._selection import Mask, Selection, is_unsettled, remembered, state_of
from ._views import along, broadcast_to, is_dense, permuted, ravel, reshape

_ALL = slice(None)
_FEW = 1024  # Elements.
_MOST_RUNS = 32  # Of consecutive indices, each of which becomes a slice.
_SHORTEST_RUN = 32  # In elements, on average.


class Indexed(NamedTuple):
    """A native array under a key."""

    view: Any  # Under the key's slices, integers and new axes.
    indices: list[tuple[int, Any]]  # Each array of the key, after the first axis of the view that it covers.
    place: int  # Of the arrays' axes in the result.


def _item_of(item: Any) -> Any:
    if item is None or item is Ellipsis or type(item) in (slice, int):
        return item
    require(not isinstance(item, (bool, numpy.bool)))
    if isinstance(item, OURS):
        item = ours(item)
    elif type(item) in (list, tuple, range, numpy.ndarray):
        item = numpy.asarray(item, numpy.intp if type(item) is not numpy.ndarray and not item else None)
    else:
        return operator.index(item)
    require(item.dtype.kind in "iub" and item.dtype != numpy.uint64 and item.shape)
    return item


def _is_array(item: Any) -> bool:
    return isinstance(item, (numpy.ndarray, *OURS))


def _axes_under(item: Any) -> int:
    return 0 if item is None or item is Ellipsis else item.ndim if _is_array(item) and item.dtype == BOOL else 1


def _parse(a: Any, key: Any) -> Indexed:
    items = [_item_of(item) for item in (key if isinstance(key, tuple) else (key,))]
    unnamed = a.ndim - sum(map(_axes_under, items))
    ellipses = sum(item is Ellipsis for item in items)
    require(unnamed >= 0 and ellipses < 2)
    basic: list[Any] = []
    advanced: list[int] = []
    indices, axis, place = [], 0, 0
    for at, item in enumerate(items):
        # Beside an array, an integer counts as one too.
        if _is_array(item) or type(item) is int:
            place = place if advanced else axis
            advanced.append(at)
        if _is_array(item):
            indices.append((axis, item))
            basic += [_ALL] * _axes_under(item)
            axis += _axes_under(item)
        else:
            basic.append(item)
            axis += unnamed if item is Ellipsis else type(item) is not int
    require(indices)
    view = a[tuple(basic) if ellipses else (*basic, ...)]
    require(isinstance(view, q.Marked) and view.size)
    for axis, item in indices:
        require(item.dtype != BOOL or item.shape == view.shape[axis : axis + item.ndim])
    return Indexed(view, indices, place if advanced[-1] - advanced[0] < len(advanced) else 0)


def _lone_mask(indexed: Indexed) -> Any:
    (axis, item), *others = indexed.indices
    return readable(item) if not others and item.dtype == BOOL and axis == indexed.place else None


def _runs_of(indices: NDArray[Any], length: int) -> list[tuple[int, int]]:
    """The first index and the count of each run. Empty if they are many."""
    require(indices.size and indices.min() >= -length and indices.max() < length)
    indices = indices.astype(INT64) % length
    starts = [0, *(numpy.flatnonzero(numpy.diff(indices) != 1)[:_MOST_RUNS] + 1).tolist()]
    if len(starts) > _MOST_RUNS:
        return []
    return [(int(indices[start]), end - start) for start, end in zip(starts, [*starts[1:], indices.size], strict=True)]


def _runs(indexed: Indexed) -> list[tuple[int, int]]:
    (axis, item), *others = indexed.indices
    if others or item.ndim != 1 or item.dtype == BOOL or (q.is_recording() and isinstance(item, OURS)):
        return []
    length = indexed.view.shape[axis]
    elements = indexed.view.size // length * item.size
    if elements < _SHORTEST_RUN:
        return []
    runs = remembered(
        ("runs", state_of(item), length), lambda: _runs_of(host_view(item) if isinstance(item, OURS) else item, length)
    )
    return runs if len(runs) * _SHORTEST_RUN <= elements else []


def _flat_indices(indexed: Indexed) -> Any:
    """Into the axes that the arrays cover, taken as one."""
    flat: Any = None
    for axis, item in indexed.indices:
        length = math.prod(indexed.view.shape[axis : axis + _axes_under(item)])
        if item.dtype == BOOL:
            item = Mask(item).positions() if isinstance(item, OURS) else numpy.flatnonzero(item)
        elif isinstance(item, OURS):
            item = converted(item, INT64)
            if len(indexed.indices) > 1:
                q.check_indices(item, length)
                item = item % length
        else:
            require(item.size == 0 or (item.min() >= -length and item.max() < length))
            item = item.astype(INT64) % length
        flat = item if flat is None else flat * length + item
    return flat


def _as_rows(indexed: Indexed) -> tuple[Any, Shape, Any]:
    """The view with the arrays' axes first; its shape with those as one; the indices into that axis."""
    view = indexed.view
    covered = [axis + each for axis, item in indexed.indices for each in range(_axes_under(item))]
    others = [axis for axis in range(view.ndim) if axis not in covered]
    lengths = tuple(view.shape[axis] for axis in covered)
    key = ("flat", lengths, *(state_of(item) for _, item in indexed.indices))
    flat = remembered(key, lambda: _flat_indices(indexed))
    return permuted(view, covered + others), (math.prod(lengths), *(view.shape[axis] for axis in others)), flat


def _moved(a: Any, count: int, start: int, end: int) -> Any:
    """With the `count` axes at `start` moved to `end`."""
    others = [axis for axis in range(a.ndim) if not start <= axis < start + count]
    return a if start == end else permuted(a, [*others[:end], *range(start, start + count), *others[end:]])


def _as_native(key: Any) -> Any:
    if type(key) is numpy.ndarray and key.dtype in WIDE:
        return key.astype(INT64)
    return _item_of(key) if type(key) is list else key._values() if type(key) is Narrow else key


def _is_whole_mask(key: Any, a: Any) -> bool:
    return type(key) is q.Marked and key.dtype is BOOL and key.shape == a.shape and a.ndim > 0 and a.size > 0


def _is_few_rows(key: Any, a: Any) -> bool:
    """Too few to be worth a search for runs."""
    is_indices = type(key) in (q.Marked, numpy.ndarray) and key.dtype in (INT64, INT32) and key.ndim and a.ndim
    return is_indices and 0 < key.size * a.size <= _FEW * a.shape[0] and (type(key) is q.Marked or not q.is_recording())


def _is_points(key: Any, a: Any) -> bool:
    """One array of indices for each axis of a dense array."""
    if type(key) is not tuple or not 1 < len(key) == a.ndim or not a.size or not is_dense(a.shape, a._steps):
        return False
    return all(type(item) is q.Marked and item.dtype.kind == "i" and item.ndim for item in key)


def _flat_points(key: Any, a: Any) -> Any:
    return remembered(
        ("flat", a.shape, *map(state_of, key)), lambda: _flat_indices(Indexed(a, list(enumerate(key)), 0))
    )


def get(a: Any, key: Any) -> Any:
    """a[key] of a native array."""
    key = _as_native(key)
    if _is_whole_mask(key, a):
        return Selection(a.copy(), Mask(key), 0)
    if _is_few_rows(key, a):
        return need(q.take(a, key))
    if _is_points(key, a):
        return need(q.take(ravel(a), _flat_points(key, a)))
    indexed = _parse(a, key)
    view, axis = indexed.view, indexed.indices[0][0]
    if (mask := _lone_mask(indexed)) is not None:
        return Selection(q.Marked.copy(view), Mask(mask), axis)
    if runs := _runs(indexed):
        length, count = view.shape[axis], sum(count for _, count in runs)
        if len(runs) == 2 and sum(runs[0]) == length and runs[1][0] == 0:
            first = runs[0][0]
            result = need(q.window(view, axis, first - length * (2 * first > length), count, "wrap"))
        else:
            result, start = empty((*view.shape[:axis], count, *view.shape[axis + 1 :]), a.dtype), 0
            for first, count in runs:
                result[along(axis, slice(start, start := start + count))] = view[
                    along(axis, slice(first, first + count))
                ]
        return _moved(result, 1, axis, indexed.place)
    rows, shape, flat = _as_rows(indexed)
    return _moved(need(q.take(reshape(rows, shape), flat)), flat.ndim, 0, indexed.place)


def as_value(value: Any, dtype: Any) -> Any:
    """What is assigned, as a number of `dtype` or an array."""
    if isinstance(value, OURS):
        return ours(value)
    if isinstance(value, NUMBERS):
        return as_element(value, dtype)
    return readable(array(value, dtype) if type(value) in (list, tuple, range) else value)


def _fitted(value: Any, shape: Shape, count: int, start: int, end: int) -> Any:
    """The value in the shape that it is assigned to, with the arrays' axes moved from `start` to `end`."""
    if not isinstance(value, q.Marked) or not value.shape:
        return value
    return _moved(broadcast_to(value, shape), count, start, end)


def _put_masked(indexed: Indexed, mask: Any, value: Any) -> bool:
    view, axis = indexed.view, indexed.indices[0][0]
    after = view.ndim - axis - mask.ndim
    if is_unsettled(value) and value._fits(view.shape, Mask(mask), axis):
        value = converted(value._whole, view.dtype)
    else:
        (value,) = parts_of(as_value(value, view.dtype), view.dtype)
        if value.ndim > after:
            if value.shape[-after - 1] != 1 or value.ndim > axis + 1 + after:
                return False
            split = value.ndim - after - 1
            value = reshape(value, (*value.shape[:split], *(1,) * mask.ndim, *value.shape[split + 1 :]))
    need(q.apply("where", mask[(..., *(None,) * after)], value, view, out=view))
    return True


def put(a: Any, key: Any, value: Any, adds: bool = False) -> None:
    """a[key] = value of a native array, or add.at."""
    require(a._writable)
    key = _as_native(key)
    if type(value) in (int, float):
        value = as_element(value, a.dtype)
    is_number = type(value) is a.dtype.type
    if not adds and _is_whole_mask(key, a):
        if is_number or (is_unsettled(value) and value.dtype is a.dtype and value._fits(a.shape, Mask(key), 0)):
            need(q.apply("where", key, value if is_number else value._whole, a, out=a))
            return
    elif is_number or (type(value) is q.Marked and value.dtype is a.dtype):
        if _is_few_rows(key, a):
            return need(q.put(a, key, value, adds))
        if _is_points(key, a):
            return need(q.put(ravel(a), _flat_points(key, a), value, adds))
    indexed = _parse(a, key)
    view, axis, place = indexed.view, indexed.indices[0][0], indexed.place
    if not adds and (mask := _lone_mask(indexed)) is not None and _put_masked(indexed, mask, value):
        return
    (value,) = parts_of(as_value(value, a.dtype), a.dtype)
    if isinstance(value, q.Marked) and q.same_store(value, a):
        value = q.Marked.copy(value)
    if not adds and (runs := _runs(indexed)):
        others = (*view.shape[:axis], *view.shape[axis + 1 :])
        value = _fitted(value, (*others[:place], sum(count for _, count in runs), *others[place:]), 1, place, axis)
        start = 0
        for first, count in runs:
            part = value[along(axis, slice(start, start := start + count))] if value.shape else value
            view[along(axis, slice(first, first + count))] = part
        return
    rows, shape, flat = _as_rows(indexed)
    value = _fitted(value, (*shape[1 : 1 + place], *flat.shape, *shape[1 + place :]), flat.ndim, place, 0)
    target = reshape(rows, shape)
    need(q.put(target, flat, value, adds))
    if not q.same_store(target, rows):
        rows[...] = reshape(target, rows.shape)


def get_of_selection(selection: Selection, key: Any) -> Selection:
    """Indices into the other axes leave it unsettled, as in `f[solid][:, opposite]`."""
    require(is_unsettled(selection) and type(key) is tuple and len(key) == 2 == selection.ndim)
    own, other = key[selection._axis], _item_of(key[1 - selection._axis])
    require(type(own) is slice and own == _ALL and _is_array(other) and other.ndim == 1 and other.dtype != BOOL)
    return selection._like(get(selection._whole, (other, ...) if selection._axis else (..., other)))


@compiles(numpy.take)
def _take(a: Any, indices: Any, axis: int | None = None) -> Any:
    a, indices = ours(a), _item_of(indices)
    a, axis = (ravel(a), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))
    if type(indices) is int:
        return copy_of(a[along(axis, indices)]) if a.ndim > 1 else a[indices]
    require(_is_array(indices) and indices.dtype != BOOL)
    return by_planes(a, lambda plane: get(plane, along(axis, indices)))


@compiles(numpy.take_along_axis)
def _take_along_axis(arr: Any, indices: Any, axis: int = -1) -> Any:
    a, indices = ours(arr), ours(indices)
    axis = normalize_axis_index(axis, a.ndim)
    require(indices.ndim == a.ndim and indices.dtype != BOOL)
    lines = (tuple(length if at == each else 1 for at, length in enumerate(a.shape)) for each in range(a.ndim))
    key = tuple(indices if each == axis else positions(shape, each) for each, shape in enumerate(lines))
    return by_planes(a, lambda plane: get(plane, key))


@compiles(numpy.bincount)
def _bincount(x: Any, /, weights: Any, minlength: int = 0) -> Any:
    x, weights = ours(x), as_type(ours(weights), numpy.dtype(float))
    require(x.ndim == 1 and x.shape == weights.shape and x.dtype.kind == "i" and operator.index(minlength) >= 0)
    low, high = remembered(("range", state_of(x)), lambda: (int(x.min()), int(x.max())))
    require(low >= 0)
    (result,) = planes_of(copied_in(numpy.zeros(max(high + 1, minlength))))
    put(result, x, weights, adds=True)
    return result
