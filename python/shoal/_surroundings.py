"""What a step can reach that outlives it. A step runs once in Python, so a change there would not repeat."""

import contextlib
import functools
import sys
import types
import warnings
import weakref
from collections import ChainMap, deque
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from ._array import Array, Expr, identity_of
from ._native import Error

_MOST_PLACES = 20_000
_LONGEST_CONTAINER = 1000
_LIBRARIES = sys.stdlib_module_names | {"shoal", "numpy", "scipy", "xarray", "matplotlib", "torch", "cupy", "jax"}
_MISSING = object()

_memory_before_step: ContextVar[set[int] | None] = ContextVar("memory_before_step", default=None)
# Terms that an earlier recording left behind, which mean nothing outside it.
_leftovers: weakref.WeakValueDictionary[int, Expr] = weakref.WeakValueDictionary()


class _Place(NamedTuple):
    """A variable, an attribute, an item or a length."""

    name: str
    holder: Any
    key: Any

    def value(self) -> Any:
        if self.key is len:
            return len(self.holder)
        try:
            return self.key.__get__(self.holder) if isinstance(self.key, _DESCRIPTORS) else self.holder[self.key]
        except (LookupError, AttributeError, ValueError):
            return _MISSING


_DESCRIPTORS = (types.MemberDescriptorType, types.GetSetDescriptorType)
_CELL_CONTENTS = vars(types.CellType)["cell_contents"]


class Surroundings:
    """Refuses a step that binds a place of an array to another, and warns of one that changes a plain value."""

    def __init__(self, step: object) -> None:
        self._step = step
        self._before = [(place, value, identity_of(value)) for place, value in _reachable(step)]

    def __enter__(self) -> None:
        owners = {id(_owner(value)) for _, value, _ in self._before if hasattr(type(value), "__dlpack__")}
        self._token = _memory_before_step.set(owners)

    def __exit__(self, error_type: object, *error: object) -> None:
        _memory_before_step.reset(self._token)
        known = {id(value) for _, value, _ in self._before}
        _leftovers.update((id(term), term) for term in _expressions_in(self._step) if id(term) not in known)
        for place, old, identity in self._before if error_type is None else ():
            if identity_of(new := place.value()) is not identity:
                _judge_change(place.name, old, new)


def predates_step(array: Any) -> bool:
    """Whether another library's array is known not to have been made by the step that is being recorded."""
    owners = _memory_before_step.get()
    return owners is None or id(_owner(array)) in owners


def _owner(array: Any) -> Any:
    for link in ("base", "_base"):
        base = None if isinstance(array, Expr) else getattr(array, link, None)
        if base is not None:
            return _owner(base)
    return array


def _judge_change(name: str, old: Any, new: Any) -> None:
    if old is None or isinstance(old, (int, float, str, np.generic)):
        if type(new) is not type(old) or new != old:
            warnings.warn(
                f"the step changes `{name}`, which happens once and not in every step; "
                "count or choose by shoal.step_index(), and keep in an array what must outlive a step",
                RuntimeWarning,
                stacklevel=5,
            )
        return
    held = [id(term) for term in _expressions_in(old)]
    if any(each not in _leftovers for each in held) and (
        old is new or held != [id(term) for term in _expressions_in(new)]
    ):
        advice = f"write `{name}[...] = ...`" if isinstance(old, Array) else "write into an array, as in `u[...] = ...`"
        raise Error(
            f"the step binds `{name}` to something else, which would happen once and not in every step; "
            f"{advice}, or shoal.swap(a, b)"
        )


def _expressions_in(root: object) -> list[Expr]:
    return [value for value in (root, *(value for _, value in _reachable(root))) if isinstance(value, Expr)]


def _reachable(root: object) -> list[tuple[_Place, Any]]:
    """The nearest first. It runs none of the user's code, and stays out of libraries and of long lists."""
    found: list[tuple[_Place, Any]] = []
    waiting, seen = deque([("self", root)]), {id(root)}
    while waiting and len(found) < _MOST_PLACES:
        for place in _places_in(*waiting.popleft()):
            found.append((place, value := place.value()))
            if id(value) not in seen:
                seen.add(id(value))
                waiting.append((place.name, value))
    return found


def _places_in(name: str, holder: Any) -> Iterator[_Place]:
    kind = type(holder)
    if issubclass(kind, (list, deque)):
        yield _Place(f"len({name})", holder, len)
    if issubclass(kind, (dict, list, tuple, deque)):
        if len(holder) <= _LONGEST_CONTAINER:
            keys = list(holder) if issubclass(kind, dict) else range(len(holder))
            yield from (_Place(f"{name}[{key!r}]", holder, key) for key in keys)
    elif kind is types.FunctionType:
        yield from _variables_of(holder)
    elif kind is types.MethodType:
        yield from (_constant("self", holder.__self__), _constant(name, holder.__func__))
    elif kind is functools.partial:
        yield from (_constant(f"{name}.{part}", getattr(holder, part)) for part in ("func", "args", "keywords"))
    elif kind in (classmethod, staticmethod, property):
        yield _constant(name, holder.fget if kind is property else holder.__func__)
    elif issubclass(kind, type):
        for base in filter(_is_users, holder.__mro__):
            yield from _attributes(name, vars(base))
    elif kind is types.SimpleNamespace or _is_users(kind):
        with contextlib.suppress(AttributeError):
            # A class may give the first value of an attribute that the step then sets on the object.
            defaults: list[Any] = [vars(base) for base in kind.__mro__ if _is_users(base)]
            yield from _attributes(name, ChainMap(object.__getattribute__(holder, "__dict__"), *defaults))
        for base in kind.__mro__:
            slots = (item for item in vars(base).items() if isinstance(item[1], types.MemberDescriptorType))
            yield from (_Place(f"{name}.{key}", holder, slot) for key, slot in slots if _is_users(base))
        yield _constant(kind.__name__, kind)


def _variables_of(function: types.FunctionType) -> Iterator[_Place]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        yield _Place(name, cell, _CELL_CONTENTS)
    yield from (_constant("defaults", function.__defaults__), _constant("keywords", function.__kwdefaults__))
    if not _is_users(function):
        return
    used = sorted(_names_in(function.__code__))
    for name in (name for name in used if name in function.__globals__):
        yield _Place(name, function.__globals__, name)
        module = function.__globals__[name]
        if type(module) is types.ModuleType and module.__name__.partition(".")[0] not in _LIBRARIES:
            yield from (_Place(f"{name}.{key}", vars(module), key) for key in used if key in vars(module))


def _names_in(code: types.CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(each) for each in code.co_consts if isinstance(each, types.CodeType)))


def _attributes(name: str, members: Any) -> Iterator[_Place]:
    return (_Place(f"{name}.{key}", members, key) for key in list(members))


def _constant(name: str, value: Any) -> _Place:
    return _Place(name, (value,), 0)


def _is_users(definition: type | types.FunctionType) -> bool:
    return str(definition.__module__).partition(".")[0] not in _LIBRARIES
