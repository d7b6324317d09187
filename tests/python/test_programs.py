"""Compiled steps, loops, measurements, threads and Ctrl-C."""

import json
import signal
import threading
from typing import Any

import numpy as np
import pytest
import shoal


def wave_step(eta: Any, u: Any, v: Any) -> None:
    eta -= 0.2997 * (np.diff(u, axis=1) + v[1:] - v[:-1])
    u[:, 1:-1] -= 0.098 * (eta[:, 1:] - eta[:, :-1])
    v[1:-1] -= 0.098 * (eta[1:] - eta[:-1])


def test_a_numpy_step_keeps_its_bits_when_blocked_in_time(device: str) -> None:
    theirs = [np.random.default_rng(1).random(shape, np.float32) for shape in ((90, 150), (90, 151), (91, 150))]
    ours = [shoal.asarray(array.copy(), device) for array in theirs]
    step = shoal.compile(lambda: wave_step(*ours), contract=False, schedule="stream", depth=4, tune=False)
    step.run(203)
    for _ in range(203):
        wave_step(*theirs)
    assert "stream" in step.source().splitlines()[0]
    assert step.steps_run == 203
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(a, b)


def test_a_prepared_run_neither_compiles_nor_allocates(device: str) -> None:
    u = shoal.uniform((64, 64), 1, np.float32, device)

    @shoal.compile(tune=False)
    def step() -> None:
        u[1:-1] = 0.5 * (u[2:] + u[:-2])

    step.prepare(1000)
    before = shoal.stats()
    step.run(1000)
    after = shoal.stats()
    assert (after.compilations, after.allocations) == (before.compilations, before.allocations)
    assert after.launches > before.launches


def test_an_update_in_place_is_one_statement(device: str) -> None:
    a = shoal.zeros(9, device=device)
    before = shoal.stats().launches
    a[1:] += 1
    assert shoal.stats().launches == before + 1


def test_params_and_the_step_index() -> None:
    rate, trace = shoal.Param(0.5), shoal.zeros(4, np.float32)

    @shoal.compile
    def step() -> None:
        trace[shoal.step_index()] = rate * shoal.step_index()

    step.run(2)
    rate.value *= 4
    step.run(2)
    assert np.asarray(trace).tolist() == [0, 0.5, 4, 6]
    assert (rate * trace).dtype == np.float32
    with pytest.raises(shoal.Error, match="outside"):
        step.run()
        shoal.synchronize()
    with pytest.raises(TypeError, match="holds one int"):
        shoal.Param(1).value = 0.5
    with pytest.raises(TypeError, match="through its value"):
        rate *= 2


def test_an_expression_keeps_its_old_values_or_is_refused() -> None:
    u, old = shoal.asarray([1.0]), shoal.asarray([0.0])

    @shoal.compile
    def fibonacci() -> None:
        following = u + old
        old[...] = u
        u[...] = following

    fibonacci.run(9)
    assert u.item() == 55
    stale = u + 1
    shoal.swap(u, old)
    assert int(u) == 34
    with pytest.raises(shoal.Error, match="written since"):
        float(stale)


def test_copies_and_lists_in_a_step() -> None:
    a = shoal.asarray([1, 2, 3])

    @shoal.compile
    def step() -> None:
        fresh = shoal.asarray([10, 20, 30])
        fresh += a.copy()
        a[[2, 0, 1]] = fresh * [1, 1, -1]

    step.run(2)
    assert np.asarray(a).tolist() == [-13, -41, 32]


@pytest.mark.parametrize(
    ("statement", "error", "words"),
    [
        ("a += unwrapped", shoal.Error, "wrap it with shoal.asarray"),
        ("unwrapped += a", shoal.Error, "numpy.add can't be recorded"),
        ("unwrapped[:] = a + 1", shoal.Error, "writes to a NumPy array"),
        ("np.array(a + 1)", shoal.Error, "reading values on the host"),
        ("a[0] = np.median(a)", shoal.Error, "numpy.median can't be recorded"),
        ("np.from_dlpack(a)", shoal.Error, "lending"),
        ("a += 1; 1 / 0", ZeroDivisionError, "division"),
        ("for i in shoal.parallel(3): break", shoal.Error, "left early"),
        ("kept = iter(shoal.parallel(3)); next(kept)", shoal.Error, "left early"),
    ],
)
def test_a_refused_step_leaves_no_trace(statement: str, error: type[Exception], words: str) -> None:
    a = shoal.zeros(3)
    names = {"a": a, "unwrapped": np.ones(3), "np": np, "shoal": shoal}
    with pytest.raises(error, match=words):
        shoal.compile(lambda: exec(statement, names))
    names.clear()
    a += 2
    assert np.asarray(a).tolist() == [2, 2, 2]


