"""Tsunamis and floods."""

from __future__ import annotations

import datetime
import math
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._array import Array, Expr, Operand, lower, unmarked
from ._creation import full
from ._device import DeviceLike, native_device, stream_order
from ._grid import Grid, require_models
from ._host_values import agreed
from ._model import TIME_UNITS, Model, check_grid, choice, coriolis_of
from ._native import Error
from ._program import Options, native_options
from ._settings import statements, warner

if TYPE_CHECKING:
    import xarray

Wave = Callable[[Expr], Operand]
# As a case file has it: a formula, a quantity, a file's name, or a table of keys.
Described: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
Cells: TypeAlias = ArrayLike | Described | Sequence[Described]

_SIDES = ("west", "east", "south", "north")
_FIELD_KEYS = {
    "bathymetry": "grid.bathymetry",
    "elevation": "initial.elevation",
    "u": "initial.u",
    "v": "initial.v",
    "manning": "manning",
}
_OVER_TIME = {"elevation": "m", "u": "m s-1", "v": "m s-1"}
_MAPS = {"bathymetry": "m", "max_elevation": "m", "arrival_time": "s"}
_NONLINEAR_MAPS = {"max_depth": "m", "max_speed": "m s-1", "runup": "m"}
_DAY = 86400


class Budget(NamedTuple):
    """Volumes of water, in cubic metres."""

    start: float
    inflow: float
    outflow: float
    now: float


class _Level(NamedTuple):
    """The outermost grid, or a nest."""

    number: int
    grid: Grid
    maps: dict[str, str]


