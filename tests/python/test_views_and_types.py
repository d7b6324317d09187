"""What is a view and what a copy, and which type a result has, with NumPy as the judge."""

from typing import Any

import numpy as np
import pytest
import shoal
from numpy.testing import assert_array_equal

WRITABLE_VIEWS = [
    *("np.swapaxes(a, 0, 2)", "np.transpose(a, (2, 0, 1))", "np.moveaxis(a[::-1], 0, -1)", "np.squeeze(a)"),
    *("np.split(a, 2, axis=2)[1]", "np.array_split(a, [1, 1])[2]", "np.unstack(a)[1]", "np.expand_dims(a[0], (0, 3))"),
    *("np.rot90(a, 1, (0, 2))", "np.flipud(a)", "np.atleast_3d(a[0, 0])", "np.real(a)", "np.squeeze(a[:1, :, 1:2])"),
]
OTHER_VIEWS = [
    *("np.broadcast_to(a, (2, 3, 5, 4))", "np.broadcast_to(a[1, 0, 1, ...], 3)", "np.diagonal(a, 1, 0, 2)"),
    *("np.lib.stride_tricks.sliding_window_view(a, 2, 2)", "np.broadcast_arrays(a, np.ones((2, 1)))[0][1:]"),
    *(
        "np.split(a, [0])[0]",
        "np.swapaxes(a.reshape(2, 6), 0, 1)",
        "a[:, 0, 1].reshape(-1)",
        "np.reshape(a.T, (2, -1), order='F')",
        "np.ravel(a.T, 'K')",
    ),
]
FOUND_ON_THE_HOST = ["np.einsum('ijk->kji', a)", "np.trim_zeros(a[0, 0])"]
COPIES = [
    "a[:, :, 1:].ravel()",
    "a[:, 0, 1].ravel()",
    "a.T.reshape(-1)",
    "np.ravel(a[::-1])",
    "np.array(a)",
    "np.ravel(a[..., 1:], order='C')",
]


def both(lent: bool) -> tuple[Any, Any]:
    theirs = np.arange(12.0).reshape(3, 1, 4).copy()
    return (shoal.asarray(theirs.copy()) if lent else shoal.asarray(theirs, copy=True)), theirs


@pytest.mark.parametrize("lent", [False, True])
@pytest.mark.parametrize("formula", WRITABLE_VIEWS + OTHER_VIEWS + FOUND_ON_THE_HOST + COPIES)
def test_views_are_live_and_copies_are_not(formula: str, lent: bool) -> None:
    seen = []
    for a in both(lent):
        kept = eval(formula, {"np": np, "a": a})
        a += 10
        if formula in WRITABLE_VIEWS + COPIES:
            kept -= 100
        seen.append((np.array(a), np.array(kept), np.shares_memory(a, kept), np.shares_memory(kept, a[2:])))
    for ours, theirs in zip(*seen, strict=True):
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("formula", [*WRITABLE_VIEWS, *OTHER_VIEWS, "np.pad(a, 2, 'reflect')"])
def test_views_work_in_a_step(formula: str) -> None:
    def step(a: Any, out: Any) -> None:
        a += 1
        out += eval(formula, {"np": np, "a": a})

    ours, theirs = both(lent=False)
    expected = np.zeros(eval(formula, {"np": np, "a": theirs}).shape)
    result = shoal.zeros(expected.shape)
    shoal.compile(lambda: step(ours, result)).run(2)
    step(theirs, expected), step(theirs, expected)  # type: ignore[func-returns-value]
    assert_array_equal(result, expected)


def test_memory_that_is_shared_with_numpy_is_seen_to_be() -> None:
    x, padded = np.zeros(6), shoal.zeros((3, 70))
    a, lent = shoal.asarray(x), np.from_dlpack(padded)
    assert np.shares_memory(a[::2], x) and np.shares_memory(a, shoal.asarray(x[3:])) and np.shares_memory(a, a[1:])
    assert np.may_share_memory(a[::2], a[1::2]) and not np.shares_memory(a[::2], x[1::2])
    assert np.shares_memory(padded[2], lent[2, :1]) and not np.shares_memory(padded[2], lent[1])
    assert not np.shares_memory(shoal.zeros(3), shoal.zeros(3)) and not np.shares_memory(a + 1, a)


