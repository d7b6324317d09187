"""Expressions and arrays."""

from __future__ import annotations

import math
import os
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _dlpack, _masks, _memory, _native, _subscripts
from ._device import Device, DeviceLike, native_device, stream_order
from ._dtypes import NATIVE_TYPES, NUMPY_TYPES, native_type
from ._host_values import agreed, as_element, unmasked
from ._native import Error

Operand: TypeAlias = "Expr | ArrayLike"
Axes: TypeAlias = int | tuple[int, ...] | None
Updated = TypeVar("Updated", bound="Expr")
Viewing = TypeVar("Viewing")

_PACKAGE = os.path.dirname(__file__) + os.sep
_MOST_PRINTED = 1000
_WHOLE = (_native.add, _native.subtract, _native.multiply, _native.floor_divide, _native.remainder)


def _operator(operation: Callable[..., _native.Expr], reflected: bool = False) -> Callable[[Expr, Operand], Expr]:
    def method(self: Expr, other: Operand) -> Expr:
        if not (isinstance(other, (Expr, int, float, np.generic, list, tuple, range)) or hasattr(other, "__dlpack__")):
            return NotImplemented
        if _is_marked(other):  # The result inherits the mark.
            return NotImplemented
        if type(other) is int and other.bit_length() > 63 and self.dtype.kind != "f" and operation in _WHOLE:
            np.int64(other)  # It must fit, or the result would lose digits as a float.
        return apply(operation, other, self) if reflected else apply(operation, self, other)

    return method


def _in_place(operation: Callable[[Any, Any], Expr]) -> Callable[[Updated, Operand], Updated]:
    def method(self: Updated, other: Operand) -> Updated:
        if type(other) is int and self.dtype.kind == "i":
            self.dtype.type(other)  # It must fit.
        other = unmarked(other)
        result = operation(_at_once(self), _at_once(other)) if isinstance(self, Array) else operation(self, other)
        return NotImplemented if result is NotImplemented else self._update(result)

    return method


def power(base: _native.Expr, exponent: _native.Expr) -> _native.Expr:
    """NumPy keeps the powers of integer arrays whole. Plain numbers and indices, as Python's, may give fractions."""
    are_whole = all(NUMPY_TYPES[each.dtype].kind in "bi" for each in (base, exponent))
    is_constant = exponent.is_number and _native.DType.bool not in (base.dtype, exponent.dtype)
    if are_whole and not is_constant and not (base.is_weak and exponent.is_weak):
        return _native.integer_power(base, exponent)
    return _native.pow(base, exponent)


