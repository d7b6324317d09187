"""Conway's game, in bytes."""

import numpy as np


def run(n: int, steps: int) -> list[np.ndarray]:
    cells = np.random.default_rng(0).integers(0, 2, (n, n), dtype=np.uint8)
    for _ in range(steps):
        wide = np.pad(cells, 1, mode="wrap")
        around = sum(wide[j : j + n, i : i + n] for j in range(3) for i in range(3)) - cells
        cells = ((around == 3) | (cells == 1) & (around == 2)).astype(np.uint8)
    return [cells]
