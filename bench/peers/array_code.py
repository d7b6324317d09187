"""One step of each workload, for NumPy, CuPy, PyTorch and JAX alike. `xp` is the library.

A step takes its arrays and returns their successors in the same order; a sweep that makes a new array returns that.
"""

from collections.abc import Callable
from typing import Any

Array = Any
State = tuple[Array, ...]

ALL, IN, LOW, HIGH = slice(None), slice(1, -1), slice(None, -2), slice(2, None)


def assigned(a: Array, part: Any, values: Array) -> Array:
    if hasattr(a, "at"):  # JAX
        return a.at[part].set(values)
    a[part] = values
    return a


def dx(a: Array) -> Array:
    return a[..., 1:] - a[..., :-1]


def dy(a: Array) -> Array:
    return a[..., 1:, :] - a[..., :-1, :]


def dx3d(xp: Any, f: Array) -> State:
    return (xp.roll(f, -1, 2) - f,)


def scale(xp: Any, a: Array) -> State:
    if hasattr(a, "at"):
        return (a.at[IN, IN, IN].set(0.999 * a[IN, IN, IN]),)
    a[IN, IN, IN] *= 0.999
    return (a,)


def fused(xp: Any, d: Array, e: Array) -> State:
    return (d * e + d / e - d * e + d * d - e * e + d / d - e / e,)


def dot(xp: Any, a: Array, b: Array) -> State:
    return (xp.dot(a, b),)


def hdiff(xp: Any, f: Array, k: Array) -> State:
    def limited(flux: Array, slope: Array) -> Array:
        return xp.where(flux * slope > 0, 0, flux)

    lap = 4 * f[:, IN, IN] - (f[:, IN, LOW] + f[:, IN, HIGH] + f[:, LOW, IN] + f[:, HIGH, IN])
    along_x = limited(dx(lap[:, IN, :]), dx(f[:, 2:-2, IN]))
    along_y = limited(dy(lap[:, :, IN]), dy(f[:, IN, 2:-2]))
    return (f[:, 2:-2, 2:-2] - k * (dx(along_x) + dy(along_y)),)


def wave1d(xp: Any, eta: Array, u: Array) -> State:
    eta = eta - 0.2997 * dx(u)
    return eta, assigned(u, IN, u[IN] - 0.098 * dx(eta))


def heat2d(xp: Any, u: Array, spare: Array) -> State:
    around = u[IN, LOW] + u[IN, HIGH] + u[LOW, IN] + u[HIGH, IN]
    return assigned(spare, (IN, IN), 0.2 * u[IN, IN] + 0.2 * around), u


def heat3d(xp: Any, u: Array, spare: Array) -> State:
    around = u[IN, IN, LOW] + u[IN, IN, HIGH] + u[IN, LOW, IN] + u[IN, HIGH, IN] + u[LOW, IN, IN] + u[HIGH, IN, IN]
    return assigned(spare, (IN, IN, IN), 0.4 * u[IN, IN, IN] + 0.1 * around), u


def shallow_water(eta: Array, u: Array, v: Array, metric: Array, depth_u: Array, depth_v: Array) -> State:
    eta = eta + metric * (dx(u) + dy(v))
    return eta, assigned(u, (ALL, IN), u[:, IN] + depth_u * dx(eta)), assigned(v, IN, v[IN] + depth_v * dy(eta))


def wave2d(xp: Any, eta: Array, u: Array, v: Array) -> State:
    return shallow_water(eta, u, v, -0.2997, -0.098, -0.098)


def tsunami(xp: Any, eta: Array, u: Array, v: Array, peak: Array, *coefficients: Array) -> State:
    eta, u, v = shallow_water(eta, u, v, *coefficients)
    return eta, u, v, xp.maximum(peak, eta), *coefficients


EIGHTH_ORDER = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)


def acoustic3d(xp: Any, u: Array, old: Array, m: Array) -> State:
    n, c = u.shape[0], slice(4, -4)
    lap = 3 * EIGHTH_ORDER[0] * u[c, c, c]
    for r in range(1, 5):
        lo, hi = slice(4 - r, n - 4 - r), slice(4 + r, n - 4 + r)
        lap = lap + EIGHTH_ORDER[r] * (
            u[c, c, lo] + u[c, c, hi] + u[c, lo, c] + u[c, hi, c] + u[lo, c, c] + u[hi, c, c]
        )
    return assigned(old, (c, c, c), 2 * u[c, c, c] - old[c, c, c] + m[c, c, c] * lap), u, m


STEPS: dict[str, Callable[..., State]] = {
    "dx3d_128": dx3d,
    **{f.__name__: f for f in (dx3d, scale, fused, dot, hdiff, wave1d, heat2d, heat3d, wave2d, tsunami, acoustic3d)},
}
MAKES_NEW_ARRAY = {"dx3d_128", "dx3d", "fused", "dot", "hdiff"}


class Stepper:
    """Calls a step over and over, feeding it its own results unless it makes a new array."""

    def __init__(self, name: str, step: Callable[..., State], state: State, calls: int) -> None:
        self.step, self.state, self.latest, self.calls = step, state, state, calls
        self.feeds_back = name not in MAKES_NEW_ARRAY

    def __call__(self) -> None:
        for _ in range(self.calls):
            self.latest = self.step(*self.state)
            if self.feeds_back:
                self.state = self.latest
