"""Gradients of plain loops and of Programs. The adjoints themselves are judged in tests/random."""

import collections
import math
from collections.abc import Callable
from typing import Any

import numpy
import pytest
import shoal
import shoal.numpy as np

rng = numpy.random.default_rng(1)
START = rng.random((6, 7))


def agrees_with_differences(f: Callable[[Any], Any], x: Any, tolerance: float = 1e-7) -> None:
    direction, h = rng.standard_normal(x.shape), 1e-6
    value, slope = shoal.value_and_grad(f)(x)
    rise = float(f(np.array(x + h * direction))) - float(f(np.array(x - h * direction)))
    assert float(value) == pytest.approx(float(f(np.array(x))), rel=1e-13)
    assert rise != 0
    assert numpy.vdot(slope, direction) == pytest.approx(rise / (2 * h), rel=tolerance)


def around(u: Any) -> Any:
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


def shot(speed: Any, steps: int = 40) -> Any:
    u, old, trace = np.zeros(speed.shape), np.zeros(speed.shape), np.zeros((steps, 3))
    columns = np.array([1, 4, 4])
    for n in range(steps):
        new = 2 * u - old
        new[1:-1, 1:-1] += 0.2 * speed[1:-1, 1:-1] * around(u)
        new[3, 3] += math.sin(n)
        old, u = u, new
        trace[n] = u[2][columns]
    return np.sum(trace**2)


def in_place(u: Any) -> Any:
    for n in range(30):
        old = u.copy()
        u[1:-1, 1:-1] += 0.1 * np.tanh(around(old))
        if n % 7 == 0:
            u[0] = u[-2] * u.mean()
    return (u * u).sum()


def with_a_list(u: Any) -> Any:
    seen = []
    for _ in range(20):
        u = np.roll(u, 1, 0) * np.cos(u) + 0.1
        seen.append(u[2, 3])
    return np.sum(np.array(seen) ** 2) + sum(seen)


def with_a_long_list_of_arrays(u: Any) -> Any:
    rows, columns, seen, sums = np.array([1, 4, 4]), np.array([2, 0, 6]), [], []
    for _ in range(300):
        u = np.roll(u, 1, 0) * np.cos(0.1 * u)
        seen.append(u[rows, columns])
        sums.append(u[0].sum())
    return np.sum(np.stack(seen[3:]) ** 2) + np.sin(np.array(sums)).sum()


def with_its_start(start: Any) -> Any:
    u = old = start
    for _ in range(25):
        old, u = u, np.sin(u - 0.5 * old)
    return np.sum(u * start)


def until_it_settles(u: Any) -> Any:
    while u.max() - u.min() > 0.05:
        u = 0.5 * u + 0.25 * (np.roll(u, 1, 0) + np.roll(u, 1, 1))
    return np.sum(u**3)


def with_a_changing_constant(u: Any) -> Any:
    drive = np.ones(u.shape)
    for _ in range(3):
        u = u * drive + u**2
        assert u[0, 0] > 0
        drive *= 0.5
        assert float(drive[0, 0]) < 1
    return u.mean()


def of_scalars(u: Any) -> Any:
    x = u[1, 1]
    for _ in range(15):
        x = x + 0.1 * np.exp(-x) * u[0, 0]
    return x


def with_rearrangements(u: Any) -> Any:
    flat = np.cumsum(np.pad(u, 1, "edge").T.ravel()) / 50
    np.add.at(flat, np.array([3, 3, 9]), u[0, :3])
    return np.sum(np.where(flat > 0.3, np.sqrt(flat - 0.3), flat)[::2]) + np.sum(np.tanh(u @ u.T))


def with_a_transform(u: Any) -> Any:
    halves = np.sum(abs(np.fft.rfft(u, axis=0))) + np.sum(np.fft.irfft(u) ** 3)
    return (
        halves + np.sum(np.fft.irfft2(np.fft.rfft2(u) * np.arange(4.0), u.shape) ** 2 * u) + np.sum(abs(np.fft.fft(u)))
    )


def with_a_program(given: Any) -> Any:
    u, speed = shoal.full(given.shape, 1.0), shoal.asarray(given)

    @shoal.compile
    def step() -> None:
        u[...] = shoal.sin(u) + speed * shoal.shift(shoal.periodic(u), 0, 1)

    step.run(20)
    u[0] *= 2
    shoal.repeat_while(lambda: u.max() > 0.1, lambda: u.fill(0.7 * u * speed), 100)
    step.run(3)
    return u.sum()


