"""The manual's code runs and prints what the manual says, and the manual names all that is public."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import shoal


@pytest.mark.parametrize("page", ["python.md", "numpy.md", "gradients.md"])
def test_the_manuals_code(page: str, root: Path, tmp_path: Path) -> None:
    shutil.copytree(root / "examples/chile2010", tmp_path / "examples/chile2010")
    blocks = re.findall(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", (root / "docs" / page).read_text(), re.S)
    assert blocks
    # A process of its own, since shoal.numpy keeps to the device that it first finds.
    (tmp_path / "page.py").write_text("".join(f"{code}print(end='\\0')\n" for code, _ in blocks))
    environment = os.environ | {"SHOAL_DEVICE": "cpu"}
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for output, (_, printed) in zip(done.stdout.split("\0")[:-1], blocks, strict=True):
        assert output == printed or not printed


@pytest.mark.parametrize("name", shoal.__all__)
def test_each_public_name_is_documented(root: Path, name: str) -> None:
    assert re.search(rf"[`.@]{name}\b", (root / "docs/python.md").read_text())
    public = getattr(shoal, name)
    members = vars(public).items() if inspect.isclass(public) else ()
    for label, part in [(name, public), *members]:
        if not label.startswith("_") and (callable(part) or isinstance(part, property)):
            assert part.__doc__, f"{name}.{label} has no docstring"
