"""Shallow water by Rusanov's flux, with limited slopes and a step that follows the fastest wave."""

import numpy as np


def minmod(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where(a * b > 0, np.sign(a) * np.minimum(np.abs(a), np.abs(b)), 0.0)


def flux(q: np.ndarray) -> np.ndarray:
    h, hu = q
    return np.array([hu, hu**2 / h + 4.9 * h**2])


def run(n: int, steps: int) -> list[np.ndarray]:
    x, dx = np.linspace(-1, 1, n * n, retstep=True)
    q, t = np.stack([np.where(x < 0, 2.0, 1.0), np.zeros_like(x)]), 0.0
    for _ in range(steps):
        fastest = np.max(np.abs(q[1] / q[0]) + np.sqrt(9.8 * q[0]))
        dt = 0.4 * dx / fastest
        wide = np.pad(q, ((0, 0), (2, 2)), mode="edge")
        slope = minmod(np.diff(wide[:, :-1]), np.diff(wide[:, 1:]))
        left, right = (wide[:, 1:-1] + slope / 2)[:, :-1], (wide[:, 1:-1] - slope / 2)[:, 1:]
        q = q - dt / dx * np.diff(0.5 * (flux(left) + flux(right) - fastest * (right - left)))
        q[0][q[0] < 1e-6] = 1e-6
        t += dt
    return [q, np.array(t)]
