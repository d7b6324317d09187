"""Calls that NumPy runs on the host. It gets live views, so what it writes stays written, and its views stay views."""

import collections
import contextlib
import functools
import operator
import time
from collections.abc import Callable
from typing import Any

import numpy
from numpy.typing import NDArray

from .. import _queue as q
from .._device import Device
from .._native import Error
from ._kinds import (
    NATIVE,
    OURS,
    PART,
    REFUSALS,
    Complex,
    Declined,
    Narrow,
    assign,
    carrier_of,
    constant,
    copied_in,
    host_view,
    is_stored,
    is_traced,
    ours,
    require,
    viewed,
)

Function = Callable[..., Any]

# NumPy's functions, and what shoal.numpy has in their place.
VERSIONS: dict[Any, Function] = {}
# What stands in for them where their arguments have gradients, and so can't go to the host.
ON_TAPE: dict[Any, Function] = {}

# Neither an array nor a holder of one.
PLAIN = frozenset({int, float, complex, bool, str, bytes, type(None), type, slice, *numpy.sctypeDict.values()})
_CONTAINERS = (list, tuple, collections.deque)
# These look at how the bytes lie.
_WANT_BYTES = ("frombuffer", "as_strided", "as_ctypes", "view", "byteswap", "getfield", "setfield")


class StandIn(type):
    """The type of a class that shoal.numpy has in the place of its base."""

    def __instancecheck__(cls, instance: Any) -> bool:
        if "_stands_in" not in vars(cls):
            return super().__instancecheck__(instance)
        is_array = cls.__base__ is numpy.ndarray and isinstance(instance, OURS) and type(instance) is not q.Scalar
        return is_array or isinstance(instance, cls.__base__)  # type: ignore[arg-type]


def address_of(x: NDArray[Any]) -> int:
    return x.__array_interface__["data"][0]


def _root_of(x: NDArray[Any]) -> Any:
    while isinstance(x.base, numpy.ndarray):
        x = x.base
    return x


def borrowed(x: NDArray[Any]) -> Any:
    """Shoal's array on the memory of NumPy's, or `x` itself where Shoal has none such."""
    if not is_stored(x.dtype, x.ndim) or not x.flags.aligned:
        return x
    if x.dtype in PART and not any(stride % x.itemsize for stride in x.strides):
        pairs = q.borrow(x[..., None].view(PART[x.dtype]))
        return x if pairs is NotImplemented else Complex(pairs[..., 0])
    array = q.borrow(x) if x.dtype in NATIVE else NotImplemented
    return x if array is NotImplemented else array


def adopted(x: NDArray[Any]) -> Any:
    """Shoal's array in the place of one that nobody else holds, with its axes in the same order in memory."""
    if not is_stored(x.dtype, x.ndim):
        return x
    if x.dtype.kind == "f" and x.flags.c_contiguous:  # Integers and masks are kept at hand, to be used as indices.
        return constant(x)
    if x.dtype in PART and x.size <= Complex.most_small and not is_traced():
        return Complex.holding(x)
    if x.flags.c_contiguous:
        return copied_in(x)
    order = numpy.argsort([-abs(stride) for stride in x.strides], kind="stable")
    copy = copied_in(x.transpose(order))
    carrier = carrier_of(copy)
    return viewed(copy, q.strided(carrier, x.shape, tuple(carrier._steps[at] for at in numpy.argsort(order))))


