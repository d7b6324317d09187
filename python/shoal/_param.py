"""Numbers that change between runs."""

from typing import Any, NoReturn

import numpy as np

from . import _native
from ._array import Expr


class Param(Expr):
    """A number that may change between runs of a Program without compiling again: set its `value`.

    It is a bool, an int or a float, as its first value is, and meets arrays as a plain number does.
    """

    __slots__ = ("_cell",)

    def __init__(self, value: float) -> None:
        kinds = {"b": _native.BoolParam, "i": _native.IntParam, "u": _native.IntParam, "f": _native.FloatParam}
        number = np.asarray(value)
        if number.ndim > 0 or number.dtype.kind not in kinds:
            raise TypeError(f"a Param holds one bool, int or float, not {value!r}")
        self._cell: Any = kinds[number.dtype.kind](number.item())
        self._handle, self._aliases = self._cell.expr(), None

    @property
    def value(self) -> Any:
        """What the next statement, or the next `Program.run`, takes."""
        return self._cell.value

    @value.setter
    def value(self, value: Any) -> None:
        kind = type(self._cell.value)
        if isinstance(value, Expr):
            value = value.item()
        if not isinstance(value, (int, float, np.generic)) or (kind is not float and kind(value) != value):
            raise TypeError(f"this Param holds one {kind.__name__}, as its first value did, and can't take {value!r}")
        self._cell.value = kind(value)

    def _refuse_in_place(self, other: Any) -> NoReturn:
        raise TypeError("change a Param through its value, as in dt.value *= 2")

    __iadd__ = __isub__ = __imul__ = __itruediv__ = _refuse_in_place

    def __repr__(self) -> str:
        return f"Param({self.value!r})"
