"""Where elements lie, told to NumPy so that its own rules say what is a view and what shares memory.

A ghost is a NumPy array with the address and strides of one of Shoal's. Its elements must never be read.
"""

import types
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._dtypes import NUMPY_TYPES

_NOWHERE = 1 << 60  # No process has this address.


class _Ghost(np.ndarray):
    def __repr__(self) -> str:  # For tracebacks and debuggers.
        return f"ghost of shape {self.shape}"

    __str__ = __repr__


def ghost_of(view: _native.View, is_true: bool = False) -> NDArray[Any]:
    """Unless `is_true`, an array that Shoal owns counts as dense, as NumPy's would be."""
    address, strides, is_true = view.placement(is_true)
    return _ghost(address if is_true else _NOWHERE + address, view.shape, strides, NUMPY_TYPES[view.dtype])


def is_true(ghost: NDArray[Any]) -> bool:
    return ghost.ctypes.data < _NOWHERE


def _ghost(address: int, shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    interface = {"version": 3, "data": (address, True), "shape": shape, "strides": strides, "typestr": dtype.str}
    return np.asarray(types.SimpleNamespace(__array_interface__=interface)).view(_Ghost)


class Window(NamedTuple):
    """A view of a dense array, in elements."""

    first: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of(cls, view: NDArray[Any], whole: NDArray[Any]) -> "Window":
        first = (view.ctypes.data - whole.ctypes.data) // whole.itemsize
        return cls(first, view.shape, tuple(stride // whole.itemsize for stride in view.strides))

    def as_slices(self, whole: tuple[int, ...]) -> tuple[list[Any], list[int]] | None:
        """Subscripts, and then an order of the axes, that give it, but for its axes of length 1."""
        corner = [int(at) for at in np.unravel_index(self.first, whole)]
        key: list[Any] = list(corner)
        taken: list[int] = []
        for length, stride in zip(self.shape, self.strides, strict=True):
            steps = np.subtract(np.unravel_index(self.first + stride, whole), corner) if length > 1 else None
            if steps is None:
                continue
            if np.count_nonzero(steps) != 1 or (axis := int(np.flatnonzero(steps)[0])) in taken:
                return None
            end = corner[axis] + length * (step := int(steps[axis]))
            if not 0 <= end - step < whole[axis]:
                return None
            key[axis] = slice(corner[axis], end if end >= 0 else None, step)
            taken.append(axis)
        return key, [sorted(taken).index(axis) for axis in taken]

    def within(self, ghost: NDArray[Any]) -> NDArray[Any]:
        """The same elements of a ghost of the whole, which may have any strides."""
        origin = self._offset(self.first, ghost)
        pairs = zip(self.shape, self.strides, strict=True)
        strides = tuple(self._offset(self.first + stride, ghost) - origin if n > 1 else 0 for n, stride in pairs)
        return _ghost(ghost.ctypes.data + origin, self.shape, strides, ghost.dtype)

    @staticmethod
    def _offset(number: int, ghost: NDArray[Any]) -> int:
        return int(np.dot(np.unravel_index(number, ghost.shape), ghost.strides))
