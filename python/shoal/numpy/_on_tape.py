"""Functions that are left to NumPy, which is as quick, unless a gradient must pass through them."""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy

from .._gradients import stop_gradient
from ._creation import as_readable
from ._elementwise import compute
from ._fallback import ON_TAPE, VERSIONS, Function, has_ours, on_host
from ._kinds import FLOAT64, OURS, apply, as_type, assign, copy_of, finished, operand, require, where
from ._layout import concatenate
from ._products import matmul
from ._reductions import as_inexact, mean, total
from ._views import along, moveaxis, ravel


def _stands_for(*originals: Function) -> Callable[[Function], Function]:
    def offer(function: Function) -> Function:
        ON_TAPE.update(dict.fromkeys(originals, function))
        return function

    return offer


def _array(x: Any) -> Any:
    return copy_of(as_readable(x))


def _without_gradient(original: Function, *args: Any, **kwargs: Any) -> Any:
    def stopped(x: Any) -> Any:
        return stop_gradient(_array(x)) if has_ours(x) else x

    return on_host(original, list(map(stopped, args)), {name: stopped(x) for name, x in kwargs.items()})


def _moved(original: Function, arrays: Any, /, *args: Any, **kwargs: Any) -> Any:
    """For a function that only moves elements, or adds zeros. NumPy moves their numbers, which are then looked up."""
    pieces = [numpy.zeros(1, bool)]

    def numbered(x: Any) -> Any:
        if original is numpy.block and type(x) is list:
            return list(map(numbered, x))
        a, first = _array(x), sum(piece.size for piece in pieces)
        pieces.append(ravel(a))
        return numpy.arange(first, first + a.size).reshape(a.shape)

    numbers = _without_gradient(original, numbered(arrays), *args, **kwargs)
    return concatenate(pieces)[numbers]


_original: Function
# These give positions, which have no gradient to lose.
for _original in (numpy.argsort, numpy.argpartition, numpy.searchsorted, numpy.digitize):
    ON_TAPE[_original] = functools.partial(_without_gradient, _original)
for _original in (numpy.repeat, numpy.resize, numpy.delete, numpy.diag, numpy.diagflat, numpy.block):
    ON_TAPE[_original] = functools.partial(_moved, _original)


@_stands_for(numpy.take)
def _take(a: Any, indices: Any, axis: int | None = None, mode: str = "raise") -> Any:
    a = _array(a)
    cells = numpy.arange(a.size if axis is None else a.shape[axis])
    return VERSIONS[numpy.take](a, _without_gradient(numpy.take, cells, indices, mode=mode), axis)


@_stands_for(numpy.fill_diagonal)
def _fill_diagonal(a: Any, val: Any) -> None:
    require(isinstance(a, OURS) and a.ndim == 2 and numpy.shape(val) in ((), (min(a.shape),)))
    cells = numpy.arange(min(a.shape))
    a[cells, cells] = val


@_stands_for(numpy.mean)
def _mean(a: Any, axis: int | None = None, **options: Any) -> Any:
    require(options.keys() == {"where"})
    a = as_inexact(_array(a))
    counts = VERSIONS[numpy.broadcast_to](_array(options["where"]), a.shape)
    return total(VERSIONS[numpy.where](counts, a, 0), axis) / total(as_type(counts, a.dtype), axis)


@_stands_for(numpy.bincount)
def _bincount(x: Any, /, weights: Any, minlength: int = 0) -> Any:
    return VERSIONS[numpy.bincount](_array(x), _array(weights), minlength)


