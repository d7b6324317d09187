"""Shallow water from the files and keys of a case, in memory."""

import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import shoal

COARSE = {"grid.resolution": "30 arcmin", "time.end": "4 h", "output.every": "4 h", "compute.tune": False}
MAULE = {
    **{"lon": -72.668, "lat": -35.826, "depth": "35 km", "reference": "top center"},
    **{"strike": 16, "dip": 14, "rake": 104, "slip": 15, "length": "450 km", "width": "100 km"},
}


def channel(**keywords: Any) -> shoal.ShallowWater:
    grid = shoal.Grid(x=(0, 400, 40), dtype=np.float64, device="reference")
    return shoal.ShallowWater(grid, **{"bathymetry": -10, **keywords})


def test_a_case_in_memory_and_its_keywords_give_the_bits_of_a_run(root: Path, tmp_path: Path) -> None:
    case = root / "examples/chile2010/case.toml"
    model = shoal.ShallowWater.from_case(case, COARSE, device="cpu")
    results = model.run()
    assert model.magnitude == pytest.approx(8.89, abs=0.01)
    with shoal.run_case(case, tmp_path, settings=COARSE, device="cpu") as written:
        np.testing.assert_array_equal(results.max_elevation, written.max_elevation)
    grid = shoal.Grid(lon=(-120, -60, 120), lat=(-60, 0, 120), device="cpu")
    buoy = {"32412": (-86.392, -17.975)}
    built = shoal.ShallowWater(grid, bathymetry=case.parent / "etopo5.nc", faults=MAULE, gauges=buoy, tune=False)
    assert built.run(4 * 3600).identical(results)


def test_a_second_scenario_compiles_nothing(root: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)

    def crest(**changes: float) -> float:
        settings = COARSE | {f"fault.{key}": value for key, value in changes.items()}
        model = shoal.ShallowWater.from_case(root / "examples/chile2010/case.toml", settings, device="cpu")
        return float(model.run(fields=()).gauge_elevation.max())

    first, compilations = crest(), shoal.stats().compilations
    assert crest(slip=7.5) == pytest.approx(first / 2, rel=1e-4)
    assert crest(lat=-34, strike=5) != first
    assert shoal.stats().compilations == compilations
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("as_array", [False, True])
def test_nests_have_their_own_results(as_array: bool) -> None:
    nest = {"name": "bay", "x": (200, 300), "resolution": "5 m"}
    ground = np.arange(5, 400, 10) / 100 - 10 if as_array else "x / 100 - 10"
    walls = {"west": "wall", "east": "wall"}
    hump = "0.1 * exp(-((x - 100) / 30)^2)"
    model = channel(bathymetry=ground, elevation=hump, nests=[nest], manning=0.02, boundary=walls)
    results = model.run(16, every=8)
    bay = model.nest_results["bay"]
    assert model.nests["bay"].shape == (20,) and bay.time.equals(results.time)
    np.testing.assert_allclose(bay.bathymetry, bay.x / 100 - 10)
    assert float(bay.max_elevation.max()) == pytest.approx(0.05, rel=0.1)
    assert "max_depth" in bay and "max_depth" not in results
    assert model.budget.now == pytest.approx(model.budget.start, rel=1e-12)


def test_rivers_rain_and_tides_are_functions_or_files(tmp_path: Path) -> None:
    river = {"west": {"discharge": lambda t: 0.1 * t}, "east": "wall"}
    model = channel(boundary=river, rain=lambda x, y, t: 1e-6 * x)
    model.advance(10)
    assert model.budget.now - model.budget.start == pytest.approx(5 + 0.8, rel=1e-3)

    (tmp_path / "tide.csv").write_text("date,level (cm)\n2011-03-11 05:00,0\n2011-03-11 05:10,60\n")
    start = datetime.datetime(2011, 3, 11, 14, tzinfo=datetime.timezone(datetime.timedelta(hours=9)))
    by_file = channel(boundary={"west": {"level": tmp_path / "tide.csv"}}, start=start, end="1 min").run()
    by_function = channel(boundary={"west": {"level": lambda t: t / 1000}}).run(60)
    np.testing.assert_allclose(by_file.elevation, by_function.elevation, atol=1e-12)
    assert float(by_file.elevation[-1, 0]) == pytest.approx(0.06, rel=0.02)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"bathymetry": "absent.nc"}, "there is no file absent.nc"),
        ({"faults": {"x": 1, "slpi": 2}}, 'fault.slpi: unknown key; the nearest known one is "slip"'),
        ({"nests": [{"name": "far", "x": (500, 600), "resolution": 5}]}, "far"),
        ({"boundary": {"west": {"level": 0, "discharge": 1}}}, "give one of"),
        ({"rain": 20}, "mm/h"),
    ],
)
def test_mistakes_are_named_as_in_a_case(keywords: dict[str, Any], words: str) -> None:
    with pytest.raises(shoal.Error, match=words):
        channel(**keywords)
