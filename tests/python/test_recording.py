"""A step runs once in Python. Each way of writing one repeats as the plain loop would, or is told that it would not."""

from textwrap import dedent
from typing import Any

import numpy as np
import pytest
import shoal

SWAP = "def swap(s): s.v[...] = s.u + 1; s.u, s.v = s.v, s.u"
HOLDER = "def __init__(s): s.u, s.v = u.copy(), v.copy()"


def step_of(source: str, wrap: Any = shoal.asarray) -> tuple[Any, dict[str, Any]]:
    names = {"__name__": "script", "np": np, "shoal": shoal, "u": wrap(np.arange(4.0)), "v": wrap(np.ones(4))}
    exec(dedent(source), names)
    return names["step"], names


@pytest.mark.parametrize(
    ("source", "place"),
    [
        ("def step():\n global u, v; v[...] = u + 1; u, v = v, u", "u"),
        ("def inner():\n global u; u = u + 1\nstep = lambda: inner()", "u"),
        ("def make(w):\n def step():\n  nonlocal w; w = w + 1\n return step\nstep = make(u)", "w"),
        ("state = {'u': u}\ndef step(): state['u'] = state['u'] + 1", "state['u']"),
        ("levels = [u, v]\ndef step(): levels[1][...] = levels[0]; levels.reverse()", "levels[0]"),
        (f"class M:\n {HOLDER}\n {SWAP}\nstep = M().swap", "self.u"),
        (f"class M:\n {HOLDER}\n {SWAP}\n __call__ = swap\nstep = M()", "self.u"),
        (f"class M:\n __slots__ = 'u', 'v'\n {HOLDER}\n {SWAP}\nm = M()\nstep = lambda: m.swap()", "m.u"),
        (f"import functools\nclass M:\n {HOLDER}\n{SWAP}\nstep = functools.partial(swap, M())", "self.args[0].u"),
        ("total = 2 * v\ndef add(to): to += u\ndef step(): add(total)", "total"),
    ],
)
def test_a_step_that_binds_a_place_anew_is_refused(source: str, place: str) -> None:
    with pytest.raises(shoal.Error, match="shoal.swap") as refusal:
        shoal.compile(step_of(source)[0])
    assert f"binds `{place}`" in str(refusal.value)


@pytest.mark.parametrize("result", ["u + 1", "u + 1, v", "[u + 1]", "{'u': u + 1}"])
def test_a_step_that_returns_its_result_is_refused(result: str) -> None:
    with pytest.raises(shoal.Error, match="returns an expression"):
        shoal.compile(step_of(f"def step(): return {result}")[0])


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("t = 0\ndef step():\n global t; t += 0.5; u[0] = t", "changes `t`"),
        ("first = True\ndef step():\n global first; u[0] += 1 if first else 2; first = False", "changes `first`"),
        ("old = None\ndef step():\n global old; u[...] += u if old is None else old; old = +u", "changes `old`"),
        ("class M:\n new = True\n def step(s): u[0] += s.new; s.new = False\nstep = M().step", "changes `self.new`"),
        ("frames = []\ndef step(): u[...] += 1; frames.append(u.copy())", r"changes `len\(frames\)`"),
        ("def inner(w): w = w + 1\nstep = lambda: inner(u)", "writes no array"),
    ],
)
def test_a_step_that_may_not_mean_what_it_says_gets_a_warning(source: str, words: str) -> None:
    with pytest.warns(RuntimeWarning, match=words) as warnings:
        shoal.compile(step_of(source)[0])
    assert warnings[0].filename == __file__


@pytest.mark.parametrize(
    "source",
    [
        "def halve(a): a /= 2\ndef step(): flux = u + v; halve(flux); u[...] = flux",
        "def step():\n f, g = u * v, u + v\n for each in f, g: each *= 0.5\n u[...] = f - g",
        "def step(): f = u * v; d = f[1:] - f[:-1]; f += 1; u[1:] = d + f[1:]",
        "def step(): f = (u * v)[1:]; f += 1; u[1:] = f",
        "def step(): s = kept = u.sum(); s += 1; u[0] = kept - s",
        "def step(): w = np.zeros_like(u); w[1:] += u[1:]; u[...] += w; v.fill(2)",
        "class M:\n def step(s): s.scratch = u + v; u[...] = s.scratch\nstep = M().step",
    ],
)
def test_a_step_repeats_as_the_plain_loop_does(source: str) -> None:
    (ours, our_names), (theirs, their_names) = step_of(source), step_of(source, np.asarray)
    for _ in range(2):
        shoal.compile(ours).run(2)
        theirs(), theirs()
    for name in "uv":
        np.testing.assert_array_equal(our_names[name], their_names[name])


@pytest.mark.parametrize("update", ["part = f[1:]; part += 1", "part = f.T; f += 1", "f[1:] += 1"])
def test_an_update_that_another_name_would_miss_is_refused(update: str) -> None:
    with pytest.raises(TypeError, match=r"copy\(\)"):
        step_of(f"def step(): f = u + v; {update}")[0]()


def test_a_step_writes_only_wrapped_memory_that_was_there_before_it() -> None:
    kept = np.zeros(3)

    def count(memory: Any) -> None:
        shoal.asarray(memory, "cpu")[...] += 1

    shoal.compile(lambda: count(kept[1:]), tune=False).run(3)
    assert kept.tolist() == [0, 3, 3]
    with pytest.raises(shoal.Error, match="new in each step"):
        shoal.compile(lambda: count(np.zeros(3)))
