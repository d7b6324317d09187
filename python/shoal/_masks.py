"""Subscripts of booleans. What one selects has a shape that depends on the data, which no recorded statement may."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native


class Fill(NamedTuple):
    """`a[key] = number` as `view[...] = where(mask, number, view)`."""

    view_key: tuple[Any, ...]
    mask: Any
    axes_after: int  # Of the view, after those of the mask.


def is_mask(item: Any) -> bool:
    return getattr(np.asarray(item) if isinstance(item, (list, tuple)) else item, "dtype", None) == np.bool_


def count_axes(item: Any) -> int:
    """How many axes of an array the subscript stands for, unless it is an ellipsis."""
    return 0 if item is None or item is Ellipsis else np.ndim(item) if is_mask(item) else 1


def positions_of(mask: Any, lengths: tuple[int, ...]) -> tuple[NDArray[np.intp], ...]:
    """Where a mask of axes of these lengths is true. It waits for the device."""
    if _native.is_recording() or np.ndim(mask) == 0:
        raise IndexError(
            "here a mask can only be used as in a[mask] = number, since what it selects has no fixed shape; for "
            "a[mask] = b[mask] or a[mask] += c, write a[...] = shoal.where(mask, b, a) or a += shoal.where(mask, c, 0)"
        )
    _check_shape(mask, lengths)
    return np.nonzero(np.asarray(mask))


def as_fill(key: Any, shape: tuple[int, ...]) -> Fill | None:
    """None unless the key has one mask, and no array of positions beside it."""
    given = key if isinstance(key, tuple) else (key,)
    masks = [at for at, item in enumerate(given) if is_mask(item)]
    if len(masks) != 1:
        return None
    before, mask, after = given[: masks[0]], given[masks[0]], given[masks[0] + 1 :]
    unnamed = len(shape) - sum(map(count_axes, given))
    if unnamed < 0 or any(np.ndim(item) > 0 for item in (*before, *after)):
        return None
    unnamed_before = unnamed if any(item is Ellipsis for item in before) else 0
    first = sum(map(count_axes, before)) + unnamed_before
    _check_shape(mask, shape[first : first + np.ndim(mask)])
    kept = sum(item is None or isinstance(item, slice) for item in after)
    return Fill((*before, *[slice(None)] * np.ndim(mask), *after), mask, kept + unnamed - unnamed_before)


def _check_shape(mask: Any, lengths: tuple[int, ...]) -> None:
    if np.shape(mask) != lengths:
        raise IndexError(f"the mask has the shape {np.shape(mask)}, but the axes that it selects from have {lengths}")
