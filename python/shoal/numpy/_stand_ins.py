"""What a script gets under `python -m shoal` for the modules that must know of the queue."""

import functools
import importlib
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from .. import _queue as q
from .._device import synchronize
from ._fallback import has_ours, on_host

_CLOCKS = [
    f"{clock}{unit}"
    for clock in ("time", "perf_counter", "monotonic", "process_time", "thread_time", "clock_gettime")
    for unit in ("", "_ns")
]


class _StandIn(ModuleType):
    def __init__(self, original: ModuleType, members: dict[str, Any]) -> None:
        super().__init__(original.__name__)
        vars(self).update(vars(original) | members)


def _waiting(clock: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(clock)
    def read(*args: Any) -> Any:
        if not q.is_recording():
            synchronize()
        return clock(*args)

    return read


@functools.cache
def _time(time: ModuleType) -> ModuleType:
    return _StandIn(time, {name: _waiting(getattr(time, name)) for name in _CLOCKS})


@functools.cache
def _timeit(timeit: ModuleType) -> ModuleType:
    clock = _waiting(timeit.default_timer)

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda stmt="pass", setup="pass", timer=clock, *args, **kwargs: function(
            stmt, setup, timer, *args, **kwargs
        )

    class Timer(timeit.Timer):  # type: ignore[name-defined]
        def __init__(self, stmt: Any = "pass", setup: Any = "pass", timer: Any = clock, globals: Any = None) -> None:
            super().__init__(stmt, setup, timer, globals)

    members = {"timeit": timed(timeit.timeit), "repeat": timed(timeit.repeat), "Timer": Timer, "default_timer": clock}
    return _StandIn(timeit, members)


def _with_values(x: Any) -> Any:
    if type(x) is q.Scalar:
        return x._value()
    if isinstance(x, dict):
        return {_with_values(key): _with_values(value) for key, value in x.items()}
    return [_with_values(each) for each in x] if isinstance(x, (list, tuple)) else x


@functools.cache
def _json(json: ModuleType) -> ModuleType:
    """It writes a float64, which is a float, but not one that is still queued."""

    def with_values(write: Callable[..., Any]) -> Callable[..., Any]:
        return functools.wraps(write)(lambda obj, *args, **kwargs: write(_with_values(obj), *args, **kwargs))

    return _StandIn(json, {"dump": with_values(json.dump), "dumps": with_values(json.dumps)})


class _Factors:
    def __init__(self, factors: Any) -> None:
        self._factors = factors

    def solve(self, *args: Any, **kwargs: Any) -> Any:
        if has_ours([*args, *kwargs.values()]):
            return on_host(self._factors.solve, args, kwargs, reads_only=True)
        return self._factors.solve(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._factors, name)


@functools.cache
def adapt_scipy() -> None:
    """SuperLU's `solve`, on which implicit schemes rest, insists on NumPy's own class of array."""
    linalg = importlib.import_module("scipy.sparse.linalg")

    def adapted(factorize: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(factorize)
        def function(*args: Any, **kwargs: Any) -> Any:
            factors = factorize(*args, **kwargs)
            return _Factors(SimpleNamespace(solve=factors)).solve if callable(factors) else _Factors(factors)

        return function

    for name in ("splu", "spilu", "factorized"):
        setattr(linalg, name, adapted(getattr(linalg, name)))


STAND_INS: dict[str, Callable[[ModuleType], ModuleType]] = {"time": _time, "timeit": _timeit, "json": _json}