def test_an_expression_keeps_its_values_when_another_library_writes() -> None:
    x = np.arange(4.0)
    a, own = shoal.asarray(x), shoal.zeros(2)
    kept, before_lending = [2 * a, a[1], a[[3, 1]], a.sum(), a.reshape(2, 2)[1, 1]], own + 1
    x[:] = np.from_dlpack(own)[0] = 9
    assert [each.tolist() for each in kept] == [[0, 2, 4, 6], 1, [3, 1], 6, 3]
    with pytest.raises(shoal.Error, match="since the expression was built"):
        before_lending.tolist()


@pytest.mark.parametrize(
    "formula",
    [
        *("3**k % 7", "k**k", "np.power(-3, k)", "i**i", "i ** np.int64(30)", "(k > 34) ** k", "2 ** (k > 34)"),
        *("np.where(k > 34, 1e-60, 0.0) + f", "(k > 34) * 1e-60 + f", "(k > 34) * 2**30 + (k > 0) * 2**30 + i"),
        *("np.exp(-200 * p) + f", "np.maximum(p, 1e-60) * f", "p * f", "np.clip(k > 34, 1e-60, 0.5) + f"),
        *("i * np.uint32(2**30)", "f + np.uint32(2**24 + 1)", "f * np.int8(3)"),
    ],
)
def test_results_have_numpys_types_and_values(device: str, formula: str) -> None:
    theirs = {"k": np.array([34, 35, 36]), "i": np.array([0, 5, 11], np.int32), "f": np.zeros(3, np.float32)}
    ours = {name: shoal.asarray(values, device) for name, values in theirs.items()}
    result, expected = (
        eval(formula, {"np": np, "p": p, **arrays}) for arrays, p in ((ours, shoal.Param(1.0)), (theirs, 1.0))
    )
    assert result.dtype == expected.dtype
    assert result.tolist() == (expected.tolist() if "exp" not in formula else pytest.approx(expected, rel=1e-14, abs=0))


def test_powers_of_an_index_are_pythons() -> None:
    a, b = shoal.zeros((2, 3), np.int64), shoal.zeros(3)
    for k in shoal.parallel(3):
        a[0, k], a[1, k], b[k] = 3 ** (k + 34) % 7, 3 ** (k + 34), 2**-k
    assert (a.tolist(), b.tolist()) == ([[4, 5, 1], [3**34, 3**35, 3**36]], [1, 0.5, 0.25])


def test_stack_broadcast_to_and_reshape_are_lazy_and_numpys() -> None:
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    a, result = shoal.asarray(x), shoal.zeros((3, 4), np.float32)
    stacked = shoal.stack([a, 0.5], axis=-1)
    shoal.compile(
        lambda: result.fill(shoal.reshape(stacked, (3, -1)) + shoal.broadcast_to(a[0, :, None], (3, 4)))
    ).run()
    assert stacked.dtype == np.float32
    np.testing.assert_array_equal(result, np.stack([x, np.full_like(x, 0.5)], -1).reshape(3, 4) + x[0, :, None])


def test_noise_follows_its_seed() -> None:
    frames, seed = shoal.zeros((3, 5), np.float32), shoal.Param(2)
    shoal.compile(lambda: frames.__setitem__(shoal.step_index(), shoal.noise(5, seed + shoal.step_index(), "f4"))).run(
        3
    )
    np.testing.assert_array_equal(
        frames, [shoal.noise((5,), n, np.float32).tolist() for n in (2, np.int8(3), 4 + 2**64)]
    )
    assert len(np.unique(np.asarray(frames))) == 15 and shoal.noise((), 1).dtype == np.float64
    with pytest.raises(TypeError, match="float32 or float64"):
        shoal.noise(3, 1, int)
