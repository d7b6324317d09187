"""Loops that test_queue.py runs in a process of their own, on the device and the kernels that the environment names.

Usage: queued_loops.py [LOOP]...    It prints a checksum for each loop, once that has given NumPy's results.
"""

import math
import sys
import zlib
from collections.abc import Callable
from typing import Any

import numpy
import shoal.numpy

# With each, whether its results must have NumPy's bits.
LOOPS: dict[str, tuple[Callable[..., Any], bool]] = {}


def loop(is_exact: bool = True) -> Callable[[Callable[..., Any]], object]:
    return lambda function: LOOPS.setdefault(function.__name__, (function, is_exact))


def around(u: Any) -> Any:
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]


@loop()
def numbers_that_change(np: Any, u: Any, v: Any) -> Any:
    probes = []
    for turn in range(30):
        old = u.copy()
        u[1:-1, 1:-1] = 0.25 * around(old)
        u[0] = math.sin(turn)
        v[turn] = u[5]
        probes.append(u[7, 9])
    return u, v, old, *probes


@loop()
def small_arrays_kept_in_lists(np: Any, u: Any, v: Any) -> Any:
    rows, columns, receivers, patches = np.array([3, 9, 4]), np.array([8, 1, 8]), [], []
    for turn in range(30):
        u[1:-1, 1:-1] = 0.25 * around(u)
        receivers.append(u[rows, columns])
        patches.append(u[2:5, 3:10] > v[2:5, 3:10] + 0.01 * turn)
    receivers[7][1] = 5
    return u, *receivers[::2], receivers[7], *patches


@loop()
def rebinding(np: Any, u: Any, old: Any) -> Any:
    first = u
    for _ in range(20):
        new = np.empty_like(u)
        new[1:-1, 1:-1] = 1.2 * u[1:-1, 1:-1] - old[1:-1, 1:-1] + 0.2 * around(u)
        new[0] = new[-1] = 0
        new[:, 0], new[:, -1] = new[:, 1], new[:, -2]
        old, u = u, new
    return u, old, first


@loop()
def inner_loop_and_every_kth_turn(np: Any, u: Any, p: Any) -> Any:
    frames = []
    for turn in range(6):
        b = np.roll(u, 1, 0) - u
        for _ in range(12):
            p[1:-1, 1:-1] = 0.25 * (around(p) - b[1:-1, 1:-1])
        u, p = p, u
        if turn % 3 == 0:
            frames.append(u.copy())
    return u, p, *frames


@loop()
def levels_in_one_array(np: Any, u: Any, v: Any) -> Any:
    levels = np.stack([u, v, u])
    for turn in range(20):
        levels[(turn + 1) % 3, 1:-1, 1:-1] = 0.5 * around(levels[turn % 3]) - levels[(turn - 1) % 3, 1:-1, 1:-1]
    return (levels,)


@loop(is_exact=False)
def sums_and_library_functions(np: Any, u: Any, v: Any) -> Any:
    line, small = v.ravel().astype(np.float32), u[:3, :50]
    for _ in range(4):
        u = np.tanh(u) * np.exp(-v) + u.sum() / (v[1:, 3:] ** 1.5).sum() + small.sum() * 1e-3
        v = v + 1e-4 * np.sin(line).sum() + 1e-3 * np.stack([u, v, u]).sum(0) + 1e-4 * u.T.sum(1)
    return u, v


def main(*chosen: str) -> None:
    for name in chosen or LOOPS:
        function, is_exact = LOOPS[name]
        given = numpy.random.default_rng(1).random((2, 70, 96))
        results = [numpy.array(x) for x in function(shoal.numpy, *map(shoal.numpy.array, given))]
        for ours, theirs in zip(results, function(numpy, *given), strict=True):
            numpy.testing.assert_allclose(ours, theirs, rtol=0 if is_exact else 1e-5, strict=True, err_msg=name)
        print(name, zlib.crc32(b"".join(x.tobytes() for x in results)))


if __name__ == "__main__":
    main(*sys.argv[1:])