@_stands_for(numpy.pad)
def _pad(array: Any, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Any:
    if mode != "constant":
        require(mode in ("edge", "wrap", "symmetric", "reflect"))
        return _moved(numpy.pad, array, pad_width, mode)
    a, fill = _array(array), operand(constant_values)
    require(isinstance(fill, OURS) and not fill.shape)
    is_inside = VERSIONS[numpy.pad](_array(numpy.ones(a.shape, bool)), pad_width)
    return where(is_inside, VERSIONS[numpy.pad](a, pad_width), as_type(fill, a.dtype))


def _along_last(a: Any, axis: int | None) -> Any:
    return ravel(_array(a)) if axis is None else moveaxis(_array(a), axis, -1)


@_stands_for(numpy.sort)
def _sort(a: Any, axis: int | None = -1, kind: str | None = None) -> Any:
    a, axis = (_along_last(a, None), 0) if axis is None else (_array(a), axis)
    return VERSIONS[numpy.take_along_axis](a, _without_gradient(numpy.argsort, a, axis, kind), axis)


@_stands_for(numpy.quantile)
def _quantile(a: Any, q: float, axis: int | None = None) -> Any:
    require(isinstance(q, (int, float)) and 0 <= q <= 1)
    a = _sort(as_inexact(_along_last(a, axis)))
    whole, part = divmod(q * (a.shape[-1] - 1), 1)
    low, last = a[..., int(whole)], a[..., -1]
    between = low + part * (a[..., int(whole) + 1] - low) if part else low
    return finished(where(last != last, last, between))


ON_TAPE[numpy.median] = lambda a, axis=None: _quantile(a, 0.5, axis)
ON_TAPE[numpy.percentile] = lambda a, q, axis=None: _quantile(a, q / 100, axis)


def _scan(ufunc: numpy.ufunc, a: Any, axis: int | None = 0) -> Any:
    """Each round doubles the elements that one has taken in."""
    a, axis = (_along_last(a, None), 0) if axis is None else (_array(a), range(_array(a).ndim)[axis])
    for reach in itertools.takewhile(lambda n: n < a.shape[axis], (2**n for n in itertools.count())):
        later = a[along(axis, slice(reach, None))]
        assign(later, compute(ufunc, a[along(axis, slice(-reach))], later))
    return a


for _ufunc in (numpy.multiply, numpy.maximum, numpy.minimum):
    ON_TAPE[_ufunc.accumulate] = functools.partial(_scan, _ufunc)
ON_TAPE[numpy.cumprod] = lambda a, axis=None: _scan(numpy.multiply, a, axis)
ON_TAPE[numpy.prod] = lambda a, axis=None: finished(copy_of(_scan(numpy.multiply, _along_last(a, axis), -1)[..., -1]))


@_stands_for(numpy.average)
def _average(a: Any, axis: int | None = None, weights: Any = None) -> Any:
    a, weights = _array(a), _array(weights)
    if weights.shape == a.shape:
        weights = _along_last(weights, axis)
    else:
        require(axis is not None and weights.shape == (a.shape[operator.index(axis)],))  # type: ignore[arg-type]
    return total(_along_last(a, axis) * weights, -1) / total(weights, -1)


@_stands_for(numpy.cov)
def _cov(m: Any, y: Any = None) -> Any:
    rows = as_type(VERSIONS[numpy.vstack]([_array(each) for each in (m, y) if each is not None]), FLOAT64)
    require(rows.ndim == 2)
    rows = rows - mean(rows, 1, keepdims=True)
    return VERSIONS[numpy.squeeze](matmul(rows, rows.T) / (rows.shape[1] - 1))


@_stands_for(numpy.corrcoef)
def _corrcoef(x: Any, y: Any = None) -> Any:
    covariance = _cov(x, y)
    require(covariance.ndim == 2)
    deviations = apply("sqrt", covariance.diagonal())
    return covariance / deviations[:, None] / deviations


@_stands_for(numpy.linspace)
def _linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    start, stop = operand(start), operand(stop)
    require(not numpy.shape(start) and not numpy.shape(stop))
    shares = _array(numpy.linspace(0, 1, num, endpoint, dtype=(stop - start).dtype))
    return start + shares * (stop - start)


@_stands_for(numpy.interp)
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    x, xp, fp = (as_type(_array(each), FLOAT64) for each in (x, xp, fp))
    require(xp.ndim == 1 and xp.shape == fp.shape and xp.size > 1)
    after = VERSIONS[numpy.clip](_without_gradient(numpy.searchsorted, xp, ravel(x), "right"), 1, xp.size - 1)
    at, low, high = ravel(x), xp[after - 1], xp[after]
    inside = fp[after - 1] + (fp[after] - fp[after - 1]) / (high - low) * (at - low)
    inside = where(at >= xp[-1], fp[-1], inside)
    left, right = (fp[end] if given is None else operand(given) for end, given in ((0, left), (-1, right)))
    return finished(where(at < xp[0], left, where(at > xp[-1], right, inside)).reshape(x.shape))


@_stands_for(numpy.polyval)
def _polyval(p: Any, x: Any) -> Any:
    x = _array(x)
    return functools.reduce(lambda value, term: value * x + term, _array(p), VERSIONS[numpy.zeros_like](x))


@_stands_for(numpy.logaddexp)
def _logaddexp(x: Any, y: Any) -> Any:
    x, y = operand(x), operand(y)
    return apply("maximum", x, y) + compute(numpy.log1p, apply("exp", apply("minimum", x, y) - apply("maximum", x, y)))


@_stands_for(numpy.linalg.inv)
def _inv(a: Any) -> Any:
    a = _array(a)
    inverse = _without_gradient(numpy.linalg.inv, a)
    # What is taken off is 0, but has the derivative.
    return inverse - matmul(matmul(inverse, a - stop_gradient(a)), inverse)


@_stands_for(numpy.linalg.solve)
def _solve(a: Any, b: Any) -> Any:
    a, b = _array(a), _array(b)
    require(a.ndim == 2)
    x, inverse = _without_gradient(numpy.linalg.solve, a, b), _without_gradient(numpy.linalg.inv, a)
    residual = b - matmul(a, x)
    return x + matmul(inverse, residual - stop_gradient(residual))
