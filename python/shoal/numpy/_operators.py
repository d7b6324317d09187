"""The operators, where the queue has declined them, and all of them for the arrays that are written in Python."""

import operator
from collections.abc import Callable
from typing import Any

import numpy

from .. import _queue as q
from ._elementwise import compute, compute_into, power
from ._fallback import on_host
from ._kinds import REFUSALS, Complex, Declined, Deferred, Emulated, Narrow, give, ours, require
from ._products import matmul
from ._small import has_complex, on_small
from ._subscripts import get_item, get_of_complex, get_of_narrow, set_item, set_of_complex, set_of_narrow

_ARITHMETIC = {
    "add": numpy.add,
    "sub": numpy.subtract,
    "mul": numpy.multiply,
    "truediv": numpy.divide,
    "floordiv": numpy.floor_divide,
    "mod": numpy.remainder,
    "pow": numpy.power,
    "matmul": numpy.matmul,
    "lshift": numpy.left_shift,
    "rshift": numpy.right_shift,
    "and": numpy.bitwise_and,
    "or": numpy.bitwise_or,
    "xor": numpy.bitwise_xor,
}
_OTHERS = {
    "lt": numpy.less,
    "le": numpy.less_equal,
    "gt": numpy.greater,
    "ge": numpy.greater_equal,
    "eq": numpy.equal,
    "ne": numpy.not_equal,
    "neg": numpy.negative,
    "pos": numpy.positive,
    "abs": numpy.absolute,
    "invert": numpy.invert,
}
_UFUNCS: dict[str, Any] = _ARITHMETIC | _OTHERS
_IN_PLACE: dict[str, Any] = {f"i{name}": ufunc for name, ufunc in _ARITHMETIC.items() if name != "matmul"}
_WRITING = {*_IN_PLACE, "imatmul"}
_CONVERSIONS = {"bool": bool, "float": float, "int": int, "complex": complex}
_PYTHONS: dict[str, Any] = {
    **{name: getattr(operator, f"__{name}__") for name in (*_UFUNCS, *_WRITING)},
    **_CONVERSIONS,
    "divmod": divmod,
}


def _compiled(name: str, operands: tuple[Any, ...]) -> Any:
    kinds = set(map(type, operands))
    require(q.Scalar not in kinds or kinds.isdisjoint((list, tuple)))  # A scalar repeats a list.
    if name == "pow":
        return power(*operands)
    if name == "matmul":
        require(not q.raises())
        return matmul(*operands)
    if name in _UFUNCS:
        return compute(_UFUNCS[name], *operands)
    if name in _IN_PLACE:
        return compute_into(_IN_PLACE[name], operands, operands[0])
    raise Declined


def operate(name: str, *operands: Any) -> Any:
    first = operands[0]
    is_writable = name not in _WRITING or type(first) is Complex
    if has_complex(operands) and is_writable and (result := on_small(_PYTHONS[name], operands)) is not NotImplemented:
        return result
    try:
        return _compiled(name, operands)
    except REFUSALS:
        pass
    return on_host(_PYTHONS[name], operands, {}, reads_only=name not in _WRITING)


def _method(name: str) -> Callable[..., Any]:
    function = _PYTHONS[name]

    def method(*operands: Any) -> Any:
        result = on_small(function, operands) if type(operands[0]) is Complex else NotImplemented
        return operate(name, *operands) if result is NotImplemented else result

    return method


def _reflected(name: str) -> Callable[..., Any]:
    return lambda self, other: operate(name, other, self)


def _length(a: Any) -> int:
    return (
        len(ours(a))
        if isinstance(a, Deferred)
        else len(a._held if type(a) is Complex and a._real is None else a._carrier)
    )


def _index(a: Any) -> int:
    if a.dtype.kind not in "iu" or a.ndim:  # Much code tries this on any object, so a refusal must not wait.
        raise TypeError("only integer scalar arrays can be converted to a scalar index")
    return int(a)


def _members() -> dict[str, Any]:
    members = {f"__{name}__": _method(name) for name in _PYTHONS}
    members |= {f"__r{name}__": _reflected(name) for name in (*_ARITHMETIC, "divmod")}
    return members | {"__getitem__": get_item, "__setitem__": set_item, "__len__": _length, "__index__": _index}


give(Emulated, _members())
give(Narrow, {"__getitem__": get_of_narrow, "__setitem__": set_of_narrow})
give(Complex, {"__getitem__": get_of_complex, "__setitem__": set_of_complex})
give(q.Marked, {"_operator": staticmethod(operate), "_getitem": get_item, "_setitem": set_item})