class Expr:
    """A lazy array of values, made by arithmetic on arrays. It costs nothing until it is assigned or read.

    It means the values that its arrays had when it was built. Operands broadcast and promote as in NumPy, and most of
    NumPy's element-wise functions give an Expr too. `numpy.asarray`, `float` and `item` compute it.
    """

    __slots__ = ("__weakref__", "_aliases", "_handle")
    _handle: Any
    _aliases: weakref.WeakValueDictionary[int, Any] | None  # Those that would share memory in NumPy.
    # NumPy's functions are written on this class, and set these.
    _call_ufunc: ClassVar[Callable[..., Any]]
    _call_function: ClassVar[Callable[..., Any]]

    def __init__(self) -> None:
        raise TypeError("make an array with shoal.zeros or shoal.asarray, and an expression by arithmetic on it")

    @classmethod
    def _of(cls, native: _native.Expr | _native.View) -> Self:
        made = object.__new__(cls)
        made._handle, made._aliases = native, None
        return made

    def _now(self) -> _native.Expr:
        return self._handle

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._handle.shape

    @property
    def ndim(self) -> int:
        """The number of axes, from 0 to 5."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """float32, float64, int32, int64 or bool."""
        return NUMPY_TYPES[self._handle.dtype]

    @property
    def device(self) -> Device:
        """That of its arrays; the default device if it has none."""
        return Device._of(self._handle.device or _native.Device())

    @property
    def T(self) -> Expr:
        """The axes in reverse order."""
        return self._permuted(range(self.ndim)[::-1])

    def _permuted(self, axes: Sequence[int]) -> Expr:
        return self._rearranged(lambda values: Expr._of(values._now().permuted(axes)), lambda x: x.transpose(axes))

    def astype(self, dtype: DTypeLike) -> Expr:
        """The values in another type. From floating point to an integer it truncates and saturates."""
        return Expr._of(self._now().cast(native_type(dtype)))

    def reshape(self, *shape: Any) -> Expr:
        """The same elements, in row-major order, in another shape. One length may be -1.

        It is a copy where NumPy's is. A view can be written through only if it just adds or drops axes of length 1.
        """
        lengths = np.broadcast_to(False, self.shape).reshape(*shape).shape
        if [n for n in lengths if n != 1] != [n for n in self.shape if n != 1]:
            try:
                return self._rearranged(
                    lambda values: _reshaped(values, lengths), lambda x: x.reshape(lengths, copy=False)
                )
            except ValueError:
                return _detached(_reshaped(_at_once(self), lengths))
        squeezed = self[*(0 if n == 1 else slice(None) for n in self.shape), ...]
        return squeezed[*(None if n == 1 else slice(None) for n in lengths), ...]

    def ravel(self) -> Expr:
        """reshape(-1), but a copy unless the elements lie side by side."""
        return self.reshape(-1)

    def _rearranged(self, rearrange: Callable[[Expr], Expr], in_numpy: Callable[[Any], Any]) -> Expr:
        """What NumPy would give as a view, by `in_numpy`."""
        return self._aliased_by(rearrange(self))

    def _aliased_by(self, view: Viewing) -> Viewing:
        self._aliases = self._aliases or weakref.WeakValueDictionary({id(self): self})
        self._aliases[id(view)] = view
        if isinstance(view, Expr):
            view._aliases = self._aliases
        return view

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Expr:
        """The sum of all the elements, or along axes."""
        return self._reduce(_native.sum, axis, keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Expr:
        """The mean of all the elements, or along axes."""
        return self._reduce(_native.mean, axis, keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Expr:
        """The least of all the elements, or along axes. NaN is passed on."""
        return self._reduce(_native.amin, axis, keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Expr:
        """The greatest of all the elements, or along axes. NaN is passed on."""
        return self._reduce(_native.amax, axis, keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Expr:
        """Whether any element is true, of all or along axes."""
        return (self != 0).sum(axis, keepdims=keepdims) > 0

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Expr:
        """Whether every element is true, of all or along axes."""
        return (self == 0).sum(axis, keepdims=keepdims) == 0

    def _reduce(self, reduction: Callable[..., _native.Expr], axis: Axes, keepdims: bool) -> Expr:
        axes = axes_of(axis, self.ndim)
        value = self._now()
        if len(axes) == self.ndim:
            value = reduction(value)
        else:
            for each in sorted(axes, reverse=True):
                value = reduction(value, each)
        result = Expr._of(value)
        return result[tuple(None if each in axes else slice(None) for each in range(self.ndim))] if keepdims else result

    def copy(self) -> Array:
        """A new array of these values."""
        result = Array._of(_native.View.allocate(self._handle.dtype, self.shape, self.device._handle))
        result._store(_at_once(self)._now())
        return result

    def item(self) -> Any:
        """The only element as a Python number, once the device has computed it."""
        if self.size != 1:
            raise Error(f"item() needs exactly one element, but the shape is {self.shape}; use numpy.asarray")
        return self.__array__().item()

    def tolist(self) -> Any:
        """The values as nested lists of Python numbers."""
        return self.__array__().tolist()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        _refuse_while_recording("reading values on the host")
        if copy is False:
            raise ValueError("the values of an Expr are in no memory yet, so they can't be had without a copy")
        return self.copy().__array__(dtype, copy if isinstance(self, Stored) else True)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if any(map(_is_marked, (*inputs, *keywords.get("out", ())))):
            return NotImplemented
        return self._call_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(self, function: Callable[..., Any], types: Any, inputs: Any, keywords: Any) -> Any:
        return self._call_function(function, inputs, keywords)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            is_numpys = not name.startswith("_") and hasattr(np.ndarray, name)
            advice = "; numpy.asarray(a), which is a copy of the values, has one" if is_numpys else ""
            raise AttributeError(f"Shoal's arrays have no attribute {name!r}{advice}", name=name, obj=self)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "an Expr has no truth value, since it is computed later: choose with shoal.where(condition, a, b), "
            "combine with & and |, or fetch one value with item()"
        )

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __reduce__(self) -> NoReturn:
        raise TypeError("Shoal's arrays can't be pickled, since they belong to a device; pickle numpy.asarray(a)")

    def __format__(self, specification: str) -> str:
        return format(_native.glance(self.item), specification) if specification else str(self)

    def __repr__(self) -> str:
        try:
            computed = self.copy() if self.size <= _MOST_PRINTED and self._can_show_values() else None
        except Error:  # It has no values now: its array has been written, or its loop has ended.
            computed = None
        return f"Expr({_values_or_shape(computed, self.shape, 'Expr(')}, dtype={self.dtype})"

    def __str__(self) -> str:
        return str(_native.glance(self.__array__)) if self._can_show_values() else repr(self)

    def _can_show_values(self) -> bool:
        # To fetch them from a distributed device takes every rank, and often only one prints.
        return not _native.is_recording() and (self._handle.device is None or self._handle.device.ranks == 1)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def _parse(self, key: Any, open_axes: int = 0) -> _subscripts.Subscripts:
        key = tuple(map(unmarked, key)) if type(key) is tuple else unmarked(key)
        return _subscripts.parse(key, self.shape, open_axes, lambda item: lower_beside(item, self))

    def __getitem__(self, key: Any) -> Expr:
        value = self._now()
        new_axes, items, gives_view = self._parse(key, value.open_axes)
        part = Expr._of(value.select(new_axes, items))
        return self._aliased_by(part) if gives_view else part

    def __setitem__(self, key: Any, value: Operand) -> None:
        raise TypeError("an Expr is in no memory, so it can't be written; make an array of it with copy()")

    def __pos__(self) -> Expr:
        return Expr._of(self._now())

    def __neg__(self) -> Expr:
        return apply(_native.negative, self)

    def __invert__(self) -> Expr:
        return apply(_native.invert, self)

    def __abs__(self) -> Expr:
        return apply(_native.abs, self)

    def __pow__(self, exponent: Operand) -> Expr:
        # As in NumPy, these two are exact and quick.
        if type(exponent) in (int, float) and exponent in (2, 0.5) and self.dtype.kind == "f":
            return apply(_native.square if exponent == 2 else _native.sqrt, self)
        return apply(power, self, exponent)

    __rpow__ = _operator(power, reflected=True)
    __add__, __radd__ = _operator(_native.add), _operator(_native.add, reflected=True)
    __sub__, __rsub__ = _operator(_native.subtract), _operator(_native.subtract, reflected=True)
    __mul__, __rmul__ = _operator(_native.multiply), _operator(_native.multiply, reflected=True)
    __truediv__, __rtruediv__ = _operator(_native.divide), _operator(_native.divide, reflected=True)
    __floordiv__, __rfloordiv__ = _operator(_native.floor_divide), _operator(_native.floor_divide, reflected=True)
    __mod__, __rmod__ = _operator(_native.remainder), _operator(_native.remainder, reflected=True)
    __and__ = __rand__ = _operator(_native.bitwise_and)
    __or__ = __ror__ = _operator(_native.bitwise_or)
    __xor__ = __rxor__ = _operator(_native.bitwise_xor)
    __lt__, __le__ = _operator(_native.less), _operator(_native.less_equal)
    __gt__, __ge__ = _operator(_native.greater), _operator(_native.greater_equal)
    __eq__, __ne__ = _operator(_native.equal), _operator(_native.not_equal)  # type: ignore[assignment]

    def _update(self, result: Expr) -> Any:
        """Every name for this expression sees the change, as for a NumPy array. A scalar, as in NumPy, is replaced."""
        if not self.shape:
            return result
        _require_storable(result, self)
        if self._aliases and len(self._aliases) > 1:
            raise TypeError(
                "an Expr is in no memory, so it can't be updated in place while a slice of it, or the whole of which "
                "it is a slice, is in use; make an array of it with copy()"
            )
        self._handle = (result if result.dtype == self.dtype else result.astype(self.dtype))._handle
        return self

    __iadd__, __isub__, __imul__ = _in_place(__add__), _in_place(__sub__), _in_place(__mul__)
    __itruediv__, __ifloordiv__ = _in_place(__truediv__), _in_place(__floordiv__)
    __imod__, __ipow__ = _in_place(__mod__), _in_place(__pow__)
    __iand__, __ior__, __ixor__ = _in_place(__and__), _in_place(__or__), _in_place(__xor__)


class Stored(Expr):
    """Elements in the memory of an array, which it shows as they are at present."""

    __slots__ = ()

    @property
    def _whole(self) -> Array:
        raise NotImplementedError

    def _ghost(self) -> NDArray[Any]:
        raise NotImplementedError

    def _live(self) -> _native.Expr:
        raise NotImplementedError

    def _now(self) -> _native.Expr:
        # Another library may write the memory before the expression is used, and nobody would know.
        if self._whole._handle.is_shared and not _native.is_recording():
            return self.copy()._live()
        return self._live()

    def _rearranged(self, rearrange: Callable[[Expr], Expr], in_numpy: Callable[[Any], Any]) -> Expr:
        return _ReadOnlyView(self, rearrange, in_numpy(self._ghost()))

    def ravel(self) -> Expr:
        """reshape(-1), but a copy unless the elements lie side by side."""
        return self.reshape(-1) if self._ghost().flags.c_contiguous else _detached(_at_once(self).reshape(-1))


class Array(Stored):
    """Elements in the memory of one device, or a live view of some of them. It indexes and assigns as NumPy's do.

    `numpy.array(a)` copies the values to the host, and `numpy.asarray(a)` gives a copy that can't be written.
    `from_dlpack(a)` of NumPy, PyTorch, CuPy or JAX shares the memory.
    """

    __slots__ = ("_writable",)
    _handle: _native.View
    _writable: bool

    @classmethod
    def _of(cls, native: _native.Expr | _native.View, writable: bool = True) -> Self:
        made = super()._of(native)
        made._writable = writable
        return made

    @property
    def _whole(self) -> Array:
        return self

    def _ghost(self) -> NDArray[Any]:
        return _memory.ghost_of(self._handle)

    def _live(self) -> _native.Expr:
        return self._handle.expr()

    @property
    def writable(self) -> bool:
        """False if the memory was lent as read-only, as JAX's always is."""
        return self._writable

    @property
    def T(self) -> Array:
        """A view with the axes in reverse order."""
        return self._permuted(range(self.ndim)[::-1])

    def _permuted(self, axes: Sequence[int]) -> Array:
        return Array._of(self._handle.permuted(axes), self._writable)

    def named(self, name: str) -> Self:
        """Set what messages and reports call the array, and return it."""
        self._handle.rename(str(name))
        return self

    def to(self, device: DeviceLike) -> Array:
        """A copy on that device."""
        with stream_order:
            return Array._of(self._handle.copy_to(native_device(device)))

    def copy(self) -> Array:
        """A new array of the same elements."""
        return self.to(self.device)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    def __getitem__(self, key: Any) -> Any:
        """An Array where NumPy gives a view, and an Expr where it gives a copy or a scalar."""
        new_axes, items, gives_view = self._parse(key)
        view = self._handle.select(new_axes, items)
        part = Array._of(view, self._writable)
        return part if gives_view else Expr._of(part._now())

    def __setitem__(self, key: Any, value: Operand) -> None:
        value = as_element(unmarked(value), self.dtype)
        fill = _masks.as_fill(key, self.shape)
        if fill is not None and np.ndim(value) == 0:
            return self._fill(fill, value)
        if isinstance(value, np.ndarray) and value.dtype not in NATIVE_TYPES and value.dtype.kind in "iuf":
            value = value.astype(self.dtype)
        target = self._target(key)
        # `a[key] += b` ends by assigning the view to itself.
        if not (isinstance(value, Array) and self._writable and target._handle.is_same(value._handle)):
            target._store(lower_beside(_at_once(value), self))

    def _fill(self, fill: _masks.Fill, value: Operand) -> None:
        view = self._target(fill.view_key)
        mask, number, old = lower(*map(_at_once, (fill.mask, value, view)))
        spread = Expr._of(mask)[..., *[None] * fill.axes_after]
        view._store(_native.where(spread._now(), number.cast(old.dtype), old))

    def _target(self, key: Any) -> Array:
        new_axes, items, _ = self._parse(key)
        return Array._of(self._handle.select(new_axes, items), self._writable)

    def _require_writable(self) -> None:
        if not self._writable:
            raise Error(f"the {self.dtype} array of shape {self.shape} is read-only; write to a copy() of it")

    def _store(self, value: _native.Expr, adds: bool = False) -> None:
        self._require_writable()
        caller = _calling_frame()
        with stream_order:
            self._handle.store(value, adds, caller.f_code.co_filename, caller.f_lineno or 0)

    def _update(self, result: Expr) -> Self:
        _require_storable(result, self)
        self._store(result._now())
        return self

    def fill(self, value: Operand) -> None:
        """`a[...] = value`."""
        self[...] = value

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        _refuse_while_recording("reading values on the host")
        if copy is False:
            if not _dlpack.is_host(self._handle.device):
                raise ValueError(f"the array is on {self.device.name}, so NumPy can't have it without a copy")
            return np.asarray(np.from_dlpack(self), dtype, copy=False)
        values = np.empty(self.shape, self.dtype)
        with stream_order:
            self._handle.read(values)
        values.flags.writeable = bool(copy)  # The caller may take it for the array itself, and a write would be lost.
        return np.asarray(values, dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.place_of(self._handle.device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        _refuse_while_recording("lending an array to another library")
        lent = self
        wants_host = dl_device is not None and dl_device[0] == _dlpack.HOST
        if wants_host and copy is not False and not _dlpack.is_host(self._handle.device):
            lent = self.to("cpu")
        elif dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(f"the array is on {self.device.name}; move it with to(device) first")
        elif self.__dlpack_device__()[0] == _dlpack.OPENCL:
            raise BufferError('OpenCL memory has no address to lend; use numpy.asarray, or to("cpu")')
        elif copy:
            lent = dense_copy(self)
        versioned = max_version is not None and max_version[0] >= 1
        with stream_order:
            return _dlpack.lend(lent._handle, stream, versioned, lent._writable, lent is not self)

    def __repr__(self) -> str:
        is_shown = self.size <= _MOST_PRINTED and self._can_show_values()
        described = _values_or_shape(self if is_shown else None, self.shape, "Array(")
        return f"Array({described}, dtype={self.dtype}, device={self.device.name!r})"


class _ReadOnlyView(Stored):
    """An array under another shape, which Shoal's own views can't have."""

    __slots__ = ("_source", "_rearrange", "_numpys")

    def __init__(self, source: Stored, rearrange: Callable[[Expr], Expr], ghost: NDArray[Any]) -> None:
        self._source, self._rearrange, self._numpys = source, rearrange, ghost
        self._handle = self._live()

    @property
    def _whole(self) -> Array:
        return self._source._whole

    def _ghost(self) -> NDArray[Any]:
        return self._numpys

    def _live(self) -> _native.Expr:
        return self._rearrange(_at_once(self._source))._now()

    def __getitem__(self, key: Any) -> Expr:
        new_axes, items, gives_view = self._parse(key)

        def select(values: Expr) -> Expr:
            return Expr._of(values._now().select(new_axes, items))

        def in_numpy(ghost: NDArray[Any]) -> NDArray[Any]:
            parts = key if isinstance(key, tuple) else (key,)
            return ghost[tuple(0 if isinstance(part, Expr) else part for part in parts)]

        if gives_view:
            return self._rearranged(select, in_numpy)
        part = select(_at_once(self))
        return +part.copy() if self._whole._handle.is_shared and not _native.is_recording() else part

    def _update(self, result: Expr) -> NoReturn:
        self.__setitem__(..., result)

    def __setitem__(self, key: Any, value: Operand) -> NoReturn:
        raise TypeError(
            "a reshaped or broadcast array can't be written through; assign to the array itself, as in "
            "a[...] = b.reshape(a.shape)"
        )


def _is_marked(x: object) -> bool:
    return isinstance(x, _native.queue.Marked)


def unmarked(x: Any) -> Any:
    """An array of shoal.numpy's as an Array on the same memory, and anything else as it is."""
    return Array._of(_native.queue.view_of(x), x._writable) if _is_marked(x) else x


def _at_once(operand: Any) -> Any:
    """An operand of a statement that runs before anyone else can write its memory."""
    return Expr._of(operand._live()) if isinstance(operand, Stored) else operand


def _reshaped(values: Expr, shape: tuple[int, ...]) -> Expr:
    return Expr._of(values._now().reshape(shape))


def _detached(values: Expr) -> Expr:
    """What NumPy would give as a copy. While statements are recorded, an expression keeps its values anyway."""
    return +values if _native.is_recording() else values.copy()


def _require_storable(result: Expr, target: Expr) -> None:
    if not np.can_cast(result.dtype, target.dtype, "same_kind"):
        raise TypeError(f"a result of {result.dtype} can't be stored in place in {target.dtype}; use astype")
    if not isinstance(target, Array) and result.shape != target.shape:
        raise ValueError(f"a result of shape {result.shape} can't be stored in place in the shape {target.shape}")


def identity_of(value: object) -> object:
    """What changes if a name is bound anew, or if an expression is updated in place."""
    return value._handle if isinstance(value, Expr) else value


def axes_of(axis: Axes, rank: int) -> Sequence[int]:
    return range(rank) if axis is None else np.lib.array_utils.normalize_axis_tuple(axis, rank)


def _values_or_shape(array: Array | None, shape: tuple[int, ...], prefix: str) -> str:
    if array is None:
        return f"shape={shape}"
    return np.array2string(_native.glance(array.__array__), separator=", ", prefix=prefix)


def dense_copy(array: Array) -> Array:
    result = Array._of(_native.View.allocate_dense(array._handle.dtype, array.shape, array._handle.device))
    result._store(array._live())
    return result


def apply(operation: Callable[..., _native.Expr], *operands: Operand) -> Expr:
    result = operation(*lower(*operands))
    # Only plain numbers and indices take the type of what they meet. Once a mask is among them, they are an array.
    return Expr._of(result.cast(result.dtype) if result.is_weak and result.device is not None else result)


def lower(*operands: Operand) -> list[_native.Expr]:
    """The operands as they are now. Those that are not Shoal's are copied to the device of the others."""
    return [each._now() if isinstance(each, Expr) else _lower_foreign(each, operands) for each in operands]


def lower_beside(operand: Operand, array: Expr) -> _native.Expr:
    return operand._now() if isinstance(operand, Expr) else _lower_foreign(operand, (array,))


def _lower_foreign(operand: Any, beside: Sequence[Operand]) -> _native.Expr:
    if _is_marked(operand):
        return unmarked(operand)._now()
    if isinstance(operand, (np.generic, np.ndarray)) and operand.ndim == 0 and operand.dtype.kind in "biuf":
        number = _lower_foreign(operand.item(), ())
        dtype = (
            np.result_type(operand.dtype, np.int32)
            if operand.dtype.kind in "iu" and operand.itemsize > 2
            else operand.dtype
        )
        return number.cast(NATIVE_TYPES[dtype]) if dtype in NATIVE_TYPES else number
    if isinstance(operand, bool):
        return _native.Expr.of_bool(operand)
    if isinstance(operand, int) and -(2**63) <= operand < 2**63:
        return _native.Expr.of_int(operand)
    if isinstance(operand, (int, float)):
        return _native.Expr.of_float(float(operand))

    if not isinstance(operand, (list, tuple, range)):
        if not (hasattr(operand, "__dlpack__") or hasattr(operand, "__array__")):
            raise TypeError(f"an operand is a number or an array, not {type(operand).__name__}")
        if _native.is_recording() and np.size(operand) > 0:
            raise Error(
                f"a recorded statement uses an array of shape {tuple(operand.shape)} that is not Shoal's,"
                " so it would miss any later change to it; wrap it with shoal.asarray before the step, or make "
                "it with shoal.zeros"
            )
    homes = (each._handle.device for each in beside if isinstance(each, Expr))
    device = next(filter(None, homes), None) or _native.Device()
    if hasattr(operand, "__dlpack__") and not isinstance(operand, np.ndarray):
        view, _ = _dlpack.borrow(operand, _dlpack.home_of(operand, device))
        return Array._of(view).to(Device._of(device))._live()
    values = agreed(np.asarray(unmasked(operand), order="C"), device)
    with stream_order:
        return _native.View.constant(values, native_type(values.dtype), values.shape, device).expr()


def _refuse_while_recording(what: str) -> None:
    if _native.is_recording():
        raise Error(
            f"{what} can't be done in a compiled step or a loop, which records statements and runs none; move it "
            "outside, or use Shoal's arrays and functions alone"
        )


def _calling_frame() -> FrameType:
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return frame
