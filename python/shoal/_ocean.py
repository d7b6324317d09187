"""Stratified, rotating flow in a box."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack

import numpy as np

from . import _native
from ._array import Array, Expr, Operand, lower, unmarked
from ._creation import asarray
from ._device import stream_order
from ._grid import Grid
from ._model import TIME_UNITS, Model, check_grid, choice, coriolis_of
from ._program import Options, native_options

if TYPE_CHECKING:
    import xarray


class Place:
    """The points at which a term is wanted: those of one field, or their outermost layer at a wall.

    `x`, `y`, `z` and the time `t` are expressions. `place["u"]` is a field interpolated to these points: "u", "v",
    "w", a tracer, or "vorticity_x", "vorticity_y" or "vorticity_z".
    """

    x: Expr
    y: Expr
    z: Expr
    t: Expr

    def __init__(self, points: _native.Place) -> None:
        self._handle = points
        self.x, self.y, self.z, self.t = map(Expr._of, points.coordinates())

    def __getitem__(self, name: str) -> Expr:
        return Expr._of(self._handle.field(name))


Term: TypeAlias = "Operand | Callable[[Place], Operand]"
Wall: TypeAlias = "Literal['free_slip', 'no_slip'] | Mapping[str, Mapping[str, Term]]"

_VELOCITY = ("u", "v", "w")
_WALLS = ("west", "east", "south", "north", "bottom", "top")
_CONDITIONS = ("value", "gradient", "flux")
_UNITS = dict.fromkeys(_VELOCITY, "m s-1") | dict.fromkeys(("vorticity_x", "vorticity_y", "vorticity_z"), "s-1")
_DIAGNOSTICS = {"kinetic_energy": "m2 s-2", "dissipation": "m2 s-3", "max_divergence": "s-1"}


class Ocean(Model):
    """The non-hydrostatic Boussinesq equations on a plane grid, of which only z may be stretched.

    A term is a number, an array on a field's own points, or a function from a Place to an Expr. A function is called
    while the model is made, and is fused into the step; Params and Shoal's arrays in it stay live.

    `initial` and `forcing` map the names of fields to terms. `boundary` maps "west", "east", "south", "north",
    "bottom" and "top" to "free_slip" (the default), "no_slip", or conditions such as {"b": {"flux": term}}, of "value",
    "gradient" or "flux"; the last two are positive along the axis. `diffusivity` is one for all the tracers, or one for
    each by name. `buoyancy` gives the upward acceleration for a unit of a tracer. `coriolis` is f, or a function of y.
    Steps shorten to follow the terms, unless `max_dt` or `dt` is given, which is then taken to resolve them.
    """

    def __init__(
        self,
        grid: Grid,
        *,
        advection: Literal["centered2", "centered4", "upwind3", "upwind5", "weno5"] = "centered2",
        viscosity: float = 0,
        closure: Literal["none", "smagorinsky", "amd"] = "none",
        closure_coefficient: float | None = None,
        tracers: Sequence[str] = (),
        diffusivity: float | Mapping[str, float] = 0,
        buoyancy: Mapping[str, float] | None = None,
        coriolis: float | Callable[[float], float] | None = None,
        initial: Mapping[str, Term] | None = None,
        forcing: Mapping[str, Term] | None = None,
        boundary: Mapping[str, Wall] | None = None,
        cfl: float = 0.7,
        dt: float | None = None,
        max_dt: float = math.inf,
        **options: Unpack[Options],
    ) -> None:
        check_grid(grid)
        choice("advection", advection, ("centered2", "centered4", "upwind3", "upwind5", "weno5"))
        choice("closure", closure, ("none", "smagorinsky", "amd"))
        if closure_coefficient is not None and not (closure != "none" and closure_coefficient > 0):
            raise ValueError("closure_coefficient needs a closure, and must be above zero")
        self._tracers = [tracers] if isinstance(tracers, str) else list(tracers)
        taken = {"time", *_DIAGNOSTICS, *"xyz", *(f"{axis}_face" for axis in "xyz")}.intersection(self._tracers)
        if taken:
            raise ValueError(f"a tracer can't be called {taken.pop()!r}, which is another name in the results")
        mixing = diffusivity if isinstance(diffusivity, Mapping) else dict.fromkeys(self._tracers, diffusivity)
        weights = buoyancy or {}
        for name in (*mixing, *weights):
            choice("a name in diffusivity or buoyancy", name, self._tracers)
        setup: dict[str, Any] = {
            "scheme": advection[:-1],
            "order": int(advection[-1]),
            "viscosity": float(viscosity),
            "closure": closure,
            "closure_coefficient": None if closure_coefficient is None else float(closure_coefficient),
            "tracers": [(name, float(mixing.get(name, 0)), float(weights.get(name, 0))) for name in self._tracers],
            "coriolis": coriolis_of(coriolis),
            "initial": [(name, _Recorded(grid, name, term)) for name, term in (initial or {}).items()],
            "forcing": [(name, _Recorded(grid, name, term)) for name, term in (forcing or {}).items()],
            "conditions": [each for wall in (boundary or {}).items() for each in _conditions(grid, *wall)],
            "cfl": float(cfl),
            "dt": float(dt or 0),
            "max_dt": float(max_dt),
        }
        with stream_order:
            native = _native.Ocean.make(grid._handle, setup, native_options(options))
        super().__init__(grid, native, setup, fewest_steps=1)

    def read(self, name: str) -> Array:
        """A copy, on the device, of a field on its own points."""
        with self._lock:
            return Expr._of(self._handle.field(name)).copy()

    def run(self, until: float, every: float | None = None, *, fields: Sequence[str] | None = None) -> xarray.Dataset:
        """`advance`, with a record now, at each multiple of `every`, and at `until`.

        It has `fields`, by default the velocity and the tracers, each on its own points: u is over x_face, and so on.
        It also has the mean kinetic_energy and dissipation, and the max_divergence.
        """
        import xarray

        names = [*_VELOCITY, *self._tracers] if fields is None else [fields] if isinstance(fields, str) else fields
        with self._lock, stream_order:
            times = self._record_times(until, every)
            results = xarray.Dataset(coords={"time": ("time", times, TIME_UNITS)})
            for name in names:
                space = self.grid._coordinates(self._handle.faces_of(name))
                results.coords.update(space)
                values = np.empty([results.sizes[dimension] for dimension in ("time", *space)], self.grid.dtype)
                results[name] = (("time", *space), values, {"units": _UNITS[name]} if name in _UNITS else {})
            diagnostics = []
            for record, time in enumerate(times):
                self.advance(time)
                diagnostics.append(self._handle.diagnostics())
                for name in names:
                    results[name].values[record].reshape(-1)[:] = np.frombuffer(self._handle.read(name))
        for (name, units), series in zip(_DIAGNOSTICS.items(), np.transpose(diagnostics), strict=True):
            results[name] = ("time", series, {"units": units})
        return results


class _Recorded:
    """A term as the native model calls it."""

    def __init__(self, grid: Grid, field: str, term: Any) -> None:
        term = unmarked(term)
        if not (callable(term) or isinstance(term, Expr) or np.ndim(term) == 0):
            face_axes = 1 << _VELOCITY.index(field) if field in _VELOCITY else 0
            term = asarray(
                grid._aligned(f"a term of {field}", term, face_axes), grid.device, dtype=grid.dtype, copy=True
            )
        self._term = term

    def __call__(self, points: _native.Place) -> _native.Expr:
        place, term = Place(points), self._term
        # A field tells the shape of the points, and the device on which any constants of the result belong.
        result, field = lower(term(place) if callable(term) else term, place["u"])
        lengths = zip(reversed(result.shape), reversed(field.shape), strict=False)
        if any(length not in (1, wanted) for length, wanted in lengths):
            raise ValueError(
                f"a term has the shape {result.shape}, but its field's points have {field.shape}, with x last"
            )
        return result


def _conditions(grid: Grid, side: str, wall: Wall) -> list[tuple[str, int, int, Any]]:
    number = choice("a side", side, _WALLS)
    if grid._names[number // 2] not in grid._faces.keys() - grid._periodic:
        raise ValueError(f"there is no {side} wall, since {grid._names[number // 2]} is periodic or left out")
    if not isinstance(wall, Mapping):
        sticks = choice(f"the {side} wall, if not a dict of conditions,", wall, ("free_slip", "no_slip")) == 1
        wall = {name: {"value": 0} for name in _VELOCITY if sticks and name != _VELOCITY[number // 2]}
    conditions = []
    for name, condition in wall.items():
        if not isinstance(condition, Mapping) or len(condition) != 1:
            raise ValueError(f'{name} at the {side} wall takes one condition, as in {{"flux": 1e-4}}')
        ((kind, term),) = condition.items()
        conditions.append((name, number, choice("a condition", kind, _CONDITIONS), _Recorded(grid, name, term)))
    return conditions
