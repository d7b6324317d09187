"""a[key] and a[key] = value, for the keys and the kinds of array that the queue does not take itself."""

import operator
from typing import Any

import numpy

from .. import _queue as q
from .._array import Expr
from ._fallback import on_host
from ._indexing import as_value, get, get_of_selection, put
from ._kinds import (
    MOST_AXES,
    NATIVE,
    OURS,
    REFUSALS,
    Complex,
    Narrow,
    assign,
    by_planes,
    carrier_of,
    converted,
    copy_of,
    is_stored,
    is_traced,
    ours,
    parts_of,
    planes_of,
    require,
    viewed,
)
from ._selection import as_mask, is_unsettled
from ._small import on_small
from ._views import viewable

_BASIC = frozenset({int, slice, type(None), type(...), *(numpy.dtype(code).type for code in "bhilqBHILQ")})


def _items(key: Any) -> tuple[Any, ...]:
    return key if type(key) is tuple else (key,)


def _is_basic(items: tuple[Any, ...]) -> bool:
    return all(type(item) in _BASIC or (type(item) is q.Scalar and item.dtype.kind == "i") for item in items)


def _has_symbols(key: Any) -> bool:
    """Such as the index of a `parallel` loop."""
    return any(isinstance(item, Expr) for item in key) if type(key) is tuple else isinstance(key, Expr)


def _view(a: Any, items: tuple[Any, ...]) -> tuple[Any, bool]:
    """It has no axes if the key names one element, which the flag then says."""
    has_ellipsis = any(item is ... for item in items)
    carrier = carrier_of(a)[items if has_ellipsis else (*items, ...)]
    require(isinstance(carrier, q.Marked) and is_stored(a.dtype, carrier.ndim))
    return viewed(a, carrier), not has_ellipsis and not carrier.ndim


def _compiled_get(a: Any, key: Any) -> Any:
    key = as_mask(key, a.shape) if type(a) is q.Marked else key
    if type(a) is q.Marked and type(key) in (q.Marked, Narrow, numpy.ndarray):
        return get(a, key)
    items = _items(key)
    if is_unsettled(a) and len(items) == 2:
        try:
            return get_of_selection(a, key)
        except REFUSALS:
            pass
    if type(a) is q.Scalar:
        return viewable(a)[key]
    if ours(a) is not a:
        return ours(a)[key]
    if not _is_basic(items):
        return get(a, key) if isinstance(a, q.Marked) else by_planes(a, lambda plane: ours(get(plane, key)))
    require(not isinstance(a, q.Marked))  # The queue has declined it.
    view, is_element = _view(a, items)
    if not is_element:
        return view
    return copy_of(view) if is_traced() else view._host(False)[()]


def _is_plain(key: Any) -> bool:
    return _BASIC.issuperset(map(type, key)) if type(key) is tuple else type(key) in _BASIC


def get_of_narrow(a: Narrow, key: Any) -> Any:
    """The short way, for loops over single elements."""
    if a._packing.memory is None and _is_plain(key):
        part = a._carrier[key]
        if type(part) in (numpy.int32, numpy.int64):
            return a._element(part)
        if type(part) is q.Marked:
            return a._on(part)
    return get_item(a, key)


def set_of_narrow(a: Narrow, key: Any, value: Any) -> None:
    if type(value) in (int, a.dtype.type) and a._packing.memory is None and _is_plain(key) and not q.is_recording():
        a._carrier[key] = int(a.dtype.type(value))
    else:
        set_item(a, key, value)


def get_of_complex(a: Complex, key: Any) -> Any:
    if a._real is None and _is_plain(key) and not is_traced():
        part = a._held[key]
        return Complex.holding(part) if type(part) is numpy.ndarray and part.ndim < MOST_AXES else part
    is_array = type(key) is q.Marked and key.ndim
    part = on_small(operator.getitem, (a, key)) if is_array else NotImplemented
    return get_item(a, key) if part is NotImplemented else part


def set_of_complex(a: Complex, key: Any, value: Any) -> None:
    if type(key) is q.Marked:
        is_done = on_small(operator.setitem, (a, key, value)) is None
    else:
        is_done = _is_plain(key) and on_small(lambda x, y: x.__setitem__(key, y), (a, value)) is None
    if not is_done:
        set_item(a, key, value)


def get_item(a: Any, key: Any) -> Any:
    if type(a) is q.Marked and _has_symbols(key):
        return q.marked(q.unmarked(a)[key])
    try:
        return _compiled_get(a, key)
    except REFUSALS:
        pass
    return on_host(operator.getitem, (a, key), {})


def _compiled_set(a: Any, key: Any, value: Any) -> None:
    require(type(a) is not q.Scalar and not q.raises())
    key = as_mask(key, a.shape) if type(a) is q.Marked else key
    if type(a) is q.Marked and type(key) is q.Marked:
        return put(a, key, value)
    a, items = ours(a), _items(key)
    require(carrier_of(a)._writable)
    if _is_basic(items):
        is_plain = isinstance(value, q.Marked) or (isinstance(value, numpy.generic) and value.dtype in NATIVE)
        require(not (is_plain and isinstance(a, q.Marked)))  # The queue has declined it.
        (target, is_element), value = _view(a, items), as_value(value, a.dtype)
        require(not (is_element and value.shape))
        assign(target, value)
    elif isinstance(a, q.Marked):
        put(a, key, value)
    else:
        value = as_value(value, a.dtype)
        # The key is read for each plane, and so is the value, of which the first write must change neither.
        value = copy_of(value) if isinstance(a, Complex) and isinstance(value, OURS) else value
        for plane, part in zip(planes_of(a), parts_of(value, a.dtype), strict=True):
            put(plane, key, part)


def set_item(a: Any, key: Any, value: Any) -> None:
    if type(a) is q.Marked and _has_symbols(key):
        q.unmarked(a)[key] = converted(ours(value), a.dtype) if isinstance(value, OURS) else value
        return
    try:
        return _compiled_set(a, key, value)
    except REFUSALS:
        pass
    on_host(operator.setitem, (a, key, value), {})
