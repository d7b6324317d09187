"""How the scripts of this folder run the `shoal` command."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def add_options(parser: argparse.ArgumentParser, device: str = "cpu") -> None:
    parser.add_argument("--shoal", default=str(Path(__file__).parents[1] / "build/shoal"), help="the command")
    parser.add_argument("--device", default=device, help=f"by default {device}")


def command(options: argparse.Namespace, *arguments: str) -> list[str]:
    return [options.shoal, *arguments, "--device", options.device]


def output_of(options: argparse.Namespace, *arguments: str, **variables: str) -> str:
    """What it prints. If it fails it says why, and the script ends."""
    words = command(options, *arguments)
    done = subprocess.run(words, env=os.environ | variables, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed")
    return done.stdout


def run_case(options: argparse.Namespace, case: str, settings: list[str]) -> tuple[float, dict[str, np.ndarray]]:
    """Given the text of a case: its Gcell-steps a second, and the last record of each field."""
    from scipy.io import netcdf_file  # JAX needs SciPy too.

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "case.toml").write_text(case)
        overrides = [f"--set={setting}" for setting in settings]
        summary = output_of(options, "run", f"{folder}/case.toml", "--output", folder, *overrides)
        with netcdf_file(Path(folder, "fields.nc")) as file:
            fields = {name: np.array(values[-1]) for name, values in file.variables.items() if values.isrec}
    return float(re.findall(r"\((\S+) Gcell", summary)[0]), fields
