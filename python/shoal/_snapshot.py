"""All the state that a piece of code can reach, as it was at one moment."""

import concurrent.futures
import functools
import operator
import os
import sys
import threading
import types
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._contents import ATTRIBUTE, VARIABLE, Contents, Items, contents_of, package_of, variables

MISSING = object()

# The way to a value, for messages: the place of its holder, a naming and a key.
Place = tuple[Any, str, Any]

_ATOMS = (type(None), int, float, complex, str, bytes, range, types.CodeType, np.generic, np.dtype, np.ufunc)
_ANY_ATTRIBUTE = {"getattr", "setattr", "vars", "__dict__", "__getattribute__", "attrgetter", "methodcaller", "eval"}
_ANY_VARIABLE = {"globals", "eval", "exec"}
_NOT_BY_A_STEP = {"__init__", "__post_init__", "__new__", "__del__", "__repr__", "__str__"}


class Table(NamedTuple):
    place: Place
    holder: Any
    contents: Contents
    items: Items

    def now(self) -> Items | None:
        """None if it holds the same objects."""
        now = self.contents.read(self.holder)
        is_same = all(map(operator.is_, now.values(), self.items.values())) and now.keys() == self.items.keys()
        return None if is_same else now


class Change(NamedTuple):
    name: str
    old: Any
    new: Any


