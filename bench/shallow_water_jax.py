#!/usr/bin/env python3
"""Shoal's nonlinear shallow-water scheme in JAX, timed beside Shoal on shallow_water.toml and checked against it.

Both adapt the step on the device and keep the same maxima. Needs JAX.
"""

import argparse
import os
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

GRAVITY, MANNING, DRY, CFL, THRESHOLD, SIDE = 9.81, 0.025, 1e-3, 0.9, 0.01, 81920.0
SCALE, LEAST_LEVEL = 2.0**80, 2.0**-40  # Until a wave arrives, its time holds the level at the start, scaled.
X, Y = 1, 0


class State(NamedTuple):
    w: Array
    flow: tuple[Array, Array]  # Indexed by array axis.
    time: Array
    maxima: tuple[Array, Array, Array, Array]


class Profile(NamedTuple):
    depth: Array
    surface: Array
    normal: Array
    tangent: Array


class Flux(NamedTuple):
    volume: Array
    momentum: Array
    tangent_velocity: Array
    pressure: Array


def cut(a: Array, axis: int, start: int | None, stop: int | None) -> Array:
    return a[:, start:stop] if axis == X else a[start:stop]


def lower(a: Array, axis: int) -> Array:
    return cut(a, axis, None, -1)


def upper(a: Array, axis: int) -> Array:
    return cut(a, axis, 1, None)


def face_differences(a: Array, axis: int, mirror: float = 1) -> Array:
    ends = mirror * cut(a, axis, None, 1), mirror * cut(a, axis, -1, None)
    return jnp.diff(jnp.concatenate([ends[0], a, ends[1]], axis), axis=axis)


def smaller(a: Array, b: Array) -> Array:
    return jnp.where(abs(a) < abs(b), a, b)


def half_slopes(h: Array, rises: Array, flow: Array, inverse: Array, tangent: Array, axis: int) -> Profile:
    depths = face_differences(h, axis)
    changes = abs(lower(depths, axis)) + abs(upper(depths, axis)) + abs(lower(rises, axis) + upper(rises, axis))
    deep = h > changes + DRY

    def limited(differences: Array) -> Array:
        a, b = lower(differences, axis), upper(differences, axis)
        return jnp.where(a * b > 0, smaller(jnp.where(deep, 1, 0.5) * smaller(a, b), 0.25 * (a + b)), 0)

    depth = limited(depths)
    normal = (limited(face_differences(flow, axis, -1)) - flow * inverse * depth) * inverse
    return Profile(depth, limited(rises), jnp.where(deep, normal, 0), limited(face_differences(tangent, axis)))


def hll_flux(mid: Profile, slope: Profile, rises: Array, axis: int) -> Flux:
    low, high = (Profile(*(m + sign * s for m, s in zip(mid, slope, strict=True))) for sign in (-1, 1))
    low, high = (p._replace(depth=jnp.maximum(p.depth, 0)) for p in (low, high))
    sides = list(zip(low, high, (1, 1, -1, 1), strict=True))
    left = Profile(*(jnp.concatenate([sign * cut(a, axis, None, 1), b], axis) for a, b, sign in sides))
    right = Profile(*(jnp.concatenate([a, sign * cut(b, axis, -1, None)], axis) for a, b, sign in sides))

    slopes, thinner = right.surface - left.surface, jnp.minimum(left.depth, right.depth)
    sheet = (thinner > DRY) & (abs(slopes) > 2 * (abs(rises + slopes) + thinner))
    jump = jnp.where(sheet, right.depth - left.depth, rises + slopes)
    hl = jnp.clip(2 * right.depth - jnp.where(left.normal > 0, 2 * jump, jump), 0, left.depth)
    hr = jnp.clip(2 * left.depth + jnp.where(right.normal < 0, 2 * jump, jump), 0, right.depth)
    rise = jnp.clip(jump, -left.depth, right.depth)
    ql, qr = hl * left.normal, hr * right.normal
    celerity = jnp.sqrt(GRAVITY * jnp.maximum(hl, hr))
    slowest = jnp.minimum(jnp.minimum(left.normal, right.normal) - celerity, 0)
    fastest = jnp.maximum(jnp.maximum(left.normal, right.normal) + celerity, 0)
    a = fastest / (fastest - slowest + 1e-30)
    b, diffusion = 1 - a, slowest * a
    volume = a * ql + b * qr + diffusion * rise
    push = 0.5 * GRAVITY * (hl + hr) * rise
    within = GRAVITY * (upper(hl, axis) + lower(hr, axis)) * slope.surface
    return Flux(
        volume,
        a * ql * left.normal + b * qr * right.normal + diffusion * (qr - ql),
        jnp.where(volume > 0, left.tangent, right.tangent),
        upper(b * push, axis) + lower(a * push, axis) + within,
    )


def friction_power(h: Array) -> Array:
    r = jnp.sqrt(jnp.sqrt(h))
    above = 6.693575 + r * (238.2705 + r * (834.7621 + r * (350.8531 + r * 10.9759)))
    return above / ((1 + r * (96.5803 + r * (694.2708 + r * (598.7416 + r * 50.81949)))) * (r * h))


