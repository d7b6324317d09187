"""The manual's code runs and prints what the manual says, and the manual names all that is public."""

import inspect
import re
import shutil
from pathlib import Path

import pytest
import shoal


@pytest.mark.parametrize("page", ["python.md", "numpy.md", "gradients.md"])
def test_the_manuals_code(
    page: str, root: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    shutil.copytree(root / "examples/chile2010", tmp_path / "examples/chile2010")
    monkeypatch.chdir(tmp_path)
    if page != "gradients.md":  # Its model must be where shoal.numpy's arrays are.
        monkeypatch.setenv("SHOAL_DEVICE", "cpu")
    blocks = re.findall(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", (root / "docs" / page).read_text(), re.S)
    assert blocks
    names: dict[str, object] = {}
    for code, printed in blocks:
        exec(compile(code, page, "exec"), names)
        output = capsys.readouterr().out
        assert output == printed or not printed


@pytest.mark.parametrize("name", shoal.__all__)
def test_each_public_name_is_documented(root: Path, name: str) -> None:
    assert re.search(rf"[`.@]{name}\b", (root / "docs/python.md").read_text())
    public = getattr(shoal, name)
    members = vars(public).items() if inspect.isclass(public) else ()
    for label, part in [(name, public), *members]:
        if not label.startswith("_") and (callable(part) or isinstance(part, property)):
            assert part.__doc__, f"{name}.{label} has no docstring"
