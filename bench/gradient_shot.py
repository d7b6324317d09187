#!/usr/bin/env python3
"""Times the gradient of one seismic shot, as Deepwave's `scalar` models it.

Eighth order, a convolutional PML of 20 cells around the model, one source and 200 receivers.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy
import shoal
import shoal.numpy as np

SPACING, DT, FREQUENCY, LAYER, FASTEST = 4.0, 5e-4, 25.0, 20, 2500.0
FIRST = (4 / 5, -1 / 5, 4 / 105, -1 / 280)
SECOND = (8 / 5, -1 / 5, 8 / 315, -1 / 560)
REACH = len(FIRST)


def along(axis: int, cells: slice) -> tuple[slice, ...]:
    return (slice(None),) * axis + (cells,)


def shifts(f: Any, axis: int, cells: range) -> list[Any]:
    """These cells and their neighbours, from the furthest behind to the furthest ahead, with zeros outside."""
    wide = np.pad(f, [(REACH, REACH) if each == axis else (0, 0) for each in range(f.ndim)])
    return [wide[along(axis, slice(cells.start + k, cells.stop + k))] for k in range(2 * REACH + 1)]


def slope(at: list[Any]) -> Any:
    first, *rest = (w * (at[REACH + k] - at[REACH - k]) for k, w in enumerate(FIRST, 1))
    return sum(rest, first)


def curvature(at: list[Any]) -> Any:
    return sum((w * (at[REACH + k] + at[REACH - k]) for k, w in enumerate(SECOND, 1)), -205 / 72 * at[REACH])


class Strip:
    """The layer at one end of an axis, and the cells that its derivatives reach."""

    def __init__(self, shape: tuple[int, ...], axis: int, cells: range) -> None:
        self.axis, self.cells, self.place = axis, cells, along(axis, slice(cells.start, cells.stop))
        every = numpy.arange(shape[axis])
        depth = numpy.maximum(numpy.maximum(LAYER - every, every - (shape[axis] - 1 - LAYER)), 0) / LAYER
        sigma = 1.5 * FASTEST * numpy.log(1000) / (LAYER * SPACING) * depth**2
        alpha = numpy.pi * FREQUENCY * (1 - depth)
        decay = numpy.where(depth > 0, numpy.exp(-(sigma + alpha) * DT), 0)
        gain = sigma / (sigma + alpha) * (decay - 1)
        line = [-1 if each == axis else 1 for each in range(len(shape))]
        self.decay, self.gain, self.rise = (
            np.array(each[cells].reshape(line), np.float32) for each in (decay, gain, numpy.gradient(gain))
        )
        own = [len(cells) if each == axis else n for each, n in enumerate(shape)]
        self.psi, self.zeta, self.term = (np.zeros(own, np.float32) for _ in range(3))

    def step(self, u: Any) -> Any:
        """What it adds to the Laplacian."""
        near = shifts(u, self.axis, self.cells)
        first, second, kept = slope(near), curvature(near), self.decay * self.psi
        added = self.gain * second + self.rise * first + slope(shifts(kept, self.axis, range(len(self.cells))))
        self.psi[...] = kept + self.gain * first
        self.zeta[...] = self.decay * self.zeta + self.gain * (second + added)
        self.term[...] = added + self.zeta
        return self.term


def misfit(speed: Any, steps: int) -> Any:
    source = tuple(LAYER + n // 2 for n in speed.shape)
    receivers = np.array(LAYER + numpy.linspace(0, speed.shape[-1] - 1, 200).astype(int))
    phase = (numpy.pi * FREQUENCY * (DT * numpy.arange(steps) - 0.06)) ** 2
    wavelet = np.array((1 - 2 * phase) * numpy.exp(-phase), np.float32)
    courant = np.pad(speed * (DT / SPACING), LAYER, "edge") ** 2
    shape, strength, width = courant.shape, -(SPACING**2) * courant[source], LAYER + REACH
    strips = [
        Strip(shape, axis, cells) for axis, n in enumerate(shape) for cells in (range(width), range(n - width, n))
    ]
    u, old = np.zeros_like(courant), np.zeros_like(courant)
    trace = np.zeros((steps, 200), np.float32)

    @shoal.compile
    def step() -> None:
        n = shoal.step_index()
        trace[n] = u[source[:-1]][receivers]
        first, *rest = (curvature(shifts(u, axis, range(cells))) for axis, cells in enumerate(shape))
        new = 2 * u - old + courant * sum(rest, first)
        for strip in strips:
            new[strip.place] += courant[strip.place] * strip.step(u)
        new[source] += strength * wavelet[n]
        old[...], u[...] = u, new

    step.run(steps)
    return np.sum(trace**2)


def median_ms(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        shoal.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return round(statistics.median(times[2:]), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", type=int, nargs="+")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--memory", type=float, help="the gradient's budget in bytes")
    given = parser.parse_args()
    speed = np.array(1500 + 1000 * numpy.random.default_rng(1).random(given.shape), np.float32)
    gradient = shoal.grad(misfit, memory=given.memory)
    times = {
        "forward_ms": median_ms(lambda: float(misfit(speed, given.steps))),
        "gradient_ms": median_ms(lambda: gradient(speed, given.steps)),
    }
    print(json.dumps(vars(given) | times))


if __name__ == "__main__":
    main()
