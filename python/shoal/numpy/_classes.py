"""NumPy's classes and objects that make arrays."""

from typing import Any

import numpy

from .. import _queue as q
from ._fallback import VERSIONS, StandIn, hosted, on_host, or_else
from ._kinds import OURS
from ._layout import join_items


def _replaces(original: Any, version: Any) -> None:
    VERSIONS[original] = version


class _ArrayType(StandIn):
    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> Any:
        if "_stands_in" in members:
            return super().__new__(cls, name, bases, members)
        # The user's subclass is one of NumPy's own class.
        return type(name, tuple(numpy.ndarray if base is ndarray else base for base in bases), members)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return on_host(numpy.ndarray, args, kwargs)

    def __subclasscheck__(cls, other: type) -> bool:
        return other is not q.Scalar and issubclass(other, (numpy.ndarray, *OURS))

    def __eq__(cls, other: object) -> bool:
        """For `type(a) == np.ndarray`."""
        is_ours = isinstance(other, type) and other is not q.Scalar and issubclass(other, OURS)
        return is_ours or other is cls or other is numpy.ndarray

    def __hash__(cls) -> int:
        return hash(numpy.ndarray)

    def __getattribute__(cls, name: str) -> Any:
        """For `np.ndarray.flatten(a)`."""
        member = super().__getattribute__(name)
        if name.startswith("_") or type(member) is not type(numpy.ndarray.sum):
            return member
        return lambda a, *args, **kwargs: (
            getattr(a, name)(*args, **kwargs) if isinstance(a, OURS) else member(a, *args, **kwargs)
        )


class ndarray(numpy.ndarray, metaclass=_ArrayType):  # type: ignore[type-arg]
    """To `isinstance`, both Shoal's arrays and NumPy's are of this class."""

    _stands_in = True


def _with_hosted(base: type, names: list[str]) -> Any:
    """A subclass whose methods of these names take and give Shoal's arrays."""
    members = {name: hosted(getattr(base, name), __name__, f"{base.__name__}.{name}") for name in names}
    about = {"_stands_in": True, "__doc__": base.__doc__, "__module__": __name__}
    return StandIn(base.__name__, (base,), members | about)


def _drawing_methods(base: type) -> list[str]:
    return [name for name in dir(base) if name[0] != "_" and callable(getattr(base, name)) and name != "spawn"]


Generator = _with_hosted(numpy.random.Generator, _drawing_methods(numpy.random.Generator))
RandomState = _with_hosted(numpy.random.RandomState, _drawing_methods(numpy.random.RandomState))
vectorize = _with_hosted(numpy.vectorize, ["__call__"])

for _class in (ndarray, Generator, RandomState, vectorize):
    _replaces(_class.__base__, _class)
for _indexer in (numpy.mgrid, numpy.ogrid, numpy.r_, numpy.c_):
    _class = _with_hosted(type(_indexer), ["__getitem__"])
    if _indexer in (numpy.r_, numpy.c_):
        _class.__getitem__ = or_else(lambda self, items: join_items(items, self.axis == -1), type(_indexer).__getitem__)
    _replaces(_indexer, _class())
# It must be given NumPy's own arrays if it is to write them.
_replaces(numpy.nditer, hosted(numpy.nditer, "shoal.numpy", "nditer"))


def default_rng(seed: Any = None) -> Any:
    """NumPy's generator, with NumPy's stream. It draws Shoal's arrays."""
    made = on_host(numpy.random.default_rng, (seed,), {})
    return made if made is seed else Generator(made.bit_generator)


class _Archive(numpy.lib.npyio.NpzFile):  # type: ignore[type-arg]
    __getitem__ = hosted(numpy.lib.npyio.NpzFile.__getitem__, __name__, "_Archive.__getitem__")


def load(*args: Any, **kwargs: Any) -> Any:
    """numpy.load. The arrays are Shoal's, unless they are mapped from the file."""
    loaded = on_host(numpy.load, args, kwargs)
    if type(loaded) is _Archive.__base__:
        loaded.__class__ = _Archive
    return loaded


def ndpointer(*args: Any, **kwargs: Any) -> Any:
    """numpy.ctypeslib.ndpointer, whose type also takes Shoal's arrays."""
    base: Any = numpy.ctypeslib.ndpointer(*args, **kwargs)
    from_param = staticmethod(lambda a: base.from_param(a.data if isinstance(a, OURS) else a))
    return type(base)(base.__name__, (base,), {"from_param": from_param})


_replaces(numpy.ctypeslib.ndpointer, ndpointer)
_replaces(numpy.random.default_rng, default_rng)
_replaces(numpy.load, load)
