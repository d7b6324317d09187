"""The kinds of array, by how their elements are stored, and the conversions between them.

The queue knows booleans, int32, int64, float32 and float64. A complex array is pairs of its floats, and an array of
narrow integers is its wider ones. Other types stay NumPy's own arrays.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from .. import _native
from .. import _queue as q
from .._array import Expr

DType = numpy.dtype[Any]
Shape = tuple[int, ...]

MOST_AXES = 5
MOST_CONSTANT = 1 << 14
BOOL, INT32, INT64, FLOAT32, FLOAT64 = (numpy.dtype(name) for name in ("?", "i4", "i8", "f4", "f8"))
NATIVE = frozenset({BOOL, INT32, INT64, FLOAT32, FLOAT64})
WIDE: dict[DType, DType] = {numpy.dtype(name): INT32 for name in ("i1", "u1", "i2", "u2")} | {numpy.dtype("u4"): INT64}
_BITS = {dtype: (256**dtype.itemsize - 1, -numpy.iinfo(dtype).min) for dtype in WIDE}  # All of them, and the sign.
PART: dict[DType, DType] = {numpy.dtype("c8"): FLOAT32, numpy.dtype("c16"): FLOAT64}
COMPLEX = {part: whole for whole, part in PART.items()}
NUMBERS = (int, float, complex, numpy.number, numpy.bool)
_AS_GIVEN = (q.Marked, int, float)  # The queue converts these itself.


class Declined(Exception):
    """This call is not compiled, so NumPy takes it. Nothing has been written yet."""


# NumPy also takes a call that looks wrong, and raises its own error.
REFUSALS = (Declined, TypeError, ValueError, IndexError, OverflowError)


def is_traced() -> bool:
    """Under `compile` or a gradient, where nothing may be left to NumPy merely because that is quicker."""
    return q.is_recording() or q.is_taping()


def need(result: Any) -> Any:
    if result is NotImplemented:
        raise Declined
    return result


def require(condition: object) -> None:
    if not condition:
        raise Declined


class Emulated:
    """An array that is written in Python, on the queue's own."""

    __slots__ = ("__weakref__",)
    shape: Any
    dtype: Any

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def _host(self, writes: bool) -> NDArray[Any]:
        raise NotImplementedError


class Carried(Emulated):
    """Its views are those of `_carrier`, a native array of the same shape."""

    __slots__ = ("dtype",)
    _carrier: Any

    @property
    def shape(self) -> Shape:
        return self._carrier.shape

    def _on(self, carrier: Any) -> Any:
        """The view of this array that a view of its carrier stands for."""
        raise NotImplementedError

    def _planes(self) -> tuple[Any, ...]:
        """The native arrays that store it."""
        raise NotImplementedError


class Complex(Carried):
    """The carrier is the real parts. Each imaginary part follows its real one, as in NumPy.

    A small one may instead hold an array of NumPy's, until a carrier is asked for.
    """

    __slots__ = ("_held", "_imag", "_real")
    _held: Any
    most_small = 1 << 15

    def __init__(self, real: Any) -> None:
        self._real, self._imag, self._held, self.dtype = real, None, None, COMPLEX[real.dtype]

    @staticmethod
    def holding(x: Any) -> Complex:
        a = Complex.__new__(Complex)
        a._real, a._imag, a._held, a.dtype = None, None, x, x.dtype
        return a

    @property
    def _carrier(self) -> Any:  # type: ignore[override]
        if self._real is None:
            self._real = need(q.borrow(self._held[..., None].view(PART[self.dtype])))[..., 0]
        return self._real

    @property
    def shape(self) -> Shape:
        return (self._held if self._real is None else self._real).shape

    def _on(self, carrier: Any) -> Complex:
        return Complex(carrier)

    def _planes(self) -> tuple[Any, Any]:
        real = self._carrier
        if self._imag is None:
            self._imag = q.strided(real, real.shape, real._steps, 1, real._writable)
        return real, self._imag

    def _pairs(self) -> Any:
        real = self._carrier
        return q.strided(real, (*real.shape, 2), (*real._steps, 1), 0, real._writable)

    def _host(self, writes: bool) -> NDArray[Any]:
        if self._real is None and not is_traced():
            return self._held
        return q.host(self._pairs(), writes and self._carrier._writable).view(self.dtype)[..., 0]


class Packing:
    """Shared by the views of one array of narrow integers. They move into `memory` once their bytes must be NumPy's."""

    __slots__ = ("is_recorded", "memory", "whole")

    def __init__(self, whole: Any) -> None:
        self.whole, self.is_recorded = whole, False
        self.memory: NDArray[Any] | None = None


