"""`python -m shoal script.py` runs a NumPy script on Shoal."""

import argparse
import builtins
import functools
import importlib
import importlib.machinery
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ._installed import is_installed
from .numpy._stand_ins import STAND_INS, adapt_scipy


@functools.cache
def _is_beside(file: str, folder: Path) -> bool:
    return Path(file).absolute().is_relative_to(folder) and not is_installed(file)


class _Importer:
    """Takes the place of __import__, for the script and the modules in its folder or below."""

    def __init__(self, script: Path) -> None:
        self._script, self._folder, self._import = str(script), script.resolve().parent, builtins.__import__

    def __call__(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        module = self._import(name, globals, locals, fromlist, level)
        package, file = name.partition(".")[0], (globals or {}).get("__file__")
        if level or not (package in ("numpy", "scipy") or name in STAND_INS) or not isinstance(file, str):
            return module
        if file != self._script and not _is_beside(file, self._folder):
            return module
        # Compiled code imports in the name of whichever frame is running, and Numba compiles only NumPy itself.
        if fromlist == [] or any(each.partition(".")[0] == "numba" for each in sys._getframe(1).f_code.co_names):
            return module
        if package == "scipy":
            adapt_scipy()
            return module
        if package != "numpy":
            return STAND_INS[name](module)
        if "._" in name:
            return module
        mirror = importlib.import_module(f"shoal.{name}")
        return mirror if fromlist else sys.modules["shoal.numpy"]


def _run(script: Path, source: bytes) -> None:
    main = ModuleType("__main__")
    main.__file__, main.__loader__ = str(script), importlib.machinery.SourceFileLoader("__main__", str(script))
    sys.modules["__shoal_main__"], sys.modules["__main__"] = sys.modules["__main__"], main
    try:
        exec(compile(source, str(script), "exec", dont_inherit=True), vars(main))
    except Exception as error:
        # The traceback starts in the script, as Python's own would.
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        sys.last_value = error
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m shoal",
        description="Runs a NumPy script on Shoal. The script and the modules beside it get shoal.numpy for numpy.",
        epilog="SHOAL_DEVICE names the device. SHOAL_PROFILE=1 lists the loops, and the lines that waited.",
    )
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the script")
    name = parser.parse_args(sys.argv[1:2]).script
    script = Path(os.path.abspath(name))
    try:
        source = script.read_bytes()
    except OSError as error:
        parser.error(f"can't open {name}: {error.strerror}")
    sys.argv = sys.argv[1:]
    if not sys.flags.safe_path:
        sys.path[0] = str(script.resolve().parent)
    builtins.__import__ = _Importer(script)  # type: ignore[assignment]
    _run(script, source)


if __name__ == "__main__":
    main()
