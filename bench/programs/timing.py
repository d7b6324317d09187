"""What the benchmarks of whole programs share."""

import argparse
import statistics
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import shoal

TIMED_RUNS = 5

Step = Callable[[], object]


@dataclass
class Bench:
    """Makes the arrays of one program, with the same contents for every spelling of it."""

    device: shoal.Device
    side: int
    steps: int

    def noise(self, seed: int, shape: tuple[int, ...] | None = None) -> shoal.Array:
        return shoal.uniform(shape or (self.side, self.side), seed, np.float32, self.device)

    def zeros(self, *shape: int, dtype: type = np.float32) -> shoal.Array:
        return shoal.zeros(shape, dtype, self.device)


def parse(description: str | None, names: Collection[str]) -> tuple[Bench, list[str]]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("chosen", nargs="*", metavar="NAME", help=f"of {', '.join(names)}; by default all")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--side", type=int, help="of the grid; by default 4096 on a CPU and 8192 on a GPU")
    options = parser.parse_args()
    if unknown := set(options.chosen) - set(names):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    side, steps = (4096, 48) if options.device == "cpu" else (8192, 240)
    bench = Bench(shoal.Device(options.device), options.side or side, steps)
    print(f"{bench.device.hardware}, {bench.side} x {bench.side} cells, {steps} steps")
    return bench, options.chosen or list(names)


def seconds_of(work: Step) -> float:
    shoal.synchronize()
    start = time.perf_counter()
    work()
    shoal.synchronize()
    return time.perf_counter() - start


def medians_in_turn(runs: list[Step]) -> list[float]:
    """The runs take turns, so that a change in the machine's speed falls on all alike."""
    rounds = [[seconds_of(run) for run in runs] for _ in range(TIMED_RUNS)]
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]
