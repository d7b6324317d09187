"""Reaction and diffusion, by rolls and rebinding."""

from numpy import ndarray, ones, random, roll, zeros_like


def laplacian(a: ndarray) -> ndarray:
    return sum(roll(a, shift, axis) for shift in (1, -1) for axis in (0, 1)) - 4 * a


def run(n: int, steps: int) -> list[ndarray]:
    random.seed(0)
    u = ones((n, n))
    v = zeros_like(u)
    v[random.rand(n, n) > 0.9] = 0.5
    for _ in range(steps):
        reaction = u * v**2
        u, v = u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u), v + 0.08 * laplacian(v) + reaction - 0.1 * v
    return [u, v]
