"""Compares what shoal.numpy gives with what NumPy does."""

from typing import Any

import numpy
import shoal.numpy


def is_ours(x: Any) -> bool:
    return isinstance(x, shoal.numpy.ndarray) and not isinstance(x, numpy.ndarray)


def assert_same(ours: Any, theirs: Any, exactly: bool = True) -> None:
    if isinstance(theirs, Exception):
        assert isinstance(ours, type(theirs)), f"{ours!r} is not {theirs!r}"
    elif isinstance(ours, Exception):
        raise ours
    elif isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        assert_same(list(ours.values()), list(theirs.values()), exactly)
    elif isinstance(theirs, (list, tuple)):
        assert type(ours) is type(theirs)
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, exactly)
    elif isinstance(theirs, (numpy.ndarray, numpy.generic)):
        assert isinstance(ours, shoal.numpy.ndarray) == isinstance(theirs, numpy.ndarray)
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        _assert_same_values(numpy.array(ours), numpy.array(theirs), exactly)
    else:
        assert ours == theirs


def _assert_same_values(ours: Any, theirs: Any, exactly: bool) -> None:
    if exactly or theirs.dtype.kind not in "fc":
        numpy.testing.assert_array_equal(ours, theirs)
    else:
        error = 200 * float(numpy.finfo(theirs.dtype).eps)
        sizes = abs(theirs[numpy.isfinite(theirs)])
        numpy.testing.assert_allclose(ours, theirs, error, error * float(numpy.median(sizes)) if sizes.size else 0)
