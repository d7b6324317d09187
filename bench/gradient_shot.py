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


def neighbours(f: Any, axis: int) -> list[tuple[Any, Any]]:
    """Ahead and behind, at each distance, with zeros outside."""
    wide = np.pad(f, [(REACH, REACH) if each == axis else (0, 0) for each in range(f.ndim)])
    at = [wide[(slice(None),) * axis + (slice(k, k + f.shape[axis]),)] for k in range(2 * REACH + 1)]
    return [(at[REACH + k], at[REACH - k]) for k in range(1, REACH + 1)]


def slope(f: Any, axis: int) -> Any:
    first, *rest = (w * (ahead - behind) for w, (ahead, behind) in zip(FIRST, neighbours(f, axis), strict=True))
    return sum(rest, first)


def curvature(f: Any, axis: int) -> Any:
    return sum((w * (a + b) for w, (a, b) in zip(SECOND, neighbours(f, axis), strict=True)), -205 / 72 * f)


def profiles(shape: tuple[int, ...], axis: int) -> list[Any]:
    """How the layer's memory decays, what it gains, and the slope of that gain."""
    cells = numpy.arange(shape[axis])
    depth = numpy.maximum(numpy.maximum(LAYER - cells, cells - (shape[axis] - 1 - LAYER)), 0) / LAYER
    sigma = 1.5 * FASTEST * numpy.log(1000) / (LAYER * SPACING) * depth**2
    alpha = numpy.pi * FREQUENCY * (1 - depth)
    decay = numpy.where(depth > 0, numpy.exp(-(sigma + alpha) * DT), 0)
    gain = sigma / (sigma + alpha) * (decay - 1)
    along = [-1 if each == axis else 1 for each in range(len(shape))]
    return [np.array(each.reshape(along), np.float32) for each in (decay, gain, numpy.gradient(gain))]


def misfit(speed: Any, steps: int) -> Any:
    source = tuple(LAYER + n // 2 for n in speed.shape)
    receivers = np.array(LAYER + numpy.linspace(0, speed.shape[-1] - 1, 200).astype(int))
    phase = (numpy.pi * FREQUENCY * (DT * numpy.arange(steps) - 0.06)) ** 2
    wavelet = ((1 - 2 * phase) * numpy.exp(-phase)).tolist()
    courant = np.pad(speed * (DT / SPACING), LAYER, "edge") ** 2
    shape, strength = courant.shape, -(SPACING**2) * courant[source]
    layers = [profiles(shape, axis) for axis in range(speed.ndim)]
    u, old = np.zeros_like(courant), np.zeros_like(courant)
    psi, zeta = ([np.zeros_like(courant) for _ in shape] for _ in range(2))
    trace = np.zeros((steps, 200), np.float32)
    for n in range(steps):
        trace[n] = u[source[:-1]][receivers]
        terms = []
        for axis, (decay, gain, rise) in enumerate(layers):
            first, kept = slope(u, axis), decay * psi[axis]
            stretched = (1 + gain) * curvature(u, axis) + rise * first + slope(kept, axis)
            psi[axis], zeta[axis] = kept + gain * first, decay * zeta[axis] + gain * stretched
            terms.append(stretched + zeta[axis])
        u, old = 2 * u - old + courant * sum(terms[1:], terms[0]), u
        u[source] += strength * wavelet[n]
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
