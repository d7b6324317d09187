"""Slicing, broadcasting and overlap, with NumPy itself as the judge."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import shoal
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.typing import NDArray

shapes = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=5)
filled_shapes = hnp.array_shapes(min_dims=1, max_dims=3, min_side=1, max_side=5)
dtypes = st.sampled_from([np.bool_, np.int32, np.int64, np.float32, np.float64])
bounds = st.none() | st.integers(-8, 8)
any_slices = st.builds(slice, bounds, bounds, bounds.filter(lambda step: step != 0))
compiled_examples = settings(max_examples=max(settings().max_examples // 25, 1))


def numbered(shape: tuple[int, ...], dtype: Any = np.float64) -> NDArray[Any]:
    return np.arange(math.prod(shape)).reshape(shape).astype(dtype)


def basic_keys(shape: tuple[int, ...]) -> st.SearchStrategy[Any]:
    overshooting = st.lists(any_slices, max_size=len(shape)).map(tuple)
    with_new_axes = hnp.basic_indices(shape, max_dims=4, allow_newaxis=True)
    return overshooting | with_new_axes.filter(lambda key: len(shape) + str(key).count("None") <= 5)


@st.composite
def windows(draw: st.DrawFn, shape: tuple[int, ...], lengths: list[int]) -> tuple[slice, ...]:
    """Slices that take `lengths` from `shape`, at any offset and stride and in either direction."""
    key = []
    for room, length in zip(shape, lengths, strict=True):
        step = draw(st.integers(1, max((room - 1) // max(length - 1, 1), 1)))
        first = draw(st.integers(0, room - 1 - step * (length - 1)))
        last = first + step * (length - 1)
        backwards = slice(last, first - 1 if first > 0 else None, -step)
        key.append(backwards if draw(st.booleans()) else slice(first, last + 1, step))
    return tuple(key)


@st.composite
def equal_windows(draw: st.DrawFn, shape: tuple[int, ...], count: int) -> list[tuple[slice, ...]]:
    lengths = [draw(st.integers(1, room)) for room in shape]
    return [draw(windows(shape, lengths)) for _ in range(count)]


def assert_same(ours: Any, theirs: Any) -> None:
    np.testing.assert_array_equal(np.asarray(ours), np.asarray(theirs), strict=True)


@given(st.data(), shapes, st.booleans())
def test_slices_of_slices(data: st.DataObject, shape: tuple[int, ...], lazy: bool) -> None:
    theirs = numbered(shape)
    ours: Any = shoal.asarray(theirs, copy=True)
    ours = ours * 1 if lazy else ours
    for _ in range(2):
        key = data.draw(basic_keys(theirs.shape))
        ours, theirs = ours[key], theirs[key]
        assert_same(ours, theirs)
        assert isinstance(ours, shoal.Array) == (isinstance(theirs, np.ndarray) and not lazy)
        if not isinstance(theirs, np.ndarray):
            break


@given(st.data(), shapes, dtypes)
def test_assignment_broadcasts(data: st.DataObject, shape: tuple[int, ...], dtype: Any) -> None:
    theirs = numbered(shape, dtype)
    ours = shoal.asarray(theirs, copy=True)
    key = data.draw(basic_keys(shape))
    target = np.shape(theirs[key])
    lengths = [data.draw(st.sampled_from([1, length])) for length in target[data.draw(st.integers(0, len(target))) :]]
    value = numbered(tuple(lengths)) * -1.5
    ours[key] = shoal.asarray(value) if data.draw(st.booleans()) else value
    theirs[key] = value
    assert_same(ours, theirs)


ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod]
OPERATIONS = [*ARITHMETIC, operator.lt, operator.ge, operator.eq, operator.ne, np.minimum, np.maximum, np.logical_and]


@given(st.data(), hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=5, min_side=0), st.sampled_from(OPERATIONS))
def test_operands_broadcast_and_promote(data: st.DataObject, pair: Any, operation: Callable[..., Any]) -> None:
    first, second = data.draw(dtypes), data.draw(dtypes.filter(lambda dtype: dtype != np.bool_))
    a: Any = data.draw(hnp.arrays(np.int8, pair.input_shapes[0])).astype(first)
    b: Any = data.draw(hnp.arrays(np.int8, pair.input_shapes[1])).astype(second)
    if data.draw(st.booleans()):
        a, b = b, a
    with np.errstate(all="ignore"):
        theirs = operation(a, b)
    assert_same(operation(shoal.asarray(a), shoal.asarray(b)), theirs)
    assert_same(operation(a, shoal.asarray(b)), theirs)


@given(dtypes, st.sampled_from([3, -0.1, np.float64(0.1), np.float32(0.1), np.int32(7)]), st.sampled_from(ARITHMETIC))
def test_numbers_promote(dtype: Any, number: Any, operation: Callable[..., Any]) -> None:
    values = np.arange(1, 5).astype(dtype)
    assert_same(operation(shoal.asarray(values), number), operation(values, number))
    assert_same(operation(number, shoal.asarray(values)), operation(number, values))


def check_overlap(data: st.DataObject, shape: tuple[int, ...], device: str) -> None:
    """Two statements on windows of one array, or of separate wraps of one piece of memory."""
    theirs, memory = numbered(shape), numbered(shape)
    keys = data.draw(equal_windows(shape, 3))
    apart = not device.startswith("cuda") and data.draw(st.booleans())
    whole = shoal.asarray(memory, device, copy=None if apart else data.draw(st.sampled_from([None, True])))
    views = [shoal.asarray(memory[key], device) if apart else whole[key] for key in keys]

    def step(a: Any, b: Any, c: Any) -> None:
        a[...] = b - c / 2
        c += a

    steps = data.draw(st.integers(1, 3))
    if data.draw(st.booleans()):
        shoal.compile(lambda: step(*views), tune=False).run(steps)
    else:
        for _ in range(steps):
            step(*views)
    for _ in range(steps):
        step(*(theirs[key] for key in keys))
    assert_same(whole, theirs)


@given(st.data(), filled_shapes)
def test_overlap(data: st.DataObject, shape: tuple[int, ...]) -> None:
    check_overlap(data, shape, "reference")


@compiled_examples
@given(st.data(), hnp.array_shapes(max_dims=2, min_side=9, max_side=70))
def test_overlap_in_kernels(device: str, data: st.DataObject, shape: tuple[int, ...]) -> None:
    check_overlap(data, shape, device)


@compiled_examples
@given(st.data(), filled_shapes)
def test_slices_in_kernels(device: str, data: st.DataObject, shape: tuple[int, ...]) -> None:
    theirs = numbered(shape)
    ours = shoal.asarray(theirs, device, copy=True)
    key = data.draw(basic_keys(shape))
    ours[key] += 2 * ours[key]
    theirs[key] += 2 * theirs[key]
    assert_same(ours, theirs)


@given(st.data(), filled_shapes, st.sampled_from([np.asarray, np.ndarray.tolist, shoal.asarray]))
def test_arrays_of_positions(data: st.DataObject, shape: tuple[int, ...], convert: Callable[..., Any]) -> None:
    def items(length: int) -> st.SearchStrategy[Any]:
        inside = st.integers(-length, length - 1)
        return inside | any_slices | hnp.arrays(np.int32, st.sampled_from([(2,), (3, 1)]), elements=inside)

    key = [data.draw(items(length)) for length in shape]
    if data.draw(st.booleans()):
        key.insert(data.draw(st.integers(0, len(key))), None)
    our_key = tuple(convert(item) if isinstance(item, np.ndarray) else item for item in key)
    theirs = numbered(shape)
    ours = shoal.asarray(theirs, copy=True)
    assert_same(ours[our_key], theirs[tuple(key)])
    assert_same((ours + 1)[our_key], theirs[tuple(key)] + 1)
    for array, at in ((ours, our_key), (theirs, tuple(key))):
        array[at] += 100
        np.add.at(array, at, 0.5)  # type: ignore[arg-type]
    assert_same(ours, theirs)


@given(st.data(), filled_shapes, st.sampled_from([np.sum, np.mean, np.min, np.max]), st.booleans())
def test_reductions(data: st.DataObject, shape: tuple[int, ...], reduce: Callable[..., Any], keepdims: bool) -> None:
    axis = data.draw(st.none() | hnp.valid_tuple_axes(len(shape), min_size=1))
    values = numbered(shape, data.draw(dtypes))
    ours, theirs = (reduce(array, axis, keepdims=keepdims) for array in (shoal.asarray(values), values))
    assert isinstance(ours, shoal.Expr)
    np.testing.assert_allclose(np.asarray(ours), theirs, rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    "formula",
    [
        "np.roll(a, 1, 0) - np.roll(a, -7, axis=-1) + np.roll(a, (1, 2), (0, 1)) + np.roll(a[0], 2)",
        "np.diff(a**2, 2) + np.diff(a, axis=0)[0, 2:]",
        "np.where((a > 3) & ~(a == 5), np.sqrt(a), -abs(a)) + np.clip(a, 2, 9)",
        "np.concatenate([a.T, np.zeros_like(a).T, a[:1].T], axis=1)",
        "np.exp(-a) + np.arctan2(a, 2) + np.tanh(a) + a**1.5 + 2**a + a**0.5",
        "np.stack([a, 2 * a, np.ones_like(a), np.full_like(a, 7), np.ones((3, 4))], axis=-2)",
        "np.stack([np.any(a > 8, axis=1), (a > 0).all(1), np.all(a, -1), np.any(a[:, :0], 1), a[:, :0].all(1)])",
        "np.sign(a - 5) + np.sign(np.where(a == 2, np.nan, a)) * np.flip(a) + np.flip(a, -1) + np.clip(a, max=7)",
        "(a.astype(np.int32) ** 3 ^ 5 | 2) // [1, 2, 3, 4]",
    ],
)
def test_functions_of_numpy_stay_lazy(formula: str) -> None:
    values = numbered((3, 4))
    ours = eval(formula, {"np": np, "a": shoal.asarray(values)})
    assert isinstance(ours, shoal.Expr)
    np.testing.assert_allclose(np.asarray(ours), eval(formula, {"np": np, "a": values}), rtol=1e-14, strict=True)


def test_other_functions_of_numpy_get_a_copy_that_they_cannot_write() -> None:
    a = shoal.asarray([[3.0, 1.0], [4.0, 2.0]])
    assert np.median(a) == 2.5
    assert np.allclose(np.cbrt(a) ** 3, a)
    with pytest.raises(ValueError, match="read-only"):
        np.copyto(a, 0)  # type: ignore[arg-type]


def test_small_results_show_their_values() -> None:
    a = shoal.asarray([[1.5, 2.25]])
    doubled = 2 * a
    assert (repr(doubled), repr(a.sum())) == ("Expr([[3. , 4.5]], dtype=float64)", "Expr(3.75, dtype=float64)")
    assert (doubled.tolist(), round(a.sum()), round(a[0, 1], 1)) == ([[3, 4.5]], 4, 2.2)
    a += 1
    assert repr(doubled) == "Expr(shape=(1, 2), dtype=float64)"


def test_masks_assign_and_out_writes() -> None:
    theirs = numbered((3, 4), np.int64) + 2**60
    ours: Any = shoal.asarray(theirs, copy=True)
    for a in (ours, theirs):
        a[a % 3 == 0] = 7.0
        a[np.eye(3, 4, dtype=bool)] = -1
        np.maximum(a, 0, out=a)
        a[0, :2] = np.array([200, 3], np.uint8)
        a[1] += range(4)
    assert_same(ours, theirs)
    assert (str(ours), str(ours[0, 0]), f"{ours.min():03}") == (str(theirs), "200", "000")


@given(st.data(), filled_shapes, st.sampled_from([np.asarray, np.ndarray.tolist, shoal.asarray]))
def test_masks(data: st.DataObject, shape: tuple[int, ...], convert: Callable[..., Any]) -> None:
    first = data.draw(st.integers(0, len(shape) - 1))
    end = data.draw(st.integers(first + 1, len(shape)))
    mask = data.draw(hnp.arrays(np.bool_, shape[first:end]))
    before, after = ([data.draw(any_slices | st.integers(-n, n - 1)) for n in s] for s in (shape[:first], shape[end:]))
    spellings: list[Any] = [(before, after), ([...], after), (before, []), (before, [None, ...])]
    before, after = data.draw(st.sampled_from(spellings))
    their_key, our_key = (*before, mask, *after), (*before, convert(mask), *after)
    theirs = numbered(shape)
    ours = shoal.asarray(theirs, copy=True)
    assert_same(ours[our_key], theirs[their_key])
    for array, key in ((ours, our_key), (theirs, their_key)):
        array[key] += 2 * array[key]
    assert_same(ours, theirs)
    wrapped_key = (*before, shoal.asarray(mask), *after)
    shoal.compile(lambda: ours.__setitem__(wrapped_key, -1)).run()
    theirs[their_key] = -1
    assert_same(ours, theirs)


def check_reshape(data: st.DataObject, shape: tuple[int, ...], device: str) -> None:
    theirs: Any = numbered(shape)
    ours: Any = shoal.asarray(theirs, device, copy=True)
    key = data.draw(st.lists(any_slices, max_size=len(shape)).map(lambda slices: (*slices, ...)))
    *others, last = data.draw(st.permutations((*theirs[key].shape, 1)))
    lengths = data.draw(st.sampled_from([(*others, last), (math.prod(others), last), (-1,)]))
    kept = [(a[key].reshape(lengths), a[key].ravel(), a[key].reshape(lengths).T.ravel()) for a in (ours, theirs)]
    for array in (ours, theirs):
        array += 1
    for our_view, their_view in zip(*kept, strict=True):
        assert_same(our_view.T[::-1], their_view.T[::-1])
        assert_same(np.ravel(our_view * 2), their_view.ravel() * 2)
        assert np.shares_memory(our_view, ours) == np.shares_memory(their_view, theirs)


@given(st.data(), shapes)
def test_reshape_is_a_view_or_a_copy_as_in_numpy(data: st.DataObject, shape: tuple[int, ...]) -> None:
    check_reshape(data, shape, "reference")


@settings(max_examples=3)
@given(st.data(), hnp.array_shapes(min_dims=2, max_dims=2, min_side=9, max_side=70))
def test_reshape_in_kernels(device: str, data: st.DataObject, shape: tuple[int, ...]) -> None:
    check_reshape(data, shape, device)


def test_a_reshape_that_only_moves_axes_of_length_one_can_be_written() -> None:
    a = shoal.zeros((1, 3))
    a.reshape(3, 1, 1)[1] = 5
    assert_same(a, np.array([[0.0, 5.0, 0.0]]))


@given(st.data(), filled_shapes, st.sampled_from(["wrap", "edge", "symmetric", "reflect", "constant"]))
def test_numpys_pad_stays_lazy(data: st.DataObject, shape: tuple[int, ...], mode: Any) -> None:
    widths = data.draw(st.just(1) | st.tuples(*(st.tuples(st.integers(0, n), st.integers(0, 3 * n)) for n in shape)))
    keywords: Any = {"constant_values": data.draw(st.sampled_from([-2, (1, 2)]))} if mode == "constant" else {}
    ours, theirs = (np.pad(a, widths, mode, **keywords) for a in (shoal.asarray(numbered(shape)), numbered(shape)))
    assert isinstance(ours, shoal.Expr)
    assert_same(ours, theirs)


@pytest.mark.parametrize("mode", ["wrap", "edge", "symmetric", "constant"])
def test_boundaries_are_numpys_paddings(mode: Any) -> None:
    values = numbered((3, 4))
    wrappers = {"wrap": shoal.periodic, "edge": shoal.clamped, "symmetric": shoal.mirrored}
    wrapped = wrappers[mode](shoal.asarray(values)) if mode in wrappers else shoal.padded(shoal.asarray(values), 0)
    assert_same(shoal.shift(shoal.shift(wrapped, 0, -2), 1, 1), np.pad(values, 2, mode)[:3, 3:7])
    assert_same(wrapped[[-2, 4], 0], np.pad(values, 2, mode)[[0, 6], 2])


@pytest.mark.parametrize(
    ("statement", "error", "words"),
    [
        ("a[3]", IndexError, "index 3 is outside axis 0, which has length 3"),
        ("a[:, [0, -5]] = 1", IndexError, "index -5 is outside axis 1"),
        ("a[0, 0, 0]", IndexError, "too many"),
        ("a[..., 0, ...]", IndexError, "one ellipsis"),
        ("a[0.5]", IndexError, "must be an integer"),
        ("a[a[0] > 0]", IndexError, r"mask has the shape \(4,\), but .* \(3,\)"),
        ("a[:, a[:, 0] > 0] = 1", IndexError, r"mask has the shape \(3,\), but .* \(4,\)"),
        ("shoal.compile(lambda: a[a > 0])", IndexError, "shoal.where"),
        ("a.reshape(5, -1)", ValueError, "cannot reshape array of size 12"),
        ("a.ravel()[0] = 1", TypeError, "assign to the array itself"),
        ("part = a.reshape(2, 6).T[1:]; part += 1", TypeError, "assign to the array itself"),
        ("a.argmax()", AttributeError, r"no attribute 'argmax'; numpy.asarray\(a\)"),
        ("a[True]", IndexError, "a mask is an array"),
        ("a[...] = np.ma.masked_less(np.arange(4), 1)", ValueError, "filled"),
        ("shoal.asarray(np.ma.masked_less(np.arange(4), 1))", ValueError, "filled"),
        ("a.__reduce_ex__(4)", TypeError, "pickle numpy.asarray"),
        ("shoal.compile(lambda: a.fill(0))()", TypeError, r"run\(steps\)"),
        ("shoal.compile(lambda: a.fill(0)).prepare(1e3)", TypeError, "as an integer"),
        ("-(a > 0)", shoal.Error, r"use ~, or astype\(int\)$"),
        ("(a > 0) - (a > 1)", shoal.Error, r"or astype\(int\)$"),
        ("(a / 2) ^ 2", shoal.Error, r"for a power use \*\*$"),
        ("np.concatenate([a, a[0]])", shoal.Error, "add an axis with None"),
        ("shoal.compile(shoal.compile(lambda: a.fill(0)).run)", shoal.Error, "^Program.run can't"),
        ("a[1] = np.nan", ValueError, "NaN"),
        ("a[a > 3] = np.inf", OverflowError, "infinity"),
        ("a[0, :2] = [1, np.nan]", ValueError, "NaN"),
        ("a[0] = np.full(4, np.nan)", ValueError, "NaN"),
        ("a * 2**63 % 7", OverflowError, "too large"),
        ("a.fill(2**31)", OverflowError, "out of bounds"),
        ("a += 2**31", OverflowError, "out of bounds"),
        ("np.add.at(a, [0], 0.5)", TypeError, "floating-point"),
        ("np.asarray(a)[1:-1] = 0", ValueError, "read-only"),
        ("np.asarray(a.ravel())[0] = 1", ValueError, "read-only"),
        ("np.concatenate([a, a[:, :1]])", ValueError, r"\(3, 4\) and \(3, 1\) must be equal"),
        ("e = a[0] + 1; e += a", ValueError, "in place in the shape"),
        ("e = a + 1; e += 0.5", TypeError, "in place in int32"),
        ("e = a + 1; v = np.swapaxes(e, 0, 1); e += 1", TypeError, r"copy\(\)"),
        ("np.array(2 ** (a - 1))", shoal.Error, "raised to the power -1"),
        ("shoal.compile(lambda: np.pad(a, 1, 'median'))", shoal.Error, "the modes constant, reflect"),
        ("a[::0]", ValueError, "step"),
        ("a[1:] = a", shoal.Error, r"shapes differ.*\(2, 4\).*\(3, 4\)"),
        ("a += 0.5", TypeError, "float64 can't be stored in place in int32"),
        ("a + 'text'", TypeError, "unsupported operand"),
        ("a[...] = None", TypeError, "not NoneType"),
        ("(a + 1)[0] = 1", TypeError, "can't be written"),
        ("a.astype(np.complex64)", TypeError, "not complex64"),
        ("a[None, None, None, None]", shoal.Error, "at most 5 axes"),
        ("a + shoal.zeros(4, device='cpu')", shoal.Error, "different devices"),
        ("if a[0, 0] > 0: pass", TypeError, r"shoal.where\(condition"),
        ("max(a, 0)", TypeError, "where"),
        ("float(a)", shoal.Error, "exactly one element"),
        ("shoal.zeros((2, -1))", shoal.Error, "negative length"),
        ("shoal.zeros((10**6, 10**6, 10**3))", shoal.Error, "can't make"),
        ("shoal.zeros(2**70)", ValueError, "64 bits"),
        ("shoal.scatter_add(a + 1, 0, 1)", TypeError, "not to Expr"),
        ("shoal.zeros(3, device='tpu')", shoal.Error, 'no device "tpu"'),
    ],
)
def test_mistakes_are_named_and_change_nothing(statement: str, error: type[Exception], words: str) -> None:
    a = shoal.asarray(numbered((3, 4), np.int32))
    with pytest.raises(error, match=words):
        exec(statement, {"a": a, "np": np, "shoal": shoal})
    assert_same(a, numbered((3, 4), np.int32))
