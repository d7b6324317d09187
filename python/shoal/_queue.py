"""The queue and its arrays, on which shoal.numpy is written.

A function gives NotImplemented for whatever is not plain, mistakes included, and has then changed no array. Offsets and
steps are in elements.
"""

import atexit
import os
import sys
from typing import Any

from . import _native
from ._array import Expr, unmarked
from ._native import glance, is_recording, is_taping

_queue = _native.queue

Marked: Any = _queue.Marked
Scalar: Any = _queue.Scalar
Ufunc: Any = _queue.Ufunc
FourierPlans: Any = _queue.FourierPlans
UFUNCS: frozenset[str] = _queue.UFUNCS
PROFILING: bool = _queue.PROFILING

empty, from_host, borrow, host = _queue.empty, _queue.from_host, _queue.borrow, _queue.host
strided, reshape, same_store = _queue.strided, _queue.reshape, _queue.same_store
apply, astype, as_scalar = _queue.apply, _queue.astype, _queue.as_scalar
reduce, cumsum, window = _queue.reduce, _queue.cumsum, _queue.window
take, put, check_indices = _queue.take, _queue.put, _queue.check_indices
raises, flush, device, use_kernels = _queue.raises, _queue.flush, _queue.device, _queue.use_kernels
note_fallback, profile = _queue.note_fallback, _queue.profile

__all__ = ["glance", "is_recording", "is_taping", "unmarked"]


def marked(values: Expr) -> Any:
    """A copy of the values that an expression or an array has now."""
    return _queue.marked(values._now())


@atexit.register
def _finish() -> None:
    _queue.finish(not hasattr(sys, "last_value"))  # Nobody wants to wait for a compiler after Ctrl-C or an error.


_queue.set_package_folder(os.path.dirname(__file__) + os.sep)
