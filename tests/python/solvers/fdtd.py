"""Maxwell's equations on a Yee grid, in a class, with a source and a probe."""

import math

import numpy as np


class Fields:
    def __init__(self, n: int) -> None:
        self.ez, self.hx, self.hy = np.zeros((n, n), "f4"), np.zeros((n, n - 1), "f4"), np.zeros((n - 1, n), "f4")
        self.speed = np.full((n - 2, n - 2), 0.5, np.float32)
        self.speed[n // 2 :] /= 4
        self.time = 0

    def advance(self) -> None:
        self.hx -= 0.5 * np.diff(self.ez, axis=1)
        self.hy += 0.5 * np.diff(self.ez, axis=0)
        self.ez[1:-1, 1:-1] += self.speed * (np.diff(self.hy[:, 1:-1], axis=0) - np.diff(self.hx[1:-1], axis=1))
        self.time += 1
        self.ez[5, 7] += math.sin(0.3 * self.time)


def run(n: int, steps: int) -> list[np.ndarray]:
    fields, probe = Fields(n), np.zeros(steps)
    for step in range(steps):
        fields.advance()
        probe[step] = fields.ez[8, 8]
    return [fields.ez, probe]
