"""Modules with the names of NumPy's, whose functions take and give Shoal's arrays. Each name is made at first use."""

import functools
import importlib
import importlib.abc
import importlib.machinery
import inspect
import sys
from types import ModuleType
from typing import Any

import numpy

from ._fallback import VERSIONS, hosted
from ._ufuncs import ufunc_like

# The others hold only types, or arrays of their own kind, and serve as they are.
_MIRRORED = frozenset({"ctypeslib", "emath", "fft", "lib", "linalg", "polynomial", "random", "testing"})
_KEPT = frozenset({"bmat", "info"})  # These look at their caller's frame.


class _Unbound(functools.partial[Any]):
    """As with a built-in function, a class that holds it does not make a method of it."""

    def __new__(cls, function: Any, module: str, name: str) -> Any:
        self: Any = functools.update_wrapper(super().__new__(cls, function), function, updated=())
        vars(self).update(__module__=module, __qualname__=name)
        return self

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self

    def __reduce__(self) -> Any:
        return vars(self)["__qualname__"]


def _version_of(original: Any, name: str, module: str) -> Any:
    if isinstance(original, ModuleType):
        is_numpys = original.__name__.startswith("numpy.")
        return importlib.import_module(f"{module}.{name}") if is_numpys else original
    if isinstance(original, numpy.ufunc):
        return ufunc_like(original)
    if name in _KEPT or type(original).__hash__ is None:
        return original
    if original not in VERSIONS and (inspect.isroutine(original) or type(original) is type(numpy.sum)):
        VERSIONS[original] = hosted(original, module, name)
    version = VERSIONS.get(original, original)
    binds = hasattr(type(original), "__get__") and not inspect.ismethod(original)
    return _Unbound(version, module, name) if inspect.isfunction(version) and not binds else version


def _fill(mirror: ModuleType, original: ModuleType) -> None:
    def find(name: str) -> Any:
        value = getattr(original, name)
        if not name.startswith("_"):
            value = _version_of(value, name, mirror.__name__)
        setattr(mirror, name, value)
        return value

    names = getattr(original, "__all__", [name for name in dir(original) if not name.startswith("_")])
    vars(mirror).update(__getattr__=find, __dir__=lambda: dir(original), __all__=names)


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports shoal.numpy.linalg and its kin."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        if not name.startswith("shoal.numpy.") or name.startswith("shoal.numpy._"):
            return None
        try:
            original = numpy.emath if name.endswith(".emath") else importlib.import_module(name.removeprefix("shoal."))
        except ModuleNotFoundError:
            return None
        return importlib.machinery.ModuleSpec(name, self, loader_state=original, is_package=True)

    def exec_module(self, module: Any) -> None:
        original = module.__spec__.loader_state
        if module.__name__.split(".")[2] in _MIRRORED:
            _fill(module, original)
        else:
            sys.modules[module.__name__] = original


def install(package: ModuleType) -> None:
    _fill(package, numpy)
    sys.meta_path.insert(0, _Finder())