class Narrow(Carried):
    """Only the low bytes of the carrier's elements count, so sums wrap by themselves and NumPy can view those bytes."""

    __slots__ = ("_carrier", "_packing")

    def __init__(self, wide: Any, dtype: DType, packing: Packing | None = None) -> None:
        self._carrier, self.dtype, self._packing = wide, dtype, packing or Packing(wide[...])

    def _on(self, carrier: Any) -> Narrow:
        return Narrow(carrier, self.dtype, self._packing)

    def _planes(self) -> tuple[Any]:
        require(self._packing.memory is None)
        self._packing.is_recorded |= _native.is_recording()
        return (self._carrier,)

    def _values(self) -> Any:
        (wide,) = self._planes()
        mask, sign = _BITS[self.dtype]
        return ((wide + sign) & mask) - sign if sign else wide & mask

    def _element(self, wide: Any) -> Any:
        """NumPy's scalar for one of the carrier's."""
        mask, sign = _BITS[self.dtype]
        return self.dtype.type(((int(wide) + sign) & mask) - sign)

    def _host(self, writes: bool) -> NDArray[Any]:
        wide, memory, size = self._carrier, self._packing.memory, self.dtype.itemsize
        if memory is None:
            return q.host(wide, writes and wide._writable)[..., None].view(self.dtype)[..., 0]
        view = numpy.ndarray(wide.shape, self.dtype, memory, wide._offset * size, [n * size for n in wide._steps])
        view.flags.writeable = wide._writable
        return view

    def _pack(self) -> None:
        packing = self._packing
        if packing.is_recorded:
            raise TypeError(f"a compiled step uses this {self.dtype} array, so its bytes can't be lent; take a copy()")
        if packing.memory is None:
            packing.memory = q.host(packing.whole).astype(self.dtype).ravel("K")


class Deferred(Emulated):
    """It becomes a native array when one is needed."""

    __slots__ = ()

    def _settled(self) -> Any:
        raise NotImplementedError

    def _host(self, writes: bool) -> NDArray[Any]:
        return host_view(self._settled(), writes)


OURS: Any = (q.Marked, Emulated)


def give(kind: type, members: dict[str, Any]) -> None:
    """Methods are written on NumPy's functions, which are written on these classes, and so come later."""
    for name, member in members.items():
        setattr(kind, name, member)


def host_view(a: Any, writes: bool = False) -> NDArray[Any]:
    """NumPy's view of the same memory, after a wait. Nothing that touches `a` is deferred while it lives."""
    return q.host(a, writes and a._writable) if isinstance(a, q.Marked) else a._host(writes)


def is_stored(dtype: DType, axes: int) -> bool:
    """Whether Shoal has such arrays."""
    return axes < MOST_AXES if dtype in PART else axes <= MOST_AXES and (dtype in NATIVE or dtype in WIDE)


def ours(x: Any) -> Any:
    """`x` as a native or a carried array, if it is Shoal's."""
    if isinstance(x, (q.Marked, Carried)):
        return x
    if isinstance(x, Deferred):
        return x._settled()
    raise Declined


def readable(x: Any) -> Any:
    """`x` as an array to read. That of another library is copied."""
    if type(x) is q.Marked:
        return x
    if isinstance(x, OURS):
        return ours(x)
    if isinstance(x, Expr):
        return q.marked(x)
    require(type(x) in (numpy.ndarray, list, tuple, range) or isinstance(x, NUMBERS))
    return constant(numpy.asarray(x))


def operand(x: Any) -> Any:
    """Like `readable`, but numbers stay as they are."""
    return x if isinstance(x, (q.Marked, *NUMBERS)) else readable(x)


def carrier_of(a: Any) -> Any:
    return a if isinstance(a, q.Marked) else a._carrier


def viewed(a: Any, carrier: Any) -> Any:
    return carrier if isinstance(a, q.Marked) else a._on(carrier)


def planes_of(a: Any) -> tuple[Any, ...]:
    return (a,) if isinstance(a, q.Marked) else a._planes()


