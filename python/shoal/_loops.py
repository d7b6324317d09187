"""Loops whose bodies run once, on symbols."""

import dis
import functools
import operator
import re
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple, overload

from . import _native
from ._array import Expr, identity_of
from ._device import stream_order
from ._native import Error
from ._snapshot import Snapshot
from ._surroundings import first_lasting_change


@overload
def parallel(axis: int | range, /) -> Iterable[Expr]: ...
@overload
def parallel(axis: int | range, second: int | range, /, *more: int | range) -> Iterable[tuple[Expr, ...]]: ...
def parallel(*axes: int | range) -> Iterable[Any]:
    """`for j, i in parallel(range(1, ny - 1), nx)`: a loop whose iterations do not depend on each other.

    The body runs once, on symbols, and its statements run when the outermost loop ends. An index never counts from the
    end. The loop gives what the plain one would, or is refused.
    """
    if not axes:
        raise TypeError("parallel takes a count or a range for each axis, and needs at least one")
    return _Loop(False, axes)


def serial(axis: int | range, /) -> Iterable[Expr]:
    """`for k in serial(range(1, nz))`: a recurrence, in the order of the range. It nests with parallel either way."""
    return _Loop(True, (axis,))


class _Loop:
    def __init__(self, is_serial: bool, axes: Iterable[int | range]) -> None:
        self.is_serial = is_serial
        self.ranges = [axis if isinstance(axis, range) else range(_count(axis)) for axis in axes]

    def __iter__(self) -> Iterator[Any]:
        return _Pass(self)


def _count(axis: int) -> int:
    if operator.index(axis) < 0:
        raise Error(f"loop bounds are never negative, but this one is {axis}")
    return axis


class _Pass:
    """The `for` statement alone holds this, so a break or an exception drops it, and the native loop sees which."""

    def __init__(self, loop: _Loop) -> None:
        self._loop = loop
        self._handle: _native.Loop | None = _native.Loop()
        self._before: dict[str, object] | None = None
        self._reach: Snapshot | None = None

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if self._handle is None:
            raise StopIteration
        variables = _reassigned_variables(sys._getframe(1))
        if self._before is None:
            self._before = variables
            self._reach = None if _native.is_recording() else _reach_of_body(sys._getframe(1))
            indices = tuple(map(Expr._of, self._handle.open(self._loop.is_serial, self._loop.ranges)))
            return indices if len(indices) > 1 else indices[0]

        native, self._handle = self._handle, None
        carried = [name for name, value in variables.items() if value is not self._before.get(name, value)]
        if self._reach is not None and (change := first_lasting_change(self._reach)):
            carried.append(change.name)
        if carried:
            native.abandon()
            raise Error(
                f"`{carried[0]}` carries a value from one iteration to the next, but the body of this loop runs once, "
                "on symbols. To add up use sum(), and for a recurrence use serial() on an array"
            )
        with stream_order:
            native.close()
        raise StopIteration


def _reassigned_variables(frame: FrameType) -> dict[str, object]:
    body = _body_at(frame.f_code, frame.f_lasti)
    return {name: identity_of(_value_of(name, frame)) for name in body.read_first & body.assigned}


def _reach_of_body(frame: FrameType) -> Snapshot:
    body = _body_at(frame.f_code, frame.f_lasti)
    if body.may_leave:  # It can't raise where it stands, and no statement may follow that could.
        raise Error(
            "a parallel or serial loop can't be left early, by break or return; shorten its range, or use where()"
        )
    return Snapshot({name: _value_of(name, frame) for name in body.read_first}, frame.f_code)


def _value_of(name: str, frame: FrameType) -> object:
    return frame.f_locals.get(name, frame.f_globals.get(name))


class _Body(NamedTuple):
    read_first: set[str]
    assigned: set[str]
    may_leave: bool = False


@functools.lru_cache(maxsize=256)
def _body_at(code: CodeType, loop_offset: int) -> _Body:
    """The variables of the body of the `for` at this offset."""
    instructions = [each for each in dis.get_instructions(code) if each.offset >= loop_offset]
    if instructions[0].opname != "FOR_ITER":
        return _Body(set(), set())
    first_use: dict[str, str] = {}
    assigned, may_leave = set(), False
    start, end = loop_offset - 4, instructions[0].argval  # A long loop starts with EXTENDED_ARG.
    for instruction in instructions:
        if instruction.offset >= end:
            break
        jumps_out = instruction.opname.startswith("JUMP") and not start <= instruction.argval < end
        may_leave |= jumps_out or instruction.opname.startswith("RETURN")
        # One instruction may stand for two, as STORE_FAST_LOAD_FAST does.
        uses = re.findall(r"(LOAD|STORE)_(?:FAST|NAME|GLOBAL|DEREF)", instruction.opname)
        names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
        for use, name in zip(uses, names, strict=False):
            first_use.setdefault(name, use)
            if use == "STORE":
                assigned.add(name)
    return _Body({name for name, use in first_use.items() if use == "LOAD"}, assigned, may_leave)