def observed(state: State, surface: Array, h: Array, speed_squared: Array) -> tuple[Array, Array, Array, Array]:
    highest, deepest, fastest, arrival = state.maxima
    waiting = abs(arrival) >= SCALE * LEAST_LEVEL
    return (
        jnp.where((h > DRY) & (surface > highest), surface, highest),
        jnp.maximum(deepest, h),
        jnp.maximum(fastest, speed_squared),
        jnp.where((h > DRY) & (abs(state.w - arrival / SCALE) > THRESHOLD) & waiting, state.time, arrival),
    )


def step(state: State, bed: Array) -> State:
    dx = SIDE / bed.shape[X]
    empty, land = jnp.minimum(bed, 0), jnp.maximum(bed, 0)
    h = state.w - empty
    inverse = jnp.where(h > DRY, 1 / h, 0)
    velocity = [q * inverse for q in state.flow]
    dt = CFL * dx / jnp.max(abs(velocity[X]) + abs(velocity[Y]) + 2 * jnp.sqrt(GRAVITY * h))

    rises = [face_differences(state.w, a) + face_differences(land, a) for a in (Y, X)]
    slopes = [half_slopes(h, rises[a], state.flow[a], inverse, velocity[1 - a], a) for a in (Y, X)]
    rate, rise, mid = jnp.where(h > DRY, dt / dx, 0), jnp.zeros_like(h), list(velocity)
    for a, s in enumerate(slopes):
        rise -= rate * (velocity[a] * s.depth + h * s.normal)
        mid[a] -= rate * (velocity[a] * s.normal + GRAVITY * s.surface)
        mid[1 - a] -= rate * velocity[a] * s.tangent
    resistance = 2 * dt * GRAVITY * MANNING**2 * friction_power(jnp.maximum(h, DRY))
    drag = jnp.sqrt(1 + resistance * jnp.sqrt(mid[X] ** 2 + mid[Y] ** 2))
    mid = [u * (2 / (1 + drag)) for u in mid]

    fluxes = [hll_flux(Profile(h + rise, rise, mid[a], mid[1 - a]), slopes[a], rises[a], a) for a in (Y, X)]
    leaving = [jnp.maximum(upper(f.volume, a), 0) - jnp.minimum(lower(f.volume, a), 0) for a, f in enumerate(fluxes)]
    outflow = dt / dx * (leaving[X] + leaving[Y])
    share = jnp.where(outflow > h, h / outflow, 1)
    w, flow = state.w, list(state.flow)
    for a, f in enumerate(fluxes):
        donors = jnp.pad(share, [(1, 1) if k == a else (0, 0) for k in (Y, X)], constant_values=1)
        allowed = jnp.where(f.volume > 0, lower(donors, a), upper(donors, a))
        w -= dt / dx * jnp.diff(allowed * f.volume, axis=a)
        flow[a] -= dt / dx * (jnp.diff(allowed * f.momentum, axis=a) + f.pressure)
        flow[1 - a] -= dt / dx * jnp.diff(allowed * f.volume * f.tangent_velocity, axis=a)
    w = jnp.maximum(w, empty)
    flow = [jnp.where(w - empty > DRY, q / drag, 0) for q in flow]
    maxima = observed(state, state.w + land, h, velocity[X] ** 2 + velocity[Y] ** 2)
    return State(w, (flow[0], flow[1]), state.time + dt, maxima)


def run_jax(size: int, steps: int, device: str) -> tuple[float, np.ndarray]:
    """Gcell-steps a second, and the surface at the end."""
    x = (np.arange(size) + 0.5) * SIDE / size
    y = x[:, None]
    with jax.default_device(jax.devices("cpu" if device == "cpu" else "gpu")[0]):
        bed = jnp.asarray(-50 + 10 * np.sin(x / 3000) * np.cos(y / 2000), jnp.float32)
        w = jnp.asarray(np.cos(x / 1500) * np.cos(y / 2500), jnp.float32)
        zero = jnp.zeros_like(w)
        arrival = SCALE * jnp.where(abs(w) > LEAST_LEVEL, w, LEAST_LEVEL)
        state = State(w, (zero, zero), jnp.float32(0), (zero - jnp.inf, zero, zero, arrival))
        loop = jax.jit(lambda s, b: jax.lax.fori_loop(0, steps, lambda _, now: step(now, b), s))
        compiled = loop.lower(state, bed).compile()
        jax.block_until_ready((state, bed))
        start = time.perf_counter()
        end = jax.block_until_ready(compiled(state, bed))
        return size * size * steps / (time.perf_counter() - start) / 1e9, np.asarray(end.w)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=8192)
    parser.add_argument("--steps", type=int, default=200)
    shoal_command.add_options(parser)
    options = parser.parse_args()
    case = Path(__file__).with_name("shallow_water.toml").read_text()
    settings = [f"grid.cells={options.size}", f"time.max_steps={options.steps}"]
    shoal_speed, fields = shoal_command.run_case(options, case, settings)
    jax_speed, jax_surface = run_jax(options.size, options.steps, options.device)
    error = float(abs(fields["elevation"] - jax_surface).max())
    print(f"{options.size}², {options.steps} steps on {options.device}, in Gcell-steps/s:")
    print(f"Shoal {shoal_speed:.4g}, JAX {jax_speed:.4g}, ratio {shoal_speed / jax_speed:.1f}")
    print(f"The surfaces, of waves 1 m high, differ by at most {error:.1e} m.")
    return 0 if error < 1e-3 else 1


if __name__ == "__main__":
    sys.exit(main())