def test_bad_arguments_of_programs() -> None:
    a = shoal.zeros(3)
    with pytest.raises(TypeError, match="no option 'deep'; the options are contract"):
        shoal.compile(print, deep=3)  # type: ignore[call-overload]
    with pytest.raises(ValueError, match="automatic, map, stream, resident"):
        shoal.compile(print, schedule="quick")  # type: ignore[call-overload]
    with pytest.raises(shoal.Error, match="0 or more"):
        shoal.compile(lambda: a.fill(1)).run(-1)
    with pytest.raises(ValueError, match="64 bits"):
        shoal.compile(lambda: a.fill(1)).run(2**70)


def test_loops_give_what_plain_loops_do(device: str) -> None:
    ours, theirs = shoal.zeros((3, 5), np.int32, device), np.zeros((3, 5), np.int32)
    for a, parallel, serial in ((ours, shoal.parallel, shoal.serial), (theirs, range, lambda positions: positions)):
        for j in parallel(3):
            for i in serial(range(1, 5, 2)):
                term = 10 * j
                term = term + i
                a[j][i] = term
        for i in serial(range(3, -1, -1)):
            a[:, i] += a[:, i + 1]
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("loop", "error", "words"),
    [
        ("for i in shoal.parallel(range(1, 4)): a[i] = a[i - 1] + 1", shoal.Error, r"serial.* a\[1:\] = a\[:-1\]"),
        ("for i in shoal.parallel(4): a[i] = b[i - 1]", shoal.Error, "outside.* a loop's index never"),
        ("for i in shoal.parallel(4): pass\na[i] = 1", shoal.Error, "a loop's index or"),
        ("s = 0\nfor i in shoal.serial(4): s = s + b[i]; a[i] = s", shoal.Error, "`s` carries a value"),
        ("def f(k):\n for i in shoal.serial(4): k += 1; a[i] = k\nf(0)", shoal.Error, "`k` carries a value"),
        ("s = +b[None]\nfor i in shoal.serial(4): s += b[i]; a[i] = s[0, 0]", shoal.Error, "`s` carries a value"),
        ("for i in shoal.parallel(4): a[i] = 1; break", shoal.Error, "left early"),
        ("for i in shoal.parallel(4):\n a[i] = 1\n for k in shoal.serial(2): break", shoal.Error, "left early"),
        ("for _ in 'ab':\n for i in shoal.parallel(4): a[i] = 1; break", shoal.Error, "left early"),
        ("for j, i in shoal.parallel(1, 4): a[i] = 1; 1 / 0", ZeroDivisionError, "division"),
        ("for j, i in zip(shoal.parallel(4), shoal.parallel(4)): a[i] = 1", shoal.Error, "reverse order|left early"),
        ("for i in shoal.parallel(4):\n if i > 1: a[i] = 1", TypeError, "where"),
        ("for i in shoal.parallel(-1): pass", shoal.Error, "never negative"),
        ("for j, i in shoal.parallel(2, range(-1, 2)): pass", shoal.Error, "never negative"),
    ],
)
def test_a_refused_loop_leaves_no_trace(loop: str, error: type[Exception], words: str) -> None:
    a = shoal.zeros(4)
    with pytest.raises(error, match=words):
        exec(loop, {"a": a, "b": shoal.full(4, 1.0), "shoal": shoal})
    assert np.asarray(a).tolist() == [0, 0, 0, 0]


def test_measurements_change_nothing_and_name_the_line() -> None:
    u = shoal.uniform(5000, 7, device="cpu").named("heat")
    before = np.asarray(u)

    @shoal.compile(tune=False)
    def step() -> None:
        u[1:-1] = u[2:] - u[:-2]

    assert shoal.benchmark(step, 2).median_seconds > 0
    report = shoal.explain(step, 2)
    assert report.bound in ("memory", "cache", "compute", "latency", "launch")
    assert "test_programs.py:" in str(report) and "heat" in str(report)
    assert json.loads(report.json())["bound"] == report.bound
    np.testing.assert_array_equal(u, before)
    assert shoal.benchmark(step.run).launches >= 1


def test_other_threads_run_during_one_long_step() -> None:
    """The flag is set only between the step's first statement and its last."""
    flag, busy = np.zeros(1), shoal.zeros(300_000)
    raised = shoal.asarray(flag)

    @shoal.compile
    def step() -> None:
        raised[...] = 1
        busy[...] = shoal.sin(busy) + 1
        raised[...] = 0

    seen = threading.Event()

    def run() -> None:
        for _ in range(200):
            if not seen.is_set():
                step.run()

    runner = threading.Thread(target=run)
    runner.start()
    while runner.is_alive():
        if flag[0] == 1:
            seen.set()
    assert seen.is_set()


def test_ctrl_c_stops_after_a_whole_step(device: str) -> None:
    count = shoal.zeros((100, 100), np.int64, device)

    @shoal.compile(tune=False)
    def step() -> None:
        count[...] = count + 1

    step.prepare(1000)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        step.run(10**15)
    assert (np.asarray(count) == step.steps_run).all()
