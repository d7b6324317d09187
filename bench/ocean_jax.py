#!/usr/bin/env python3
"""Shoal's ocean scheme in JAX, timed beside Shoal on ocean.toml and checked against it.

Shoal's time includes what JAX is spared: finding the stable step, and handing it to the host. Needs JAX.
"""

import argparse
import os
import re
import sys
import time
from pathlib import Path
from typing import NamedTuple

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
import jax
import jax.numpy as jnp
import numpy as np
import shoal_command
from jax import Array

jax.config.update("jax_enable_x64", True)
VISCOSITY, DT = 1e-3, 0.002
Z, Y, X = 0, 1, 2
Fields = tuple[Array, ...]  # w, v and u, each on the lower face of its cell; then any tracers.


class Case(NamedTuple):
    size: int
    dtype: type
    weno: bool
    stratified: bool  # With walls in z and two tracers; else periodic, with none.


CASES = {
    "centered": Case(256, np.float64, False, True),
    "weno": Case(256, np.float64, True, True),
    "taylor_green": Case(512, np.float32, False, False),
}


def weno(a: Array, b: Array, c: Array, d: Array, e: Array) -> Array:
    d0, d1, d2, d3 = b - a, c - b, d - c, e - d
    pairs = (d1 - d0, 3 * d1 - d0), (d2 - d1, d1 + d2), (d3 - d2, 3 * d2 - d3)
    rough = [13 / 3 * curvature**2 + slope**2 + 1e-45 for curvature, slope in pairs]
    contrast = (rough[0] - rough[2]) ** 2
    r0, r1, r2 = (r**2 for r in rough)
    w0, w1, w2 = (contrast + r0) * r1 * r2, (contrast + r1) * r0 * r2, (contrast + r2) * r0 * r1
    return c + (w0 * (5 / 6 * d1 - d0 / 3) + w1 * (d1 + 2 * d2) + w2 * (2 * d2 - d3 / 2)) / (w0 + 6 * w1 + 3 * w2)


def cut(a: Array, axis: int, start: int, stop: int) -> Array:
    return jax.lax.slice_in_dim(a, start, stop, axis=axis)