def same_part(a: Any, whole: NDArray[Any], part: NDArray[Any]) -> Any:
    """The view of `a` that `part` is of `whole`, which lies as `a` does. None if Shoal has no such view."""
    a = ours(a)
    carrier = carrier_of(a)
    is_packed = isinstance(a, Narrow) and whole.strides != carrier.strides
    unit = a.dtype.itemsize if is_packed else carrier.dtype.itemsize
    distances = (address_of(part) - address_of(whole), *part.strides)
    if not is_stored(part.dtype, part.ndim) or any(distance % unit for distance in distances):
        return None
    if isinstance(a, Narrow) and (part.dtype != a.dtype or a._packing.memory is not None):
        return None
    if part.dtype != a.dtype and PART.get(part.dtype, part.dtype) != carrier.dtype:
        return None
    if part.dtype in PART and any(stride % part.itemsize for stride in part.strides):
        return None
    offset, *steps = (distance // unit for distance in distances)
    view = q.strided(carrier, part.shape, tuple(steps), offset, part.flags.writeable)
    if view is NotImplemented:
        return None
    return Complex(view) if part.dtype in PART else a._on(view) if isinstance(a, Narrow) else view


class _Call:
    """Takes arguments to the host, and results back."""

    __slots__ = ("copies", "has_foreign", "numpys", "views", "wants_bytes")

    def __init__(self, wants_bytes: bool) -> None:
        self.views: list[tuple[Any, NDArray[Any]]] = []
        self.numpys: list[NDArray[Any]] = []
        self.copies: list[tuple[Any, Any, list[Any]]] = []
        self.has_foreign = False
        self.wants_bytes = wants_bytes

    def argument(self, x: Any, writes: bool) -> Any:
        kind = type(x)
        if kind in PLAIN:
            return x
        if isinstance(x, OURS):
            if isinstance(x, q.Scalar):
                return x._value()
            if self.wants_bytes and isinstance(x, Narrow):
                x._pack()
            for array, view in self.views[:8]:
                if array is x and (view.flags.writeable or not writes):
                    return view
            view = host_view(x, writes)
            self.views.append((x, view))
            return view
        if kind in _CONTAINERS:
            return x if PLAIN.issuperset(map(type, x)) else self._container(x, writes)
        if isinstance(x, numpy.ndarray):
            self.numpys.append(x)
        elif isinstance(x, StandIn) and "_stands_in" in vars(x):
            return x.__base__
        elif isinstance(x, Device):
            return "cpu"
        elif not isinstance(x, numpy.generic) and (hasattr(x, "__array__") or hasattr(x, "__array_interface__")):
            self.has_foreign = True
        return x

    def _container(self, x: Any, writes: bool) -> Any:
        items = [self.argument(each, writes) for each in x]
        if all(map(operator.is_, items, x)):
            return x
        copy = type(x)(items)
        if type(x) is not tuple:
            self.copies.append((x, copy, items))
        return copy

    def reorder(self) -> None:
        """Does to the caller's lists what the call did to their copies, as `shuffle` does."""
        for original, copy, items in self.copies:
            if not all(map(operator.is_, copy, items)):
                originals = dict(zip(map(id, items), original, strict=True))
                for at, item in enumerate(copy):
                    original[at] = originals.get(id(item), item)

    def result(self, x: Any) -> Any:
        kind = type(x)
        if kind is numpy.ndarray:
            return self._array(x)
        if kind in PLAIN:
            return x
        if not isinstance(x, (list, tuple)) or numpy.ndarray not in set(map(type, x)) | self._nested(x):
            return x
        items = [self.result(each) for each in x]
        return kind(*items) if hasattr(x, "_fields") else kind(items)

    @staticmethod
    def _nested(items: Any) -> set[type]:
        return {type(inner) for each in items[:4] if type(each) in (list, tuple) for inner in each[:1]}

    def _array(self, x: NDArray[Any]) -> Any:
        for array, view in self.views:
            if x is view:
                return array
        if self.numpys and any(x is given for given in self.numpys):
            return x
        if x.base is None:
            return borrowed(x) if self.has_foreign else self._adopt(x)
        for array, view in self.views:
            if numpy.may_share_memory(x, view):
                part = same_part(array, view, x)
                return x if part is None else part
        root = _root_of(x)
        if self.has_foreign or not root.flags.owndata or any(root is _root_of(given) for given in self.numpys):
            return borrowed(x)
        if x.size == 0 or root.dtype != x.dtype or root.dtype not in NATIVE or not root.flags.c_contiguous:
            return adopted(x)
        if x.size == root.size and 0 not in x.strides:
            return self._adopt(x)
        # Other results may be views of the same new array, and a broadcast one must not be spelt out.
        whole = self._adopt(root)
        return same_part(whole, root, x) if whole is not root and x.ndim <= 5 else x

    def _adopt(self, x: NDArray[Any]) -> Any:
        array = adopted(x)
        if array is not x:
            if not x.flags.writeable:
                carrier_of(array)._writable = False
            self.views.append((array, x))
        return array


def on_host(function: Function, args: Any, kwargs: dict[str, Any], reads_only: bool = False) -> Any:
    """`reads_only` promises that it writes nothing but `out=` and gives no view, which saves a GPU a copy back."""
    start = time.perf_counter() if q.PROFILING else 0.0
    call = _Call(getattr(function, "__name__", None) in _WANT_BYTES)
    try:
        keywords = kwargs and {name: call.argument(x, not reads_only or name == "out") for name, x in kwargs.items()}
        inputs = [call.argument(x, not reads_only) for x in args]
    except Error as error:
        if not q.is_taping():
            raise
        with contextlib.suppress(KeyError, *REFUSALS):
            return ON_TAPE[function](*args, **kwargs)
        error.add_note(f"It was given to {name_of(function)}, which has no gradient with these arguments.")
        raise
    takes_ours = bool(call.views)
    result = call.result(function(*inputs, **keywords))
    call.reorder()
    if q.PROFILING and takes_ours:
        q.note_fallback(name_of(function), time.perf_counter() - start)
    return result


def in_numpy(function: Function, args: Any, kwargs: dict[str, Any]) -> Any:
    """The same, but the result stays NumPy's."""
    call = _Call(False)
    return function(*call.argument(tuple(args), True), **{name: call.argument(x, True) for name, x in kwargs.items()})


def name_of(function: Function) -> str:
    owner = getattr(function, "__self__", None)
    if isinstance(owner, numpy.ufunc):
        return f"{owner.__name__}.{function.__name__}"
    module = (getattr(function, "__module__", None) or "").removeprefix("numpy").strip("._")
    name = getattr(function, "__qualname__", type(function).__name__)
    return f"{module}.{name}" if module in ("linalg", "fft", "ma") else name


def has_ours(x: Any) -> bool:
    """Whether it is one of Shoal's arrays, or a sequence that holds one."""
    if type(x) in _CONTAINERS:
        return not PLAIN.issuperset(map(type, x)) and any(map(has_ours, x))
    return isinstance(x, OURS)


def _named_like(original: Function, function: Function) -> Function:
    functools.update_wrapper(function, original, updated=())
    function.__module__ = "shoal." + (getattr(original, "__module__", None) or "numpy")
    return function


def hosted(original: Function, module: str, name: str) -> Function:
    """`original`, taking and giving Shoal's arrays. Pickle finds it under `module` and `name`."""

    def function(*args: Any, **kwargs: Any) -> Any:
        if kwargs or not PLAIN.issuperset(map(type, args)):
            return on_host(original, args, kwargs)
        result = original(*args)
        return result if type(result) in PLAIN else _Call(False).result(result)

    _named_like(original, function)
    function.__module__, function.__qualname__ = module, name
    return function


def compiles(*originals: Function) -> Callable[[Function], Function]:
    """Offers a function in the place of NumPy's. It need take only the usual arguments, and may decline any call."""

    def offer(compiled: Function) -> Function:
        for original in originals:
            VERSIONS[original] = or_else(compiled, original)
        return compiled

    return offer


class _Shortcut(q.Ufunc):
    def __reduce__(self) -> str:
        return self.__name__


def shortcut(original: Function) -> None:
    """Lets the queue take the plain calls of an offered function itself."""
    function = functools.update_wrapper(_Shortcut(original.__name__), VERSIONS[original], updated=())
    vars(function)["_call"], VERSIONS[original] = VERSIONS[original], function


def or_else(compiled: Function, original: Function) -> Function:
    raises = q.raises

    def function(*args: Any, **kwargs: Any) -> Any:
        if not raises():
            try:
                return _into(compiled, args, **kwargs) if "out" in kwargs else compiled(*args, **kwargs)
            except REFUSALS:
                pass
        return on_host(original, args, kwargs)

    return _named_like(original, function)


def _into(compiled: Function, args: Any, /, out: Any, **kwargs: Any) -> Any:
    if out is None:
        return compiled(*args, **kwargs)
    if isinstance(out, q.Scalar):
        raise Declined
    target, result = ours(out), compiled(*args, **kwargs)
    require(result.shape == target.shape and result.dtype == target.dtype)
    assign(target, ours(result) if isinstance(result, OURS) else result)
    return out
