"""The two models, and case files. Their numerics have tests of their own in C++."""

import gc
import signal
import threading
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import shoal
import xarray

TAU = 2 * np.pi


def channel(device: str | None = None, **keywords: Any) -> shoal.ShallowWater:
    return shoal.ShallowWater(shoal.Grid(x=(0, 4000, 400), device=device), **{"bathymetry": -10, **keywords})


@pytest.mark.parametrize("equations", ["linear", "nonlinear"])
def test_a_wave_written_in_python_arrives_on_time(device: str, equations: str) -> None:
    def pulse(t: shoal.Expr) -> shoal.Expr:
        return 0.01 * shoal.exp(-(((t - 60) / 20) ** 2))

    model = channel(device, equations=equations, boundary={"west": pulse}, gauges={"=pier": 2000}, tune=False)
    results = model.run(350, every=100)
    gauge = results.gauge_elevation.sel(gauge="=pier")
    assert results.time.values.tolist() == [0, 100, 200, 300, 350]
    assert results.elevation.dims == ("time", "x") and gauge.size == model.steps + 1
    assert float(gauge.max()) == pytest.approx(0.01, rel=0.03)
    assert float(gauge.idxmax()) == pytest.approx(60 + 2000 / np.sqrt(98.1), abs=1.5)
    assert ("runup" in results) == (equations == "nonlinear")


def test_arrays_are_ordered_latitude_then_longitude() -> None:
    grid = shoal.Grid(lon=(10, 14, 8), lat=(-3, 0, 6), dtype=np.float64)
    lon, lat = grid.centers
    walls: Any = dict.fromkeys(("west", "east", "south", "north"), "wall")
    model = shoal.ShallowWater(grid, bathymetry=-100 * lon + lat, boundary=walls, coriolis=lambda lat: 1e-6 * lat)
    model.move_bed(np.where(lon > 12, 0.5, 0))
    results = model.run(0.3, every=0.1)
    assert results.sizes == {"time": 4, "lat": 6, "lon": 8}
    assert float(results.bathymetry.sel(lon=13.75, lat=-0.25)) == -1375 - 0.25 + 0.5
    assert results.elevation[0, 0].values.tolist() == [0] * 4 + [0.5] * 4


def test_a_reservoir_is_refilled_only_through_a_side_said_to_be_open() -> None:
    def volume(**boundary: Any) -> float:
        lake = np.where(np.arange(400) < 10, 15, 0)
        results = channel("reference", equations="nonlinear", bathymetry=5, elevation=lake, boundary=boundary).run(30)
        return float((results.elevation[-1] - 5).sum())

    assert volume() == pytest.approx(100, rel=1e-4)
    assert volume(west="open") > 120


def test_a_partial_rise_may_reach_a_side() -> None:
    model = channel("reference")
    model.move_bed(np.arange(400) / 400, partial=True)
    assert float(model.run(0).elevation.max()) == pytest.approx(399 / 400)


def test_an_xarray_is_laid_out_by_the_names_of_its_axes() -> None:
    """Square, so that the shape gives no hint, and from north to south, as many data sets are."""
    grid = shoal.Grid(lon=(280, 284, 4), lat=(-4, 0, 4))
    lon, lat = (axis.ravel() for axis in grid.centers)
    floor = -10 * xarray.DataArray(lon, {"longitude": lon}) + xarray.DataArray(lat, {"latitude": lat})[::-1]
    bump = xarray.DataArray(lat, {"lat": lat}) / 100
    results = shoal.ShallowWater(grid, bathymetry=floor, elevation=bump, gauges={"west": (-78.5, -2.5)}).run(0)
    np.testing.assert_array_equal(results.bathymetry, -10 * lon + lat[:, None])
    np.testing.assert_allclose(results.elevation[0, :, 0], lat / 100)
    assert float(results.gauge_elevation[0, 0]) == pytest.approx(-0.025)
    with pytest.raises(ValueError, match="is over .*'time'"):
        shoal.ShallowWater(grid, bathymetry=floor.expand_dims("time"))