class ShallowWater(Model):
    """Water over ground, on a plane or a sphere. Heights are in metres above one datum, positive up.

    `bathymetry`, `elevation`, `u`, `v` and `manning` are numbers, arrays that broadcast to `grid.shape`, or as in a
    case file: a formula, a raster, or a list of rasters. Nests sample those on their own cells, unless `bathymetry` is
    an array; then they interpolate all five. `faults`, `dtopo`, `nests`, `dispersion`, `rain`, `dry`, `crs` and `start`
    are also as in a case file, with a dict for a table. `faults` is a file, or one or more of [[fault]]. `rain` may be
    a function of x, y and the time.

    `boundary` says of "west", "east", "south" and "north" that it is a "wall", is "open", or lets in a wave: a function
    from the time, an Expr, to the wave's height. Or it is a dict of "elevation", "level" or "discharge", with such a
    function or what a case file takes. A side that is left out lets waves leave but refills no reservoir, and is a wall
    if an incoming wave runs along it. `wave_height` is the most that any wave gives, by default found by sampling; it
    limits the step where such a side is dry.

    `gauges` maps names to points, or is a file. `coriolis` is f, a function of y or latitude, or True for the Earth's.
    `cfl` is the share of the stable step to take, unless a stable `dt` is given. `end` is where `run` stops by default;
    formulas and series are checked up to then, or else for a day.
    """

    def __init__(
        self,
        grid: Grid,
        *,
        bathymetry: Cells,
        elevation: Cells | None = None,
        u: Cells | None = None,
        v: Cells | None = None,
        equations: Literal["linear", "nonlinear"] = "linear",
        manning: Cells | None = None,
        faults: Described | Sequence[Mapping[str, Any]] | None = None,
        dtopo: Described | None = None,
        nests: Sequence[Mapping[str, Any]] = (),
        dispersion: bool = False,
        boundary: Mapping[str, Literal["wall", "open"] | Wave | Mapping[str, Any]] | None = None,
        wave_height: float = 0,
        rain: float | Described | Callable[[Expr, Expr, Expr], Operand] | None = None,
        dry: Literal["unconnected"] | None = None,
        gauges: Mapping[str, float | Sequence[float]] | str | os.PathLike[str] | None = None,
        coriolis: float | Callable[[float], float] | None = None,
        gravity: float = 9.81,
        sea_level: float = 0,
        dry_depth: float = 1e-3,
        arrival_threshold: float = 0.01,
        crs: str | None = None,
        start: datetime.datetime | np.datetime64 | str | None = None,
        end: float | str | None = None,
        cfl: float = 0.9,
        dt: float | None = None,
        max_dt: float = math.inf,
        **options: Unpack[Options],
    ) -> None:
        check_grid(grid)
        nonlinear = choice("equations", equations, ("linear", "nonlinear")) == 1
        if manning is not None and not nonlinear and not nests:
            raise ValueError('only equations="nonlinear" has friction; choose those, or leave out manning')
        if bathymetry is None:
            raise TypeError("bathymetry is a number, an array, a formula or a raster, not None")
        points = gauges if isinstance(gauges, Mapping) else {}
        sides, signals = _split_sides(grid, boundary or {}, sea_level)
        keys: dict[str, Any] = {
            **{f"grid.{name}": faces[[0, -1]] for name, faces in grid._faces.items()},
            "grid.crs": crs,
            "time.start": start,
            "time.end": _DAY if end is None else end,
            "faults" if _names_file(faults) else "fault": faults,
            "dtopo": dtopo,
            "nest": nests or None,
            "dispersion": dispersion,
            "boundary": sides,
            "rain": None if callable(rain) else rain,
            "initial.dry": dry,
            "gauges": None if isinstance(gauges, Mapping) else gauges,
            "coriolis": True if coriolis is True else None,
        }
        setup = {
            "nonlinear": nonlinear,
            "signals": signals,
            "rain": _recorded(rain) if callable(rain) else None,
            "wave_height": float(wave_height),
            "gauges": [_point(grid, name, point) for name, point in points.items()],
            "coriolis": None if isinstance(coriolis, bool) else coriolis_of(coriolis),
            "gravity": float(gravity),
            "sea_level": float(sea_level),
            "dry_depth": float(dry_depth),
            "arrival_threshold": float(arrival_threshold),
            "cfl": float(cfl),
            "dt": float(dt or 0),
            "max_dt": float(max_dt),
        }
        sources: dict[str, Any] = {}
        arrays: dict[str, Any] = dict.fromkeys(_FIELD_KEYS) | {"sources": sources}
        for (name, key), given in zip(_FIELD_KEYS.items(), (bathymetry, elevation, u, v, manning), strict=True):
            if _is_described(given):
                if "bathymetry" in sources and isinstance(given, str) and re.search(r"\bz\b", given):
                    raise ValueError(f"a gradient can't follow z into the formula of {name}; give that as an array")
                keys[key] = given
            elif (followed := _followed(grid, given)) is not None:
                arrays[name], sources[name] = _on_cells(grid, name, _native.glance(followed.__array__)), followed._now()
            elif given is not None:
                arrays[name] = _on_cells(grid, name, given)
        case = statements({key: value for key, value in keys.items() if value is not None})
        warn = warner(grid.device._handle)
        with stream_order:
            native = _native.ShallowWater.make(grid._handle, setup | arrays, case, native_options(options), warn)
        self._adopt(native, setup, grid)
        self._gauges[:0] = points
        if end is None:
            self._facts["end"] = None

    @classmethod
    def from_case(
        cls, case: str | os.PathLike[str], settings: Mapping[str, Any] | None = None, *, device: DeviceLike = None
    ) -> Self:
        """The model of a case file, which runs in memory and writes nothing.

        `settings` replace values of the case, as in {"fault[0].slip": 10}.
        """
        require_models()
        chosen = native_device(device)
        with stream_order:
            native = _native.ShallowWater.from_case(os.fspath(case), statements(settings), chosen, warner(chosen))
        model = cls.__new__(cls)
        model._adopt(native, {}, None)
        return model

    def _adopt(self, native: Any, setup: dict[str, Any], grid: Grid | None) -> None:
        self._facts = native.describe()
        self._levels = {
            name: _Level(number, Grid._of(cells), _MAPS | _NONLINEAR_MAPS if nonlinear else _MAPS)
            for number, (name, cells, nonlinear) in enumerate(self._facts["grids"])
        }
        self._gauges: list[str] = self._facts["gauges"]
        self._nest_results: dict[str, xarray.Dataset] = {}
        outermost = self._levels[""]
        fewest_steps = 1 if self.nests else 16 if "runup" in outermost.maps else 64
        super().__init__(grid or outermost.grid, native, setup, fewest_steps)

    @property
    def nests(self) -> dict[str, Grid]:
        """The grids of the nests and of the levels that were added between them, each before those that it holds."""
        return {name: level.grid for name, level in self._levels.items() if name}

    @property
    def nest_results(self) -> dict[str, xarray.Dataset]:
        """What the last `run` recorded on each of `nests`."""
        return self._nest_results

    @property
    def budget(self) -> Budget:
        """The water that there was, that has come and gone, and that there is now."""
        with self._lock, stream_order:
            return Budget(*self._handle.budget())

    @property
    def magnitude(self) -> float | None:
        """Mw of the faults, if any slips."""
        return self._facts["magnitude"] if math.isfinite(self._facts["magnitude"]) else None

    @property
    def observed(self) -> dict[str, xarray.DataArray]:
        """The first record of each gauge that has `observed` in the case, over `gauge_time`."""
        import xarray

        return {
            name: xarray.DataArray(np.frombuffer(heights), [("gauge_time", np.frombuffer(times), TIME_UNITS)])
            for name, times, heights in reversed(self._facts["observations"])
        }

    def move_bed(self, rise: ArrayLike, *, partial: bool = False) -> None:
        """Lift the ground, and the water on it, at once.

        An uneven rise must die away before the sea's open sides, as the wave from beyond them would be missing, unless
        it is `partial`: one of several that make up the motion.
        """
        with self._lock:
            self._handle.move_bed(_on_cells(self.grid, "rise", rise), bool(partial))

    def read(self, name: str) -> Array:
        """A copy, on the device, of a variable that `run` gives. "gauge_elevation" is the height at each gauge now."""
        choice("the name", name, [*_OVER_TIME, *self._levels[""].maps, "gauge_elevation"])
        with self._lock, stream_order:
            if name == "gauge_elevation":
                return Array._of(self._handle.gauges_to_array())
            return Array._of(self._handle.to_array(_native.Quantity[name]))

    def run(
        self, until: float | None = None, every: float | None = None, *, fields: Collection[str] | None = None
    ) -> xarray.Dataset:
        """`advance`, with a record of the `fields` now, at each multiple of `every`, and at `until`.

        The variables are those of a case's fields.nc, and `gauge_elevation` has the gauges after every step. Those of
        the nests go to `nest_results`.
        """
        until = self._facts["end"] if until is None else until
        if until is None:
            raise TypeError("say until when it is to run, or give the model an `end`")
        names = self._facts["fields"] if fields is None else [fields] if isinstance(fields, str) else fields
        for name in names:
            choice("a field", name, _OVER_TIME)
        levels = list(self._levels.values())
        with self._lock, stream_order:
            times = self._record_times(until, every)
            records = [{name: np.empty((len(times), *it.grid.shape), it.grid.dtype) for name in names} for it in levels]
            readings = [self._handle.gauges()]
            for record, time in enumerate(times):
                readings += self._batches(time)
                for level in levels:
                    for name, values in records[level.number].items():
                        values[record] = self._read(name, level)
            results, *others = (self._dataset(level, times, records[level.number]) for level in levels)
            self._nest_results = dict(zip(self.nests, others, strict=True))
        if self._gauges:
            moments, heights = (np.frombuffer(bytearray().join(parts)) for parts in zip(*readings, strict=True))
            add_gauges(results, self._gauges, moments, heights.reshape(len(moments), -1))
        return results

    def _dataset(self, level: _Level, times: list[float], records: dict[str, NDArray[Any]]) -> xarray.Dataset:
        import xarray

        space = level.grid._coordinates()
        variables = {name: (("time", *space), values, {"units": _OVER_TIME[name]}) for name, values in records.items()}
        for name, units in level.maps.items():
            values = self._read(name, level)
            variables[name] = (tuple(space) if values.ndim else (), values, {"units": units})
        attributes = {"crs_wkt": self._facts["crs"]} if self._facts["crs"] else {}
        return xarray.Dataset(variables, {"time": ("time", times, TIME_UNITS), **space}, attributes)

    def _read(self, name: str, level: _Level) -> NDArray[Any]:
        values = self._handle.read(_native.Quantity[name], level.number)
        return np.frombuffer(values, level.grid.dtype).reshape(() if name == "runup" else level.grid.shape)


