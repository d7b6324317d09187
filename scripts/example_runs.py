"""What the validation scripts share: their options, running the example cases, and reading published data."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

ROOT = Path(__file__).resolve().parent.parent
Results = dict[str, np.ndarray]


def parser_for(description: str | None, checks: Sequence[Callable[..., Any]]) -> argparse.ArgumentParser:
    """Its `checks` are the functions that were named, or all."""
    by_name = {check.__name__: check for check in checks}

    def named(name: str) -> Callable[..., Any]:
        if name not in by_name:
            raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(by_name)}")
        return by_name[name]

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("checks", nargs="*", type=named, default=checks, help=", ".join(by_name))
    parser.add_argument("--shoal", default=ROOT / "build/shoal", help="the command")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--data", type=Path, default=ROOT / "data", help="the folder of published data")
    parser.add_argument("--keep", type=Path, help="keep the runs in this folder, and use those that are there")
    parser.add_argument("--plots", type=Path, help="draw into this folder")
    return parser


class NoData(Exception):
    """A file of published data is absent."""


@contextmanager
def skipped_without_data(name: str) -> Iterator[None]:
    try:
        yield
    except NoData as missing:
        print(f"skips  {name}: {missing} is absent; the docs say where to get it")


def read_fields(folder: Path) -> Results:
    with netCDF4.Dataset(folder / "fields.nc") as file:
        file.set_auto_mask(False)
        return {
            name: np.array(values[...], float) for name, values in file.variables.items() if values.dtype.kind == "f"
        }


class Runs:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self._scratch = tempfile.TemporaryDirectory()
        if options.plots:
            options.plots.mkdir(parents=True, exist_ok=True)

    def run(self, example: str, label: str = "", *settings: str) -> tuple[Results, Results]:
        """The variables of fields.nc, and the columns of the table beside it. The label tells runs of a case apart."""
        output = self.folder(example + label)
        if not (output / "report.html").exists():
            command = [self.options.shoal, "run", ROOT / "examples" / example / "case.toml", "--overwrite"]
            command += ["--output", output, "--device", self.options.device]
            command += [word for setting in settings for word in ("--set", setting)]
            if subprocess.run(command, check=False, stdout=subprocess.DEVNULL).returncode != 0:
                sys.exit(f"the run of {example}{label} failed")
        (table,) = output.glob("*.csv")
        columns = np.genfromtxt(table, delimiter=",", names=True)
        return read_fields(output), {name: columns[name] for name in columns.dtype.names or ()}

    def folder(self, name: str) -> Path:
        return (self.options.keep or Path(self._scratch.name)) / name

    def published(self, name: str) -> Path:
        if not (self.options.data / name).exists():
            raise NoData(self.options.data / name)
        return (self.options.data / name).resolve()
