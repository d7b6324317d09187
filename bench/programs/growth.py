#!/usr/bin/env python3
"""Times how long programs of very many statements take to prepare, with an empty kernel cache, and to run."""

import os
import tempfile
import time
from functools import partial

import numpy as np
import shoal
from spellings import IN, around
from timing import Bench, Step, medians_in_turn, parse


def bare(bench: Bench) -> Step:
    u = bench.noise(1)

    def step() -> None:
        u[IN] = 0.25 * around(u)

    return step


def places(bench: Bench, count: int) -> list[list[int]]:
    found: list[list[int]] = np.random.default_rng(1).integers(0, bench.side, (count, 2)).tolist()
    return found


def sources(bench: Bench) -> Step:
    u, wavelet, cells = bench.noise(1), bench.noise(2, (bench.steps,)), places(bench, 1000)

    def step() -> None:
        u[IN] = 0.25 * around(u)
        for number, (j, i) in enumerate(cells):
            u[j, i] += 1e-3 * number * wavelet[shoal.step_index() % bench.steps]

    return step


def receivers(bench: Bench) -> Step:
    u, trace, cells = bench.noise(1), bench.zeros(bench.steps, 4096), places(bench, 4096)

    def step() -> None:
        u[IN] = 0.25 * around(u)
        for number, (j, i) in enumerate(cells):
            trace[shoal.step_index() % bench.steps, number] = u[j, i]

    return step


def rows(bench: Bench) -> Step:
    u = bench.noise(1)

    def step() -> None:
        u[IN] = 0.25 * around(u)
        for row in range(1000):
            u[row] *= 1 - 1e-5 * row

    return step


def fields(bench: Bench) -> Step:
    """Tracers that diffuse and feed each other, with as many cells in all as the other programs have."""
    tracers = [bench.noise(seed, (bench.side // 10, bench.side // 10)) for seed in range(100)]

    def step() -> None:
        for tracer, food in zip(tracers, tracers[-1:] + tracers[:-1], strict=True):
            tracer[IN] = 0.24 * around(tracer) + 0.04 * food[IN]

    return step


PROGRAMS = {make.__name__: make for make in (bare, sources, receivers, rows, fields)}


def main() -> None:
    with tempfile.TemporaryDirectory() as os.environ["SHOAL_CACHE"]:
        bench, chosen = parse(__doc__, PROGRAMS)
        for name in chosen:
            step = PROGRAMS[name](bench)
            start = time.perf_counter()
            program = shoal.compile(step)
            program.prepare(bench.steps)
            preparing = time.perf_counter() - start
            (running,) = medians_in_turn([partial(program.run, bench.steps)])
            print(f"{name:<10} prepares in {preparing:5.1f} s, and runs in {1e3 * running:9.2f} ms", flush=True)


if __name__ == "__main__":
    main()
