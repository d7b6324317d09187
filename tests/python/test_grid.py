"""How a model's grid takes what it is given."""

import numpy as np
import pytest
import shoal
import xarray


def bathymetry(grid: shoal.Grid, given: xarray.DataArray) -> list[object]:
    return shoal.ShallowWater(grid, bathymetry=given, tune=False).run(0).bathymetry.values.tolist()


def test_an_xarray_is_placed_by_its_coordinates() -> None:
    lon = np.arange(-179.5, 180, dtype=np.float32)
    globe = xarray.DataArray(lon - 1000, {"Longitude": lon})
    assert bathymetry(shoal.Grid(lon=(179, 182, 3), lat=(0, 1, 1)), globe) == [[-820.5, -1179.5, -1178.5]]
    in_km = xarray.DataArray([-1, -2, -3], {"x": ("i", [2.5, 1.5, 0.5], {"units": "km"})}, "i")
    assert bathymetry(shoal.Grid(x=(0, 2000, 2)), in_km) == [-3, -2]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (xarray.DataArray([-1, -2], {"x": [10.5, 11.5]}), "no value at x = 0.5: its x runs from 10.5 to 11.5"),
        (xarray.DataArray([-1, -2], {"x_face": [0, 1]}), "no value at x = 0.5"),
        (xarray.DataArray([-1, -2], {"lon": [0.5, 1.5]}), "the grid's axes are"),
        (xarray.DataArray([-1, -2], {"x": ("x", [0.5, 1.5], {"units": "ft"})}), "convert it to metres"),
        (xarray.DataArray(-np.ones((2, 2)), {"lon": (("y", "x"), np.eye(2))}, ("y", "x")), "curvilinear"),
    ],
)
def test_an_xarray_that_lies_elsewhere_is_refused(given: xarray.DataArray, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        bathymetry(shoal.Grid(x=(0, 2, 2), y=(0, 2, 2)), given)


def test_a_velocity_of_the_ocean_is_given_on_its_faces() -> None:
    grid = shoal.Grid(x=(0, 2, 2), periodic="x")
    on_faces = xarray.DataArray([1.0, 1.0], {"x_face": [0, 1]})
    assert shoal.Ocean(grid, initial={"u": on_faces}).run(0).u.values.tolist() == [[1, 1]]
    with pytest.raises(ValueError, match="to the grid's faces"):
        shoal.Ocean(grid, initial={"u": xarray.DataArray([1.0, 1.0], {"x": [0.5, 1.5]})})


def test_longitudes_that_go_round_are_periodic() -> None:
    grid = shoal.Grid(lon=(0, 360, 72), lat=(-5, 5, 2))
    model = shoal.ShallowWater(grid, bathymetry=-4000, elevation=grid.centers[0] < 5, tune=False)
    surface = model.run(5000).elevation.values[-1, 0]
    assert surface[70] == pytest.approx(surface[2]) and surface[70] > 0.05
