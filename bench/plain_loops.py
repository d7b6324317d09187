#!/usr/bin/env python3
"""Times plain NumPy loops under shoal.numpy, beside Numba on large grids and beside NumPy on small ones.

Usage: plain_loops.py large|small [LOOP]...

Each figure is the best of a few runs after a first one, so kernels are compiled. Every result is compared with the
peer's. `large` needs Numba, whose versions of the loops are in plain_loops_numba.py.
"""

import functools
import math
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy
import shoal
import shoal.numpy

TIMED_RUNS = 3


def heat2d(np: Any, turns: int, u: Any) -> Any:
    t = 0.0
    for _ in range(turns):
        old = u.copy()
        u[1:-1, 1:-1] = 0.25 * (old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2])
        u[0] = math.sin(t)
        t += 0.01
    return u


def heat3d(np: Any, turns: int, u: Any) -> Any:
    for _ in range(turns):
        z, y = u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1], u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
        u[1:-1, 1:-1, 1:-1] = 0.4 * u[1:-1, 1:-1, 1:-1] + 0.1 * (z + y + u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2])
    return u


def wave2d(np: Any, turns: int, u: Any, old: Any) -> Any:
    for _ in range(turns):
        new = np.zeros_like(u)
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        new[1:-1, 1:-1] = 1.2 * u[1:-1, 1:-1] - old[1:-1, 1:-1] + 0.2 * around
        old, u = u, new
    return u


def maxwell2d(np: Any, turns: int, ez: Any, hx: Any, hy: Any) -> Any:
    for turn in range(turns):
        hx[:, :-1] -= 0.5 * (ez[:, 1:] - ez[:, :-1])
        hy[:-1] += 0.5 * (ez[1:] - ez[:-1])
        ez[1:, 1:] += 0.5 * (hy[1:, 1:] - hy[:-1, 1:] - hx[1:, 1:] + hx[1:, :-1])
        ez[20, 30] += math.sin(0.1 * turn)
    return ez


def gray_scott(np: Any, turns: int, a: Any, b: Any) -> Any:
    def laplacian(f: Any) -> Any:
        return np.roll(f, 1, 0) + np.roll(f, -1, 0) + np.roll(f, 1, 1) + np.roll(f, -1, 1) - 4 * f

    for _ in range(turns):
        reaction = 0.1 * a * b * b
        a, b = a + 0.16 * laplacian(a) - reaction + 0.035 * (1 - a), b + 0.08 * laplacian(b) + reaction - 0.1 * b
    return a


def burgers2d(np: Any, turns: int, u: Any, v: Any) -> Any:
    for _ in range(turns):
        un, vn = u.copy(), v.copy()
        for f, old in ((u, un), (v, vn)):
            here = old[1:-1, 1:-1]
            around = old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2]
            carried = un[1:-1, 1:-1] * (here - old[1:-1, :-2]) + vn[1:-1, 1:-1] * (here - old[:-2, 1:-1])
            f[1:-1, 1:-1] = here - 0.1 * carried + 0.05 * (around - 4 * here)
    return u


def until_converged(np: Any, turns: int, p: Any) -> Any:
    error = 1.0
    while error > 1e-9 and turns > 0:
        old = p.copy()
        p[1:-1, 1:-1] = 0.25 * (old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2])
        error = np.max(np.abs(p - old))
        turns -= 1
    return p


def advection1d(np: Any, turns: int, u: Any) -> Any:
    for _ in range(turns):
        old = u.copy()
        u[1:] = old[1:] - 0.4 * (old[1:] - old[:-1])
        u[0] = u[-1]
    return u


def limited1d(np: Any, turns: int, u: Any) -> Any:
    for _ in range(turns):
        dt = 0.3 / np.abs(u).max()
        flux = np.where(u > 0, 0.5 * u**2, 0.0)
        u = np.maximum(u - dt * (flux - np.roll(flux, 1)), 0.01)
    return u


def by_elements(np: Any, turns: int, u: Any) -> Any:
    rows, columns = u.shape
    for _ in range(turns):
        old = u.copy()
        for j in range(1, rows - 1):
            for i in range(1, columns - 1):
                u[j, i] = 0.25 * (old[j + 1, i] + old[j - 1, i] + old[j, i + 1] + old[j, i - 1])
    return u


class Case(NamedTuple):
    loop: Callable[..., Any]
    shape: tuple[int, ...]
    turns: int
    dtype: type = numpy.float64


LARGE = [
    Case(heat2d, (4096, 4096), 96, numpy.float32),
    Case(heat3d, (256, 256, 256), 32),
    Case(wave2d, (3000, 3000), 64),
    Case(maxwell2d, (3000, 3000), 64),
    Case(gray_scott, (2048, 2048), 64),
    Case(burgers2d, (2049, 2049), 64),
    Case(until_converged, (3000, 3000), 48),
]
SMALL = [
    Case(advection1d, (200,), 20000),
    Case(limited1d, (200,), 5000),
    Case(heat2d, (64, 64), 4000),
    Case(gray_scott, (64, 64), 1000),
    Case(until_converged, (64, 64), 3000),
    Case(until_converged, (14, 14), 300),
    Case(by_elements, (64, 64), 20),
]


def measure(run: Callable[..., Any], np: Any, case: Case) -> tuple[float, Any]:
    """The seconds of a turn, and the result."""
    generator = numpy.random.default_rng(1)
    given: list[Any] = [
        generator.random(case.shape).astype(case.dtype) for _ in range(case.loop.__code__.co_argcount - 2)
    ]
    times = []
    for _ in range(1 + TIMED_RUNS):
        arrays = [np.array(each) for each in given]
        start = time.perf_counter()
        result = run(case.turns, *arrays)
        shoal.synchronize()
        times.append(time.perf_counter() - start)
    return min(times[1:]) / case.turns, numpy.array(result)


def peer_of(case: Case, is_large: bool) -> Callable[..., Any]:
    if not is_large:
        return functools.partial(case.loop, numpy)
    import plain_loops_numba

    return getattr(plain_loops_numba, case.loop.__name__)


def main(size: str = "", *chosen: str) -> None:
    if size not in ("large", "small"):
        sys.exit(__doc__)
    gains = []
    print(f"{'µs a turn':32} {'Numba' if size == 'large' else 'NumPy':>10} {'Shoal':>10} {'gain':>6}")
    for case in LARGE if size == "large" else SMALL:
        if chosen and case.loop.__name__ not in chosen:
            continue
        ours, result = measure(functools.partial(case.loop, shoal.numpy), shoal.numpy, case)
        theirs, expected = measure(peer_of(case, size == "large"), numpy, case)
        numpy.testing.assert_allclose(result, expected, rtol=0, atol=1e4 * numpy.finfo(case.dtype).eps)
        name = f"{case.loop.__name__} {' x '.join(map(str, case.shape))}"
        print(f"{name:32} {1e6 * theirs:10.1f} {1e6 * ours:10.1f} {theirs / ours:6.2f}", flush=True)
        if case.loop not in (until_converged, by_elements):
            gains.append(theirs / ours)
    if gains:
        print(f"geometric mean of the time loops: {statistics.geometric_mean(gains):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