def test_forcings_in_python_are_fused_and_live(device: str) -> None:
    """u' = a cos t - r u has a closed form. A tracer gains what the flux through the top brings."""
    grid = shoal.Grid(x=(0, 1, 8), z=(-1, 0, 8), periodic="x", dtype=np.float64, device=device)
    push, calls = shoal.Param(1.0), []

    def tide(at: shoal.Place) -> shoal.Expr:
        calls.append(at)
        return push * np.cos(at.t) - at["u"]

    def launches(model: shoal.Ocean) -> int:
        before = shoal.stats().launches
        model.advance(model.time + 0.01)
        return shoal.stats().launches - before

    common: Any = {"tracers": ["c"], "dt": 0.01, "boundary": {"top": {"c": {"flux": lambda at: -at.t}}}, "tune": False}
    model = shoal.Ocean(grid, forcing={"u": tide}, **common)
    recorded = len(calls)
    results = model.run(1, every=0.5)
    t = results.time.values
    np.testing.assert_allclose(results.u.mean(("z", "x_face")), (np.cos(t) + np.sin(t) - np.exp(-t)) / 2, atol=1e-6)
    np.testing.assert_allclose(results.c.mean(("z", "x")), t**2 / 2, atol=1e-12)
    assert results.w.dims == ("time", "z_face", "x") and results.sizes["z_face"] == 9

    push.value = 0
    assert float(model.run(2).u[-1].mean()) == pytest.approx(float(results.u[-1].mean()) / np.e, rel=1e-6)
    assert len(calls) == recorded
    assert launches(model) == launches(shoal.Ocean(grid, forcing={"u": 0.5}, **common))


def test_a_vortex_decays_as_it_should() -> None:
    grid = shoal.Grid(x=(0, TAU, 16), y=(0, TAU, 16), periodic=("x", "y"), device="cpu")
    x, y = grid.centers
    initial: Any = {"u": lambda at: np.sin(at.x) * np.cos(at.y), "v": -np.cos(x) * np.sin(y - TAU / 32)}
    results = shoal.Ocean(grid, viscosity=0.05, initial=initial, tune=False).run(2, fields=["vorticity_z"])
    np.testing.assert_allclose(results.kinetic_energy, 0.25 * np.exp(-4 * 0.05 * results.time), rtol=0.01)
    exact = 2 * np.sin(results.y_face) * np.sin(results.x_face) * np.exp(-2 * 0.05 * 2)
    np.testing.assert_allclose(results.vorticity_z[-1], exact, atol=0.02)


