"""The loops of plain_loops.py as one writes them for Numba: fused by hand, with arrays swapped and never copied."""

import math
from typing import Any

import numpy as np
from numba import njit, prange

parallel = njit(parallel=True)


@parallel
def heat2d(turns: int, u: Any) -> Any:
    new, t, quarter = u.copy(), 0.0, u.dtype.type(0.25)
    for _ in range(turns):
        for j in prange(1, u.shape[0] - 1):
            above, row, below, out = u[j - 1], u[j], u[j + 1], new[j]
            for i in range(u.shape[1] - 2):
                out[i + 1] = quarter * (below[i + 1] + above[i + 1] + row[i + 2] + row[i])
        new[0] = math.sin(t)
        t += 0.01
        u, new = new, u
    return u


@parallel
def heat3d(turns: int, u: Any) -> Any:
    new = u.copy()
    for _ in range(turns):
        for k in prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                for i in range(u.shape[2] - 2):
                    z, y = u[k + 1, j, i + 1] + u[k - 1, j, i + 1], u[k, j + 1, i + 1] + u[k, j - 1, i + 1]
                    new[k, j, i + 1] = 0.4 * u[k, j, i + 1] + 0.1 * (z + y + u[k, j, i + 2] + u[k, j, i])
        u, new = new, u
    return u


@parallel
def wave2d(turns: int, u: Any, old: Any) -> Any:
    for _ in range(turns):
        for j in prange(1, u.shape[0] - 1):
            for i in range(u.shape[1] - 2):
                around = u[j + 1, i + 1] + u[j - 1, i + 1] + u[j, i + 2] + u[j, i]
                old[j, i + 1] = 1.2 * u[j, i + 1] - old[j, i + 1] + 0.2 * around
            old[j, 0] = old[j, -1] = 0
        old[0] = old[-1] = 0
        old, u = u, old
    return u


@parallel
def maxwell2d(turns: int, ez: Any, hx: Any, hy: Any) -> Any:
    rows, columns = ez.shape
    for turn in range(turns):
        for j in prange(rows):
            for i in range(columns - 1):
                hx[j, i] -= 0.5 * (ez[j, i + 1] - ez[j, i])
            for i in range(columns if j < rows - 1 else 0):
                hy[j, i] += 0.5 * (ez[j + 1, i] - ez[j, i])
        for j in prange(1, rows):
            for i in range(columns - 1):
                ez[j, i + 1] += 0.5 * (hy[j, i + 1] - hy[j - 1, i + 1] - hx[j, i + 1] + hx[j, i])
        ez[20, 30] += math.sin(0.1 * turn)
    return ez


@njit(inline="always")
def _react(a: Any, b: Any, j: int, up: int, down: int, i: int, left: int, right: int) -> tuple[float, float]:
    reaction = 0.1 * a[j, i] * b[j, i] * b[j, i]
    of_a = a[up, i] + a[down, i] + a[j, left] + a[j, right] - 4 * a[j, i]
    of_b = b[up, i] + b[down, i] + b[j, left] + b[j, right] - 4 * b[j, i]
    return a[j, i] + 0.16 * of_a - reaction + 0.035 * (1 - a[j, i]), b[j, i] + 0.08 * of_b + reaction - 0.1 * b[j, i]


@parallel
def gray_scott(turns: int, a: Any, b: Any) -> Any:
    (rows, columns), new_a, new_b = a.shape, np.empty_like(a), np.empty_like(b)
    for _ in range(turns):
        for j in prange(rows):
            up, down = (np.int64(j) - 1) % rows, (np.int64(j) + 1) % rows
            for i in range(columns - 2):
                new_a[j, i + 1], new_b[j, i + 1] = _react(a, b, j, up, down, i + 1, i, i + 2)
            for i in (0, columns - 1):
                new_a[j, i], new_b[j, i] = _react(a, b, j, up, down, i, (i - 1) % columns, (i + 1) % columns)
        a, new_a, b, new_b = new_a, a, new_b, b
    return a


@njit(inline="always")
def _carry(f: Any, u: Any, v: Any, j: int, i: int) -> float:
    here = f[j, i + 1]
    around = f[j + 1, i + 1] + f[j - 1, i + 1] + f[j, i + 2] + f[j, i]
    carried = u[j, i + 1] * (here - f[j, i]) + v[j, i + 1] * (here - f[j - 1, i + 1])
    return here - 0.1 * carried + 0.05 * (around - 4 * here)


@parallel
def burgers2d(turns: int, u: Any, v: Any) -> Any:
    new_u, new_v = u.copy(), v.copy()
    for _ in range(turns):
        for j in prange(1, u.shape[0] - 1):
            for i in range(u.shape[1] - 2):
                new_u[j, i + 1] = _carry(u, u, v, j, i)
            for i in range(u.shape[1] - 2):
                new_v[j, i + 1] = _carry(v, u, v, j, i)
        u, new_u, v, new_v = new_u, u, new_v, v
    return u


@parallel
def until_converged(turns: int, p: Any) -> Any:
    new, error = p.copy(), 1.0
    while error > 1e-9 and turns > 0:
        error = 0.0
        for j in prange(1, p.shape[0] - 1):
            largest = 0.0
            for i in range(p.shape[1] - 2):
                new[j, i + 1] = 0.25 * (p[j + 1, i + 1] + p[j - 1, i + 1] + p[j, i + 2] + p[j, i])
                largest = max(largest, abs(new[j, i + 1] - p[j, i + 1]))
            error = max(error, largest)
        p, new = new, p
        turns -= 1
    return p