@pytest.mark.parametrize(
    "f",
    [
        shot,
        in_place,
        with_a_list,
        with_a_long_list_of_arrays,
        with_its_start,
        until_it_settles,
        with_a_changing_constant,
        of_scalars,
        with_rearrangements,
        with_a_transform,
        with_a_program,
    ],
)
def test_a_function_agrees_with_finite_differences(f: Callable[[Any], Any]) -> None:
    agrees_with_differences(f, START)


@pytest.mark.parametrize(
    ("f", "at", "slope"),
    [
        (np.rint, 0.3, 0),
        (np.sign, 0, 0),
        (np.log2, 4, 1 / (4 * math.log(2))),
        (np.log10, 1, 1 / math.log(10)),
        (np.log1p, 0, 1),
        (np.expm1, 0, 1),
        (lambda x: np.exp(1 + 1j * x).imag, 0, math.e),
        (lambda x: np.power(x + 0j, 1).real, 0, 1),
    ],
)
def test_a_formulas_special_cases_have_its_slope(f: Callable[[Any], Any], at: float, slope: float) -> None:
    assert shoal.grad(lambda x: np.sum(f(x) + x))(np.full(2, float(at))).tolist() == pytest.approx([slope + 1] * 2)


def test_a_loop_that_is_longer_than_the_queue() -> None:
    agrees_with_differences(lambda speed: shot(speed, 1100), START[:5, :6], 1e-5)


@pytest.mark.parametrize(("shape", "width"), [((50,), 20), ((30, 40), ((0, 9), (30, 2))), ((6, 7, 8), 5), ((1, 2), 12)])
def test_a_wide_padding_with_the_edge_gives_its_sums_to_the_edge(shape: tuple[int, ...], width: Any) -> None:
    cells = numpy.pad(numpy.arange(math.prod(shape)).reshape(shape), width, "edge")
    x, weights = rng.random(shape), rng.random(cells.shape)
    slope = shoal.grad(lambda a: np.sum(np.pad(a, width, "edge") ** 2 * weights))(x)
    assert numpy.allclose(slope, 2 * x * numpy.bincount(cells.ravel(), weights.ravel()).reshape(shape), 1e-13, 0)


def test_the_budget_changes_no_bit_and_is_refused_with_both_figures() -> None:
    ample = shoal.grad(shot)(START, 100)
    assert numpy.array_equal(shoal.grad(shot, memory=40_000)(START, 100), ample)
    with pytest.raises(shoal.Error, match=r"at least \d+ bytes.*budget is 1000 bytes"):
        shoal.grad(shot, memory=1000)(START, 100)
    assert numpy.array_equal(shoal.grad(shot)(START, 100), ample)


def test_a_budget_above_one_that_works_has_room_for_data_that_is_read_late() -> None:
    speed, observed = rng.random(100), rng.random((170, 100))

    def f(c: Any) -> Any:
        u = c.copy()
        for _ in range(256):
            u = u + 0.1 * c * np.sin(np.roll(u, 1) - u)
        return np.sum((u - observed) ** 2)

    for memory in range(160_000, 280_000, 20_000):
        assert numpy.array_equal(shoal.grad(f, memory=memory)(speed), shoal.grad(f)(speed))


def test_indices_and_masks_in_numpys_memory_are_kept_once_while_they_stay() -> None:
    start, given = (
        rng.random((40, 50)),
        (rng.integers(0, 40, 300), rng.integers(0, 50, 300), rng.random((40, 50)) > 0.5),
    )

    def f(u: Any, convert: Callable[[Any], Any]) -> Any:
        rows, columns, mask = (each.copy() for each in given)
        total = 0
        for turn in range(400):
            if turn % 200 == 0:
                rows[:], mask[:] = rows[::-1].copy(), ~mask
                i, j, wet = map(convert, (rows, columns, mask))
            u = np.sin(np.roll(u, 1, 0)) + 0.1
            u[wet] *= 0.9
            total += np.sum(u[i, j] ** 2)
        return total

    assert numpy.array_equal(shoal.grad(f, memory=700_000)(start, np.asarray), shoal.grad(f)(start, np.array))


def test_a_list_takes_no_more_of_the_budget_for_being_long() -> None:
    def f(u: Any) -> Any:
        seen = []
        for turn in range(200):
            u = np.roll(u, 1, 0) * np.cos(0.1 * u)
            seen.append(u[0] * 2)
            if turn % 10 == 0:
                assert u[0, 0] > 0  # So the queue runs.
        return np.sum(np.array(seen) ** 2)

    assert numpy.array_equal(shoal.grad(f, memory=600_000)(START), shoal.grad(f)(START))


