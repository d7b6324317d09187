"""What the two models share."""

import math
import threading
from collections.abc import Callable, Collection, Iterator
from typing import Any

from ._device import stream_order
from ._grid import Grid
from ._program import BLOCKED_STEPS, Pace

TIME_UNITS = {"units": "s"}
_SAME_MOMENT = 1e-9  # As a share of the interval between records.


class Model:
    def __init__(self, grid: Grid, native: Any, setup: dict[str, Any], fewest_steps: int) -> None:
        self._grid = grid
        self._handle = native
        self._setup = setup  # The native model calls the functions in it, but does not keep them alive.
        self._lock = threading.RLock()
        self._most_to_a_run = BLOCKED_STEPS if fewest_steps > 1 else 1
        self._pace = Pace(fewest_steps, grid.device._handle)

    @property
    def grid(self) -> Grid:
        """The grid that it was made on."""
        return self._grid

    @property
    def time(self) -> float:
        """Seconds since the start."""
        return self._handle.time

    @property
    def steps(self) -> int:
        """How many it has taken."""
        return self._handle.steps

    def advance(self, until: float) -> None:
        """Step exactly to the time `until`, and keep no results. Raises Diverged.

        Other Python threads run meanwhile. After Ctrl-C, the same call goes on as if there had been no stop.
        """
        with self._lock, stream_order:
            for _ in self._batches(self._checked(until)):
                pass

    def _checked(self, until: float) -> float:
        if not self.time <= until < math.inf:
            raise ValueError(f"the model is at t = {self.time} s, so it can't step to {until}")
        return float(until)

    def _batches(self, until: float) -> Iterator[Any]:
        while self.time < until:
            self._handle.step().look_ahead(min(self._pace.steps, self._most_to_a_run), 1.5 * Pace.SECONDS)
            with self._pace.batch() as steps:
                result = self._handle.advance(until, steps)
            yield result

    def _record_times(self, until: float, every: float | None) -> list[float]:
        """Now, the multiples of `every` on the way, and `until`."""
        now, until = self.time, self._checked(until)
        if every is None:
            return sorted({now, until})
        if not 0 < every < math.inf:
            raise ValueError(f"every must be above zero, not {every}")
        first, end = math.floor(now / every + _SAME_MOMENT) + 1, math.ceil(until / every - _SAME_MOMENT)
        if end - first > 10**7:
            raise ValueError(f"every = {every} asks for {end - first} records; take a longer interval")
        return sorted({now, *(count * float(every) for count in range(first, end)), until})


def check_grid(grid: object) -> None:
    if not isinstance(grid, Grid):
        raise TypeError(f"a model's first argument is a Grid, such as shoal.Grid(x=(0, 1000, 100)), not {grid!r}")


def coriolis_of(coriolis: float | Callable[[float], float] | None) -> Callable[[float], float] | None:
    if coriolis is None:
        return None
    if isinstance(coriolis, bool):
        raise TypeError("coriolis is the parameter f, or a function of y that gives it")
    return lambda y: float(coriolis(y) if callable(coriolis) else coriolis)


def choice(what: str, word: object, words: Collection[str]) -> int:
    """Which of the words it is."""
    if not isinstance(word, str) or word not in words:
        raise ValueError(f"{what} is one of [{', '.join(words)}], not {word!r}")
    return list(words).index(word)
