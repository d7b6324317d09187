"""Making arrays, and borrowing those of other libraries."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _dlpack, _native
from ._array import Array, Expr, Operand, dense_copy, lower, unmarked
from ._device import DeviceLike, native_device, stream_order
from ._dtypes import native_type
from ._host_arrays import note_wrapping, wrapped_anew
from ._host_values import agreed, unmasked

ShapeLike = int | Sequence[int]


def lengths_of(shape: ShapeLike) -> list[int]:
    lengths = [operator.index(length) for length in (shape if isinstance(shape, Sequence) else np.atleast_1d(shape))]
    if any(abs(length) >= 2**63 for length in lengths):
        raise ValueError(f"the lengths of the shape {tuple(lengths)} don't fit in 64 bits")
    return lengths


def _allocate(shape: ShapeLike, dtype: DTypeLike, device: _native.Device) -> Array:
    return Array._of(_native.View.allocate(native_type(dtype), lengths_of(shape), device))


def zeros(shape: ShapeLike, dtype: DTypeLike = np.float64, device: DeviceLike = None) -> Array:
    """A new array of zeros."""
    result = _allocate(shape, dtype, native_device(device))
    with stream_order:
        result._handle.fill_zero()
    return result


def full(shape: ShapeLike, value: Operand, dtype: DTypeLike | None = None, device: DeviceLike = None) -> Array:
    """A new array filled with `value`, and by default of its type."""
    if dtype is None:
        dtype = value.dtype if isinstance(value, Expr) else np.asarray(value).dtype
    result = _allocate(shape, dtype, native_device(device))
    result[...] = value
    return result


def uniform(shape: ShapeLike, seed: int, dtype: DTypeLike = np.float64, device: DeviceLike = None) -> Array:
    """A new array of random numbers in [0, 1), the same on every device."""
    if np.dtype(dtype).kind != "f":
        raise TypeError(f"uniform gives float32 or float64, not {np.dtype(dtype)}")
    result = _allocate(shape, dtype, native_device(device))
    with stream_order:
        result._handle.fill_uniform(operator.index(seed) % 2**64)
    return result


def noise(shape: ShapeLike, seed: int | Expr, dtype: DTypeLike = np.float64) -> Expr:
    """Random numbers in [0, 1), computed where they are used, and the same on every device.

    `seed` is one integer, which may come from `step_index()`, a Param or an array.
    """
    if np.dtype(dtype).kind != "f":
        raise TypeError(f"noise gives float32 or float64, not {np.dtype(dtype)}")
    (key,) = lower(seed if isinstance(seed, Expr) else (operator.index(seed) + 2**63) % 2**64 - 2**63)
    return Expr._of(_native.noise(lengths_of(shape), key, native_type(dtype)))


def asarray(x: Any, device: DeviceLike = None, *, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
    """An Array on the memory of `x`, which is an array of NumPy, PyTorch, CuPy, JAX or any library with DLPack.

    The result keeps that memory alive, and by default is on the device where it lies. Another `device` or `dtype`
    takes a copy: `copy=False` raises ValueError instead, and `copy=True` always takes one. Numbers and lists are
    copied to the default device, and an Expr is computed.
    """
    wanted = None if device is None else native_device(device)
    if isinstance(x := unmarked(x), Expr):
        source = wrapped_anew(x, wanted)
    elif hasattr(x, "__dlpack__") and not isinstance(x, np.ndarray):
        source = _borrowed(x, _dlpack.home_of(x, wanted))
    else:
        return _from_host(x, wanted, dtype, copy)

    converts = dtype is not None and np.dtype(dtype) != source.dtype
    moves = wanted is not None and not wanted.is_same(source.device._handle)
    if isinstance(source, Array) and not (copy or converts or moves):
        return source
    _allow_copy(copy)
    if converts and dtype is not None:
        source = source.astype(dtype)
    if isinstance(source, Array) and moves:
        return source.to(device)
    return source.copy().to(device) if moves else source.copy()


def _borrowed(x: Any, home: _native.Device) -> Array:
    view, writable = _dlpack.borrow(x, home)
    return Array._of(view, note_wrapping(x) or writable)


def _from_host(x: Any, wanted: _native.Device | None, dtype: DTypeLike | None, copy: bool | None) -> Array:
    has_memory = hasattr(x, "__array__") and not isinstance(x, np.generic)
    values = np.asarray(unmasked(x), None if has_memory else dtype)
    dtype = values.dtype if dtype is None else np.dtype(dtype)
    home = _dlpack.home_of(values, wanted) if has_memory else None
    device = wanted or home or _native.Device()
    native_type(dtype)
    if home is not None and home.is_same(device) and dtype == values.dtype and not copy:
        return _borrowed(values, home)
    _allow_copy(copy)
    result = _allocate(values.shape, dtype, device)
    with stream_order:
        result._handle.write(agreed(np.asarray(values, dtype, order="C"), device))
    return result


def _allow_copy(copy: bool | None) -> None:
    if copy is False:
        raise ValueError("this can't be made an array of that device and type without a copy")


def ascontiguousarray(x: Any) -> Array:
    """`asarray(x)` if its elements lie side by side in row-major order, and else a copy in which they do.

    Shoal pads long rows of its own arrays, and JAX takes no array with gaps.
    """
    a, dense_stride = asarray(x), 1
    for length, stride in zip(reversed(a.shape), reversed(a._handle.strides), strict=True):
        if length > 1 and stride != dense_stride:
            return dense_copy(a)
        dense_stride *= length
    return a