def add_gauges(results: xarray.Dataset, names: Sequence[str], times: NDArray[Any], heights: NDArray[Any]) -> None:
    results.coords.update({"gauge": list(names), "gauge_time": ("gauge_time", times, TIME_UNITS)})
    results["gauge_elevation"] = (("gauge_time", "gauge"), heights, {"units": "m"})


def _is_described(value: object) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(_is_described, value[:1]))
    return isinstance(value, (str, os.PathLike, Mapping))


def _names_file(value: object) -> bool:
    return "file" in value if isinstance(value, Mapping) else isinstance(value, (str, os.PathLike))


def _split_sides(grid: Grid, boundary: Mapping[str, Any], sea_level: float) -> tuple[dict[str, Any], list[Any]]:
    """The sides as a case has them, where a number stands for a function; and the function of each side, or None."""
    bounded = [side for at, side in enumerate(_SIDES) if grid._names[at // 2] in grid._faces.keys() - grid._periodic]
    sides: dict[str, Any] = {}
    functions = {}
    for side, given in boundary.items():
        choice("a side of this grid", side, bounded)
        if not callable(given) and not isinstance(given, Mapping):
            choice(f"the {side} side, if not a function or a dict,", given, ("wall", "open"))
            sides[side] = given
            continue
        sides[side] = {"elevation": given} if callable(given) else dict(given)
        for key, value in sides[side].items():
            if callable(value):
                functions[side], sides[side][key] = _recorded(value), float(sea_level) if key == "level" else 0
    return sides, [functions.get(side) for side in _SIDES]


def _recorded(function: Callable[..., Operand]) -> Callable[..., _native.Expr]:
    """For a function whose last argument is the time."""

    def value(*native_arguments: _native.Expr) -> _native.Expr:
        arguments = [Expr._of(argument) for argument in native_arguments]
        try:
            return lower(function(*arguments), arguments[-1])[0]
        except (Error, TypeError) as error:
            error.add_note("It gets many values at once, as an Expr: use NumPy's functions, not math's or `if`.")
            raise

    return value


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


def _on_cells(grid: Grid, name: str, given: Any) -> NDArray[np.float64]:
    if callable(given):
        raise TypeError(f"{name} can't be a function; give a formula as text, or make an array from grid.centers")
    values = np.ma.filled(np.asanyarray(grid._aligned(name, given), np.float64), np.nan)
    try:
        cells = np.ascontiguousarray(np.broadcast_to(values, grid.shape) if values.ndim else values)
    except ValueError:
        raise ValueError(f"{name} has the shape {values.shape}, but the grid has {grid.shape}, with x last") from None
    return agreed(cells, grid.device._handle)
