"""Tsunamis and floods."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._array import Array, Expr, Operand, lower, unmarked
from ._creation import full
from ._device import stream_order
from ._dtypes import native_type
from ._grid import Grid
from ._host_values import agreed
from ._model import TIME_UNITS, Model, check_grid, choice, coriolis_of
from ._native import Error
from ._program import Options, native_options

if TYPE_CHECKING:
    import xarray

Wave = Callable[[Expr], Operand]

_SIDES = ("west", "east", "south", "north")
_OVER_TIME = {"elevation": "m", "u": "m s-1", "v": "m s-1"}
_MAPS = {"bathymetry": "m", "max_elevation": "m", "arrival_time": "s"}
_NONLINEAR_MAPS = {"max_depth": "m", "max_speed": "m s-1", "runup": "m"}


class ShallowWater(Model):
    """Water over ground, on a plane or a sphere. Heights are in metres above one datum, positive up.

    `bathymetry`, `elevation`, `u`, `v` and `manning` are numbers, or arrays that broadcast to `grid.shape`.
    `boundary` says of "west", "east", "south" and "north" that it is a "wall", is "open", or lets in a wave: a function
    from the time, an Expr, to the wave's height. A side that is left out lets waves leave but refills no reservoir, and
    is a wall if an incoming wave runs along it. `wave_height` is the most that any wave gives, by default found by
    sampling; it limits the step where such a side is dry. `gauges` maps names to points. `coriolis` is f, or a function
    of y or latitude. `cfl` is the share of the stable step to take, unless a stable `dt` is given.
    """

    def __init__(
        self,
        grid: Grid,
        *,
        bathymetry: ArrayLike,
        elevation: ArrayLike | None = None,
        u: ArrayLike | None = None,
        v: ArrayLike | None = None,
        equations: Literal["linear", "nonlinear"] = "linear",
        manning: ArrayLike | None = None,
        boundary: Mapping[str, Literal["wall", "open"] | Wave] | None = None,
        wave_height: float = 0,
        gauges: Mapping[str, float | Sequence[float]] | None = None,
        coriolis: float | Callable[[float], float] | None = None,
        gravity: float = 9.81,
        sea_level: float = 0,
        dry_depth: float = 1e-3,
        arrival_threshold: float = 0.01,
        cfl: float = 0.9,
        dt: float | None = None,
        max_dt: float = math.inf,
        **options: Unpack[Options],
    ) -> None:
        check_grid(grid)
        nonlinear = choice("equations", equations, ("linear", "nonlinear")) == 1
        if manning is not None and not nonlinear:
            raise ValueError('only equations="nonlinear" has friction; choose those, or leave out manning')
        sides = _checked_sides(grid, boundary or {})
        self._gauges = list(gauges or {})
        self._maps = _MAPS | _NONLINEAR_MAPS if nonlinear else _MAPS
        cells = {"bathymetry": bathymetry, "elevation": elevation, "u": u, "v": v, "manning": manning}
        setup = {
            "nonlinear": nonlinear,
            "walls": [side == "wall" for side in sides],
            "open": [side == "open" for side in sides],
            "waves": [_recorded(side) if callable(side) else None for side in sides],
            "wave_height": float(wave_height),
            "gauges": [_point(grid, name, point) for name, point in (gauges or {}).items()],
            "coriolis": coriolis_of(coriolis),
            "gravity": float(gravity),
            "sea_level": float(sea_level),
            "dry_depth": float(dry_depth),
            "arrival_threshold": float(arrival_threshold),
            "cfl": float(cfl),
            "dt": float(dt or 0),
            "max_dt": float(max_dt),
        }
        followed = {name: given for name in cells if (given := _followed(grid, cells[name])) is not None}
        cells |= {name: _native.glance(given.__array__) for name, given in followed.items()}
        values = {name: None if given is None else _on_cells(grid, name, given) for name, given in cells.items()}
        sources = {"sources": {name: given._now() for name, given in followed.items()}}
        with stream_order:
            native = _native.ShallowWater.make(grid._handle, setup | values | sources, native_options(options))
        super().__init__(grid, native, setup, fewest_steps=16 if nonlinear else 64)

    def move_bed(self, rise: ArrayLike, *, partial: bool = False) -> None:
        """Lift the ground, and the water on it, at once.

        An uneven rise must die away before the sea's open sides, as the wave from beyond them would be missing, unless
        it is `partial`: one of several that make up the motion.
        """
        with self._lock:
            self._handle.move_bed(_on_cells(self.grid, "rise", rise), bool(partial))

    def read(self, name: str) -> Array:
        """A copy, on the device, of a variable that `run` gives. "gauge_elevation" is the height at each gauge now."""
        choice("the name", name, [*_OVER_TIME, *self._maps, "gauge_elevation"])
        with self._lock, stream_order:
            if name == "gauge_elevation":
                return Array._of(self._handle.gauges_to_array())
            return Array._of(self._handle.to_array(_native.Quantity[name], native_type(self.grid.dtype)))

    def run(self, until: float, every: float | None = None) -> xarray.Dataset:
        """`advance`, with a record of the fields now, at each multiple of `every`, and at `until`.

        The variables are those of a case's fields.nc, and `gauge_elevation` has the gauges after every step.
        """
        import xarray

        with self._lock, stream_order:
            times = self._record_times(until, every)
            records = {name: np.empty((len(times), *self.grid.shape), self.grid.dtype) for name in _OVER_TIME}
            readings = [self._handle.gauges()]
            for record, time in enumerate(times):
                readings += self._batches(time)
                for name, values in records.items():
                    values[record] = self._read(name)
            maps = {name: self._read(name) for name in self._maps}

        space = self.grid._coordinates()
        results = xarray.Dataset(coords={"time": ("time", times, TIME_UNITS), **space})
        for name, values in records.items():
            results[name] = (("time", *space), values, {"units": _OVER_TIME[name]})
        for name, values in maps.items():
            results[name] = (tuple(space) if values.ndim else (), values, {"units": self._maps[name]})
        if self._gauges:
            moments, heights = (np.frombuffer(bytearray().join(parts)) for parts in zip(*readings, strict=True))
            add_gauges(results, self._gauges, moments, heights.reshape(len(moments), -1))
        return results

    def _read(self, name: str) -> NDArray[Any]:
        values = self._handle.read(_native.Quantity[name], native_type(self.grid.dtype))
        return np.frombuffer(values, self.grid.dtype).reshape(() if name == "runup" else self.grid.shape)


def add_gauges(results: xarray.Dataset, names: Sequence[str], times: NDArray[Any], heights: NDArray[Any]) -> None:
    results.coords.update({"gauge": list(names), "gauge_time": ("gauge_time", times, TIME_UNITS)})
    results["gauge_elevation"] = (("gauge_time", "gauge"), heights, {"units": "m"})


def _checked_sides(grid: Grid, boundary: Mapping[str, Any]) -> list[Any]:
    bounded = [side for at, side in enumerate(_SIDES) if grid._names[at // 2] in grid._faces.keys() - grid._periodic]
    for side, kind in boundary.items():
        choice("a side of this grid", side, bounded)
        if not callable(kind):
            choice(f"the {side} side, if not a function,", kind, ("wall", "open"))
    return [boundary.get(side) for side in _SIDES]


def _recorded(wave: Wave) -> Callable[[_native.Expr], _native.Expr]:
    def height(native_time: _native.Expr) -> _native.Expr:
        time = Expr._of(native_time)
        try:
            return lower(wave(time), time)[0]
        except (Error, TypeError) as error:
            error.add_note("A wave gets many times at once, as an Expr: use NumPy's functions, not math's or `if`.")
            raise

    return height


def _point(grid: Grid, name: str, point: float | Sequence[float]) -> tuple[float, float]:
    position = np.atleast_1d(np.asarray(point, float))
    faces = list(reversed(grid._faces.values()))
    if "lon" in grid._faces and position.size > 0 and not faces[0][0] <= position[0] <= faces[0][-1]:
        position = np.array([faces[0][0] + (position[0] - faces[0][0]) % 360, *position[1:]])
    if position.shape != (len(faces),) or not all(f[0] <= at <= f[-1] for at, f in zip(position, faces, strict=True)):
        raise ValueError(f"the gauge {name!r} is at {point}, which is not a point of the grid")
    return float(position[0]), float(position[1]) if len(faces) > 1 else 0.0


def _followed(grid: Grid, given: Any) -> Array | None:
    """The values at each cell, if they depend on what is being differentiated."""
    if not (_native.is_taping() and isinstance(unmarked(given), Expr)):
        return None
    values = unmarked(given).copy()
    return full(grid.shape, values, np.float64, grid.device) if _native.is_varied(values._handle) else None


def _on_cells(grid: Grid, name: str, given: ArrayLike) -> NDArray[np.float64]:
    if callable(given):
        raise TypeError(f"{name} is a number or an array, not a function; make the array from grid.centers")
    values = np.ma.filled(np.asanyarray(grid._aligned(name, given), np.float64), np.nan)
    try:
        cells = np.ascontiguousarray(np.broadcast_to(values, grid.shape) if values.ndim else values)
    except ValueError:
        raise ValueError(f"{name} has the shape {values.shape}, but the grid has {grid.shape}, with x last") from None
    return agreed(cells, grid.device._handle)
