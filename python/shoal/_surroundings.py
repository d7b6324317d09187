"""A step runs in Python only while it is recorded. This refuses one whose effects on the host would thus not repeat."""

import dataclasses
import sys
import threading
import types
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _host_arrays, _native
from ._array import Array, Expr
from ._contents import contents_of
from ._native import Error
from ._snapshot import MISSING, Change, Snapshot

_CONTAINERS = (dict, list, tuple, deque, types.SimpleNamespace)

# Terms that a recording has left behind, as in self.flux = u * v. A step may replace them.
_scratch: weakref.WeakValueDictionary[int, Expr] = weakref.WeakValueDictionary()
_one_at_a_time = threading.RLock()


def record(step: Callable[[], object], options: _native.Options) -> _native.Program:
    """The library calls the step twice, and compares the statements. A refusal puts back what the step changed."""
    watch = _Watch(step)
    with _one_at_a_time:
        try:
            return _native.compile(watch.call, options)
        except BaseException as error:
            for snapshot in reversed(watch.snapshots):
                snapshot.restore()
            if watch.calls == 2 and watch.suspicion and isinstance(error, Error):
                raise Error(f"{error}. {watch.suspicion}") from None
            raise


def first_lasting_change(before: Snapshot) -> Change | None:
    """Of code that ran once, apart from filling in what was missing."""
    changes = (change for change in before.changes() if not _is_vacant(change.old))
    return next((change for change in changes if not _are_alike(change.old, change.new, before)), None)


class _Watch:
    """The first call may fill in what was missing or None. The second must leave everything as the first did."""

    def __init__(self, step: Callable[[], object]) -> None:
        self._step = step
        self._targets: list[_native.View] = []
        self._modules_if_unchanged = 0  # One snapshot serves both calls, unless the first changes or imports anything.
        self.snapshots: list[Snapshot] = []
        self.suspicion = ""
        self.calls = 0

    def call(self) -> None:
        before = self._snapshot()
        arrays = {at: x for at, x in before.reached.items() if issubclass(type(x), Expr)}
        _scratch.update((at, x) for at, x in arrays.items() if at not in self.snapshots[0].reached)
        versions = {at: x._handle.version for at, x in arrays.items() if before.has_threads and isinstance(x, Array)}
        stand_ins = _host_arrays.stand_ins(before, self._targets)
        hidden = " or ".join(f"`{before.name_of(at)}`" for at in list(stand_ins)[:3])

        with _host_arrays.replaced(before, self._step, stand_ins) as step, _host_arrays.read_only(before):
            _call(step, hidden)
            for change in before.changes():
                self._modules_if_unchanged = 0
                if self.calls == 0 and _is_vacant(change.old):
                    self.suspicion = self.suspicion or f"Its first call set `{change.name}`"
                elif not _are_alike(change.old, change.new, before):
                    raise _refusal(change)
        for at in (at for at, version in versions.items() if arrays[at]._handle.version != version):
            raise Error(f"another thread wrote `{before.name_of(at)}`; make all of a step's statements on one thread")
        if hidden:
            self.suspicion = f"Or else it {_reading(hidden)}"
        self._targets = _native.shared_targets()
        self.calls += 1

    def _snapshot(self) -> Snapshot:
        if self._modules_if_unchanged != len(sys.modules):
            self._modules_if_unchanged = len(sys.modules)
            self.snapshots.append(Snapshot({"self": self._step}))
        return self.snapshots[-1]


def _call(step: Callable[[], object], hidden: str) -> None:
    try:
        result = step()
    except Exception as error:
        if isinstance(error, ValueError) and "read-only" in str(error):
            raise Error(
                "the step writes to a NumPy array, which would happen once and not in every step; write to the array "
                "that shoal.asarray makes of it, and use that in the statements"
            ) from error
        if hidden:
            raise Error(f"the step {_reading(hidden)}") from error
        raise
    parts = result.values() if isinstance(result, dict) else result if isinstance(result, (tuple, list)) else [result]
    if any(isinstance(part, Expr) for part in parts):
        raise Error("the step returns an expression, which would be lost; assign it, as in u[...] = ...")


def _reading(names: str) -> str:
    return (
        f"reads {names} on the host, which would happen once, though its statements write that memory; use the array "
        "that shoal.asarray made of it"
    )


def _is_vacant(value: Any) -> bool:
    return value is None or value is MISSING or id(value) in _scratch


def _are_alike(old: Any, new: Any, before: Snapshot, open_pairs: frozenset[int] = frozenset()) -> bool:
    """Whether `new` is an equal of `old`, and not some other object that was there before."""
    if old is new or id(old) in open_pairs:
        return True
    if isinstance(old, Expr) and id(old) in _scratch and isinstance(new, Expr):
        # A term that grows from call to call is a sum over the steps.
        if id(new) in before.reached or old._now().count_nodes() != new._now().count_nodes():
            return False
        _scratch[id(new)] = new
        return True
    if type(old) is not type(new) or isinstance(old, (Expr, _native.Expr)) or id(new) in before.reached:
        return False
    for contents in contents_of(type(old)):
        olds, news = contents.read(old), contents.read(new)
        if olds.keys() != news.keys():
            return False
        if not all(_are_alike(olds[key], news[key], before, open_pairs | {id(old)}) for key in olds):
            return False
    if isinstance(old, _CONTAINERS) or dataclasses.is_dataclass(old) or _is_plain(type(old)):
        return True
    try:
        return bool(np.shape(old) == np.shape(new) and np.all((old == new) | ((old != old) & (new != new))))
    except Exception:  # It is the user's own ==.
        return False


def _is_plain(kind: type) -> bool:
    """Whether its objects are no more than their attributes."""
    return kind is types.FunctionType or (kind.__new__ is object.__new__ and kind is not object)


def _refusal(change: Change) -> Error:
    name, old = change.name, change.old
    if any(isinstance(x, (Expr, _native.Expr)) for x in Snapshot({"": old}).reached.values()):
        advice = f"write `{name}[...] = ...`" if isinstance(old, Array) else "write into an array, as in `u[...] = ...`"
        return Error(
            f"the step binds `{name}` to something else, which would happen once and not in every step; "
            f"{advice}, or shoal.swap(a, b)"
        )
    return Error(
        f"the step changes `{name}`, which would happen once and not in every step; count or choose by "
        "shoal.step_index(), draw random numbers beforehand, and keep in an array what must outlive a step"
    )
