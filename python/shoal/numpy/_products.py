"""Products that sum over a short axis, or over all of two arrays. The others are better left to BLAS."""

import math
import string
from collections.abc import Hashable, Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from .. import _queue as q
from ._elementwise import compute
from ._fallback import VERSIONS, compiles, has_ours
from ._kinds import BOOL, MOST_AXES, as_type, assign, carrier_of, copy_of, empty, is_traced, ours, readable, require
from ._layout import pad
from ._reductions import total
from ._views import moveaxis, ravel, strided

Labels = Sequence[Hashable]

_SHORT = 32
_FEWEST_PRODUCTS = 1024  # NumPy is done with fewer before the statements could be written.


def _operands(*given: Any) -> list[Any]:
    require(q.Marked in map(type, given) or has_ours(given))
    return list(map(readable, given))


def _aligned(a: Any, labels: Labels, order: Labels) -> Any:
    """A view with one axis for each label in `order`. A label that is repeated takes the diagonal."""
    shape, steps = dict.fromkeys(order, 1), dict.fromkeys(order, 0)
    for at, (label, length, step) in enumerate(zip(labels, a.shape, carrier_of(a)._steps, strict=True)):
        require(label not in labels[:at] or shape[label] == length)
        shape[label] = length
        steps[label] += step
    return strided(a, tuple(shape.values()), tuple(steps.values()))


def _contracted(arrays: Sequence[Any], labels: Sequence[Labels], kept: Labels, beats_blas: bool = False) -> Any:
    """The sum of the products over the labels that are not kept."""
    lengths: dict[Hashable, int] = {}
    for a, names in zip(arrays, labels, strict=True):
        for label, length in zip(names, a.shape, strict=True):
            lengths[label] = length if lengths.get(label, 1) == 1 else lengths[label]
    summed = [label for label in lengths if label not in kept]
    terms, products = math.prod(lengths[label] for label in summed), math.prod(lengths.values())
    largest = max(a.size for a in arrays)
    is_short = terms <= _SHORT and products <= _SHORT * largest
    is_worthwhile = is_short or terms == 1 or (products == largest and (beats_blas or not kept))
    require(is_traced() or (is_worthwhile and (products >= _FEWEST_PRODUCTS or not kept)))
    dtype = numpy.result_type(*(a.dtype for a in arrays))
    require(dtype != BOOL and products and len(lengths) <= MOST_AXES)
    order = [*summed, *kept] if terms <= _SHORT else [*kept, *summed]
    first, *others = (_aligned(as_type(a, dtype), names, order) for a, names in zip(arrays, labels, strict=True))
    product = math.prod(others, start=first)
    return total(product, tuple(map(order.index, summed)), dtype) if summed else product


@compiles(numpy.tensordot, numpy.linalg.tensordot)
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = _operands(a, b)
    if isinstance(axes, int):
        axes = range(-axes, 0), range(axes)
    left, right = (normalize_axis_tuple(each, x.ndim) for each, x in zip(axes, (a, b), strict=True))
    require([a.shape[axis] for axis in left] == [b.shape[axis] for axis in right])
    names = [left[right.index(axis)] if axis in right else a.ndim + axis for axis in range(b.ndim)]
    result = _contracted((a, b), (range(a.ndim), names), [at for at in (*range(a.ndim), *names) if at not in left])
    return result if result.shape else copy_of(readable(result))


def _over_last_axes(a: Any, b: Any, axis_of_b: int) -> Any:
    require(a.ndim and b.ndim and a.shape[-1] == b.shape[axis_of_b])
    if a.ndim == b.ndim == 1 and a.dtype.kind == b.dtype.kind == "f":
        return total(a * b)
    require(a.shape[-1] <= _SHORT or a.ndim == b.ndim == 1 or is_traced())
    left = [*range(a.ndim - 1), "summed"]
    right = ["summed" if axis == axis_of_b else a.ndim + axis for axis in range(b.ndim)]
    return _contracted((a, b), (left, right), [label for label in left + right if label != "summed"])


@compiles(numpy.dot)
def _dot(a: Any, b: Any) -> Any:
    a, b = _operands(a, b)
    return _over_last_axes(a, b, max(b.ndim - 2, 0))


@compiles(numpy.inner)
def _inner(a: Any, b: Any, /) -> Any:
    a, b = _operands(a, b)
    return _over_last_axes(a, b, b.ndim - 1)


def _conjugate(a: Any) -> Any:
    return compute(numpy.conjugate, a) if a.dtype.kind == "c" else a


@compiles(numpy.vdot)
def _vdot(a: Any, b: Any, /) -> Any:
    a, b = _operands(a, b)
    a, b = (a, b) if a.shape == b.shape else (ravel(a), ravel(b))
    require(a.shape == b.shape and a.ndim)
    return _contracted((_conjugate(a), b), [range(a.ndim)] * 2, ())


