"""Tells the user's own code from that of libraries."""

import functools
import sysconfig
from pathlib import Path

_OWN = Path(__file__).absolute().parent


@functools.cache
def is_installed(file: str) -> bool:
    """Whether a source file is Shoal's, Python's, or that of a package which pip or the like has put somewhere."""
    path = Path(file).absolute()
    if path.is_relative_to(_OWN) or path.is_relative_to(sysconfig.get_path("stdlib")):
        return True
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    # `pip install --target` leaves its record beside the package.
    names = (part for part in (path, *path.parents) if part.stem.isidentifier())
    return any(any(part.parent.glob(f"{part.stem}-*.dist-info")) for part in names)