def steps_of(a: Any) -> Shape:
    """The strides, in elements."""
    return tuple(step // 2 for step in a._carrier._steps) if isinstance(a, Complex) else carrier_of(a)._steps


def empty(shape: Shape, dtype: DType) -> Any:
    if dtype in NATIVE:
        return need(q.empty(shape, dtype))
    if dtype in PART:
        return Complex(need(q.empty((*shape, 2), PART[dtype]))[..., 0])
    require(dtype in WIDE)
    return Narrow(need(q.empty(shape, WIDE[dtype])), dtype)


def assembled(dtype: DType, planes: Sequence[Any], shape: Shape | None = None) -> Any:
    """The array of these planes. A single one is taken over, so it must be new."""
    if dtype in NATIVE:
        return planes[0]
    if dtype in WIDE:
        return Narrow(planes[0], dtype)
    result = empty(planes[0].shape if shape is None else shape, dtype)
    real, imag = result._planes()
    real[...], imag[...] = planes
    return result


def by_planes(a: Any, move: Callable[[Any], Any]) -> Any:
    """A new array, by a function that only moves elements."""
    return move(a) if isinstance(a, q.Marked) else assembled(a.dtype, [move(plane) for plane in a._planes()])


def copied_in(x: NDArray[Any]) -> Any:
    """A copy of NumPy's array, in row-major order."""
    require(is_stored(x.dtype, x.ndim))
    if x.dtype in PART:
        return Complex(need(q.from_host(x[..., None].view(PART[x.dtype])))[..., 0])
    if x.dtype in WIDE:
        return Narrow(need(q.from_host(x.astype(WIDE[x.dtype]))), x.dtype)
    return need(q.from_host(x))


def constant(x: NDArray[Any]) -> Any:
    """The same, but a small one is made by a statement, so a loop that makes it anew in each turn still repeats."""
    if x.size > MOST_CONSTANT or x.dtype not in NATIVE or q.is_recording():
        return copied_in(x)
    copy = empty(x.shape, x.dtype)
    copy[...] = x
    return copy


def parts_of(x: Any, dtype: DType, exact: bool = False) -> tuple[Any, ...]:
    """A number or an array as the planes of an array of `dtype`. They may be numbers, or share its memory.

    The high bytes of narrow integers are arbitrary, unless `exact`.
    """
    if not isinstance(x, OURS):
        number = x.astype(dtype) if isinstance(x, numpy.generic) else dtype.type(x)
        return (number.real, number.imag) if dtype in PART else (WIDE.get(dtype, dtype).type(number),)
    if dtype in PART:
        real, *imag = (converted(part, PART[dtype]) for part in (x._planes() if isinstance(x, Complex) else (x,)))
        return real, imag[0] if imag else PART[dtype].type(0)
    if dtype in NATIVE:
        return (converted(x, dtype),)
    require(dtype in WIDE)
    if x.dtype == dtype:
        return (x._values(),) if exact else x._planes()
    wide = converted(x, WIDE[dtype])
    is_within = not exact or numpy.can_cast(x.dtype, dtype)
    return (wide if is_within else Narrow(wide, dtype)._values(),)


def converted(a: Any, dtype: DType) -> Any:
    """`a` in a native type; itself if it has that."""
    if isinstance(a, Narrow):
        a = a._values()
    require(not isinstance(a, Complex))  # NumPy warns that the imaginary part is lost.
    if a.dtype == dtype:
        return a
    return a.astype(dtype) if type(a).__module__ == "numpy" else need(q.astype(a, dtype))


def assign(target: Any, value: Any) -> None:
    """target[...] = value, for a number or an array."""
    if type(target) is q.Marked and type(value) in _AS_GIVEN:
        target[...] = value
        return
    for plane, part in zip(planes_of(target), parts_of(value, target.dtype), strict=True):
        plane[...] = part


def copy_of(a: Any, dtype: DType | None = None) -> Any:
    """In row-major order."""
    dtype = a.dtype if dtype is None else dtype
    result = empty(a.shape, dtype)
    assign(result, a)
    return result


def as_type(a: Any, dtype: DType) -> Any:
    if a.dtype == dtype:
        return a
    return converted(a, dtype) if dtype in NATIVE else copy_of(a, dtype)


def finished(a: Any) -> Any:
    """What NumPy returns of a new result: a scalar if it has no axes."""
    if not isinstance(a, OURS) or a.shape or isinstance(a, q.Scalar):
        return a
    return q.as_scalar(a) if isinstance(a, q.Marked) else a._host(False)[()]


def where(condition: Any, a: Any, b: Any) -> Any:
    """Of native arrays and numbers."""
    if isinstance(condition, q.Marked) or isinstance(a, q.Marked) or isinstance(b, q.Marked):
        return need(q.apply("where", condition, a, b))
    return numpy.where(condition, a, b)[()]


def apply(name: str, *operands: Any) -> Any:
    """A ufunc that the queue has, of native arrays and numbers."""
    for x in operands:
        if isinstance(x, q.Marked):
            return need(q.apply(name, *operands))
    return getattr(numpy, name)(*operands)
