#!/usr/bin/env python3
"""Runs the shallow-water benchmarks, prints the figures of docs/validation.md and redraws its plots.

Needs NumPy, netCDF4 and Matplotlib, and the benchmarks' data in folders chile2010, simple_beach and monai.
Usage: scripts/validate.py [--shoal build/shoal] [--data ../shared/data] [chile] [beach] [monai] [exact]
"""

import argparse
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import netCDF4
import numpy as np
from matplotlib.figure import Figure

ROOT = Path(__file__).resolve().parent.parent
GRAVITY = 9.81
SHOAL, OTHER, TRUTH = "#0b6fa4", "#d9822b", "#333333"


@dataclass
class Bench:
    shoal: Path
    data: Path
    scratch: Path

    def run(self, example: str, *settings: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The columns of gauges.csv, and the variables of fields.nc."""
        command = [str(self.shoal), "run", str(ROOT / "examples" / example / "case.toml"), "--overwrite"]
        command += ["--output", str(self.scratch), *(f"--set={setting}" for setting in settings)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        with netCDF4.Dataset(self.scratch / "fields.nc") as file:
            file.set_auto_mask(False)
            fields = {name: variable[...] for name, variable in file.variables.items()}
        return np.loadtxt(self.scratch / "gauges.csv", delimiter=",", skiprows=1).T, fields


def save(figure: Figure, name: str) -> None:
    (ROOT / "docs/plots").mkdir(exist_ok=True)
    figure.savefig(ROOT / f"docs/plots/{name}.png", dpi=100)


def crest(label: str, times: np.ndarray, heights: np.ndarray, start: float, end: float) -> None:
    k = np.where((times > start) & (times < end), heights, -np.inf).argmax()
    print(f"{label}: {heights[k]:.4g} m at {times[k]:.6g} s")


def chile(bench: Bench) -> None:
    buoy = np.loadtxt(bench.data / "chile2010/32412_notide.txt").T
    geoclaw = np.loadtxt(bench.data / "chile2010/geoclaw_gauge32412.txt").T[[1, 5]]
    curves: dict[str, tuple[np.ndarray, dict[str, Any]]] = {
        "Buoy 32412": (buoy, {"color": TRUTH, "marker": ".", "linewidth": 0.5}),
        "GeoClaw": (geoclaw, {"color": "#888888", "linestyle": "--"}),
        "Shoal, linear": (bench.run("chile2010")[0], {"color": SHOAL}),
        "Shoal, nonlinear": (bench.run("chile2010", "equations=nonlinear", "manning=0.025")[0], {"color": OTHER}),
    }
    figure, axes = plt.subplots(figsize=(9, 3.6))
    for label, ((times, heights), style) in curves.items():
        crest(label, times, heights, 9000, 14000)
        axes.plot(times / 3600, heights, label=label, **style)
    axes.set(xlim=(2.5, 6), ylim=(-0.15, 0.27), xlabel="Hours after the earthquake", ylabel="Surface (m)")
    axes.legend()
    save(figure, "chile")


def beach(bench: Bench) -> None:
    exact = np.loadtxt(bench.data / "simple_beach/canonical_profiles.txt", skiprows=5).T
    fields = bench.run("solitary_beach")[1]
    print(f"Run-up: {fields['runup']:.4f}")
    figure, panels = plt.subplots(1, 3, figsize=(9, 3), sharey=True)
    for axes, time in zip(panels, (45, 55, 70), strict=True):
        axes.fill_between(fields["x"], fields["bathymetry"], -1, color="#e6dcc8")
        axes.plot(exact[0, ::3], exact[(time - 30) // 5, ::3], ".", color=TRUTH, label="Theory")
        axes.plot(fields["x"], fields["elevation"][list(fields["time"]).index(time)], color=SHOAL, label="Shoal")
        axes.set(xlim=(-2.5, 12), ylim=(-0.04, 0.1), title=f"t = {time}", xlabel="x / depth")
    panels[0].set(ylabel="Surface / depth")
    panels[0].legend()
    save(figure, "beach")


def monai(bench: Bench) -> None:
    folder = bench.data / "monai"
    measured = np.loadtxt(folder / "output_ch5-7-9.csv", delimiter=",", skiprows=1).T
    files = {"grid.bathymetry.file": "Benchmark_2_Bathymetry.txt", "boundary.west.elevation": "Benchmark_2_input.txt"}
    files |= {f"gauge[{k}].observed": "output_ch5-7-9.csv" for k in range(3)}
    gauges, fields = bench.run("monai", *(f"{key}={folder / name}" for key, name in files.items()))
    flooded = np.where(np.isfinite(fields["max_depth"]), fields["bathymetry"], -np.inf)
    row, column = np.unravel_index(flooded.argmax(), flooded.shape)
    print(f"Run-up: {fields['runup']:.4f} m at ({fields['x'][column]:.2f}, {fields['y'][row]:.2f})")
    figure, panels = plt.subplots(1, 3, figsize=(9, 3), sharey=True)
    for k, (axes, name) in enumerate(zip(panels, ("ch5", "ch7", "ch9"), strict=True), 1):
        crest(f"{name}, measured", measured[0], measured[k] / 100, 0, 25)
        crest(f"{name}, Shoal", gauges[0], gauges[k], 0, 25)
        axes.plot(measured[0], measured[k], color=TRUTH, linewidth=1, label="Tank")
        axes.plot(gauges[0], 100 * gauges[k], color=SHOAL, label="Shoal")
        axes.set(xlim=(10, 25), ylim=(-1.5, 5), title=name, xlabel="Time (s)")
    panels[0].set(ylabel="Surface (cm)")
    panels[0].legend()
    save(figure, "monai")


def dam_depth(x: np.ndarray, downstream: float) -> np.ndarray:
    """After one second: Ritter's solution, or with water downstream Stoker's."""
    celerity = np.sqrt(GRAVITY)
    fan = np.clip(2 * celerity - x, 0, 3 * celerity) ** 2 / (9 * GRAVITY)
    if downstream == 0:
        return fan
    depths = np.linspace(downstream, 1, 1_000_001)
    speeds = 2 * (celerity - np.sqrt(GRAVITY * depths))
    k = abs(speeds - (depths - downstream) * np.sqrt(GRAVITY / 2 * (1 / depths + 1 / downstream))).argmin()
    return np.where(x > depths[k] * speeds[k] / (depths[k] - downstream), downstream, np.maximum(fan, depths[k]))


def last_depth(fields: dict[str, np.ndarray]) -> np.ndarray:
    return np.nan_to_num(fields["elevation"][-1] - fields["bathymetry"])


def exact(bench: Bench) -> None:
    figure, panels = plt.subplots(1, 3, figsize=(9, 3))
    for axes, downstream in zip(panels, (0, 0.1), strict=False):
        for cells in (1600, 800, 400, 200):
            fields = bench.run("dam_break", f"grid.cells={cells}", f"initial.elevation=max(x < 0, {downstream})")[1]
            error = abs(last_depth(fields) - dam_depth(fields["x"], downstream)).mean()
            print(f"Dam break onto {downstream} m, {cells} cells: {error:.2e} m")
        fine = np.linspace(-10, 10, 4001)
        axes.plot(fine, dam_depth(fine, downstream), color=TRUTH, linewidth=1, label="Exact")
        axes.plot(fields["x"], last_depth(fields), ".", color=SHOAL, markersize=3, label="Shoal")
        axes.set(xlim=(-5, 7), title=f"Dam break onto {downstream} m, 200 cells", xlabel="x (m)")
    for cells in (400, 200, 100, 50):
        fields = bench.run("parabolic_bowl", f"grid.cells={cells}")[1]
        depth = np.maximum(0.1 * (fields["x"] - 0.25) - fields["bathymetry"], 0)
        print(f"Bowl, {cells}² cells: {abs(last_depth(fields) - depth).mean():.2e} m")
    panels[2].fill_between(fields["x"], fields["bathymetry"][25], -1, color="#e6dcc8")
    panels[2].plot([-0.5, 1.5], [-0.075, 0.125], color=TRUTH, linewidth=1)
    panels[2].plot(fields["x"], fields["elevation"][-1, 25], ".", color=SHOAL, markersize=3)
    panels[2].set(ylim=(-0.12, 0.2), title="Bowl after a period, 50² cells", xlabel="x (m)")
    panels[0].set(ylabel="Surface (m)")
    panels[0].legend()
    save(figure, "exact")


def main() -> None:
    benchmarks = {function.__name__: function for function in (chile, beach, monai, exact)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(benchmarks))
    parser.add_argument("--shoal", type=Path, default=ROOT / "build/shoal")
    parser.add_argument("--data", type=Path, default=ROOT / "../shared/data")
    options = parser.parse_args()
    plt.rcParams.update({"figure.constrained_layout.use": True, "font.size": 9, "legend.frameon": False})
    plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": 10})
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names:
            benchmarks[name](Bench(options.shoal.resolve(), options.data.resolve(), Path(scratch)))


if __name__ == "__main__":
    main()
