"""NumPy's element types, and the library's."""

import numpy as np
from numpy.typing import DTypeLike

from . import _native

NUMPY_TYPES = {member: np.dtype(member.name) for member in _native.DType}
NATIVE_TYPES = {dtype: member for member, dtype in NUMPY_TYPES.items()}


def native_type(dtype: DTypeLike) -> _native.DType:
    try:
        return NATIVE_TYPES[np.dtype(dtype)]
    except KeyError:
        raise TypeError(
            f"Shoal's arrays hold float32, float64, int32, int64 or bool, not {np.dtype(dtype)}; convert to one"
        ) from None
