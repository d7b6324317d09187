"""Run by test_ranks.py under mpirun, with the name of a function and its arguments. The judge is NumPy, or one rank."""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import shoal
from numpy.testing import assert_allclose, assert_array_equal


def arrays(device: shoal.Device) -> None:
    values = np.random.default_rng(1).random((23, 7))
    theirs, ours = values.copy(), shoal.asarray(values, device)
    assert ours.device == (ours + 1).device == ours.copy().device == device != shoal.Device()
    for u in (ours, theirs):
        u[1:-1] = u[2:] - u[:-2] + values[1:-1] * [1, 2, 3, 4, 5, 6, 7]
        u[u < 0] = 0
        u[u > 2] *= -1
        u[...] = np.roll(u, 3, 0) + u.ravel()[::-1].reshape(23, 7)
    assert_array_equal(ours, theirs)
    assert_array_equal(ours.T[::2, 5:], theirs.T[::2, 5:])
    assert_array_equal(np.from_dlpack(ours, device="cpu"), theirs)
    assert_array_equal(shoal.asarray(ours, "reference"), theirs)
    assert_array_equal(shoal.uniform((9, 4), 5, device=device), shoal.uniform((9, 4), 5))
    assert float(ours.sum()) == pytest.approx(theirs.sum(), rel=1e-14)
    if device.rank == 0:  # No other rank is needed to print.
        assert str(ours) == f"Array(shape=(23, 7), dtype=float64, device='reference on {device.ranks} ranks')"
        assert str(ours.sum()) == "Expr(shape=(), dtype=float64)"
    with pytest.raises(ValueError, match="ranks give different values"):
        shoal.asarray(values + (device.rank == 1), device)
    with pytest.raises(shoal.Error, match="gradients on several ranks"):
        shoal.grad(shoal.sum)(ours)
    with pytest.raises(BufferError, match="use numpy.asarray"):
        np.from_dlpack(ours)
    with pytest.raises(ValueError, match="without a copy"):
        shoal.asarray(values, device, copy=False)
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(ours, copy=False)


def long_run(device: shoal.Device) -> None:
    """The clock of the last rank runs fast, so on its own it would cut the run into other batches."""
    theirs = np.arange(40.0)
    ours = shoal.asarray(theirs, device)

    def step(u: Any) -> None:
        u[...] = np.roll(u, 1) + [1] * 40

    with pytest.MonkeyPatch.context() as patch:
        if device.rank == device.ranks - 1:
            patch.setattr(time, "perf_counter", lambda: 1e6 * time.monotonic())
        shoal.compile(lambda: step(ours)).run(1500)
    assert_array_equal(ours, np.roll(theirs, 1500) + 1500)


def models(device: shoal.Device) -> None:
    def shallow_water(device: shoal.Device) -> Any:
        grid = shoal.Grid(x=(0, 900, 9), y=(0, 1300, 13), device=device)
        x, y = grid.centers
        setup: Any = {"boundary": {"south": lambda t: t / 100}, "gauges": {"far": (400, 1100)}}
        model = shoal.ShallowWater(grid, bathymetry=y / 100 - 12, elevation=x / 900, equations="nonlinear", **setup)
        model.move_bed(y / 2000, partial=True)
        return model.run(40, every=20)

    def ocean(device: shoal.Device) -> Any:
        grid = shoal.Grid(x=(0, 1, 8), z=(-1, 0, 9), periodic="x", dtype=np.float64, device=device)
        x, z = grid.centers
        setup: Any = {"initial": {"b": z + np.sin(6 * x) / 9}, "forcing": {"u": lambda at: at.z / 10}, "dt": 0.1}
        return shoal.Ocean(grid, tracers=["b"], buoyancy={"b": 1}, **setup).run(0.3)

    with pytest.raises(ValueError, match="ranks give different values"):
        shoal.ShallowWater(shoal.Grid(x=(0, 900, 9), device=device), bathymetry=-1 - device.rank)
    assert shallow_water(device).identical(shallow_water(shoal.Device()))
    ours, theirs = ocean(device), ocean(shoal.Device())
    assert abs(theirs.w).max() > 1e-3
    for name in ("u", "w", "b", "kinetic_energy"):
        assert_allclose(ours[name], theirs[name], atol=1e-13, rtol=0)


def case(device: shoal.Device, folder: str) -> None:
    file = Path(__file__).parents[2] / "examples/dam_break/case.toml"
    settings = {"grid.cells": 50}
    ours = shoal.run_case(file, Path(folder, "shared"), settings=settings, device=device)
    assert ours.equals(shoal.run_case(file, Path(folder, f"alone_{device.rank}"), settings=settings))


def all_agree(device: shoal.Device, folder: str) -> None:
    arrays(device)
    long_run(device)
    models(device)
    case(device, folder)
    print(f"rank {device.rank} of {device.ranks} agrees")


def one_fails(device: shoal.Device) -> None:
    if device.rank == 1:
        raise KeyError("only here")
    print(float(shoal.zeros(10, device=device).sum()))


def draws_differ(device: shoal.Device) -> None:
    u = shoal.zeros(10, device=device)
    u += np.random.default_rng(device.rank).normal()
    print(float(u.sum()))


def all_fail(device: shoal.Device) -> None:
    shoal.zeros(10, device=device)[10] = 1


if __name__ == "__main__":
    globals()[sys.argv[1]](shoal.Device.distributed(), *sys.argv[2:])
