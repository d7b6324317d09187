"""What one Python object holds, in a form that can be compared with what it holds later, and put back."""

import array
import contextlib
import ctypes
import functools
import gc
import pickle
import random
import types
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from ._array import Expr

Items = dict[Any, Any]

ITEM, ATTRIBUTE, VARIABLE, INSIDE = "{}[{!r}]", "{}.{}", "{1}", "{}"

_RANDOM = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator, np.random.SeedSequence)
_BUFFERS = (bytearray, array.array, memoryview, ctypes.Array, ctypes._SimpleCData)
_CLOSED_PACKAGES = {"shoal", "logging", "threading", "concurrent", "asyncio"}  # What they keep is no step's state.
_LARGEST_FETCHED = 1 << 20

METHODS = (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)


class Contents(NamedTuple):
    """One way in which objects of a type hold others. It runs none of the user's code."""

    naming: str  # A format for the holder's name and a key.
    read: Callable[[Any], Items]
    write: Callable[[Any, Items], None] | None = None


def package_of(definition: Any) -> str:
    return str(getattr(definition, "__module__", "")).partition(".")[0]


def contents_of(kind: type) -> Iterator[Contents]:
    if kind is Expr:  # An update in place gives it another handle.
        yield _attributes(INSIDE, ["_handle"])
    if package_of(kind) in _CLOSED_PACKAGES:
        return
    if issubclass(kind, type):
        yield Contents(
            ATTRIBUTE, lambda holder: dict(vars(holder)), lambda x, items: _put_attributes(x, vars(x), items)
        )
        return
    if issubclass(kind, dict):
        yield Contents(ITEM, lambda holder: dict(dict.items(holder)), _put_items)
    elif issubclass(kind, (list, deque)):
        yield Contents(ITEM, _numbered, _refill)
    elif issubclass(kind, set):
        yield Contents(INSIDE, lambda holder: {id(member): member for member in holder}, _refill)
    elif issubclass(kind, (tuple, frozenset)):
        yield Contents(ITEM, _numbered)
    elif issubclass(kind, np.ndarray):
        yield Contents(ITEM, lambda holder: _numbered(holder.flat) if holder.dtype == object else {})
    elif kind is types.FunctionType:
        yield _attributes(ATTRIBUTE, ["__defaults__", "__kwdefaults__"])
        yield Contents(VARIABLE, _read_closure, _write_closure)
    elif kind in METHODS:
        yield _attributes(INSIDE, ["__self__", "__func__"])._replace(write=None)
    elif issubclass(kind, (functools.partial, property, classmethod, staticmethod)):
        yield _attributes(ATTRIBUTE, ["func", "args", "keywords", "fget", "fset", "__func__"])._replace(write=None)
    elif (read := _hidden_state(kind)) is not None:
        yield Contents(INSIDE, read)

    if kind.__dictoffset__ != 0:
        yield Contents(
            ATTRIBUTE, lambda holder: _dict_of(holder).copy(), lambda x, items: _put_items(_dict_of(x), items)
        )
    members = (item for base in kind.__mro__ if "__slots__" in vars(base) for item in vars(base).items())
    if slots := [name for name, member in members if type(member) is types.MemberDescriptorType]:
        yield _attributes(ATTRIBUTE, slots)


def variables(naming: str, names: Collection[str]) -> Contents:
    """Some of those in the dictionary of a module."""

    def read(namespace: Items) -> Items:
        return {name: namespace[name] for name in names if name in namespace}

    return Contents(naming, read, lambda namespace, items: _put_items(namespace, items, read(namespace)))


CHECKSUM = Contents(INSIDE, lambda values: {"": zlib.crc32(values.tobytes())})


def _hidden_state(kind: type) -> Callable[[Any], Items] | None:
    """For objects written in C, which keep it in no attribute."""
    if issubclass(kind, _RANDOM) and not issubclass(kind, random.SystemRandom):
        return lambda generator: {"": pickle.dumps(generator)}
    if issubclass(kind, _BUFFERS):
        return lambda buffer: {"": zlib.crc32(bytes(buffer))}
    if kind is types.GeneratorType:
        return lambda generator: (
            {"": getattr(generator.gi_frame, "f_lasti", 0)} | _numbered(gc.get_referents(generator))
        )
    if isinstance(getattr(kind, "__next__", None), types.WrapperDescriptorType):
        return _read_iterator
    if package_of(kind) == "torch" and kind.__name__ == "Generator":
        return lambda generator: {"": bytes(generator.get_state().numpy())}
    if package_of(kind) == "torch" and hasattr(kind, "is_inference"):
        return lambda tensor: {} if tensor.is_inference() else {"": tensor._version}
    if package_of(kind) == "cupy" and hasattr(kind, "tobytes"):
        return lambda values: CHECKSUM.read(values) if values.nbytes <= _LARGEST_FETCHED else {}
    return None


def _read_iterator(iterator: Any) -> Items:
    """Iterators and files have no common way to tell their position, but it is somewhere in their structs."""
    fields = ctypes.string_at(id(iterator), type(iterator).__basicsize__)[object.__basicsize__ :]
    return {"": fields} | _numbered(gc.get_referents(iterator))


def _numbered(items: Any) -> Items:
    return dict(enumerate(items))


def _dict_of(holder: Any) -> Items:
    try:
        return object.__getattribute__(holder, "__dict__")
    except AttributeError:
        return {}


def _read_closure(function: types.FunctionType) -> Items:
    items = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It is not bound yet.
            items[name] = cell.cell_contents
    return items


def _write_closure(function: types.FunctionType, items: Items) -> None:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        if name in items:
            cell.cell_contents = items[name]


def _attributes(naming: str, names: Collection[str]) -> Contents:
    def read(holder: Any) -> Items:
        items = {}
        for name in names:
            with contextlib.suppress(AttributeError):
                items[name] = object.__getattribute__(holder, name)
        return items

    return Contents(naming, read, lambda holder, items: _put_attributes(holder, read(holder), items))


def _put_items(holder: Any, items: Items, present: Items | None = None) -> None:
    for key in (holder if present is None else present).keys() - items.keys():
        del holder[key]
    for key, item in items.items():
        holder[key] = item


def _put_attributes(holder: Any, present: Any, items: Items) -> None:
    base: Any = type if isinstance(holder, type) else object
    for name in present.keys() - items.keys():
        base.__delattr__(holder, name)
    for name, item in items.items():
        if name not in present or present[name] is not item:
            base.__setattr__(holder, name, item)


def _refill(holder: Any, items: Items) -> None:
    holder.clear()
    (holder.update if isinstance(holder, set) else holder.extend)(items.values())
