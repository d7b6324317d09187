"""Checks of the values that the host gives an array."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native


def as_element(value: Any, dtype: np.dtype[Any]) -> Any:
    """As in NumPy, Python's numbers must fit an array of integers, and NaN never does."""
    if dtype.kind == "i" and isinstance(value, (int, float, np.number, list, tuple, range)):
        converted = np.array(value.item() if isinstance(value, np.number) else value, dtype)
        return converted if converted.ndim == 0 else converted.tolist()
    if dtype.kind == "i" and isinstance(value, np.ndarray) and value.dtype.kind == "f" and not np.isfinite(value).all():
        raise ValueError(f"NaN and infinity can't be stored in {dtype}; replace them first, as with numpy.nan_to_num")
    return value


def agreed(values: NDArray[Any], device: _native.Device) -> NDArray[Any]:
    """Each rank keeps its own block of the values that it is given."""
    if device.ranks > 1 and not device.is_same_on_all_ranks(zlib.crc32(values.data)):
        raise ValueError(
            f"the ranks give different values for one array of shape {values.shape}; seed any random ones alike"
        )
    return values


def unmasked(values: Any) -> Any:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(
            "Shoal's arrays have no masked elements; give these a value first, as with x.filled(numpy.nan)"
        )
    return values
