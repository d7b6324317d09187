"""repeat, repeat_while and every give what the plain loop would, inside compile and outside, or are refused."""

from textwrap import dedent
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
import shoal


def plain_regions() -> Any:
    """The same names, as Python's own loops."""

    def repeat(n: int, body: Any) -> None:
        for turn in range(n):
            body(*[turn] * (body.__code__.co_argcount - hasattr(body, "__self__")))

    def repeat_while(test: Any, body: Any, most: int, at_most: str = "raise") -> int:
        turns = 0
        while test() and turns < most:
            body()
            turns += 1
        return turns

    def swap(a: Any, b: Any) -> None:
        a[...], b[...] = b.copy(), a.copy()

    plain = SimpleNamespace(repeat=repeat, repeat_while=repeat_while, swap=swap, step=0, zeros=np.zeros)
    plain.every = lambda k, body: plain.step % k == 0 and body()
    plain.step_index, plain.asarray, plain.parallel = lambda: plain.step, np.asarray, range
    return plain


def script(source: str, library: Any = shoal) -> dict[str, Any]:
    x = np.arange(4.0)
    names = {"__name__": "script", "np": np, "shoal": library, "x": x}
    names |= {"u": library.asarray(x), "v": library.asarray(np.ones(4)).copy()}
    exec(dedent(source), names)
    return names


@pytest.mark.parametrize("is_compiled", [True, False])
@pytest.mark.parametrize(
    "source",
    [
        "def body(): v[...] = u + 1; shoal.swap(u, v)\ndef step(): shoal.repeat(11, body)",
        "def body(): old = u.copy(); u[1:] = old[:-1] + 1\ndef step(): shoal.repeat(3, body); shoal.repeat(0, body)",
        "def step(): shoal.repeat(3, lambda j: shoal.repeat(4, lambda i: u.__setitem__(i, u[i] * 2 + j)))",
        "def body(): w = shoal.zeros(4); w += shoal.asarray(np.arange(4.0)); f = u + w; f *= 0.5; u[...] = f\n"
        "def step(): shoal.repeat(3, body)",
        "def body(turn):\n for i in shoal.parallel(4): u[i] += i * turn\ndef step(): shoal.repeat(3, body)",
        "class M:\n def sweep(s): s.old = u.copy(); s.flux = u * v; u[...] = s.flux + s.old\n"
        "m = M()\ndef step(): shoal.repeat(3, m.sweep); v[0] += m.old[1]; shoal.repeat(2, m.sweep)",
        "class M:\n def sweep(s): s.old = u.copy(); u[...] += s.old\n"
        "m = M()\nstep = lambda: shoal.repeat(2, lambda: shoal.repeat_while(lambda: u.max() < 50, m.sweep, 9))",
        "def grow(): u[...] += 1\ndef step(): v[0] += shoal.repeat_while(lambda: u.sum() < 20, grow, 9); u[...] /= 2",
        "def grow(): u[...] += 1\nstep = lambda: shoal.repeat_while(lambda: u[0] < 99, grow, 5, 'stop')",
        "def body(): shoal.asarray(x)[...] += len(x)\ndef step(): shoal.repeat(3, body)",
    ],
)
def test_a_region_repeats_as_the_plain_loop_does(source: str, is_compiled: bool) -> None:
    ours, theirs = script(source), script(source, plain_regions())
    step = shoal.compile(ours["step"]).run if is_compiled else ours["step"]
    for _ in range(3):
        step(), theirs["step"]()
    for name in "uvx":
        np.testing.assert_array_equal(ours[name], theirs[name])
    assert ours["x"].flags.writeable


@pytest.mark.parametrize("run", [lambda step: shoal.compile(step).run(12), lambda step: shoal.repeat(12, step)])
def test_every_picks_the_steps_of_a_run(run: Any) -> None:
    source = """
        class M:
            def keep(s): s.lagged = u.copy(); v[shoal.step_index() // 3] = u[1]
            def step(s): u[...] += 1; shoal.every(3, s.keep); u[0] += s.lagged[1]
        step = M().step
    """
    plain = plain_regions()
    ours, theirs = script(source), script(source, plain)
    run(ours["step"])
    for plain.step in range(12):
        theirs["step"]()
    for name in "uv":
        np.testing.assert_array_equal(ours[name], theirs[name])


