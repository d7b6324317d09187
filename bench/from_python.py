#!/usr/bin/env python3
"""Times heat2d and wave2d from Python, on Shoal's arrays and on wrapped ones, against `shoal bench`.

Needs the package `shoal`, and on a GPU CuPy.
"""

import argparse
import importlib
import json
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import shoal
import shoal_command

TIMED_RUNS = 5


def heat2d(u: Any) -> None:
    u[1:-1, 1:-1] = 0.2 * u[1:-1, 1:-1] + 0.2 * (u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1])


def wave2d(eta: Any, u: Any, v: Any) -> None:
    eta -= 0.2997 * (u[:, 1:] - u[:, :-1] + v[1:] - v[:-1])
    u[:, 1:-1] -= 0.098 * (eta[:, 1:] - eta[:, :-1])
    v[1:-1] -= 0.098 * (eta[1:] - eta[:-1])


def time_in_cpp(options: argparse.Namespace, workload: str) -> dict[str, Any]:
    return json.loads(shoal_command.output_of(options, "bench", workload, "--json"))["results"][0]


def time_in_python(step: Callable[..., None], side: int, steps: int, make: Callable[..., shoal.Array]) -> float:
    """Milliseconds on the host's clock for `run`, as `shoal bench` takes them."""
    shapes = [(side, side), (side, side + 1), (side + 1, side)] if step is wave2d else [(side, side)]
    first, *others = arrays = [make(shape) for shape in shapes]
    noise = shoal.uniform(first.shape, 1, np.float32, first.device)
    program = shoal.compile(lambda: step(*arrays))
    seconds = []
    for _ in range(1 + TIMED_RUNS):
        first[...] = noise + 0.5
        for array in others:
            array[...] = 0
        program.prepare(steps)
        shoal.synchronize()
        start = time.perf_counter()
        program.run(steps)
        shoal.synchronize()
        seconds.append(time.perf_counter() - start)
    return 1e3 * statistics.median(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    shoal_command.add_options(parser)
    parser.add_argument("--rounds", type=int, default=3, help="the sides take turns this many times")
    options = parser.parse_args()
    print(shoal.Device(options.device).hardware)
    library = importlib.import_module("cupy") if options.device.startswith("cuda") else np
    makers: dict[str, Callable[..., shoal.Array]] = {
        "Shoal's arrays": lambda shape: shoal.zeros(shape, np.float32, options.device),
        f"wrapped {library.__name__}": lambda shape: shoal.asarray(library.zeros(shape, np.float32), options.device),
    }
    for step in (heat2d, wave2d):
        times: dict[str, list[float]] = {name: [] for name in ("C++", *makers)}
        for _ in range(options.rounds):
            cpp = time_in_cpp(options, step.__name__)
            times["C++"].append(cpp["ms"])
            for name, make in makers.items():
                times[name].append(time_in_python(step, cpp["cells"][0], cpp["steps"], make))
        for name, taken in times.items():
            ratio = statistics.median(taken) / statistics.median(times["C++"])
            print(f"{step.__name__}  {name:<15} {ratio:5.2f} x   ms:", *(f"{ms:.2f}" for ms in taken), flush=True)


if __name__ == "__main__":
    main()
