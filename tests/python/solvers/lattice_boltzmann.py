"""Flow past a cylinder on a D2Q9 lattice, with the components last, and bounce-back through a mask."""

import numpy as np


def run(n: int, steps: int) -> list[np.ndarray]:
    c = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])
    weights = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1]) / 36
    x, y = np.meshgrid(range(n), range(n))
    solid = (x - n / 4) ** 2 + (y - n / 2) ** 2 < (n / 8) ** 2
    f = weights * (1 + 0.01 * np.random.default_rng(0).random((n, n, 9)) + 0.2 * c[:, 0])
    for _ in range(steps):
        for i, (cx, cy) in enumerate(c):
            f[:, :, i] = np.roll(np.roll(f[:, :, i], cx, axis=1), cy, axis=0)
        bounced = f[solid, :]
        bounced = bounced[:, [0, 3, 4, 1, 2, 7, 8, 5, 6]]
        rho = np.sum(f, 2)
        u = np.einsum("yxi,id->yxd", f, c) / rho[..., None]
        cu = 3 * np.dot(u, c.T)
        settled = rho[..., None] * weights * (1 + cu + cu**2 / 2 - 1.5 * np.sum(u**2, axis=-1, keepdims=True))
        f += (settled - f) / 0.6
        f[solid, :] = bounced
    return [f]
