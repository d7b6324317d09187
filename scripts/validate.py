#!/usr/bin/env python3
"""Runs the shallow-water benchmarks, prints the figures of docs/validation.md and draws its plots.

Needs NumPy, netCDF4 and Matplotlib. A check whose published data is absent says that it skips.
"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from example_runs import Results, Runs, parser_for, read_fields, skipped_without_data
from matplotlib.figure import Figure

GRAVITY = 9.81
SHOAL, OTHER, TRUTH = "#0b6fa4", "#d9822b", "#333333"


def crest(label: str, times: np.ndarray, heights: np.ndarray, start: float, end: float) -> None:
    k = np.where((times > start) & (times < end), heights, -np.inf).argmax()
    print(f"{label}: {heights[k]:.4g} m at {times[k]:.6g} s")


def chile(runs: Runs) -> Figure:
    def modelled(equations: str, *settings: str) -> np.ndarray:
        _, gauges = runs.run("chile2010", f"_{equations}", f"equations={equations}", *settings)
        return np.array([gauges["time"], gauges["32412"]])

    buoy = np.loadtxt(runs.published("chile2010/32412_notide.txt")).T
    geoclaw = np.loadtxt(runs.published("chile2010/geoclaw_gauge32412.txt")).T[[1, 5]]
    curves: dict[str, tuple[np.ndarray, dict[str, Any]]] = {
        "Buoy 32412": (buoy, {"color": TRUTH, "marker": ".", "linewidth": 0.5}),
        "GeoClaw": (geoclaw, {"color": "#888888", "linestyle": "--"}),
        "Shoal, linear": (modelled("linear"), {"color": SHOAL}),
        "Shoal, nonlinear": (modelled("nonlinear", "manning=0.025"), {"color": OTHER}),
    }
    figure, axes = plt.subplots(figsize=(9, 3.6))
    for label, ((times, heights), style) in curves.items():
        crest(label, times, heights, 9000, 14000)
        axes.plot(times / 3600, heights, label=label, **style)
    axes.set(xlim=(2.5, 6), ylim=(-0.15, 0.27), xlabel="Hours after the earthquake", ylabel="Surface (m)")
    axes.legend()
    return figure


def beach(runs: Runs) -> Figure:
    exact = np.loadtxt(runs.published("simple_beach/canonical_profiles.txt"), skiprows=5).T
    fields, _ = runs.run("solitary_beach")
    print(f"Run-up: {fields['runup']:.4f}")
    figure, panels = plt.subplots(1, 3, figsize=(9, 3), sharey=True)
    for axes, time in zip(panels, (45, 55, 70), strict=True):
        axes.fill_between(fields["x"], fields["bathymetry"], -1, color="#e6dcc8")
        axes.plot(exact[0, ::3], exact[(time - 30) // 5, ::3], ".", color=TRUTH, label="Theory")
        axes.plot(fields["x"], fields["elevation"][list(fields["time"]).index(time)], color=SHOAL, label="Shoal")
        axes.set(xlim=(-2.5, 12), ylim=(-0.04, 0.1), title=f"t = {time}", xlabel="x / depth")
    panels[0].set(ylabel="Surface / depth")
    panels[0].legend()
    return figure


def monai(runs: Runs) -> Figure:
    measured = np.loadtxt(runs.published("monai/output_ch5-7-9.csv"), delimiter=",", skiprows=1).T
    files = {"grid.bathymetry.file": "Benchmark_2_Bathymetry.txt", "boundary.west.elevation": "Benchmark_2_input.txt"}
    files |= {f"gauge[{k}].observed": "output_ch5-7-9.csv" for k in range(3)}
    settings = [f"{key}={runs.published(f'monai/{name}')}" for key, name in files.items()]
    fields, gauges = runs.run("monai", "", *settings)
    flooded = np.where(np.isfinite(fields["max_depth"]), fields["bathymetry"], -np.inf)
    row, column = np.unravel_index(flooded.argmax(), flooded.shape)
    print(f"Run-up: {fields['runup']:.4f} m at ({fields['x'][column]:.2f}, {fields['y'][row]:.2f})")
    # Cells three times as large, with the survey's own in a nest over the gauges and the valley.
    nest = "nest=[{name='valley', x=[3.5, 5.488], y=[0.7, 2.7], resolution=0.014}]"
    _, nested = runs.run("monai", "_nested", *settings, "grid.resolution=0.042", nest)
    print(f"Run-up in the nest: {read_fields(runs.folder('monai_nested/valley'))['runup']:.4f} m")
    figure, panels = plt.subplots(1, 3, figsize=(9, 3), sharey=True)
    for k, (axes, name) in enumerate(zip(panels, ("ch5", "ch7", "ch9"), strict=True), 1):
        crest(f"{name}, measured", measured[0], measured[k] / 100, 0, 25)
        crest(f"{name}, Shoal", gauges["time"], gauges[name], 0, 25)
        crest(f"{name}, nested", nested["time"], nested[name], 0, 25)
        axes.plot(measured[0], measured[k], color=TRUTH, linewidth=1, label="Tank")
        axes.plot(gauges["time"], 100 * gauges[name], color=SHOAL, label="Shoal")
        axes.plot(nested["time"], 100 * nested[name], color=OTHER, linewidth=1, label="With a nest")
        axes.set(xlim=(10, 25), ylim=(-1.5, 5), title=name, xlabel="Time (s)")
    panels[0].set(ylabel="Surface (cm)")
    panels[0].legend()
    return figure


def okushiri_surveys(runs: Runs) -> dict[str, np.ndarray]:
    """Rows of longitude, latitude and height, moved onto the rasters as SWALS moves them."""
    rows = np.genfromtxt(runs.published("okushiri1993/FieldData_Tohoku.csv"), delimiter=",", skip_header=1)
    degrees = 60.0 ** -np.arange(3)
    tohoku = np.array([rows[:, 7:10] @ degrees + 0.00182, rows[:, 4:7] @ degrees - 0.01124, rows[:, 3] / 100])
    file = runs.published("okushiri1993/FieldData_UJNR.csv")
    rows = np.genfromtxt(file, delimiter=",", skip_header=3, usecols=range(3, 9))
    ujnr = np.array([rows[:, 2:4] @ degrees[:2] + 0.00022, rows[:, :2] @ degrees[:2] - 0.0115, rows[:, 5]])
    return {"Tohoku University": tohoku[:, tohoku[2] < 99], "UJNR": ujnr[:, (ujnr[0] < 139.6) & (ujnr[2] > 0)]}


def okushiri(runs: Runs) -> Figure:
    rasters = enumerate(("OK24", "OK03", "AO15", "MO01", "MB05"))
    files = {"dtopo": "HNO1993"} | {f"grid.bathymetry[{k}]": name for k, name in rasters}
    runs.run("okushiri", "", *(f"{key}={runs.published(f'okushiri1993/{name}.tif')}" for key, name in files.items()))

    def bearing(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        return np.degrees(np.arctan2((lon - 139.47) * np.cos(np.radians(42.15)), lat - 42.15)) % 360

    shore = np.empty((3, 0))  # Where land was flooded, and how high, on the finest grid there.
    for name in ("island", "aonae", "coast", "monai"):
        fields = read_fields(runs.folder(f"okushiri/{name}"))
        print(f"Run-up in {name}: {fields['runup']:.1f} m")
        lon, lat = np.meshgrid(fields["lon"], fields["lat"])
        covered = (lon.min() < shore[0]) & (shore[0] < lon.max()) & (lat.min() < shore[1]) & (shore[1] < lat.max())
        flooded = (fields["bathymetry"] > 0) & (fields["max_depth"] > 0.05)
        shore = np.hstack([shore[:, ~covered], [lon[flooded], lat[flooded], fields["max_elevation"][flooded]]])
    highest = np.full(360, np.nan)
    np.fmax.at(highest, bearing(shore[0], shore[1]).astype(int), shore[2])

    figure, (around, valley) = plt.subplots(1, 2, figsize=(9, 3.6), width_ratios=(2, 1))
    around.plot(np.arange(360) + 0.5, highest, ".", color=SHOAL, label="Shoal, highest in each degree")
    for (label, (lon, lat, height)), colour in zip(okushiri_surveys(runs).items(), (TRUTH, OTHER), strict=True):
        around.plot(bearing(lon, lat), height, "x", color=colour, markersize=4, label=label)
        known = np.isfinite(highest)
        ratios = np.interp(bearing(lon, lat), np.flatnonzero(known) + 0.5, highest[known], period=360) / height
        print(
            f"{label}, {len(height)} points: ratios have the quartiles {np.percentile(ratios, (25, 50, 75)).round(2)}"
        )
    around.set(xlabel="Bearing from the middle of the island (degrees)", ylabel="Height (m)", xlim=(0, 360))
    around.legend(loc="upper left")
    on_land = np.where(fields["bathymetry"] > 0, fields["max_elevation"], np.nan)
    valley.contour(fields["lon"], fields["lat"], fields["bathymetry"], range(0, 60, 10), colors="#999", linewidths=0.5)
    figure.colorbar(valley.pcolormesh(fields["lon"], fields["lat"], on_land), label="Highest surface on land (m)")
    valley.set(title="Monai, with contours of 10 m", aspect=1.35, xticks=[], yticks=[])
    return figure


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


def last_depth(fields: Results) -> np.ndarray:
    return np.nan_to_num(fields["elevation"][-1] - fields["bathymetry"])


def exact(runs: Runs) -> Figure:
    figure, panels = plt.subplots(1, 3, figsize=(9, 3))
    for axes, downstream in zip(panels, (0, 0.1), strict=False):
        for cells in (1600, 800, 400, 200):
            settings = f"grid.cells={cells}", f"initial.elevation=max(x < 0, {downstream})"
            fields, _ = runs.run("dam_break", f"_{downstream}_{cells}", *settings)
            error = abs(last_depth(fields) - dam_depth(fields["x"], downstream)).mean()
            print(f"Dam break onto {downstream} m, {cells} cells: {error:.2e} m")
        fine = np.linspace(-10, 10, 4001)
        axes.plot(fine, dam_depth(fine, downstream), color=TRUTH, linewidth=1, label="Exact")
        axes.plot(fields["x"], last_depth(fields), ".", color=SHOAL, markersize=3, label="Shoal")
        axes.set(xlim=(-5, 7), title=f"Dam break onto {downstream} m, 200 cells", xlabel="x (m)")
    for cells in (400, 200, 100, 50):
        fields, _ = runs.run("parabolic_bowl", f"_{cells}", f"grid.cells={cells}")
        depth = np.maximum(0.1 * (fields["x"] - 0.25) - fields["bathymetry"], 0)
        print(f"Bowl, {cells}² cells: {abs(last_depth(fields) - depth).mean():.2e} m")
    panels[2].fill_between(fields["x"], fields["bathymetry"][25], -1, color="#e6dcc8")
    panels[2].plot([-0.5, 1.5], [-0.075, 0.125], color=TRUTH, linewidth=1)
    panels[2].plot(fields["x"], fields["elevation"][-1, 25], ".", color=SHOAL, markersize=3)
    panels[2].set(ylim=(-0.12, 0.2), title="Bowl after a period, 50² cells", xlabel="x (m)")
    panels[0].set(ylabel="Surface (m)")
    panels[0].legend()
    return figure


def main() -> None:
    options = parser_for(__doc__, (chile, beach, monai, okushiri, exact)).parse_args()
    plt.rcParams.update({"figure.constrained_layout.use": True, "font.size": 9, "legend.frameon": False})
    plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": 10})
    runs = Runs(options)
    for check in options.checks:
        with skipped_without_data(check.__name__):
            figure = check(runs)
            if options.plots:
                figure.savefig(options.plots / f"{check.__name__}.png", dpi=100)


if __name__ == "__main__":
    main()