class Snapshot:
    """It follows containers and closures, and the globals and attributes that the user's code names on the way.

    Of a library it follows the objects, but not the code. `code` is that in which the roots are variables, if any.
    """

    def __init__(self, roots: dict[str, Any], code: types.CodeType | None = None) -> None:
        self.tables: list[Table] = []
        self.reached: dict[int, Any] = {}
        self.has_threads = False
        self._places: dict[int, Place] = {}
        steps = (x.func if type(x) is functools.partial else x for x in roots.values() if code is None)
        self._own_packages = set(map(package_of, steps)) - {*sys.stdlib_module_names, "shoal"}
        self._plans: dict[type, list[tuple[Contents, bool]]] = {}
        self._names: set[str] = set()
        self._unnamed: dict[str, list[tuple[Place, Any]]] = defaultdict(list)
        self._modules: list[tuple[Place, types.ModuleType]] = []
        self._waiting: deque[tuple[Place, Any]] = deque(((None, VARIABLE, name), x) for name, x in roots.items())
        if code is not None:
            self._learn(_names_in(code))
        while self._waiting:
            place, value = self._waiting.popleft()
            kind: type = type(value)
            is_printed_to = value is sys.stdout or value is sys.stderr
            if id(value) not in self.reached and not _is_atom(kind) and not is_printed_to:
                self.reached[id(value)], self._places[id(value)] = value, place
                self._visit(place, value)

    def name_of(self, identity: int) -> str:
        return _spelled(self._places[identity])

    def changes(self) -> Iterator[Change]:
        """Each place that holds another object now."""
        for table in self.tables:
            if (now := table.now()) is not None:
                for key in table.items | now:
                    old, new = table.items.get(key, MISSING), now.get(key, MISSING)
                    if old is not new:
                        yield Change(_spelled((table.place, table.contents.naming, key)), old, new)

    def restore(self) -> None:
        """Undo the changes, but for those inside iterators and random generators."""
        for table in self.tables:
            if table.contents.write is not None and table.now() is not None:
                table.contents.write(table.holder, table.items)

    def watch(self, holder: Any, contents: Contents) -> None:
        self._add(self._places[id(holder)], holder, contents)

    def _add(self, place: Place, holder: Any, contents: Contents, by_name: bool = False) -> None:
        items = contents.read(holder)
        self.tables.append(Table(place, holder, contents, items))
        if all(map(_is_atom, set(map(type, items.values())))):
            return
        by_name = by_name and self._names.isdisjoint(_ANY_ATTRIBUTE)
        for key, item in items.items():
            waits = by_name and key not in self._names and (key in _NOT_BY_A_STEP or not str(key).endswith("__"))
            (self._unnamed[key] if waits else self._waiting).append(((place, contents.naming, key), item))

    def _is_users(self, definition: Any) -> bool:
        package = package_of(definition)
        return package in self._own_packages or not _is_library(package)

    def _visit(self, place: Place, value: Any) -> None:
        kind = type(value)
        if issubclass(kind, types.ModuleType):
            self._modules.append((place, value))
            return self._visit_module(place, value, self._names)
        if issubclass(kind, type):
            return self._visit_class(place, value)
        if kind not in self._plans:
            by_name = self._is_users(kind) or kind is types.SimpleNamespace
            self._plans[kind] = [(each, by_name and each.naming == ATTRIBUTE) for each in contents_of(kind)]
            self._waiting.append(((None, VARIABLE, kind.__name__), kind))
        for contents, by_name in self._plans[kind]:
            self._add(place, value, contents, by_name)
        if kind is types.FunctionType and self._is_users(value):
            names = _names_in(value.__code__)
            self._learn(names)
            if not names.isdisjoint(_ANY_VARIABLE):
                names |= {name for name in value.__globals__ if not name.startswith("__")}
            self._add(place, value.__globals__, variables(VARIABLE, sorted(names)))

    def _visit_class(self, place: Place, kind: type) -> None:
        self.has_threads |= threading.Thread in kind.__mro__ or concurrent.futures.Executor in kind.__mro__
        if self._is_users(kind):
            self._waiting += (((None, VARIABLE, base.__name__), base) for base in kind.__bases__)
            self._add(place, kind, next(contents_of(type)), by_name=True)

    def _visit_module(self, place: Place, module: types.ModuleType, names: set[str]) -> None:
        members = vars(module)
        named = sorted(names & members.keys())
        if named and not _is_library(str(members.get("__name__")).partition(".")[0]):
            return self._add(place, members, variables(ATTRIBUTE, named))
        # A library's objects, such as its random generator, but not its code and its registries.
        leads = (name for name in named if not issubclass(type(members[name]), (types.FunctionType, dict, list, set)))
        self._waiting += (((place, ATTRIBUTE, name), members[name]) for name in leads)

    def _learn(self, names: frozenset[str]) -> None:
        new = set(names - self._names)
        self._names |= new
        for name in new if new.isdisjoint(_ANY_ATTRIBUTE) else list(self._unnamed):
            self._waiting += self._unnamed.pop(name, ())
        for place, module in self._modules if new else ():
            self._visit_module(place, module, new)
        imported = (new - {"__main__"}) & sys.modules.keys()  # An import may stand within the function.
        self._waiting += (((None, VARIABLE, name), sys.modules[name]) for name in imported)


def _spelled(place: Place) -> str:
    way = [place]
    while way[-1][0] is not None:
        way.append(way[-1][0])
    return functools.reduce(lambda name, each: each[1].format(name, each[2]), reversed(way), "")


@functools.lru_cache(maxsize=1024)
def _is_atom(kind: type) -> bool:
    return issubclass(kind, _ATOMS)


@functools.cache
def _is_library(package: str) -> bool:
    """Whether it is Python's or an installed one, and so not the user's own code."""
    file = getattr(sys.modules.get(package), "__file__", None)
    if package == "__main__" or file is None:
        return package in sys.builtin_module_names
    folder = Path(file).parents[1 if Path(file).stem == "__init__" else 0]
    is_installed = folder.name in ("site-packages", "dist-packages") or any(folder.glob(f"{package}-*.dist-info"))
    return is_installed or package == "shoal" or folder.is_relative_to(Path(os.__file__).parent)


@functools.lru_cache(maxsize=4096)
def _names_in(code: types.CodeType) -> frozenset[str]:
    words = (each for each in code.co_consts if isinstance(each, str) and each.isidentifier())
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, types.CodeType))
    return frozenset(code.co_names).union(words, *inner)
