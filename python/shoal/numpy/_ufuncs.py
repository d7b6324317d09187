"""The ufunc objects. The queue takes their plain calls itself, and the others come here."""

import functools
from typing import Any

import numpy

from .. import _queue as q
from ._creation import as_one
from ._elementwise import compute, compute_into
from ._fallback import PLAIN, VERSIONS, has_ours, on_host
from ._indexing import put
from ._kinds import BOOL, REFUSALS, Declined, ours, readable, require
from ._products import matmul, vecdot
from ._small import has_complex, on_small

_REDUCTIONS = {
    numpy.add: numpy.sum,
    numpy.maximum: numpy.max,
    numpy.minimum: numpy.min,
    numpy.logical_and: numpy.all,
    numpy.logical_or: numpy.any,
}
_PRODUCTS: dict[Any, Any] = {numpy.matmul: matmul, numpy.vecdot: vecdot}


def _compiled_call(
    ufunc: numpy.ufunc, args: tuple[Any, ...], out: Any = None, where: Any = True, dtype: Any = None
) -> Any:
    inputs, outputs = args[: ufunc.nin], args[ufunc.nin :]
    require(len(inputs) == ufunc.nin and (out is None or not outputs))
    (out,) = outputs or (out if type(out) is tuple else (out,))
    if dtype is not None:  # Only if it changes nothing.
        require(
            has_ours(inputs)
            and numpy.dtype(dtype).kind == "f"
            and not any(loop.endswith("?") and "d" in loop for loop in ufunc.types)
        )
        require(all(type(x) in (int, float) or readable(x).dtype == dtype for x in inputs))
    if ufunc in _PRODUCTS:
        require(out is None and where is True and not q.raises())
        return _PRODUCTS[ufunc](*inputs)
    if out is not None:
        return compute_into(ufunc, inputs, out, where)
    require(where is True and has_ours(inputs))
    return compute(ufunc, *inputs)


def _compiled_method(ufunc: numpy.ufunc, method: str, a: Any, *args: Any, **kwargs: Any) -> Any:
    require(has_ours(a) and not q.raises())
    if method == "reduce" and ufunc in _REDUCTIONS and len(args) < 2 and kwargs.keys() <= {"axis", "keepdims"}:
        a = as_one(a)
        require(a.ndim)
        return VERSIONS[_REDUCTIONS[ufunc]](a, *args, **({} if args else {"axis": 0}) | kwargs)
    if method == "accumulate" and ufunc is numpy.add and not args and kwargs.keys() <= {"axis"}:
        require(kwargs.get("axis", 0) is not None)
        return VERSIONS[numpy.cumsum](ours(a), kwargs.get("axis", 0))
    require(not kwargs)
    if method == "outer":
        a, (b,) = ours(a), map(readable, args)
        require(a.ndim and b.ndim)
        return compute(ufunc, a[(..., *(None,) * b.ndim)], b)
    if method == "at" and ufunc is numpy.add and type(a) is q.Marked and a.dtype != BOOL:
        key, values = args
        require(
            numpy.result_type(a.dtype, values if type(values) in (int, float) else readable(values).dtype) == a.dtype
        )
        return put(a, key, values, adds=True)
    raise Declined


def call(ufunc: numpy.ufunc, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    is_plain = method == "__call__" and not kwargs and len(args) == ufunc.nin and ufunc.nout == 1
    if is_plain and has_complex(args) and (result := on_small(ufunc, args)) is not NotImplemented:
        return result
    try:
        if method == "__call__":
            return _compiled_call(ufunc, args, **kwargs)
        return _compiled_method(ufunc, method, *args, **kwargs)
    except REFUSALS:
        pass
    if method == "__call__":
        return on_host(ufunc, args, kwargs, reads_only=len(args) <= ufunc.nin)
    return on_host(getattr(ufunc, method), args, kwargs)


class Ufunc(q.Ufunc):
    """Stands for one of NumPy's, and is equal to it."""

    _original: numpy.ufunc

    def _call(self, *args: Any, **kwargs: Any) -> Any:
        if not kwargs and PLAIN.issuperset(map(type, args)):
            return self._original(*args)
        if not kwargs and len(args) == 1 and type(args[0]) is q.Marked:
            try:
                return compute(self._original, *args)
            except REFUSALS:
                return on_host(self._original, args, kwargs, reads_only=True)
        return call(self._original, "__call__", args, kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in ("reduce", "accumulate", "reduceat", "outer", "at"):
            return lambda *args, **kwargs: call(self._original, name, args, kwargs)
        return getattr(self._original, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return numpy.ufunc

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._original

    def __hash__(self) -> int:
        return hash(self._original)

    def __repr__(self) -> str:
        return repr(self._original)

    def __reduce__(self) -> tuple[Any, ...]:
        return ufunc_like, (self._original,)


@functools.cache
def ufunc_like(original: numpy.ufunc) -> Ufunc:
    """For one of NumPy's own."""
    ufunc = Ufunc(original.__name__)
    ufunc._original, ufunc.__doc__, ufunc.__name__ = original, original.__doc__, original.__name__
    return ufunc


def array_ufunc(self: Any, ufunc: numpy.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    return call(ufunc, method, inputs, kwargs)
