#!/usr/bin/env python3
"""Times several spellings of one program, each against the first, and checks that their results agree."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import shoal
from shoal import Array, Expr
from timing import Bench, Step, medians_in_turn, parse

IN = np.s_[1:-1, 1:-1]
SWEEPS = 48


class Spelling(NamedTuple):
    step: Step
    result: Expr
    sweeps: int = 1  # In a step.


def around(u: Expr) -> Expr:
    return u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1]


def beside(u: Expr) -> Expr:
    return shoal.shift(u, 1, -1) + shoal.shift(u, 1, 1) + shoal.shift(u, 0, -1) + shoal.shift(u, 0, 1)


def gray_scott(bench: Bench, a: Array, b: Array) -> Spelling:
    a[...], b[...] = bench.noise(1), 0.2 * bench.noise(2)

    def step() -> None:
        rate = a * b * b
        new_a = a + 0.16 * (beside(shoal.periodic(a)) - 4 * a) - rate + 0.04 * (1 - a)
        new_b = b + 0.08 * (beside(shoal.periodic(b)) - 4 * b) + rate - 0.1 * b
        a[...], b[...] = new_a, new_b

    return Spelling(step, a)


def many_arrays(bench: Bench) -> Spelling:
    return gray_scott(bench, bench.noise(1), bench.noise(2))


def first_axis(bench: Bench) -> Spelling:
    q = bench.zeros(2, bench.side, bench.side)
    return gray_scott(bench, q[0], q[1])


def last_axis(bench: Bench) -> Spelling:
    q = bench.zeros(bench.side, bench.side, 2)
    return gray_scott(bench, q[..., 0], q[..., 1])


def in_place(bench: Bench) -> Spelling:
    u = bench.noise(1)

    def step() -> None:
        u[IN] = 0.25 * around(u)

    return Spelling(step, u)


def swap(bench: Bench) -> Spelling:
    u, new = bench.noise(1), bench.noise(1)

    def step() -> None:
        new[IN] = 0.25 * around(u)
        shoal.swap(u, new)

    return Spelling(step, u)


def copy(bench: Bench) -> Spelling:
    u = bench.noise(1)

    def step() -> None:
        old = u.copy()
        u[IN] = 0.25 * around(old)

    return Spelling(step, u)


def periodic(bench: Bench) -> Spelling:
    u = bench.noise(1)

    def step() -> None:
        u[...] = 0.25 * beside(shoal.periodic(u))

    return Spelling(step, u)


def roll(bench: Bench) -> Spelling:
    u = bench.noise(1)

    def step() -> None:
        u[...] = 0.25 * (np.roll(u, 1, 1) + np.roll(u, -1, 1) + np.roll(u, 1, 0) + np.roll(u, -1, 0))

    return Spelling(step, u)


def ghost_cells(bench: Bench) -> Spelling:
    u = bench.zeros(bench.side + 2, bench.side + 2)
    u[IN] = bench.noise(1)

    def step() -> None:
        u[0], u[-1] = u[-2], u[1]
        u[:, 0], u[:, -1] = u[:, -2], u[:, 1]
        u[IN] = 0.25 * around(u)

    return Spelling(step, u[IN])


def projection(bench: Bench, loop: Callable[[int, Step], None]) -> Spelling:
    p, b = bench.noise(1), bench.noise(2)

    def sweep() -> None:
        p[IN] = 0.25 * (around(p) - b[IN])

    def step() -> None:
        b[...] = 1e-3 * (p - p.max())
        loop(SWEEPS, sweep)

    return Spelling(step, p, SWEEPS)


def repeat(bench: Bench) -> Spelling:
    return projection(bench, shoal.repeat)


def for_loop(bench: Bench) -> Spelling:
    def loop(turns: int, body: Step) -> None:
        for _ in range(turns):
            body()

    return projection(bench, loop)


def driven(u: Array, time: Expr) -> None:
    u[IN] = 0.25 * around(u)
    u[0] = np.sin(time)


def step_index(bench: Bench) -> Spelling:
    u = bench.noise(1)
    return Spelling(lambda: driven(u, 0.01 * shoal.step_index().astype(np.float64)), u)


def clock(bench: Bench) -> Spelling:
    u, time = bench.noise(1), bench.zeros(dtype=np.float64)

    def step() -> None:
        driven(u, time)
        time[...] += 0.01

    return Spelling(step, u)


def relax(u: Array, change: Array) -> None:
    new = 0.25 * around(u)
    change[...] = abs(new - u[IN]).max()
    u[IN] = new


def residual(bench: Bench) -> Spelling:
    u = bench.noise(1)
    return Spelling(partial(relax, u, bench.zeros()), u)


def repeat_while(bench: Bench) -> Spelling:
    u, change = bench.noise(1), bench.zeros()

    def step() -> None:
        change[...] = 1
        shoal.repeat_while(lambda: change > 1e-9, partial(relax, u, change), bench.steps, at_most="stop")

    return Spelling(step, u, bench.steps)


PROGRAMS = {
    "components": (many_arrays, first_axis, last_axis),
    "buffers": (in_place, swap, copy),
    "wrapping": (periodic, roll, ghost_cells),
    "loops": (repeat, for_loop),
    "time": (step_index, clock),
    "convergence": (in_place, residual, repeat_while),
}


def main() -> None:
    bench, chosen = parse(__doc__, PROGRAMS)
    for name in chosen:
        runs: list[Step] = []
        checks = []
        for spell in PROGRAMS[name]:
            spelling = spell(bench)
            program, steps = shoal.compile(spelling.step), bench.steps // spelling.sweeps
            program.prepare(steps)
            program.run(steps)
            checks.append(float(shoal.square(spelling.result).mean()))
            runs.append(partial(program.run, steps))
        np.testing.assert_allclose(checks, checks[0], rtol=1e-6, err_msg=name)
        times = medians_in_turn(runs)
        for spell, seconds in zip(PROGRAMS[name], times, strict=True):
            print(f"{name:<12} {spell.__name__:<13} {1e3 * seconds:9.2f} ms  {seconds / times[0]:5.2f} x", flush=True)


if __name__ == "__main__":
    main()
