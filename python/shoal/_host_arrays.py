"""Keeps a step that is being recorded from the values in other libraries' arrays, where it would do its work once."""

import contextlib
import functools
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from . import _dlpack, _memory, _native
from ._array import Array, Expr
from ._contents import CHECKSUM, METHODS, package_of
from ._snapshot import Snapshot

_WRITEABLE = 0x400  # To ask flags.writeable makes some arrays warn.

_locked: dict[int, np.ndarray] = {}
_is_locking = False
_stand_in_owners: set[int] = set()


@contextlib.contextmanager
def read_only(reach: Snapshot) -> Iterator[None]:
    """A write to a NumPy array then raises, even one that changes nothing yet, and no large array has to be read."""
    global _is_locking
    was_locking, _is_locking = _is_locking, True
    outer = set(_locked)  # Those of the step around a region's body.
    try:
        for values in _lock(x for x in reach.reached.values() if issubclass(type(x), np.ndarray)):
            reach.watch(values, CHECKSUM)
        yield
    finally:
        _is_locking = was_locking
        for values in sorted(map(_locked.pop, _locked.keys() - outer), key=lambda x: len(_with_bases(x))):
            values.flags.writeable = True


def note_wrapping(x: Any) -> bool:
    """Whether `x` is read-only just while a step is recorded. What the step itself wraps becomes so."""
    if _is_locking and _native.is_recording():
        _lock(_with_bases(x))
    return _is_locked(x)


def _is_locked(x: Any) -> bool:
    return any(id(each) in _locked for each in _with_bases(x))


def _lock(arrays: Iterable[np.ndarray]) -> list[np.ndarray]:
    """Leaves out, and returns, those that NumPy would not make writable again."""
    lockable, others = [], []
    for values in (each for each in arrays if each.flags.num & _WRITEABLE):
        try:
            values.flags.writeable = True
            lockable.append(values)
        except ValueError:
            others.append(values)
    for values in lockable:
        _locked[id(values)] = values
        values.flags.writeable = False
    return others


def _with_bases(x: Any) -> list[np.ndarray]:
    return [x, *_with_bases(x.base)] if isinstance(x, np.ndarray) else []


def stand_ins(reach: Snapshot, targets: list[_native.View]) -> dict[int, object]:
    """For each array on memory that the statements write, Shoal's array on that memory.

    A step that only wraps it, or asks for its shape, can't tell the two apart. Any use of its values shows.
    """
    written = [_memory.ghost_of(target, is_true=True) for target in targets]
    found: dict[int, object] = {}
    for at, x in reach.reached.items() if targets else ():
        is_buffer = type(x) is memoryview
        if package_of(type(x)) == "shoal" or not (is_buffer or hasattr(type(x), "__dlpack__")):
            continue
        stand_in: object = object()
        extent = np.asarray(x) if is_buffer or isinstance(x, np.ndarray) else None
        if extent is not None and not any(np.may_share_memory(extent, each) for each in written):
            continue
        with contextlib.suppress(AttributeError, BufferError, RuntimeError, TypeError):
            view, writable = _dlpack.borrow(x, _dlpack.home_of(x, targets[0].device))
            stand_in, extent = Array._of(view, writable or _is_locked(x)), _memory.ghost_of(view)
        if extent is not None and any(np.may_share_memory(extent, each) for each in written):
            found[at] = stand_in
    return found


def wrapped_anew(x: Expr, wanted: _native.Device | None) -> Expr:
    """To wrap a stand-in, or a part of one, must give what it would of the original."""
    if not isinstance(x, Array) or x._handle.owner not in _stand_in_owners:
        return x
    capsule = _dlpack.lend(x._handle, None, versioned=True, writable=x.writable, copied=False)
    return Array._of(*_native.from_capsule(capsule, _dlpack.home_of(x, wanted)))


@contextlib.contextmanager
def replaced(reach: Snapshot, step: Any, replacements: dict[int, object]) -> Iterator[Any]:
    """Gives the step, which for the time being finds the replacements wherever it would find the originals."""
    replace = functools.partial(_replace, reach, replacements)
    undo = []
    owners = {x._handle.owner for x in replacements.values() if isinstance(x, Array)}
    _stand_in_owners.update(owners)
    try:
        for table in reach.tables if replacements else ():
            new = {key: x for key, old in table.items.items() if (x := replace(old)) is not old}
            if new and table.contents.write is not None:
                undo.append((table, table.contents.write, {key: table.items[key] for key in new}))
                table.items.update(new)
                table.contents.write(table.holder, table.items)
        yield replace(step) if replacements else step
    finally:
        _stand_in_owners.difference_update(owners)
        for table, write, originals in undo:
            table.items.update(originals)
            write(table.holder, table.contents.read(table.holder) | originals)


def _replace(reach: Snapshot, replacements: dict[int, object], value: Any) -> Any:
    """What can't be changed is made anew."""
    if id(value) in replacements or id(value) not in reach.reached:
        return replacements.get(id(value), value)
    kind, replace = type(value), functools.partial(_replace, reach, replacements)
    if issubclass(kind, tuple):
        parts = [replace(part) for part in value]
        return value if all(map(operator.is_, parts, value)) else tuple.__new__(kind, parts)
    if kind is functools.partial:
        function, arguments = replace(value.func), replace(value.args)
        return (
            value
            if function is value.func and arguments is value.args
            else kind(function, *arguments, **value.keywords)
        )
    if kind in METHODS:
        owner = replace(value.__self__)
        return value if owner is value.__self__ else getattr(owner, value.__name__, None)
    return value
