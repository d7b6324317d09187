"""The standard workloads as the peers see them, and the harness that each peer's script hands itself to."""

import argparse
import json
import math
import statistics
import sys
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import array_code
import numpy as np

Arrays = Sequence[np.ndarray]


@dataclass(frozen=True)
class Problem:
    name: str
    inputs: Callable[[], Arrays]
    steps: int = 1  # As `shoal bench` reports it.
    timed_steps: int = 1  # A slow loop is timed for fewer steps, and scaled up.


@dataclass
class Runner:
    """A peer, ready to go on one problem."""

    start: Callable[[], Any]  # Starts `timed_steps` steps, or one sweep.
    result: Callable[[], np.ndarray]  # The first field, or the sweep's result.
    wait: Callable[[], Any] = lambda: None


def noise(*shape: int, dtype: Any = np.float32, scale: float = 1) -> np.ndarray:
    values = np.random.default_rng(sum(shape)).random(min(math.prod(shape), 1_000_003), dtype=dtype)
    return np.resize((values + 0.5) * dtype(scale), shape)


def pair(*shape: int) -> Arrays:
    first = noise(*shape)
    return first, first.copy()


def hump() -> Arrays:
    return np.exp(-(np.linspace(0, 20, 1000) ** 2)).astype(np.float32), np.zeros(1001, np.float32)


def sea(n: int) -> Arrays:
    return noise(n, n), np.zeros((n, n + 1), np.float32), np.zeros((n + 1, n), np.float32)


def ocean(n: int) -> Arrays:
    depths = noise(n, n - 1, scale=-0.1), noise(n - 1, n, scale=-0.1)
    return *sea(n), noise(n, n), noise(n, 1, scale=-0.3), *depths


def problems(sizes: str) -> list[Problem]:
    def pick(gpu: int, cpu: int, small: int) -> int:
        return {"gpu": gpu, "cpu": cpu, "small": small}[sizes]

    def cube(side: int, dtype: Any) -> Callable[[], Arrays]:
        return lambda: [noise(*[pick(side, side, 40)] * 3, dtype=dtype)]

    def loop(name: str, inputs: Callable[[], Arrays], on_gpu: int, on_cpu: int) -> Problem:
        return Problem(name, inputs, pick(on_gpu, on_cpu, 24), pick(20, on_cpu, 24))

    levels, side = pick(80, 80, 3), pick(1024, 512, 64)
    plane, waves, sound = pick(8192, 8192, 200), pick(8192, 4096, 200), pick(512, 384, 48)

    def layers(n: int) -> np.ndarray:
        return noise(levels, n, n, dtype=np.float64)

    return [
        Problem("dx3d_128", cube(128, np.float32)),
        Problem("dx3d", cube(512, np.float64)),
        Problem("scale", cube(258, np.float64)),
        Problem("fused", lambda: [noise(*[pick(4096, 4096, 64)] * 2, scale=scale) for scale in (1, 0.9)]),
        Problem("dot", lambda: pair(pick(1 << 28, 1 << 26, 1 << 16))),
        Problem("hdiff", lambda: [layers(side + 4), layers(side)]),
        Problem("wave1d", hump, 2_000_000, pick(2000, 100_000, 200)),
        loop("heat2d", lambda: pair(plane, plane), 240, 48),
        loop("heat3d", lambda: pair(*[pick(512, 512, 48)] * 3), 120, 24),
        loop("wave2d", lambda: sea(waves), 240, 48),
        loop("tsunami", lambda: ocean(waves), 240, 48),
        loop("acoustic3d", lambda: (*pair(*[sound] * 3), noise(*[sound] * 3, scale=0.05)), 100, 12),
    ]


def seconds(runner: Runner, runs: int = 1) -> float:
    """Of each of `runs` runs, made back to back."""
    runner.wait()
    begin = time.perf_counter()
    for _ in range(runs):
        runner.start()
    runner.wait()
    return (time.perf_counter() - begin) / runs


def milliseconds(problem: Problem, runner: Runner) -> float:
    seconds(runner)
    batch = max(1, min(200, int(0.02 / seconds(runner)))) if problem.steps == 1 else 1
    typical = statistics.median(seconds(runner, batch) for _ in range(5 if problem.steps == 1 else 3))
    return 1e3 * typical * problem.steps / problem.timed_steps


def error(problem: Problem, runner: Runner) -> float:
    """Of a first run, against NumPy."""
    state = problem.inputs()
    for _ in range(problem.timed_steps):
        state = array_code.STEPS[problem.name](np, *state)
    runner.start()
    runner.wait()
    return float(np.max(np.abs(runner.result() - state[0])) / np.max(np.abs(state[0])))


def main(prepare: Callable[[Problem], Runner], sizes: str, known: Collection[str] = array_code.STEPS) -> None:
    """Prints a line of JSON for each workload, as soon as it is done."""
    parser = argparse.ArgumentParser()
    parser.add_argument("workloads", nargs="*", help="by default, all")
    parser.add_argument("--check", action="store_true", help="compare with NumPy on small grids, and time nothing")
    arguments = parser.parse_args()
    failed = False
    for problem in problems("small" if arguments.check else sizes):
        if problem.name not in known or (arguments.workloads and problem.name not in arguments.workloads):
            continue
        row: dict[str, Any] = {"workload": problem.name}
        try:
            if arguments.check:
                row["error"] = error(problem, prepare(problem))
                failed |= not row["error"] < 1e-4
            else:
                row["ms"] = milliseconds(problem, prepare(problem))
                row["scaled"] = problem.timed_steps != problem.steps
        except Exception as trouble:  # One workload's failure should not cost the others.
            row["failure"] = f"{type(trouble).__name__}: {trouble}"
            failed = True
        print(json.dumps(row), flush=True)
    sys.exit(1 if failed else 0)
