"""Recording a step, and running it."""

import contextlib
import functools
import operator
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Literal, NoReturn, TypedDict, Unpack, overload

from . import _native
from ._array import Expr
from ._device import stream_order
from ._surroundings import STEP, Watch

BLOCKED_STEPS = 64  # A run of this many steps gets the plan of any longer one.


class Options(TypedDict, total=False):
    """The keywords that `compile` and the models take. Only the first three can change a result."""

    contract: bool
    """True by default: a product fuses with the + or - applied directly to it. False gives NumPy's bits."""
    flush_subnormals: bool
    """Subnormal numbers count as zero. Some processors are slow on them."""
    fast_math: bool
    """Allows faster, less exact arithmetic, which may differ between devices and schedules."""
    schedule: Literal["automatic", "map", "stream", "resident"]
    """A program that can't take a forced schedule runs as a map."""
    depth: int
    """Steps to a pass over memory; 0 lets Shoal choose."""
    tile_width: int
    """Cells of a tile along the fastest axis; 0 lets Shoal choose."""
    tile_height: int
    """Cells of a tile along the next axis; 0 lets Shoal choose."""
    tune: bool
    """True by default: time a few plans, at `prepare` or after a second of running, and keep the fastest."""


def native_options(options: Options) -> _native.Options:
    result = _native.Options()
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise TypeError(f"there is no option {name!r}; the options are {', '.join(Options.__annotations__)}")
        if name == "schedule":
            if value not in _native.Schedule.__members__:
                raise ValueError(f"the schedule is one of {', '.join(_native.Schedule.__members__)}, not {value!r}")
            value = _native.Schedule[str(value)]
        try:
            setattr(result, name, value)
        except TypeError:
            kind = Options.__annotations__[name].__name__
            raise TypeError(f"the option {name} takes {kind}, not {value!r}") from None
    return result


def count_of_steps(steps: int) -> int:
    if abs(operator.index(steps)) >= 2**63:
        raise ValueError(f"the number of steps must fit in 64 bits, and {steps} doesn't")
    return operator.index(steps)


class Pace:
    """Cuts a long run into batches, between which Python can answer Ctrl-C, that are too long to cost any speed."""

    SECONDS = 0.4

    def __init__(self, fewest: int, device: _native.Device) -> None:
        self.steps = self._fewest = fewest
        self._device = device

    @contextlib.contextmanager
    def batch(self) -> Iterator[int]:
        start = time.perf_counter()
        yield self.steps
        self._device.synchronize()
        growth = min(self.SECONDS / (time.perf_counter() - start + 1e-9), 16)
        multiple = min(max(round(self.steps * growth / self._fewest), 1), 2**30)
        self.steps = self._device.as_on_first_rank(multiple * self._fewest)  # The ranks' clocks differ.


class Program:
    """A recorded step, made by `compile`. It keeps its arrays alive."""

    def __init__(self, recorded: _native.Program) -> None:
        self._handle = recorded
        self._lock = threading.RLock()
        self._pace = Pace(BLOCKED_STEPS, recorded.device or _native.Device("reference"))

    def run(self, steps: int = 1) -> None:
        """Run the steps, with the Params' values as they are now. On a GPU the last of them may still be queued.

        Other Python threads run meanwhile. Ctrl-C stops it after a whole number of steps, which `steps_run` counts.
        """
        steps = count_of_steps(steps)
        with self._lock, stream_order:
            while steps >= 2 * self._pace.steps:
                with self._pace.batch() as batch:
                    self._handle.run(batch)
                steps -= batch
            self._handle.run(steps)

    if not TYPE_CHECKING:

        def __call__(self, *arguments: object) -> NoReturn:
            raise TypeError("a compiled step is a Program: call run(steps), once, with as many steps as you can")

    def prepare(self, steps: int = 1) -> None:
        """Compile, tune and allocate, so that a run of up to `steps` steps does none of these. No array changes."""
        with self._lock, stream_order:
            self._handle.prepare(count_of_steps(steps))

    def source(self) -> str:
        """The statements, the plan and the generated code, as text. Its layout may change between versions."""
        with self._lock:
            return self._handle.source()

    @property
    def steps_run(self) -> int:
        """The value of `step_index()` in the next step. Set it to resume from saved arrays."""
        return self._handle.steps_run

    @steps_run.setter
    def steps_run(self, steps: int) -> None:
        with self._lock:
            self._handle.steps_run = count_of_steps(steps)


Step = Callable[[], object]


@overload
def compile(step: Step, /, **options: Unpack[Options]) -> Program: ...
@overload
def compile(**options: Unpack[Options]) -> Callable[[Step], Program]: ...
def compile(step: Step | None = None, /, **options: Unpack[Options]) -> Program | Callable[[Step], Program]:
    """Record the statements of `step`, without running them. It also serves as a decorator.

    Plain numbers, and all that Python itself decides, are fixed now. Use a Param for a number that changes. The step is
    called twice, and refused if it makes other statements the second time, or changes anything that it can reach.
    """
    chosen = native_options(options)
    if step is None:
        return functools.partial(compile, **options)

    with Watch(STEP, step) as watch:
        recorded = _native.compile(watch.call, chosen)
    if recorded.device is None:
        warnings.warn("the step writes no array; assign with u[...] = ..., not u = ...", RuntimeWarning, stacklevel=2)
    return Program(recorded)


def step_index() -> Expr:
    """In a compiled step: how many steps the program has run before this one. See also `repeat`."""
    return Expr._of(_native.step_index())
