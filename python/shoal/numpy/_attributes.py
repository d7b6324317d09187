"""What `a.flags` and `a.flat` give."""

from collections.abc import Iterator
from typing import Any

from . import _views
from ._fallback import on_host
from ._kinds import Complex, carrier_of, host_view, ours, steps_of


class Flags:
    """Those of NumPy's flags that say how the elements lie, and whether they may be written."""

    __slots__ = ("_array",)
    aligned, writebackifcopy = True, False
    _LETTERS = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable", "A": "aligned", "O": "owndata"}

    def __init__(self, array: Any) -> None:
        self._array = ours(array)

    @property
    def c_contiguous(self) -> bool:
        return _views.is_dense(self._array.shape, steps_of(self._array))

    @property
    def f_contiguous(self) -> bool:
        return _views.is_dense(self._array.shape[::-1], steps_of(self._array)[::-1])

    @property
    def forc(self) -> bool:
        return self.c_contiguous or self.f_contiguous

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    contiguous, fortran, owndata = c_contiguous, f_contiguous, forc

    @property
    def writeable(self) -> bool:
        return carrier_of(self._array)._writable

    @writeable.setter
    def writeable(self, value: bool) -> None:
        carrier_of(self._array)._writable = bool(value)
        if isinstance(self._array, Complex):
            self._array._imag = None

    def __getitem__(self, name: str) -> bool:
        return getattr(self, self._LETTERS.get(name, name.lower()))

    def __setitem__(self, name: str, value: bool) -> None:
        setattr(self, self._LETTERS.get(name, name.lower()), value)

    def __eq__(self, other: Any) -> bool:
        return all(self[letter] == other[letter] for letter in "CFW")

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {getattr(self, name)}\n" for name in self._LETTERS.values())


class Flat:
    """NumPy's flat iterator, which takes Shoal's arrays as keys. It waits only once it is used."""

    __slots__ = ("_array", "_iterator")

    def __init__(self, array: Any) -> None:
        self._array = array
        self._iterator: Any = None

    def _numpys(self) -> Any:
        if self._iterator is None:
            self._iterator = host_view(self._array, True).flat
        return self._iterator

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int and self._array.flags.c_contiguous and self._array.ndim:
            return self._array.ravel()[key]
        return on_host(lambda a, key: a.flat[key], (self._array, key), {}, True)

    def __setitem__(self, key: Any, value: Any) -> None:
        on_host(lambda a, key, value: a.flat.__setitem__(key, value), (self._array, key, value), {})

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> Iterator[Any]:
        return self._numpys()

    def __next__(self) -> Any:
        return next(self._numpys())

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        return self._numpys().__array__(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._numpys(), name)


for _name in ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"):
    setattr(Flat, _name, lambda self, other, name=_name: getattr(self._array.ravel(), name)(other))
