"""Case files, as `shoal run` takes them."""

from __future__ import annotations

import contextlib
import csv
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._device import DeviceLike, native_device
from ._grid import require_models
from ._model import TIME_UNITS
from ._settings import statements, warner
from ._shallow_water import add_gauges

if TYPE_CHECKING:
    import xarray


def run_case(
    case: str | os.PathLike[str],
    output: str | os.PathLike[str] = "output",
    *,
    settings: Mapping[str, Any] | None = None,
    device: DeviceLike = None,
    overwrite: bool = False,
    resume: bool = False,
) -> xarray.Dataset:
    """Run a case file as `shoal run` does, and return `open_results(output)`.

    `settings` replace values of the case, as in {"time.end": "3 h"}. Earlier results in `output` are refused, unless
    they are to be overwritten or resumed. Ctrl-C, SIGTERM and SIGHUP write a checkpoint to resume from.
    """
    require_models()
    if overwrite and resume:
        raise ValueError("earlier results can be overwritten or resumed, but not both")
    chosen = native_device(device)
    with _saving_before_signals():
        _native.run_case(
            os.fspath(case), statements(settings), os.fspath(output), chosen, overwrite, resume, warner(chosen)
        )
    return open_results(output)


def open_results(output: str | os.PathLike[str]) -> xarray.Dataset:
    """The results in a case's output folder, with times in seconds. The fields are read when they are first used.

    The gauges are `gauge_elevation` over `gauge_time`, and the series of the ocean are over `series_time`.
    """
    import xarray

    folder = Path(output)
    results = xarray.open_dataset(folder / "fields.nc", decode_times=False, decode_timedelta=False)
    results["time"].attrs.update(TIME_UNITS)
    is_shallow_water = "bathymetry" in results and "arrival_time" in results
    if is_shallow_water and "gauge" not in results.sizes:
        return results
    with open(folder / ("gauges.csv" if is_shallow_water else "series.csv"), newline="", encoding="utf-8") as file:
        _, *headings = next(csv.reader(file))
        rows = np.loadtxt(file, delimiter=",", ndmin=2)
    names = [heading.removeprefix("'") for heading in headings]  # It keeps spreadsheets from running a name.
    if is_shallow_water:
        add_gauges(results, names, rows[:, 0], rows[:, 1:])
        return results.drop_vars("gauge_name")
    results.coords["series_time"] = ("series_time", rows[:, 0], TIME_UNITS)
    # A field or a profile of the same name keeps it.
    series = {f"series_{name}" if name in results else name: rows[:, at] for at, name in enumerate(names, 1)}
    return results.assign({name: ("series_time", values) for name, values in series.items()})


@contextlib.contextmanager
def _saving_before_signals() -> Iterator[None]:
    """A signal that would end the process raises, which has the run write a checkpoint, and only then ends it."""
    fatal = (signal.SIGHUP, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)
    may_catch = threading.current_thread() is threading.main_thread()
    caught = [number for number in fatal if may_catch and signal.getsignal(number) == signal.SIG_DFL]
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    for number in caught:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