@pytest.mark.parametrize("is_compiled", [True, False])
@pytest.mark.parametrize("region", ["repeat(5, body)", "repeat_while(lambda: u[0] < 9, body, 5)", "every(2, body)"])
@pytest.mark.parametrize(
    ("state", "body", "words"),
    [
        ("p = u.copy()", "nonlocal p; p = p + 1", r"binds `p`.*p\[\.\.\.\] ="),
        ("a, b = u, v", "nonlocal a, b; b[...] = a + 1; a, b = b, a", "binds `a`.*shoal.swap"),
        ("total = 2 * v", "nonlocal total; total += u", "binds `total`"),
        ("t = 0", "nonlocal t; t += 1; u[0] = t > 3", "changes `t`"),
        ("left = [0] * 9", "u[0] += left.pop()", "changes `left"),
        ("rng = np.random.default_rng(1)", "u[0] += rng.normal()", "changes `rng`"),
        ("", "x[0] += 1", "writes to a NumPy array"),
        ("", "return u + 1", "returns an expression"),
    ],
)
def test_a_body_that_changes_state_is_refused(
    state: str, body: str, words: str, region: str, is_compiled: bool
) -> None:
    names = script(f"def step():\n {state or 'pass'}\n def body(): {body}\n shoal.{region}")
    with pytest.raises(shoal.Error, match=words) as refusal:
        shoal.compile(names["step"]) if is_compiled else names["step"]()
    assert str(refusal.value).startswith("the body")
    assert names["x"].tolist() == [0, 1, 2, 3] and names["x"].flags.writeable


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["def body(): u[...] += x.max()", "shoal.repeat(3, body)"], "reads `x` on the host"),
        (["seen = None", "def body(): nonlocal seen; seen = True", "shoal.every(3, body)"], "changes `seen`"),
        (
            ["w = None", "def body(): nonlocal w; w = u.copy()", "shoal.repeat(2, body)", "shoal.every(3, body)"],
            "binds `w`",
        ),
        (["n = iter(range(9))", "shoal.repeat_while(lambda: u[0] < next(n), lambda: u.fill(1), 3)"], "changes `n`"),
        (["shoal.repeat_while(lambda: True, lambda: u.fill(1), 3)"], "reads no array"),
        (["import time", "shoal.repeat(3, lambda: u.fill(time.perf_counter_ns()))"], "does not repeat"),
        (["def body():", " for i in shoal.parallel(4): u[i] = 1; break", "shoal.repeat(3, body)"], "left early"),
    ],
)
def test_other_bodies_that_would_not_repeat_are_refused(lines: list[str], words: str) -> None:
    with pytest.raises(shoal.Error, match=words):
        shoal.compile(script("\n ".join(["def step():", *lines]))["step"])


def test_a_loop_that_does_not_end_diverges(device: str) -> None:
    u = shoal.zeros(8, device=device)
    shoal.compile(lambda: shoal.repeat_while(lambda: u[0] >= 0, lambda: u.fill(u + 1), 10), tune=False).run()
    with pytest.raises(shoal.Diverged, match="most turns, 10"):
        shoal.synchronize()
    assert u[0].item() == 10


def test_memory_that_numpy_sees_diverges_at_once() -> None:
    u = shoal.asarray(np.zeros(3))
    with pytest.raises(shoal.Diverged):
        shoal.repeat_while(lambda: u[0] >= 0, lambda: u.fill(u + 1), 10)


def test_wrong_arguments_are_named() -> None:
    anything: Any = shoal
    with pytest.raises(TypeError, match="body of repeat is a function"):
        anything.repeat(3, None)
    with pytest.raises(ValueError, match='"raise" or "stop"'):
        anything.repeat_while(bool, bool, 3, at_most="quiet")
    with pytest.raises(TypeError, match="integer"):
        anything.every(2.5, bool)
