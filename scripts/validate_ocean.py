#!/usr/bin/env python3
"""Runs the ocean's examples, compares them with theory and published results, and draws the plots of the docs.

Needs NumPy, SciPy, netCDF4 and Matplotlib. A check whose published data is absent says that it skips.
"""

import functools
import itertools
import sys
from collections.abc import Callable

import numpy as np
from example_runs import Runs, parser_for, skipped_without_data
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.interpolate import CubicSpline


class Judge(Runs):
    """Runs cases, and keeps the verdicts."""

    passed = True

    def expect(self, what: str, value: float, least: float, most: float) -> None:
        good = least <= value <= most
        self.passed &= good
        print(f"{'ok    ' if good else 'FAILED'} {what}: {value:.5g}, wanted {least:.5g} to {most:.5g}", flush=True)


def show_map(axes: Axes, across: np.ndarray, up: np.ndarray, values: np.ndarray, title: str) -> None:
    limit = float(np.percentile(abs(values), 99.5))
    mesh = axes.pcolormesh(across, up, values, cmap="RdBu_r", vmin=-limit, vmax=limit)
    axes.figure.colorbar(mesh, ax=axes, shrink=0.8)
    axes.set(title=title, aspect="equal")


def taylor_green(judge: Judge, left: Axes, right: Axes) -> None:
    reference = np.loadtxt(judge.published("taylor_green/spectral_Re1600_512.gdiag"))
    cells = judge.options.taylor_green_cells
    fields, series = judge.run("taylor_green", f"_{cells}", f"grid.cells={cells}", "output.fields=[]")
    peak = series["dissipation"].argmax()
    if cells >= 512:
        judge.expect("Taylor-Green peak dissipation", series["dissipation"][peak], 0.97 * 0.01286, 1.03 * 0.01286)
        judge.expect("Taylor-Green time of the peak", series["time"][peak], 8.67, 9.27)
    else:
        print(f"       Taylor-Green on {cells}³ peaks at {series['dissipation'][peak]:.5g}, t = {series['time'][peak]}")
    lost = np.sum(np.diff(series["time"]) * (series["dissipation"][1:] + series["dissipation"][:-1]) / 2)
    drop = series["kinetic_energy"][0] - series["kinetic_energy"][-1]
    judge.expect("Taylor-Green energy lost over energy dissipated", drop / lost, 0.99, 1.01)
    left.plot(reference[:, 0], reference[:, 2], "k--", label="spectral, 512³")
    left.plot(series["time"], series["dissipation"], label=f"Shoal, {cells}³")
    left.set(xlabel="t", ylabel="Dissipation", xlim=(0, series["time"][-1]))
    show_map(right, fields["x"], fields["z"], fields["section_vorticity_y"][4], "Vorticity at y = π, t = 8")


