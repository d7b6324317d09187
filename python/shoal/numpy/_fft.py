"""numpy.fft, by pocketfft on a CPU and cuFFT on CUDA. What is queued runs before each transform."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from .. import _queue as q
from .._native import Error
from ._fallback import Function, compiles
from ._kinds import COMPLEX, FLOAT64, PART, Complex, DType, Shape, assign, empty, ours, planes_of, require
from ._layout import roll
from ._reductions import as_inexact, axes_of
from ._small import on_small
from ._views import flip, permuted

_MOST_AXES = 3  # cuFFT takes no more.


@functools.lru_cache(maxsize=16)
def _plans(batch: int, lengths: Shape, dtype: DType) -> Any:
    """None if the device has no FFT library."""
    try:
        return q.FourierPlans(q.device(), batch, lengths, PART.get(dtype, dtype) == FLOAT64, dtype in PART)
    except Error:
        return None


def _dense(shape: Shape, dtype: DType) -> tuple[Any, Any]:
    """A new array, and all of its store."""
    a = empty(shape, dtype)
    return a, a._pairs() if isinstance(a, Complex) else a


def _fill(target: Any, source: Any) -> None:
    """It crops the source, or pads it with zeros."""
    common = tuple(map(slice, map(min, target.shape, source.shape)))
    if target[common].shape != target.shape:
        assign(target, 0)
    assign(target[common], source[common])


def _make_hermitian(spectrum: Any, lengths: Shape) -> None:
    """Drops what the spectrum of no real array has. NumPy ignores that, but cuFFT's result would be undefined."""
    for mode in (0, lengths[-1] // 2) if lengths[-1] % 2 == 0 else (0,):
        for plane, sign in zip(planes_of(spectrum[..., mode : mode + 1]), (1, -1), strict=True):
            opposite = plane
            for axis in range(-len(lengths), -1):
                opposite = roll(flip(opposite, axis), 1, axis)
            plane[...] = 0.5 * (plane + sign * opposite)


def _scale(norm: str | None, is_forward: bool, cells: int) -> float:
    require(norm in (None, "backward", "forward", "ortho"))
    return 1 / math.sqrt(cells) if norm == "ortho" else 1 / cells if is_forward == (norm == "forward") else 1


def _transform(a: Any, s: Any, axes: Sequence[int], norm: str | None, is_real: bool, is_forward: bool) -> Any:
    a = as_inexact(a)
    axes = [normalize_axis_index(axis, a.ndim) for axis in axes]
    require(0 < len(set(axes)) == len(axes) <= _MOST_AXES and a.size)
    require(not (is_real and is_forward and isinstance(a, Complex)))
    order = [*(axis for axis in range(a.ndim) if axis not in axes), *axes]
    a, kept = permuted(a, order), a.ndim - len(axes)
    lengths = a.shape[kept:] if s is None else tuple(map(operator.index, s))
    if s is None and is_real and not is_forward:
        lengths = (*lengths[:-1], 2 * (lengths[-1] - 1))
    require(len(lengths) == len(axes) and min(lengths) > 1)

    part = PART.get(a.dtype, a.dtype)
    shape, dtype = (*a.shape[:kept], *lengths), part if is_real else COMPLEX[part]
    plans, scale = _plans(math.prod(shape[:kept]), lengths, dtype), _scale(norm, is_forward, math.prod(lengths))
    require(plans is not None)
    values, values_store = _dense(shape, dtype)
    spectrum, spectrum_store = _dense((*shape[:-1], shape[-1] // 2 + 1) if is_real else shape, COMPLEX[part])
    source, result = (values, spectrum) if is_forward else (spectrum, values)
    _fill(source, a)
    if is_real and not is_forward and q.device().name.startswith("cuda"):
        _make_hermitian(spectrum, lengths)
    plans.run(values_store, spectrum_store, is_forward)

    if scale == 1 and order == sorted(order):
        return result
    result = permuted(result, [order.index(axis) for axis in range(a.ndim)])
    scaled = empty(result.shape, result.dtype)
    for target, plane in zip(planes_of(scaled), planes_of(result), strict=True):
        target[...] = plane * scale
    return scaled


def _offer(name: str, is_real: bool, is_forward: bool) -> None:
    def along_one(a: Any, n: Any = None, axis: int = -1, norm: str | None = None) -> Any:
        return _transform(a, None if n is None else (n,), (axis,), norm, is_real, is_forward)

    def along_two(a: Any, s: Any = None, axes: Any = (-2, -1), norm: str | None = None) -> Any:
        return along_many(a, s, axes, norm)

    def along_many(a: Any, s: Any = None, axes: Any = None, norm: str | None = None) -> Any:
        require(s is None or axes is not None)
        return _transform(a, s, range(ours(a).ndim) if axes is None else axes, norm, is_real, is_forward)

    for suffix, compiled in (("", along_one), ("2", along_two), ("n", along_many)):
        original = getattr(numpy.fft, name + suffix)
        compiles(original)(_unless_small(original, compiled))


def _unless_small(original: Function, compiled: Function) -> Function:
    def transform(a: Any, *args: Any, **kwargs: Any) -> Any:
        result = on_small(lambda values: original(values, *args, **kwargs), (a,))
        return compiled(a, *args, **kwargs) if result is NotImplemented else result

    return transform


for _name in ("fft", "ifft", "rfft", "irfft"):
    _offer(_name, is_real="r" in _name, is_forward="i" not in _name)


def _shifted(x: Any, axes: Any, sign: int) -> Any:
    x = ours(x)
    axes = tuple(axes_of(tuple(axes) if type(axes) is list else axes, x))
    return roll(x, tuple(sign * (x.shape[axis] // 2) for axis in axes), axes)


@compiles(numpy.fft.fftshift)
def _fftshift(x: Any, axes: Any = None) -> Any:
    return _shifted(x, axes, 1)


@compiles(numpy.fft.ifftshift)
def _ifftshift(x: Any, axes: Any = None) -> Any:
    return _shifted(x, axes, -1)
