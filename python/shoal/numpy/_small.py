"""Complex arithmetic on small arrays. NumPy is done with it before its many real statements could be queued."""

from typing import Any

import numpy

from .. import _queue as q
from ._fallback import PLAIN, Function, adopted
from ._kinds import MOST_AXES, Complex, host_view, is_traced

_COMPLEX = frozenset({Complex, complex, numpy.complex64, numpy.complex128})


def has_complex(operands: tuple[Any, ...]) -> bool:
    return not _COMPLEX.isdisjoint(map(type, operands))


def _is_small(x: Any) -> bool:
    return x.size <= Complex.most_small and x.ndim < MOST_AXES


def on_small(function: Function, operands: tuple[Any, ...]) -> Any:
    """function(*operands) by NumPy, or NotImplemented if they are not all small. It may write only complex ones."""
    if is_traced():
        return NotImplemented
    values = []
    for x in operands:
        kind = type(x)
        if kind is Complex and x._real is None:
            x = x._held
        elif kind not in PLAIN:
            if kind not in (Complex, q.Marked, numpy.ndarray) or x.size > Complex.most_small:
                return NotImplemented
            x = x if kind is numpy.ndarray else host_view(x, kind is Complex)
        values.append(x)
    result = function(*values)
    if result is values[0]:
        return operands[0]
    if type(result) is not numpy.ndarray:
        return result
    return Complex.holding(result) if result.dtype.char in "FD" and _is_small(result) else adopted(result)
