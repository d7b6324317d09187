"""diff and gradient, with NumPy's order of operations."""

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from ._fallback import compiles
from ._kinds import BOOL, FLOAT64, OURS, assign, converted, copy_of, empty, operand, ours, readable, require
from ._layout import concatenate
from ._reductions import as_inexact, axes_of
from ._views import along, broadcast_to

_ABSENT: Any = object()


@compiles(numpy.diff)
def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = _ABSENT, append: Any = _ABSENT) -> Any:
    a = ours(a)
    axis = normalize_axis_index(axis, a.ndim)
    require(n > 0)
    if prepend is not _ABSENT or append is not _ABSENT:
        edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        pieces = [readable(piece) for piece in (prepend, a, append) if piece is not _ABSENT]
        a = concatenate([piece if piece.shape else broadcast_to(copy_of(piece), edge) for piece in pieces], axis)
    high, low = along(axis, slice(1, None)), along(axis, slice(-1))
    for _ in range(n):
        a = a[high] != a[low] if a.dtype == BOOL else a[high] - a[low]
    return a


def _spacing(given: Any, length: int) -> Any:
    """One number, or the distances between the coordinates if they are uneven."""
    given = operand(given)
    if not isinstance(given, OURS) or not given.shape:
        return given
    require(given.shape == (length,) and given.dtype.kind in "if")
    given = given if given.dtype.kind == "f" else converted(given, FLOAT64)
    distances = given[1:] - given[:-1]
    return distances[0] if (distances == distances[0]).all() else distances


def _slope(f: Any, axis: int, dx: Any, edge_order: int) -> Any:
    def at(first: int | None, end: int | None = None, of: Any = f) -> Any:
        return of[along(axis, slice(first, end))]

    result = empty(f.shape, f.dtype)
    if isinstance(dx, OURS) and dx.shape:
        require(edge_order == 1)
        low, high = (each[(..., *(None,) * (f.ndim - 1 - axis))] for each in (dx[:-1], dx[1:]))
        inner = (
            -high / (low * (low + high)) * at(0, -2)
            + (high - low) / (low * high) * at(1, -1)
            + low / (high * (low + high)) * at(2)
        )
        first, last = dx[0], dx[-1]
    else:
        inner, first, last = (at(2) - at(0, -2)) / (2.0 * dx), dx, dx
    assign(at(1, -1, result), inner)
    if edge_order == 1:
        assign(at(0, 1, result), (at(1, 2) - at(0, 1)) / first)
        assign(at(-1, None, result), (at(-1) - at(-2, -1)) / last)
    else:
        assign(at(0, 1, result), -1.5 / dx * at(0, 1) + 2.0 / dx * at(1, 2) + -0.5 / dx * at(2, 3))
        assign(at(-1, None, result), 0.5 / dx * at(-3, -2) + -2.0 / dx * at(-2, -1) + 1.5 / dx * at(-1))
    return result


@compiles(numpy.gradient)
def _gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    require(ours(f).dtype != BOOL and edge_order in (1, 2))
    f = as_inexact(f)
    axes = axes_of(axis, f)
    require(axes and all(f.shape[each] > edge_order for each in axes))
    if len(varargs) < 2 and not (varargs and getattr(operand(varargs[0]), "shape", ())):
        varargs = (varargs or (1.0,)) * len(axes)
    spacings = [_spacing(given, f.shape[each]) for given, each in zip(varargs, axes, strict=True)]
    require(all(isinstance(dx, OURS) or dx != 0 for dx in spacings))
    slopes = tuple(_slope(f, each, dx, edge_order) for each, dx in zip(axes, spacings, strict=True))
    return slopes[0] if len(slopes) == 1 else slopes