def cavity(judge: Judge, left: Axes, right: Axes) -> None:
    ghia = np.loadtxt(judge.published("cavity/ghia_et_al_1982_lid_driven_cavity.dat"))
    fields, _ = judge.run("cavity")
    middle = slice(len(fields["x"]) // 2 - 1, len(fields["x"]) // 2 + 1)
    position = np.r_[0, fields["x"], 1]
    u = np.r_[0, fields["u"][-1][:, middle].mean(1), 1]
    v = np.r_[0, fields["v"][-1][middle].mean(0), 0]
    for axes, name, along, ours, at, theirs in (
        (left, "u(0.5, y)", "y", u, ghia[:, 0], ghia[:, 2]),
        (right, "v(x, 0.5)", "x", v, ghia[:, 6], ghia[:, 8]),
    ):
        judge.expect(f"cavity, largest gap in {name}", abs(CubicSpline(position, ours)(at) - theirs).max(), 0, 0.02)
        axes.plot(position, ours, label="Shoal, 128²")
        axes.plot(at, theirs, "ko", markersize=4, label="Ghia, Ghia and Shin")
        axes.set(xlabel=along, ylabel=name)


def convection(judge: Judge, left: Axes, right: Axes) -> None:
    numbers, rates = (1650, 1710, 1770), []
    for number in numbers:
        start = f"initial.b={number} * (1 - z) + 0.1 * sin(pi * z) * cos(2 * pi * x / 2.01623)"
        fields, series = judge.run("convection", f"_{number}", start, f"boundary.bottom.b.value={number}")
        late = series["time"] > 1
        rates.append(np.polyfit(series["time"][late], np.log(series["kinetic_energy"][late]), 1)[0] / 2)
        left.semilogy(series["time"][20:], series["kinetic_energy"][20:], label=f"Ra = {number}")
    onset = float(np.polyval(np.polyfit(rates, numbers, 2), 0))
    judge.expect("Rayleigh number of onset", onset, 0.99 * 1707.76, 1.01 * 1707.76)
    left.set(xlabel="t", ylabel="Kinetic energy")
    show_map(right, fields["x"], fields["z"], fields["w"][-1], f"w at Ra = {numbers[-1]}")


def layer_depth(z: np.ndarray, buoyancy: np.ndarray) -> float:
    """Where N² is greatest, from the parabola through the three faces about it."""
    stability, height = np.diff(buoyancy), z[1] - z[0]
    k = stability[1:-1].argmax() + 1
    below, at, above = stability[k - 1 : k + 2]
    return -float(z[k] + height / 2 + height / 2 * (below - above) / (below - 2 * at + above))


def free_convection(judge: Judge, left: Axes, right: Axes) -> None:
    cooling_over_stability = 1e-7 / 1e-5
    # WENO mixes across the base of the layer, so it needs more cells.
    for (scheme, cells), closure in itertools.product((("centered2", 64), ("weno5", 96)), ("smagorinsky", "amd")):
        settings = f"advection={scheme}", f"closure={closure}", f"grid.cells={cells}", "output.fields=[]"
        fields, _ = judge.run("free_convection", f"_{scheme}_{closure}_{cells}", *settings)
        time = fields["time"][2:]
        depth = np.array([layer_depth(fields["z"], profile) for profile in fields["mean_b"][2:]])
        # The first plumes overshoot, and a shallow layer has few cells.
        late = time >= time[-1] / 2
        constant = (depth**2 / (cooling_over_stability * time))[late]
        name = f"free convection, {scheme} and {closure}"
        judge.expect(f"{name}, mean C (of {constant.min():.2f} to {constant.max():.2f})", constant.mean(), 2.5, 3.5)
        judge.expect(f"{name}, power of t", np.polyfit(np.log(time), np.log(depth), 1)[0], 0.45, 0.55)
        left.plot(time / 3600, depth, "o", markersize=3, label=f"{scheme}, {closure}")
    least, most = (np.sqrt(constant * cooling_over_stability * time) for constant in (2.5, 3.5))
    left.fill_between(time / 3600, least, most, color="0.88", zorder=0, label="C from 2.5 to 3.5")
    left.set(xlabel="Hours", ylabel="Depth of greatest N² (m)")
    show_map(right, fields["x"], fields["z"], fields["section_w"][-1], "w (m/s) after 18 h")


def mixed_layer(judge: Judge, left: Axes, right: Axes) -> None:
    stress, f, depth = 1e-4, 1e-4, 64
    fields, series = judge.run("mixed_layer")
    transport = depth * (series["mean_u"] + 1j * series["mean_v"])
    exact = stress / (1j * f) * (1 - np.exp(-1j * f * series["time"]))
    judge.expect("wind, largest relative error of the transport", abs(transport[1:] / exact[1:] - 1).max(), 0, 0.01)
    hours = series["time"] / 3600
    left.plot(hours, transport.real, label="along the wind")
    left.plot(hours, transport.imag, label="across it")
    left.plot(hours[::50], exact.real[::50], "k.", hours[::50], exact.imag[::50], "k.")
    left.set(xlabel="Hours", ylabel="Transport (m²/s)", title="Dots are exact")
    show_map(right, fields["x"], fields["z"], fields["section_w"][-1], "w (m/s) after 6 h")


def internal_wave(judge: Judge, left: Axes, right: Axes) -> None:
    frequency = 0.01 / np.sqrt(2)
    fields, _ = judge.run("internal_wave")
    time, w = fields["time"], fields["w"][:, len(fields["z"]) // 2]
    found = -np.polyfit(time, np.unwrap(np.angle(np.fft.rfft(w)[:, 1])), 1)[0]
    judge.expect("internal wave, frequency over theory's", found / frequency, 0.999, 1.001)
    often = np.linspace(0, time[-1], 400)
    left.plot(often / 60, np.cos(np.pi * fields["x"][0] / 100 - frequency * often), "k--", label="theory")
    left.plot(time / 60, w[:, 0] / -1e-3, "o", markersize=4, label="Shoal")
    left.set(xlabel="Minutes", ylabel="w at mid-depth, over its amplitude")
    show_map(right, fields["x"], fields["z"], fields["w"][-1], "w (m/s) after 1 h")


def turbulence_2d(judge: Judge, left: Axes, right: Axes) -> None:
    fields, series = judge.run("turbulence_2d")
    judge.expect("2-D turbulence, largest divergence in float32", series["max_divergence"][1:].max(), 0, 1e-4)
    for axes, record in (left, 2), (right, -1):
        title = f"Vorticity at t = {fields['time'][record]:g}"
        show_map(axes, fields["x"], fields["y"], fields["vorticity_z"][record], title)


def orders(judge: Judge, left: Axes, right: Axes) -> None:
    def measure(axes: Axes, name: str, order: int, error: Callable[[int], float]) -> None:
        sizes = (16, 32, 64)
        errors = [error(cells) for cells in sizes]
        judge.expect(f"order of {name}", np.log2(errors[-2] / errors[-1]), order - 0.1, order + 0.1)
        axes.loglog(sizes, errors, "o-", label=name)
        axes.set(xlabel="Cells along x", ylabel="Largest error")
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()

    def tracer_error(scheme: str, cells: int) -> float:
        settings = [f"grid.cells=[{cells}, 2]", f"advection={scheme}", "tracers=['c']", "initial.c=sin(x)"]
        settings += ["initial.u=1", "initial.v=0", "time.dt=0.002", *precise]
        fields, _ = judge.run("turbulence_2d", f"_{scheme}_{cells}", *settings)
        return float(abs(fields["c"][-1] - np.sin(fields["x"] - 1)).max())

    def vortex_error(cells: int) -> float:
        settings = [f"grid.cells={cells}", "advection=centered2", "viscosity=0.1", *precise]
        settings += ["initial.u=1 + sin(x) * cos(y)", "initial.v=-cos(x) * sin(y)"]
        fields, series = judge.run("turbulence_2d", f"_vortex_{cells}", *settings)
        if cells == 64:
            decay = -np.log((series["kinetic_energy"][-1] - 0.5) / 0.25)
            judge.expect("2-D Taylor-Green, decay rate over theory's", decay / (4 * 0.1), 0.998, 1.002)
        exact = 1 + np.exp(-0.2) * np.sin(fields["x"] - 1) * np.cos(fields["y"][:, None])
        return float(abs(fields["u"][-1] - exact).max())

    precise = ["precision=float64", "time.end=1", "output.every=1"]
    for scheme, order in {"centered2": 2, "upwind3": 3, "centered4": 4, "upwind5": 5, "weno5": 5}.items():
        measure(left, scheme, order, functools.partial(tracer_error, scheme))
    measure(right, "the whole model", 2, vortex_error)
    left.set(title="A tracer in uniform flow")
    right.set(title="A drifting, decaying 2-D Taylor-Green vortex")


def main() -> int:
    checks = orders, internal_wave, convection, cavity, mixed_layer, free_convection, turbulence_2d, taylor_green
    parser = parser_for(__doc__, checks)
    parser.add_argument("--taylor-green-cells", type=int, default=128, help="512 resolves it")
    options = parser.parse_args()
    judge = Judge(options)
    for check in options.checks:
        with skipped_without_data(check.__name__):
            figure = Figure(figsize=(9, 3.3), layout="constrained")
            panels = figure.subplots(1, 2)
            check(judge, *panels)
            for axes in panels:
                if axes.get_legend_handles_labels()[0]:
                    axes.legend(framealpha=1, edgecolor="none", fontsize="small")
            if options.plots:
                figure.savefig(options.plots / f"ocean-{check.__name__.replace('_', '-')}.png", dpi=90)
    return 0 if judge.passed else 1


if __name__ == "__main__":
    sys.exit(main())
