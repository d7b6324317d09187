"""The methods and attributes of ndarray, and the protocols by which other libraries take an array."""

import functools
import math
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy
from numpy.typing import NDArray

from .. import _queue as q
from .._installed import is_installed
from . import _creation, _views
from ._attributes import Flags, Flat
from ._fallback import VERSIONS, in_numpy, on_host, or_else
from ._kinds import Complex, Emulated, Narrow, carrier_of, give, host_view, is_traced, operand, ours, require, steps_of
from ._selection import Selection
from ._ufuncs import array_ufunc, ufunc_like

# a.sum(...) is numpy.sum(a, ...).
_AS_FUNCTIONS = """all any argmax argmin clip cumsum diagonal dot max mean min nonzero prod ravel repeat round squeeze
    std sum swapaxes take trace var""".split()
_READING = "argpartition argsort dump dumps item tobytes tofile tolist __contains__".split()
_OTHERS = "byteswap choose compress cumprod getfield partition put searchsorted setfield sort view".split()
_PRINTING = ("__format__", "__repr__", "__str__")
_OF_SCALARS = "as_integer_ratio bit_count hex is_integer __hash__ __round__ __trunc__".split()
_LONGEST_UNPACKED = 64


def _numpys(name: str) -> Callable[..., Any]:
    """The method of NumPy's array or scalar."""

    def method(a: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(a, name)(*args, **kwargs)

    method.__name__ = method.__qualname__ = name
    method.__doc__ = getattr(numpy.ndarray, name, method).__doc__
    return method


def _on_host(name: str, reads_only: bool) -> Callable[..., Any]:
    method = _numpys(name)
    return functools.wraps(method)(lambda *args, **kwargs: on_host(method, args, kwargs, reads_only))


def _printing(method: Callable[..., str]) -> Callable[..., str]:
    """It may show values that a gradient follows."""
    return lambda *args: q.glance(lambda: method(*args))


def _one_or_many(items: tuple[Any, ...]) -> Any:
    return items[0] if len(items) == 1 else items


def _reshape(a: Any, *shape: Any, **options: Any) -> Any:
    require(shape)
    return _views.reshape(a, _one_or_many(shape), **options)


def _transpose(a: Any, *axes: Any) -> Any:
    return _views.transpose(a, _one_or_many(axes) if axes else None)


def _copy(a: Any, order: str = "C") -> Any:
    return a if type(a) is q.Scalar else _creation.copy(a, order)


def _flatten(a: Any, order: str = "C") -> Any:
    a = _views.viewable(a)
    return _views.ravel(a.copy()) if order == "C" else _views.ravel(_creation.copy(a, order), "K")


def _astype(a: Any, dtype: Any, *, copy: bool = True) -> Any:
    return _creation.astype(a, dtype, copy=copy)


def _fill(a: Any, value: Any) -> None:
    require(type(a) is not q.Scalar and not getattr(operand(value), "shape", ()))
    a[...] = value


def _conjugate(a: Any) -> Any:
    return ufunc_like(numpy.conjugate)(a) if a.dtype.kind == "c" else a


def _iterate(a: Any) -> Iterator[Any]:
    if not a.shape:
        raise TypeError("iteration over a 0-d array")
    if a.ndim == 1 and len(a) > _LONGEST_UNPACKED and not is_traced():
        bool(a[0])  # One wait is cheaper than a statement for each element.
    return map(a.__getitem__, range(len(a)))


def _array(a: Any, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    if type(a) is q.Scalar:
        return numpy.array(a._value(), dtype)
    return numpy.array(host_view(a, not copy), dtype, copy=copy)


def _array_function(a: Any, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
    # A library that calls NumPy goes on to treat the result as NumPy's, in its compiled code too.
    if is_installed(sys._getframe(1).f_code.co_filename) and not is_traced():
        return in_numpy(function, args, kwargs)
    return VERSIONS[function](*args, **kwargs) if function in VERSIONS else on_host(function, args, kwargs)


def _array_namespace(a: Any, /, *, api_version: str | None = None) -> Any:
    numpy.empty(0).__array_namespace__(api_version=api_version)  # type: ignore[arg-type]
    return sys.modules[__package__]


def _to_device(a: Any, device: Any, /, *, stream: Any = None) -> Any:
    numpy.empty(0).to_device(device, stream=stream)
    return a


def _pickled(a: Any, protocol: Any = None) -> Any:
    """As NumPy's own array, so that the file can be read where there is no Shoal."""
    return (a._value() if type(a) is q.Scalar else host_view(a).copy("K")).__reduce__()


def _packed(a: Any) -> NDArray[Any]:
    """The view on the host, with its bytes where NumPy would have them."""
    if isinstance(a, Narrow):
        a._pack()
    return _array(a)


def _pinned(a: Any) -> NDArray[Any]:
    """The view on the host, for one who keeps only its address. It stays current for as long as `a` lives."""
    if id(a) not in _pins:
        _pins[id(a)] = _packed(a)
        weakref.finalize(a, _pins.pop, id(a))
    return _pins[id(a)]


_pins: dict[int, NDArray[Any]] = {}


def _narrow_interface(a: Narrow) -> dict[str, Any]:
    """NumPy prefers this to __array__, so it names an owner of the memory where an address would pin that for good."""
    view, packing = a._host(True), a._packing
    whole = host_view(packing.whole, a._carrier._writable).ravel("K") if packing.memory is None else packing.memory
    offset = view.__array_interface__["data"][0] - whole.__array_interface__["data"][0] if view.size else 0
    owner = whole.data if view.flags.writeable else whole.data.toreadonly()
    return view.__array_interface__ | {"data": owner, "offset": offset, "strides": view.strides}


def _for_dlpack(a: Any) -> Any:
    if type(a) is q.Marked and q.device().name.startswith(("cuda", "opencl")):
        return q.unmarked(a)
    return _packed(a)


def _dlpack(a: Any, /, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: Any = None) -> Any:
    return _for_dlpack(a).__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)


def _setflags(a: Any, write: bool | None = None) -> None:
    if write is not None:
        a.flags.writeable = write


def _become(a: Any, other: Any) -> None:
    a, other = ours(a), ours(other)
    if isinstance(a, q.Marked):
        a._become(other)
    else:
        type(a).__init__(a, other._carrier, *(() if isinstance(a, Complex) else (a.dtype, other._packing)))


def _set_shape(a: Any, shape: Any) -> None:
    view = a.reshape(shape)
    if a.size and not q.same_store(carrier_of(ours(a)), carrier_of(ours(view))):
        raise AttributeError("Incompatible shape for in-place modification. Use `.reshape()` to make a copy.")
    _become(a, view)


def _resize(a: Any, *shape: Any, refcheck: bool = True) -> None:
    resized = host_view(a).copy("K")
    resized.resize(*shape, refcheck=False)
    if resized.size == a.size and a.flags.c_contiguous:
        _set_shape(a, resized.shape)
    else:
        _become(a, _creation.array(resized))


def _set_flat(a: Any, values: Any) -> None:
    host_view(a, True).flat = values  # type: ignore[misc]


def _part(name: str) -> property:
    read = VERSIONS[getattr(numpy, name)]

    def write(a: Any, value: Any) -> None:
        if name == "imag" and a.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        read(a)[...] = value

    return property(read, write)


class _Unsized(AttributeError, TypeError):
    """So that both hasattr() and len() treat a queued scalar as they do NumPy's."""


def _no_length(a: Any) -> NoReturn:
    raise _Unsized(f"object of type 'numpy.{a.dtype}' has no len()")


def _members() -> dict[str, Any]:
    compiled: dict[str, Any] = {
        "reshape": _reshape,
        "transpose": _transpose,
        "flatten": _flatten,
        "astype": _astype,
        "fill": _fill,
    }
    return {
        **{name: VERSIONS[getattr(numpy, name)] for name in _AS_FUNCTIONS},
        **{name: _on_host(name, True) for name in _READING},
        **{name: _printing(_on_host(name, True)) for name in _PRINTING},
        **{name: _on_host(name, False) for name in _OTHERS},
        **{name: or_else(method, _numpys(name)) for name, method in compiled.items()},
        "_copy": or_else(_copy, _numpys("copy")),
        "conj": _conjugate,
        "conjugate": _conjugate,
        "resize": _resize,
        "setflags": _setflags,
        "to_device": _to_device,
        "base": None,
        "device": "cpu",
        "ctypes": property(lambda a: _pinned(a).ctypes),
        # A buffer, but no memoryview: netCDF4 takes whatever has one for NumPy's own array.
        "data": property(_packed),
        "flags": property(Flags),
        "flat": property(Flat, _set_flat),
        "imag": _part("imag"),
        "real": _part("real"),
        "itemsize": property(lambda a: a.dtype.itemsize),
        "nbytes": property(lambda a: a.size * a.dtype.itemsize),
        "mT": property(VERSIONS[numpy.matrix_transpose]),
        "__array__": _array,
        "__array_function__": _array_function,
        "__array_namespace__": _array_namespace,
        "_array_ufunc": array_ufunc,
        "__complex__": _on_host("__complex__", True),
        "__copy__": lambda a: a._copy("K"),
        "__deepcopy__": lambda a, memo: a._copy("K"),
        "__dlpack__": _dlpack,
        "__dlpack_device__": lambda a: _for_dlpack(a).__dlpack_device__(),
        "__hash__": None,
        "__iter__": _iterate,
        "__reduce__": _pickled,
        "__reduce_ex__": _pickled,
    }


give(q.Marked, _members() | {"__array_interface__": property(lambda a: _pinned(a).__array_interface__)})
give(Emulated, _members())
give(
    Emulated,
    {
        "__array_ufunc__": array_ufunc,
        "copy": Emulated._copy,  # type: ignore[attr-defined]
        "strides": property(lambda a: tuple(step * a.dtype.itemsize for step in steps_of(ours(a)))),
        "T": property(VERSIONS[numpy.transpose]),
    },
)
give(Narrow, {"__array_interface__": property(_narrow_interface)})
for _kind in (q.Marked, Complex, Narrow, Selection):
    give(_kind, {"shape": property(_kind.shape.__get__, _set_shape)})
give(
    q.Scalar,
    {
        **{name: _on_host(name, True) for name in _OF_SCALARS},
        "__complex__": lambda a: complex(a._value()),
        "__conform__": lambda a, protocol: a._value(),  # Or sqlite3 would store its bytes.
        "__floor__": lambda a: math.floor(a._value()),
        "__ceil__": lambda a: math.ceil(a._value()),
        "__iter__": None,
        "__len__": property(_no_length),
    },
)