class Scheme:
    def __init__(self, case: Case) -> None:
        self.case, self.n, self.h = case, case.size, 2 * np.pi / case.size
        waves = (2 * np.sin(np.pi * np.arange(self.n) / self.n) / self.h) ** 2
        self.horizontal = waves[:, None] + waves[: self.n // 2 + 1]
        self.vertical = (2 * np.sin(np.pi * np.arange(self.n) / (self.n * (1 + case.stratified))) / self.h) ** 2

    def extended(self, a: Array, axis: int, reach: int, is_w: bool = False) -> Array:
        mode = "wrap" if axis != Z or not self.case.stratified else "constant" if is_w else "symmetric"
        return jnp.pad(a, [(reach, reach) if k == axis else (0, 0) for k in (Z, Y, X)], mode)

    def below(self, a: Array, axis: int) -> Array:
        return cut(self.extended(a, axis, 1), axis, 0, self.n)

    def flux(self, fields: Fields, k: int, axis: int) -> Array:
        """Through the n + 1 sides of the cells of field k along an axis."""
        reach = 3 if self.case.weno else 1
        line = self.extended(fields[k], axis, reach, k == Z)
        cells = [cut(line, axis, first, first + self.n + 1) for first in range(2 * reach)]
        if k == axis:
            speed = 0.5 * (cells[reach - 1] + cells[reach])
        else:
            speed = 0.5 * (fields[axis] + self.below(fields[axis], k)) if k <= X else fields[axis]
            speed = jnp.concatenate([speed, cut(speed, axis, 0, 1)], axis)
        if self.case.weno:
            value = weno(*(jnp.where(speed > 0, cells[m], cells[5 - m]) for m in range(5)))
        else:
            value = 0.5 * (cells[0] + cells[1])
        return speed * value - VISCOSITY / self.h * (cells[reach] - cells[reach - 1])

    def tendency(self, fields: Fields, k: int) -> Array:
        z, y, x = (jnp.diff(self.flux(fields, k, axis), axis=axis) for axis in (Z, Y, X))
        change = -(x + y + z) / self.h
        if k == Z and self.case.stratified:
            change += 0.5 * (fields[3] + self.below(fields[3], Z))
            change = jnp.where(jnp.arange(self.n)[:, None, None] > 0, change, 0)
        return change

    def solve(self, source: Array) -> Array:
        dtype = self.case.dtype
        eigenvalue = jnp.asarray(self.vertical, dtype)[:, None, None] + jnp.asarray(self.horizontal, dtype)
        inverse = jnp.where(eigenvalue > 0, -1 / eigenvalue, 0)
        if not self.case.stratified:
            return jnp.fft.irfftn(jnp.fft.rfftn(source) * inverse, source.shape)
        # A cosine transform in z, by reordering and turning; on a GPU that beats a scan over the levels.
        order = np.concatenate([np.arange(0, self.n, 2), np.arange(1, self.n, 2)[::-1]])
        turn = np.exp(-0.5j * np.pi * np.arange(self.n) / self.n)[:, None, None]
        modes = jnp.fft.rfftn(source[order])
        modes = (turn * modes + turn.conj() * jnp.roll(modes[::-1], 1, Z)) * inverse
        modes = 0.5 * turn.conj() * (modes - 1j * jnp.concatenate([jnp.zeros_like(modes[:1]), modes[:0:-1]]))
        return jnp.fft.irfftn(modes, source.shape)[np.argsort(order)]

    def project(self, fields: Fields) -> Fields:
        z, y, x = (jnp.roll(fields[axis], -1, axis) - fields[axis] for axis in (Z, Y, X))
        potential = self.solve((x + y + z) / self.h)
        return *(fields[a] - (potential - self.below(potential, a)) / self.h for a in (Z, Y, X)), *fields[3:]

    def step(self, start: Fields) -> Fields:
        now = start
        for share in (1, 1 / 4, 2 / 3):
            euler = (field + DT * self.tendency(now, k) for k, field in enumerate(now))
            now = self.project(tuple(a + share * (b - a) for a, b in zip(start, euler, strict=True)))
        return now

    def initial(self) -> Fields:
        face = jnp.arange(self.n) * self.h
        x = face + self.h / 2
        y, z = x[:, None], x[:, None, None]
        u, v = jnp.sin(face) * jnp.cos(y) * jnp.cos(z), -jnp.cos(x) * jnp.sin(face[:, None]) * jnp.cos(z)
        tracers = [z + 0.1 * jnp.sin(x + y), jnp.cos(x) * jnp.sin(2 * y) * jnp.cos(z)] if self.case.stratified else []
        return tuple(field.astype(self.case.dtype) for field in (0 * u, v, u, *tracers))


def run_jax(case: Case, steps: int, device: str) -> tuple[float, dict[str, np.ndarray]]:
    """Seconds a step, and the section through the middle of y at the end."""
    scheme = Scheme(case)
    with jax.default_device(jax.devices("cpu" if device == "cpu" else "gpu")[0]):
        step = jax.jit(scheme.step, donate_argnums=0)
        jax.block_until_ready(step(scheme.initial()))
        fields = jax.block_until_ready(scheme.initial())
        start = time.perf_counter()
        for _ in range(steps):
            fields = step(fields)
        jax.block_until_ready(fields)
        seconds = (time.perf_counter() - start) / steps
    w, _, u, *tracers = (np.asarray(field[:, case.size // 2]) for field in fields)
    centred = {"u": (u + np.roll(u, -1, 1)) / 2, "w": (w + np.roll(w, -1, 0)) / 2}
    return seconds, centred | dict(zip("bc", tracers, strict=False))


def run_shoal(options: argparse.Namespace, case: Case) -> tuple[float, dict[str, np.ndarray]]:
    text = Path(__file__).with_name("ocean.toml").read_text()
    if not case.stratified:
        text = re.sub(r"^(tracers|buoyancy|b|c) = .*\n", "", text, flags=re.MULTILINE).replace("bounded", "periodic")
    settings = [f"grid.cells={case.size}", f"time.max_steps={options.steps}", f"precision={np.dtype(case.dtype)}"]
    settings += ["advection=weno5"] if case.weno else []
    speed, fields = shoal_command.run_case(options, text, settings)
    return case.size**3 / speed / 1e9, {name.removeprefix("section_"): values for name, values in fields.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--size", type=int)
    parser.add_argument("--steps", type=int, default=20)
    shoal_command.add_options(parser)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no case is called {unknown.pop()}")
    agree = True
    for name in options.cases:
        case = CASES[name]._replace(size=options.size or CASES[name].size)
        ours, our_fields = run_shoal(options, case)
        theirs, their_fields = run_jax(case, options.steps, options.device)
        error = max(float(abs(our_fields[field] - values).max()) for field, values in their_fields.items())
        agree &= error < (1e-9 if case.dtype == np.float64 else 1e-4)
        times = f"Shoal {ours * 1e3:.2f} ms a step, JAX {theirs * 1e3:.2f} ms, ratio {theirs / ours:.1f}"
        print(f"{name}, {case.size}³ on {options.device}: {times}; they differ by {error:.1e}", flush=True)
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