BOX: Any = {"x": (0, 1, 4), "z": (0, 1, 4), "periodic": "x", "device": "cpu"}


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("shoal.Grid(x=(0, 1))", TypeError, "lower, upper, cells"),
        ("shoal.Grid(x=(0, 1, 4), periodic='y')", ValueError, "can't be periodic"),
        ("shoal.Grid(x=(0, 1, 4), lat=(0, 1, 4))", ValueError, "not both"),
        ("shoal.Grid(lon=(0, 1, 4), radius=0)", ValueError, "above zero"),
        ("shoal.Ocean((0, 1, 4))", TypeError, "is a Grid"),
        ("channel(bathymetry=lambda x: -10)", TypeError, "grid.centers"),
        ("channel(bathymetry=10)", shoal.Error, "negate it"),
        ("shoal.Ocean(box, initial={'w': np.zeros((4, 4))})", ValueError, r"shape \(4, 4\), but .* \(5, 4\)"),
        ("shoal.Ocean(box, boundary={'top': {'w': {'value': 1}}})", shoal.Error, "on the walls of z"),
        ("channel(elevation=np.zeros(7))", ValueError, r"elevation has the shape \(7,\), but the grid has \(400,\)"),
        ("channel(bathymetry=np.ma.masked_less(np.arange(400.0), 1))", shoal.Error, "bathymetry is nan in cell 0"),
        ("channel(boundary={'north': 'wall'})", ValueError, r"one of \[west, east\], not 'north'"),
        ("channel(boundary={'west': 'shut'})", ValueError, "wall, open"),
        ("channel(gauges={'far': 5000})", ValueError, "'far' is at 5000"),
        ("channel(manning=0.03)", ValueError, "nonlinear"),
        ("channel(dt=1.08)", shoal.Error, "unstable: .* at most 1.009 s"),
        ("channel(bathymetry=np.arange(400) - 300, elevation=99)", shoal.Error, "water on land"),
        ("channel().move_bed(np.arange(400) / 400)", shoal.Error, "cuts through .* east side"),
        ("channel().run(-1)", ValueError, "can't step to -1"),
        ("channel().run(1, every=0)", ValueError, "above zero"),
        ("channel(boundary={'west': lambda t: 1 / 0}).advance(1)", ZeroDivisionError, "division"),
        ("channel(boundary={'west': lambda t: 1e38 * t}).advance(50)", shoal.Diverged, "t = "),
        ("shoal.Ocean(box, forcing={'q': 1})", shoal.Error, "forcing for q"),
        ("shoal.Ocean(box, initial={'u': lambda at: at['q']})", shoal.Error, "no field called q"),
        ("shoal.Ocean(box, initial={'u': lambda at: None})", TypeError, "not NoneType"),
        ("shoal.Ocean(box, buoyancy={'b': 1})", ValueError, "not 'b'"),
        ("shoal.Ocean(box, boundary={'west': 'no_slip'})", ValueError, "no west wall"),
        ("shoal.Ocean(box, boundary={'top': {'u': 1}})", ValueError, "one condition"),
    ],
)
def test_mistakes_are_named(call: str, error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        eval(call, {"shoal": shoal, "np": np, "channel": channel, "box": shoal.Grid(**BOX)})


def test_a_model_that_its_own_forcing_refers_to_is_collected() -> None:
    holder: list[object] = []
    holder.append(channel(boundary={"west": lambda t, holder=holder: 0 * t}))
    model = weakref.ref(holder[0])
    del holder
    gc.collect()
    assert model() is None


def test_ctrl_c_stops_a_model_and_changes_no_result() -> None:
    """The linear equations ask for the incoming wave at the start of each batch."""
    interruptions = [False, True]

    def wave(t: shoal.Expr) -> shoal.Expr:
        if interruptions and interruptions.pop(0):
            signal.raise_signal(signal.SIGINT)
        return t % 50 / 500

    stopped = channel("cpu", boundary={"west": wave}, tune=False)
    with pytest.raises(KeyboardInterrupt):
        stopped.advance(2e5)
    assert 0 < stopped.time < 2e5
    unbroken = channel("cpu", boundary={"west": wave}, tune=False)
    np.testing.assert_array_equal(stopped.run(2e5).elevation[-1], unbroken.run(2e5).elevation[-1])


def test_the_chile_case(root: Path, tmp_path: Path) -> None:
    case = root / "examples/chile2010/case.toml"
    settings = {"grid.resolution": "10 arcmin", "time.end": "4 h", "compute.tune": False}
    with shoal.run_case(case, tmp_path, settings=settings, device="cpu") as results:
        buoy = results.gauge_elevation.sel(gauge="32412")
        assert float(buoy.idxmax()) == pytest.approx(3.27 * 3600, abs=400)
        assert 0.1 < float(buoy.max()) < 0.3
        assert results.elevation.sizes == {"time": 9, "lat": 360, "lon": 360}
    with pytest.raises(shoal.Error, match="already exists.* resume=True.* overwrite=True, or choose another output"):
        shoal.run_case(case, tmp_path, settings=settings, device="cpu")
    with pytest.raises(shoal.Error, match="^the setting time.ned"):
        shoal.run_case(case, tmp_path / "other", settings={"time.ned": 1})


def test_ctrl_c_leaves_a_case_that_resumes(root: Path, tmp_path: Path) -> None:
    case = root / "examples/taylor_green/case.toml"
    settings = {"grid.cells": [8, 8, 8], "time.end": 1e6, "output.every": 1e5, "compute.tune": False}
    finished = threading.Event()

    def interrupt() -> None:
        while not finished.wait(0.05):
            if (tmp_path / "fields.nc").exists():
                return signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            shoal.run_case(case, tmp_path, settings=settings, device="cpu")
    finally:
        finished.set()
    assert (tmp_path / "checkpoint.bin").exists()
    settings["time.max_steps"] = 1
    with shoal.run_case(case, tmp_path, settings=settings, device="cpu", resume=True) as results:
        assert results.kinetic_energy.dims == ("series_time",)
