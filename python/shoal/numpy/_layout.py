"""Functions that move elements into a new array: joins, rolls, padding and repeats."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from .. import _queue as q
from ._creation import as_element, as_readable, positions
from ._fallback import compiles, has_ours, shortcut
from ._kinds import (
    NUMBERS,
    OURS,
    assembled,
    assign,
    by_planes,
    copy_of,
    empty,
    is_traced,
    need,
    operand,
    ours,
    parts_of,
    planes_of,
    require,
    where,
)
from ._views import along, at_least, lengths_of, ravel, reshape, transpose

_MOST_PIECES = 256  # Each takes a statement.
_MOST_INTERLEAVED = 8


def _pieces(arrays: Any) -> list[Any]:
    require(isinstance(arrays, OURS) or type(arrays) in (list, tuple))
    require(len(arrays) <= _MOST_PIECES or is_traced())
    arrays = list(arrays)
    require(q.Marked in map(type, arrays) or has_ours(arrays))
    return list(map(as_readable, arrays))


def _joined(pieces: Sequence[Any], axis: int, dtype: DTypeLike | None = None) -> Any:
    first, common = pieces[0].shape, pieces[0].dtype
    axis = normalize_axis_index(axis, len(first))
    before, after, ends = first[:axis], first[axis + 1 :], [0]
    for piece in pieces:
        shape = piece.shape
        require(shape == (*before, shape[axis], *after))
        ends.append(ends[-1] + shape[axis])
        common = common if piece.dtype is common else numpy.promote_types(common, piece.dtype)
    if dtype is not None:
        require(all(numpy.can_cast(piece.dtype, dtype, "same_kind") for piece in pieces))
    result = empty((*before, ends[-1], *after), common if dtype is None else numpy.dtype(dtype))
    others = (slice(None),) * axis
    for at, piece in enumerate(pieces):
        result[*others, ends[at] : ends[at + 1]] = piece
    return result


def _as_array(piece: Any) -> Any:
    return copy_of(piece) if isinstance(piece, q.Scalar) else piece


@compiles(numpy.concatenate)
def concatenate(arrays: Any, /, axis: int | None = 0, *, dtype: DTypeLike | None = None) -> Any:
    pieces = _pieces(arrays)
    if axis is None:
        require(not any(type(each) in (int, float, complex) for each in arrays))  # These would be weak.
        return _joined([ravel(_as_array(piece)) for piece in pieces], 0, dtype)
    return _joined(pieces, axis, dtype)


@compiles(numpy.stack)
def stack(arrays: Any, axis: int = 0, *, dtype: DTypeLike | None = None) -> Any:
    pieces = _pieces(arrays)
    (shape,) = {piece.shape for piece in pieces}
    axis = normalize_axis_index(axis, len(shape) + 1)
    common = functools.reduce(numpy.promote_types, {piece.dtype for piece in pieces})
    require(dtype is None or numpy.can_cast(common, dtype, "same_kind"))
    result = empty((*shape[:axis], len(pieces), *shape[axis:]), common if dtype is None else numpy.dtype(dtype))
    for at, piece in enumerate(pieces):
        assign(result[along(axis, at)], piece)
    return result


def _widened(arrays: Any, axes: int) -> list[Any]:
    return [at_least(_as_array(piece), axes) for piece in _pieces(arrays)]


@compiles(numpy.hstack)
def _hstack(tup: Any, *, dtype: DTypeLike | None = None) -> Any:
    pieces = _widened(tup, 1)
    return _joined(pieces, 0 if pieces[0].ndim == 1 else 1, dtype)


@compiles(numpy.vstack)
def _vstack(tup: Any, *, dtype: DTypeLike | None = None) -> Any:
    return _joined(_widened(tup, 2), 0, dtype)


@compiles(numpy.dstack)
def _dstack(tup: Any) -> Any:
    return _joined(_widened(tup, 3), 2)


@compiles(numpy.column_stack)
def _column_stack(tup: Any) -> Any:
    return _joined([piece if piece.ndim > 1 else transpose(at_least(piece, 2)) for piece in _widened(tup, 1)], 1)


@compiles(numpy.append)
def _append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate(_pieces((arr, values)), axis)


@compiles(numpy.insert)
def _insert(arr: Any, obj: int, values: Any, axis: int | None = None) -> Any:
    a, axis = (ravel(arr), 0) if axis is None else (ours(arr), normalize_axis_index(axis, ours(arr).ndim))
    require(type(obj) is int and abs(obj) <= a.shape[axis] and getattr(operand(values), "ndim", 0) < a.ndim)
    new = empty((*a.shape[:axis], 1, *a.shape[axis + 1 :]), a.dtype)
    new[along(axis, 0)] = values
    return _joined([a[along(axis, slice(obj))], new, a[along(axis, slice(obj, None))]], axis)


@compiles(numpy.delete)
def _delete(arr: Any, obj: int, axis: int | None = None) -> Any:
    a, axis = (ravel(arr), 0) if axis is None else (ours(arr), normalize_axis_index(axis, ours(arr).ndim))
    require(type(obj) is int)
    place = range(a.shape[axis])[obj]
    return _joined([a[along(axis, slice(place))], a[along(axis, slice(place + 1, None))]], axis)


def join_items(items: Any, as_columns: bool) -> Any:
    """r_[items] or c_[items], of arrays and numbers."""
    require(type(items) is tuple and has_ours(items))
    given = [operand(item) for item in items]
    dtype = numpy.result_type(*(item.dtype if isinstance(item, OURS) else item for item in given))
    pieces = [item if isinstance(item, OURS) else as_element(item, dtype) for item in given]
    require(not as_columns or all(item.ndim < 3 for item in pieces))
    return _column_stack(pieces) if as_columns else _joined(_widened(pieces, 1), 0)


def _rolled(a: Any, distance: int, axis: int) -> Any:
    length = a.shape[axis]
    half = length // 2
    first = (half - distance) % length - half  # The nearest of the equal shifts, which is the smallest stencil.
    if isinstance(a, q.Marked):
        return need(q.window(a, axis, first, length, "wrap"))
    return by_planes(a, lambda plane: need(q.window(plane, axis, first, length, "wrap")))


@compiles(numpy.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = ours(a)
    require(a.size and a.ndim)
    if type(shift) in (int, numpy.int64) and type(axis) is int:
        return _rolled(a, int(shift), normalize_axis_index(axis, a.ndim))
    shifts = lengths_of(shift)
    if axis is None:
        return _rolled(a, sum(shifts), 0) if a.ndim == 1 else reshape(_rolled(ravel(a), sum(shifts), 0), a.shape)
    axes = lengths_of(axis)
    count = max(len(shifts), len(axes))
    require(shifts and axes and {len(shifts), len(axes)} <= {1, count})
    moves = zip(shifts * (count // len(shifts)), axes * (count // len(axes)), strict=True)
    for distance, each in moves:
        a = _rolled(a, distance, normalize_axis_index(each, a.ndim))
    return a


def _pairs(given: Any, axes: int) -> Sequence[Sequence[Any]]:
    """What is given for both ends of each axis."""
    if isinstance(given, NUMBERS):
        return [(given, given)] * axes
    is_spelt_out = type(given) in (list, tuple) and len(given) == axes
    if is_spelt_out and all(type(pair) in (list, tuple) and len(pair) == 2 for pair in given):
        return given
    return numpy.broadcast_to(numpy.asarray(given), (axes, 2)).tolist()


def _padded_axis(plane: Any, axis: int, before: int, after: int, mode: str, fills: Sequence[Any]) -> Any:
    length = plane.shape[axis]
    if mode == "reflect":
        require(max(before, after) < length)
        low, high = plane[along(axis, slice(1, before + 1))], plane[along(axis, slice(length - 1 - after, length - 1))]
        backwards = along(axis, slice(None, None, -1))
        return _joined([low[backwards], plane, high[backwards]], axis)
    if mode != "constant":
        require(mode == "edge" or max(before, after) <= length)
        return need(q.window(plane, axis, -before, before + length + after, mode))
    if fills[0].tobytes() == fills[1].tobytes():
        return need(q.window(plane, axis, -before, before + length + after, mode, fills[0].item()))
    plane = need(q.window(plane, axis, -before, before + length, mode, fills[0].item()))
    return need(q.window(plane, axis, 0, before + length + after, mode, fills[1].item()))


@compiles(numpy.pad)
def pad(array: Any, pad_width: Any, mode: str = "constant", **options: Any) -> Any:
    a = ours(array)
    require(mode in ("constant", "edge", "wrap", "symmetric", "reflect") and a.size and a.ndim)
    require(not options or (mode == "constant" and options.keys() == {"constant_values"}))
    widths, constants = _pairs(pad_width, a.ndim), _pairs(options.get("constant_values", 0), a.ndim)
    planes, is_new = planes_of(a), False
    for axis, (before, after) in enumerate(widths):
        require(type(before) is not bool and operator.index(before) >= 0 and operator.index(after) >= 0)
        if before or after:
            ends = [parts_of(as_element(value, a.dtype), a.dtype) for value in constants[axis]]
            planes = tuple(
                _padded_axis(plane, axis, int(before), int(after), mode, fills)
                for plane, *fills in zip(planes, *ends, strict=True)
            )
            is_new = True
    return assembled(a.dtype, planes) if is_new else copy_of(a)


shortcut(numpy.roll)
shortcut(numpy.pad)


@compiles(numpy.repeat)
def _repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a, repeats = ours(a), operator.index(repeats)
    require(repeats >= 0)
    a, axis = (ravel(a), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))
    before, length, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    result = empty((*before, length * repeats, *after), a.dtype)
    if length == 1:
        assign(result, a)
    elif repeats <= _MOST_INTERLEAVED:
        for first in range(repeats):
            assign(result[along(axis, slice(first, None, repeats))], a)
    else:
        assign(reshape(result, (*before, length, repeats, *after)), a[along(axis + 1, None)])
    return result


@compiles(numpy.tile)
def _tile(A: Any, reps: Any) -> Any:
    a, reps = _as_array(ours(A)), lengths_of(reps)
    require(min(reps, default=1) > 0 and a.size)
    a = a[(*(None,) * (len(reps) - a.ndim), ...)]
    reps = (1,) * (a.ndim - len(reps)) + reps
    result = empty(tuple(map(math.prod, zip(a.shape, reps, strict=True))), a.dtype)
    for axis, (length, times) in enumerate(zip(a.shape, reps, strict=True)):
        if length > 1 and times > 1:
            a = _wrapped_to(a, axis, length * times)
    assign(result, a)
    return result


def _wrapped_to(a: Any, axis: int, length: int) -> Any:
    return by_planes(a, lambda plane: need(q.window(plane, axis, 0, length, "wrap")))


@compiles(numpy.kron)
def _kron(a: Any, b: Any) -> Any:
    a, b = _pieces((a, b))
    require(a.ndim == b.ndim > 0 and b.size)
    for axis, times in enumerate(b.shape):
        a = _repeat(a, times, axis)
    return a * _tile(b, [whole // part for whole, part in zip(a.shape, b.shape, strict=True)])


def _triangle(m: Any, k: int, is_upper: bool) -> Any:
    m = ours(m)
    require(m.ndim >= 2)
    offset = positions(m.shape[-2:], 1) - positions(m.shape[-2:], 0)
    kept = offset >= operator.index(k) if is_upper else offset <= operator.index(k)
    return by_planes(m, lambda plane: where(kept, plane, plane.dtype.type(0)))


@compiles(numpy.triu)
def _triu(m: Any, k: int = 0) -> Any:
    return _triangle(m, k, True)


@compiles(numpy.tril)
def _tril(m: Any, k: int = 0) -> Any:
    return _triangle(m, k, False)
