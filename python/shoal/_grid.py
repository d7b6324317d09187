"""The grids of the models."""

from __future__ import annotations

import operator
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._device import Device, DeviceLike, native_device
from ._dtypes import native_type
from ._native import Error

Extent: TypeAlias = tuple[float, float, int] | NDArray[Any] | None

_EARTH_RADIUS = 6371e3
_UNITS = {"lon": "degrees_east", "lat": "degrees_north"}
_METRES = dict.fromkeys(("", "m", "meter", "meters", "metre", "metres"), 1) | {"km": 1000}
_SPELLED_OUT = {"longitude": "lon", "latitude": "lat"}


def require_models() -> None:
    if not hasattr(_native, "Grid"):
        raise Error("this Shoal was built without the models; install it again with SHOAL_MODELS on")


class Grid:
    """Cells along x, y and z in metres, or along lon and lat in degrees on a sphere of `radius`.

    An axis is a tuple (lower, upper, cells), or an array of its faces in ascending order if the cells are uneven.
    Nothing varies along an axis that is left out. Those named in `periodic` wrap round, and the others are bounded.
    By default that is only lon, if it spans 360 degrees.
    """

    def __init__(
        self,
        *,
        x: Extent = None,
        y: Extent = None,
        z: Extent = None,
        lon: Extent = None,
        lat: Extent = None,
        periodic: Collection[str] | None = None,
        radius: float = _EARTH_RADIUS,
        dtype: DTypeLike = np.float32,
        device: DeviceLike = None,
    ) -> None:
        require_models()
        is_sphere = lon is not None or lat is not None
        if is_sphere and (x is not None or y is not None):
            raise ValueError("a grid has x and y, or lon and lat, but not both")
        if not radius > 0:
            raise ValueError(f"the radius must be above zero, not {radius}")
        extents = {"lon": lon, "lat": lat, "z": z} if is_sphere else {"x": x, "y": y, "z": z}
        if periodic is None:
            periodic = ("lon",) if isinstance(lon, tuple) and len(lon) == 3 and lon[1] - lon[0] > 360 - 1e-6 else ()
        wrapped = {periodic} if isinstance(periodic, str) else set(periodic)
        for name in wrapped:
            if not isinstance(extents.get(name), tuple):
                raise ValueError(f"{name!r} can't be periodic: it is not an axis of even cells of this grid")

        axes = [_axis(name, extent, name in wrapped) for name, extent in extents.items()]
        self._adopt(_native.Grid.make(*axes, radius if is_sphere else 0, native_type(dtype), native_device(device)))

    @classmethod
    def _of(cls, handle: Any) -> Grid:
        grid = cls.__new__(cls)
        grid._adopt(handle)
        return grid

    def _adopt(self, handle: Any) -> None:
        self._handle = handle
        self._dtype = np.dtype(np.float64 if handle.is_double else np.float32)
        self._device = Device._of(handle.device())
        self._names = ("lon", "lat", "z") if handle.radius > 0 else ("x", "y", "z")
        axes = dict(zip(self._names, handle.axes(), strict=True))
        self._periodic = {name for name, axis in axes.items() if axis.is_periodic}
        # In the order of an array's axes.
        self._faces = {name: np.frombuffer(axes[name].faces()) for name in reversed(axes) if not axes[name].is_flat}

    @property
    def shape(self) -> tuple[int, ...]:
        """Of an array of the cells, which is ordered z, y, x."""
        return tuple(len(faces) - 1 for faces in self._faces.values())

    @property
    def centers(self) -> tuple[NDArray[np.float64], ...]:
        """The positions of the cells along each axis, x first, as arrays that broadcast: `x, y = grid.centers`."""
        return np.ix_(*(self._points(name, on_faces=False) for name in self._faces))[::-1]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The precision of a model on this grid."""
        return self._dtype

    @property
    def device(self) -> Device:
        """Where a model on this grid runs."""
        return self._device

    def __repr__(self) -> str:
        axes = (
            f"{name}: {len(at) - 1} cells from {at[0]:g} to {at[-1]:g}" for name, at in reversed(self._faces.items())
        )
        return f"<Grid of {self.dtype} on {self.device.name}; {'; '.join(axes)}>"

    def _points(self, name: str, on_faces: bool) -> NDArray[np.float64]:
        faces = self._faces[name]
        if on_faces:
            return faces[:-1] if name in self._periodic else faces
        return (faces[:-1] + faces[1:]) / 2

    def _aligned(self, what: str, values: Any, face_axes: int = 0) -> Any:
        """An xarray's values at the grid's points, in its order. Other arrays are taken to be so already."""
        if not hasattr(values, "dims"):
            return values
        for name, positions in list(values.coords.items()):  # One such as lon(i) stands for its dimension.
            if (
                _axis_name(name) in self._faces
                and positions.ndim == 1
                and _axis_name(positions.dims[0]) not in self._faces
            ):
                values = values.swap_dims({positions.dims[0]: name})
        axes = {_axis_name(dim): dim for dim in values.dims}
        located = [name for name, positions in values.coords.items() if positions.ndim > 0]
        if axes.keys().isdisjoint(self._faces) and not located:
            return values
        if not axes.keys() <= self._faces.keys():
            raise ValueError(
                f"{what} is over {values.dims}, but the grid's axes are {tuple(self._faces)}; rename or select them, "
                "or give its .values to take them as they lie"
            )
        for name, dim in axes.items():
            if dim in located:
                on_faces = bool(face_axes >> self._names.index(name) & 1)
                values = values.isel({dim: self._indices(what, name, values[dim], on_faces)})
            elif any(_axis_name(other) in {"lon", "lat", "x", "y"} and dim in values[other].dims for other in located):
                raise ValueError(f"{what} is on a curvilinear grid; interpolate it to the grid's points first")
        ordered = values.transpose(*(axes[name] for name in self._faces if name in axes)).to_numpy()
        return ordered[*(slice(None) if name in axes else None for name in self._faces)]

    def _indices(self, what: str, name: str, coordinate: Any, on_faces: bool) -> NDArray[np.intp]:
        """Where an xarray's coordinate has each of the grid's points along an axis."""
        wanted, given = self._points(name, on_faces), coordinate.to_numpy().astype(np.float64)
        units = str(coordinate.attrs.get("units", "m"))
        if name not in _UNITS:
            if units.lower() not in _METRES:
                raise ValueError(f"{what} has {name} in {units!r}; convert it to metres")
            given *= -_METRES[units.lower()] if coordinate.attrs.get("positive") == "down" else _METRES[units.lower()]
        slack = np.diff(self._faces[name]).min() / 100
        if coordinate.dtype == np.float32:
            slack += np.spacing(np.float32(np.abs(given).max()))
        if name == "lon":
            given = wanted[0] - slack + (given - wanted[0] + slack) % 360
        order = np.argsort(given, kind="stable")
        found = order[np.searchsorted(given[order], wanted - slack).clip(max=given.size - 1)]
        if (missed := ~(np.abs(given[found] - wanted) <= slack)).any():
            raise ValueError(
                f"{what} has no value at {name} = {wanted[missed][0]:g}: its {name} runs from {coordinate.values[0]:g} "
                f"to {coordinate.values[-1]:g}. Interpolate it to the grid's {'faces' if on_faces else 'centers'}, "
                "for example with .interp()"
            )
        return found

    def _coordinates(self, face_axes: int = 0) -> dict[str, Any]:
        """For xarray. `face_axes` has a bit for each of x, y and z along which the points are on faces."""
        coordinates = {}
        for name in self._faces:
            on_faces = bool(face_axes >> self._names.index(name) & 1)
            dimension = f"{name}_face" if on_faces else name
            coordinates[dimension] = (dimension, self._points(name, on_faces).copy(), {"units": _UNITS.get(name, "m")})
        return coordinates


def _axis_name(dimension: object) -> str:
    name = str(dimension).lower().removesuffix("_face")
    return _SPELLED_OUT.get(name, name)


def _axis(name: str, extent: Extent, periodic: bool) -> _native.GridAxis:
    if extent is None:
        return _native.GridAxis()
    if isinstance(extent, np.ndarray) and extent.ndim == 1:
        return _native.GridAxis.stretched(np.ascontiguousarray(extent, np.float64))
    if not isinstance(extent, tuple) or len(extent) != 3:
        raise TypeError(f"{name} is a tuple (lower, upper, cells) or a NumPy array of faces, not {extent!r}")
    return _native.GridAxis.even(float(extent[0]), float(extent[1]), operator.index(extent[2]), periodic)
