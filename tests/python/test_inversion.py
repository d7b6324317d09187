"""The example of full-waveform inversion finds its buried body."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_inversion_finds_the_body(root: Path, tmp_path: Path, device: str) -> None:
    pytest.importorskip("scipy")
    pytest.importorskip("matplotlib")
    picture = tmp_path / "inversion.png"
    command = [sys.executable, str(root / "examples/inversion.py"), str(picture)]
    printed = subprocess.check_output(command, env=os.environ | {"SHOAL_DEVICE": device}, text=True)
    misfit, error = map(float, re.findall(r"([\d.]+)%", printed))
    assert misfit < 5
    assert error < 50
    assert picture.read_bytes().startswith(b"\x89PNG")
