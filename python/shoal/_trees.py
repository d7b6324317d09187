"""Arguments and results that are nests of lists, tuples and dicts."""

from collections.abc import Callable, Iterable
from typing import Any


def map_leaves(change: Callable[[Any], Any], tree: Any) -> Any:
    """The same nest of changed leaves. None is no leaf."""
    if isinstance(tree, dict):
        changed = tree.copy()
        changed.update({key: map_leaves(change, part) for key, part in tree.items()})
        return changed
    if isinstance(tree, (list, tuple)):
        parts = [map_leaves(change, part) for part in tree]
        return getattr(type(tree), "_make", type(tree))(parts)
    return None if tree is None else change(tree)


def leaves_of(tree: Any) -> list[Any]:
    leaves: list[Any] = []
    map_leaves(leaves.append, tree)
    return leaves


def with_leaves(tree: Any, leaves: Iterable[Any]) -> Any:
    rest = iter(leaves)
    return map_leaves(lambda _: next(rest), tree)