def test_arguments_keep_their_form_and_their_values() -> None:
    Pair = collections.namedtuple("Pair", "ours numpys")
    given: Any = {
        "pair": Pair(np.array([1.0, 2.0]), numpy.array([3, 4], numpy.float32)),
        "rest": [shoal.full(2, 5.0), 2.0],
    }
    fixed = np.ones(2)

    def f(weights: Any, x: Any) -> Any:
        weights *= 2
        x["pair"].ours[...] *= x["rest"][1]
        return np.sum(weights * x["pair"].ours * x["pair"].numpys * x["rest"][0]), "note"

    (value, note), slopes = shoal.value_and_grad(f, 1, has_aux=True)(fixed, given)
    assert (value, note) == (220, "note")
    assert type(slopes["pair"].ours) is type(fixed)
    assert slopes["pair"].ours.tolist() == [60, 80]
    assert type(slopes["pair"].numpys) is numpy.ndarray
    assert slopes["pair"].numpys.dtype == numpy.float32
    assert isinstance(slopes["rest"][0], shoal.Array)
    assert slopes["rest"][1] == 110
    assert (fixed.tolist(), given["pair"].ours.tolist()) == ([1, 1], [1, 2])
    assert shoal.grad(lambda a, b: a * b, (1, 0))(2.0, 3.0) == (2, 3)
    value, slope = shoal.value_and_grad(lambda a: np.sum(a * np.ones(3, np.float32)))(2.0)
    assert (value.dtype, slope) == (numpy.float32, 3)


@pytest.mark.parametrize(
    "leak",
    [
        lambda x: float(x[0]),
        lambda x: x.sum().item(),
        lambda x: math.exp(x[0]),
        lambda x: x.tolist(),
        lambda x: numpy.asarray(2 * x),
        lambda x: np.linalg.eigvalsh(np.outer(x, x)),
        lambda x: numpy.from_dlpack(x),
        lambda x: shoal.asarray(x).sum().item(),
        lambda x: numpy.zeros(2).__setitem__(..., x),
    ],
)
def test_no_value_leaves_without_its_gradient(leak: Callable[[Any], Any]) -> None:
    def f(x: Any) -> Any:
        leak(shoal.stop_gradient(x))
        with pytest.raises(shoal.Error, match="depends on what is differentiated"):
            leak(x)
        return x.sum()

    assert shoal.grad(f)(np.array([1.0, 2.0])).tolist() == [1, 1]


def test_a_refusal_names_the_function() -> None:
    with pytest.raises(shoal.Error, match=r"given to linalg\.det, which has no gradient"):
        shoal.grad(np.linalg.det)(np.eye(2))


def test_values_can_be_printed_and_tested(capsys: pytest.CaptureFixture[str]) -> None:
    def f(x: Any) -> Any:
        print(x, f"{x.sum():.1f}", repr(x[0]), shoal.asarray(x), bool(x[1]))
        return np.sum(x * shoal.stop_gradient(x))

    assert shoal.grad(f)(np.array([1.0, 2.0])).tolist() == [1, 2]
    assert capsys.readouterr().out == "[1. 2.] 3.0 np.float64(1.0) [1. 2.] True\n"


def test_mistakes_are_named() -> None:
    with pytest.raises(TypeError, match=r"one floating-point number, not float64 of shape \(6, 7\)"):
        shoal.grad(lambda x: x)(START)
    with pytest.raises(TypeError, match="floating-point numbers and arrays, not int"):
        shoal.grad(lambda x: x)(1)
    with pytest.raises(TypeError, match="argnums is 1"):
        shoal.grad(np.sum, 1)(START)
    with pytest.raises(TypeError, match="must return a pair"):
        shoal.grad(np.sum, has_aux=True)(START)
    with pytest.raises(shoal.Error, match="gradient of a gradient"):
        shoal.grad(shoal.grad(np.sin))(1.0)
    with pytest.warns(RuntimeWarning, match="does not depend on the arguments"):
        assert shoal.grad(lambda x: 1.0)(2.0) == 0


@pytest.mark.parametrize(
    "same",
    [
        lambda a, stop: stop(a[a > 0]),
        lambda a, stop: stop(a + 1j * a).real,
        lambda a, stop: stop(1j * a).imag,
        lambda a, stop: np.fft.ifft(stop(np.fft.fft(a))).real,
    ],
)
def test_stop_gradient_stops_every_kind_of_array(same: Callable[..., Any]) -> None:
    x = np.arange(1.0, 5)
    slope = shoal.grad(lambda a: np.sum(a * same(a, shoal.stop_gradient)))(x)
    numpy.testing.assert_allclose(slope, x)


def test_stop_gradient_refuses_an_object_that_may_hide_arrays() -> None:
    with pytest.raises(TypeError, match="not deque"):
        shoal.grad(lambda a: np.sum(a * shoal.stop_gradient(collections.deque([a]))[0]))(np.ones(3))