@compiles(numpy.linalg.matmul)
def matmul(a: Any, b: Any, /) -> Any:
    a, b = _operands(a, b)
    if a.ndim == 1 or b.ndim == 1:
        return _over_last_axes(a, b, max(b.ndim - 2, 0))
    require(a.ndim and b.ndim and a.shape[-1] == b.shape[-2])
    left, right = [*range(2 - a.ndim, 0), "row", "summed"], [*range(2 - b.ndim, 0), "summed", "column"]
    return _contracted((a, b), (left, right), [*range(2 - max(a.ndim, b.ndim), 0), "row", "column"])


@compiles(numpy.linalg.vecdot)
def vecdot(a: Any, b: Any, /) -> Any:
    a, b = _operands(a, b)
    require(a.shape[-1] == b.shape[-1])
    labels = [range(-a.ndim, 0), range(-b.ndim, 0)]
    return _contracted((_conjugate(a), b), labels, range(-max(a.ndim, b.ndim), -1), beats_blas=True)


def _labels_of(term: str, axes: int) -> list[Hashable]:
    """The axes of an ellipsis are numbered from its end."""
    before, dots, after = term.partition("...")
    unnamed = axes - len(before + after)
    require(set(before + after) <= set(string.ascii_letters) and unnamed >= 0 and (dots or not unnamed))
    return [*before, *range(-unnamed, 0), *after]


@compiles(numpy.einsum)
def _einsum(subscripts: str, /, *operands: Any, optimize: Any = False) -> Any:
    require(isinstance(subscripts, str))
    arrays = _operands(*operands)
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    labels = [_labels_of(term, a.ndim) for term, a in zip(inputs.split(","), arrays, strict=True)]
    every = [label for names in labels for label in names]
    if not arrow:
        output = "..." + "".join(sorted(each for each in every if isinstance(each, str) and every.count(each) == 1))
    unnamed = len({label for label in every if isinstance(label, int)})
    kept = _labels_of(output, len(output.replace("...", "")) + unnamed)
    require(len(set(kept)) == len(kept) and set(kept) <= set(every) and all(a.shape for a in arrays))
    if len(arrays) == 1 and set(kept) == set(every):
        return _aligned(ours(operands[0]), labels[0], kept)
    return _contracted(arrays, labels, kept, beats_blas=not optimize)


@compiles(numpy.outer)
def _outer(a: Any, b: Any) -> Any:
    a, b = _operands(a, b)
    return ravel(a)[:, None] * ravel(b)


@compiles(numpy.trace)
def _trace(a: Any, *, axis1: int = 0, axis2: int = 1) -> Any:
    return total(VERSIONS[numpy.diagonal](ours(a), 0, axis1, axis2), -1)


@compiles(numpy.cross)
def _cross(a: Any, b: Any, *, axis: int = -1) -> Any:
    a, b = (moveaxis(x, axis, -1) for x in _operands(a, b))
    require(a.shape[-1] == b.shape[-1] == 3 and (max(a.ndim, b.ndim) > 1 or is_traced()))
    dtype = numpy.result_type(a.dtype, b.dtype)
    a, b = as_type(a, dtype), as_type(b, dtype)
    result = empty(numpy.broadcast_shapes(a.shape, b.shape), dtype)
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        assign(result[..., i], a[..., j] * b[..., k] - a[..., k] * b[..., j])
    return moveaxis(result, -1, axis)


def _correlated(a: Any, weights: Any, mode: str) -> Any:
    taps = weights.shape[0]
    require(a.ndim == weights.ndim == 1 and 0 < taps <= a.size)
    require(is_traced() or (taps <= _SHORT and a.size >= _FEWEST_PRODUCTS))
    # Zeros beyond the ends would turn an infinite weight into NaN.
    require(
        mode == "valid" or (mode in ("same", "full") and q.glance(lambda: numpy.isfinite(numpy.asarray(weights)).all()))
    )
    margins = {"valid": (0, 0), "same": (taps // 2, (taps - 1) // 2), "full": (taps - 1, taps - 1)}[mode]
    dtype = numpy.result_type(a.dtype, weights.dtype)
    require(dtype.kind == "f")
    a, weights = pad(as_type(a, dtype), [margins]), as_type(weights, dtype)
    if taps > _SHORT:
        return total(VERSIONS[sliding_window_view](a, taps) * weights, -1)
    first, *others = (a[at : a.size - taps + 1 + at] * weights[at] for at in range(taps))
    return sum(others, first)


@compiles(numpy.correlate)
def _correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    a, v = _operands(a, v)
    return _correlated(a, v, mode)


@compiles(numpy.convolve)
def _convolve(a: Any, v: Any, mode: str = "full") -> Any:
    longer, shorter = sorted(_operands(a, v), key=lambda x: -x.size)
    return _correlated(longer, shorter[::-1], mode)
