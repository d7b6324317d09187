"""Python's values as the keys of a case."""

import datetime
import json
import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _native


def statements(settings: Mapping[str, Any] | None) -> list[str]:
    """As `--set` takes them."""
    return [f"{key}={_toml(value)}" for key, value in (settings or {}).items()]


def warner(device: _native.Device) -> Callable[[str], None]:
    def warn(message: str) -> None:
        if device.rank == 0:
            warnings.warn(message, stacklevel=3)

    return warn


def _toml(value: Any) -> str:
    if isinstance(value, (datetime.date, np.datetime64)):
        value = str(value)
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(os.fspath(value) if isinstance(value, os.PathLike) else value, ensure_ascii=False)
