"""A step runs in Python only while it is recorded. This refuses one whose effects on the host would thus not repeat."""

import dataclasses
import sys
import threading
import types
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from . import _host_arrays, _native
from ._array import Array, Expr
from ._contents import contents_of
from ._native import Error
from ._snapshot import MISSING, Change, Snapshot

_LOOP = ". Or call it in a plain loop, which is blocked in time too"
_ARRAYS = (Expr, _native.queue.Marked)
_CONTAINERS = (dict, list, tuple, deque, types.SimpleNamespace)

# Terms that a recording has left behind, as in self.flux = u * v. A step may replace them.
_scratch: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_one_at_a_time = threading.RLock()


class Repeated(NamedTuple):
    """A step or the body of a region, in the words of messages."""

    name: str
    turn: str
    counter: str
    may_be_skipped: bool = False


STEP = Repeated("the step", "step", "shoal.step_index()")


class Turns(Expr):
    """What repeat_while gives. A lambda returns it without meaning to."""

    __slots__ = ()


def first_lasting_change(before: Snapshot) -> Change | None:
    """Of code that ran once, apart from filling in what was missing."""
    changes = (change for change in before.changes() if not _is_vacant(change.old))
    return next((change for change in changes if not _are_alike(change.old, change.new, before)), None)


class Watch:
    """The library calls a body twice, through this, and compares the statements.

    The first call may fill in what was missing or None. The second must leave everything as the first did. A refusal
    that leaves the `with` puts back what they changed.
    """

    def __init__(self, what: Repeated, body: Callable[..., object], test: Callable[[], object] | None = None) -> None:
        self._what = what
        self._functions: dict[str, Any] = {"self": body} | ({} if test is None else {"test": test})
        for function in (each for each in self._functions.values() if not callable(each)):
            raise TypeError(f"{what.name} is a function that makes statements, not {type(function).__name__}")
        self._called: set[str] = set()
        self._targets: list[_native.View] = []
        self._modules_if_unchanged = 0  # One snapshot serves both calls, unless the first changes or imports anything.
        self._snapshots: list[Snapshot] = []
        self._suspicion = ""
        self._has_repeated = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            return
        with _one_at_a_time:
            for snapshot in reversed(self._snapshots):
                snapshot.restore()
        if self._has_repeated and self._suspicion and isinstance(error, Error):
            raise Error(f"{error}. {self._suspicion}") from None

    def call(self, *arguments: Expr) -> None:
        is_repeat = "self" in self._called
        with _one_at_a_time:
            self._watch("self", arguments)
        self._has_repeated = is_repeat

    def test(self) -> Any:
        with _one_at_a_time:
            return self._watch("test", ())

    def _watch(self, role: str, arguments: tuple[Expr, ...]) -> object:
        before = self._snapshot()
        arrays = {at: x for at, x in before.reached.items() if issubclass(type(x), _ARRAYS)}
        _scratch.update((at, x) for at, x in arrays.items() if at not in self._snapshots[0].reached)
        versions = {at: x._handle.version for at, x in arrays.items() if before.has_threads and isinstance(x, Array)}
        stand_ins = _host_arrays.stand_ins(before, self._targets)
        hidden = " or ".join(f"`{before.name_of(at)}`" for at in list(stand_ins)[:3])

        with (
            _host_arrays.replaced(before, self._functions[role], stand_ins) as function,
            _host_arrays.read_only(before),
        ):
            result = _call(self._what, lambda: function(*arguments), hidden)
            if role == "self":
                _refuse_result(self._what, result)
            for change in before.changes():
                self._modules_if_unchanged = 0
                if role not in self._called and self._is_filling(change):
                    self._suspicion = self._suspicion or f"Its first call set `{change.name}`"
                elif not _are_alike(change.old, change.new, before):
                    raise _refusal(self._what, change)
        for at in (at for at, version in versions.items() if arrays[at]._handle.version != version):
            raise Error(f"another thread wrote `{before.name_of(at)}`; make all of a step's statements on one thread")
        if hidden:
            self._suspicion = f"Or else it {_reading(hidden)}"
        self._targets = _native.shared_targets()
        self._called.add(role)
        return result

    def _is_filling(self, change: Change) -> bool:
        if not _is_vacant(change.old):
            return False
        is_flag = change.name.isidentifier() and isinstance(change.new, (int, float, str))
        is_in_use = isinstance(change.old, Array) and change.old._handle.is_of_this_call
        if self._what.may_be_skipped and (is_flag or is_in_use):  # The code after it would see the change all the same.
            raise _refusal(self._what, change)
        return True

    def _snapshot(self) -> Snapshot:
        if self._modules_if_unchanged != len(sys.modules):
            self._modules_if_unchanged = len(sys.modules)
            self._snapshots.append(Snapshot(self._functions))
        return self._snapshots[-1]


def _call(what: Repeated, function: Callable[[], object], hidden: str) -> object:
    try:
        return function()
    except Exception as error:
        if isinstance(error, ValueError) and "read-only" in str(error):
            raise Error(
                f"{what.name} writes to a NumPy array, which would happen once and not in every {what.turn}; write to "
                "the array that shoal.asarray makes of it, and use that in the statements"
            ) from error
        if hidden:
            raise Error(f"{what.name} {_reading(hidden)}") from error
        raise


def _refuse_result(what: Repeated, result: object) -> None:
    parts = result.values() if isinstance(result, dict) else result if isinstance(result, (tuple, list)) else [result]
    if any(isinstance(part, _ARRAYS) and not isinstance(part, Turns) for part in parts):
        raise Error(f"{what.name} returns an expression, which would be lost; assign it, as in u[...] = ...")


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
    if isinstance(old, _native.queue.Marked) and id(old) in _scratch and type(new) is type(old):
        _scratch[id(new)] = new  # If the statements read the old one, the two calls differ.
        return id(new) not in before.reached
    if type(old) is not type(new) or isinstance(old, (*_ARRAYS, _native.Expr)) or id(new) in before.reached:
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


def _refusal(what: Repeated, change: Change) -> Error:
    name, old = change.name, change.old
    once = f"which would happen once and not in every {what.turn}"
    if any(isinstance(x, (*_ARRAYS, _native.Expr)) for x in Snapshot({"": old}).reached.values()):
        advice = f"write `{name}[...] = ...`" if isinstance(old, Array) else "write into an array, as in `u[...] = ...`"
        return Error(f"{what.name} binds `{name}` to something else, {once}; {advice}, or shoal.swap(a, b){_LOOP}")
    return Error(
        f"{what.name} changes `{name}`, {once}; count or choose by {what.counter}, draw random numbers by "
        f"shoal.noise, and keep in an array what must outlive a {what.turn}{_LOOP}"
    )
