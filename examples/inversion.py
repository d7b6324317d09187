#!/usr/bin/env python3
"""Full-waveform inversion: find a buried body from the waves that have crossed it.

Usage: inversion.py [PICTURE]. It needs SciPy and Matplotlib.
"""

import sys
from typing import Any

import matplotlib.pyplot as plt
import shoal
import shoal.numpy as np
from scipy.optimize import minimize

CELLS, SPONGE, SPACING, DT, STEPS, FREQUENCY = 64, 12, 20.0, 4e-3, 240, 6.0

y, x = np.meshgrid(np.arange(CELLS), np.arange(CELLS), indexing="ij")
depth_in_sponge = np.maximum(np.maximum(abs(x - 31.5), abs(y - 31.5)) - (31.5 - SPONGE), 0)
damping = np.exp(-((0.03 * depth_in_sponge) ** 2))
phase = (np.pi * (FREQUENCY * DT * np.arange(STEPS) - 1.2)) ** 2
wavelet = ((1 - 2 * phase) * np.exp(-phase)).tolist()

# A shot from each side of the survey, heard along all four.
near, far = SPONGE + 1, CELLS - SPONGE - 2
sources = np.zeros((4, CELLS, CELLS))
for shot, (row, column) in enumerate([(near, 32), (far, 32), (32, near), (32, far)]):
    sources[shot, row, column] = 1
line = np.arange(near, far + 1, 3)
rows = np.concatenate([line, line, 0 * line + near, 0 * line + far])
columns = np.concatenate([0 * line + near, 0 * line + far, line, line])


def record(speed: Any) -> Any:
    """What the receivers hear of each shot. The speed is in km/s."""
    courant = (1000 * DT / SPACING * speed[1:-1, 1:-1]) ** 2
    u, old = np.zeros(sources.shape), np.zeros(sources.shape)
    traces = np.zeros((STEPS, len(sources), len(rows)))
    for n in range(STEPS):
        around = u[:, 2:, 1:-1] + u[:, :-2, 1:-1] + u[:, 1:-1, 2:] + u[:, 1:-1, :-2]
        new = 2 * u - damping * old + wavelet[n] * sources
        new[:, 1:-1, 1:-1] += courant * (around - 4 * u[:, 1:-1, 1:-1])
        u, old = damping * new, u
        traces[n] = u[:, rows, columns]
    return traces


start = np.full((CELLS, CELLS), 2.0)
truth = start + 0.3 * (np.hypot(x - 35, y - 29) < 7)
observed = record(truth)


def misfit(speed: Any) -> Any:
    return np.sum((record(speed.reshape(start.shape)) - observed) ** 2)


fit = minimize(
    shoal.value_and_grad(misfit),
    start.ravel(),
    jac=True,
    method="L-BFGS-B",
    bounds=[(1.5, 3.0)] * start.size,
    options={"maxiter": 15},
)
found = np.array(fit.x).reshape(start.shape)
print(f"The misfit is {fit.fun / misfit(start):.2%} of what it was.")
print(f"The error of the speed is {np.linalg.norm(found - truth) / np.linalg.norm(start - truth):.0%} of what it was.")

figure, panels = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
for panel, speeds, title in zip(panels, (truth, found), ("True", "Recovered"), strict=True):
    image = panel.imshow(speeds, vmin=1.95, vmax=2.35)
    panel.plot(columns, rows, "w.", markersize=3)
    panel.set(title=title, xticks=[], yticks=[])
figure.colorbar(image, ax=panels, label="km/s")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "inversion.png")
