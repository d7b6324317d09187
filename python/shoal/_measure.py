"""Timings, and what limits them."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeAlias

from . import _native
from ._device import stream_order
from ._model import Model
from ._program import Program, count_of_steps

Work: TypeAlias = Program | Model | Callable[[], object]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Stats:
    """Totals since the process started. `compilations` counts the kernels that were in no cache."""

    launches: int
    compilations: int
    allocations: int
    bytes_transferred: int


def stats() -> Stats:
    """What all the devices have done so far."""
    launches, compilations, allocations, transferred = _native.stats()
    return Stats(launches=launches, compilations=compilations, allocations=allocations, bytes_transferred=transferred)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Timing:
    """What one run takes, until the device has finished it. The counts are means over the timed runs."""

    median_seconds: float
    """With warm caches, among runs that follow each other as in a loop."""
    spread: float
    """The range of the middle half of the samples, over their median."""
    cold_seconds: float
    """Of a lone run, after the caches were filled with other data."""
    compile_seconds: float
    """Compiling or loading kernels beforehand; it is in none of the other times."""
    samples: int
    stable: bool
    """Whether the median settled in the time allowed."""
    crowded: bool
    """Whether the thread had to wait for a core, which makes the times too long."""
    launches: float
    device_allocations: float
    bytes_transferred: float


class Explanation:
    """Where a run's time goes, and what could be done about it. It prints as a report, whose wording may change."""

    bound: str
    """What sets the speed: "memory", "cache", "compute", "latency", "launch" or "transfer"."""
    verdict: str
    possible_gain: float
    """The speed-up if only the bytes and operations that the program can't avoid were left, at the device's limits."""
    advice: str
    """The one change most likely to gain it."""
    timing: Timing

    def __init__(self, report: _native.Explanation) -> None:
        self._handle = report
        self.bound, self.verdict, self.advice = report.bound, report.verdict, report.advice
        self.possible_gain = report.possible_gain
        self.timing = Timing(**report.timing.fields())

    def json(self) -> str:
        """The report for programs to read."""
        return self._handle.json()

    def roofline_svg(self) -> str:
        """A picture of the kernels under the device's limits."""
        return self._handle.roofline_svg()

    def __repr__(self) -> str:
        return self._handle.text()


def benchmark(work: Work, steps: int = 1) -> Timing:
    """Time `steps` steps of a program or a model, on copies of the arrays that it writes, so that none changes.

    Any other function is called many times, and what it changes stays changed.
    """
    return Timing(**_measure(_native.benchmark, _native.benchmark_calls, work, steps).fields())


def explain(work: Work, steps: int = 1) -> Explanation:
    """Run as `benchmark` does, and say what limits the speed. A device's first call also measures its limits."""
    return Explanation(_measure(_native.explain, _native.explain_calls, work, steps))


def _measure(of_program: Callable[..., Any], of_calls: Callable[..., Any], work: Work, steps: int) -> Any:
    if isinstance(work, (Program, Model)):
        with work._lock, stream_order:
            return of_program(work._handle if isinstance(work, Program) else work._handle.step(), count_of_steps(steps))
    if not callable(work):
        raise TypeError(f"a Program, a model or a function can be measured, but not {type(work).__name__}")
    if steps != 1:
        raise ValueError("steps is for a Program or a model; a function is timed one call at a time")
    return of_calls(work)
