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
    ("state", "body", "place"),
    [
        ("t = 0", "global t; t += 0.5; u[0] = t", "t"),
        ("n = 0", "global n; n += 1; u[0] += n > 100", "n"),
        ("z = 1j", "global z; z *= 1j; u[0] = z.real", "z"),
        ("import datetime as d; day = d.date(2000, 1, 1)", "global day; day += d.timedelta(1); u[0] = day.year", "day"),
        ("pair = (0, 1)", "global pair; pair = pair[1], sum(pair); u[0] = pair[0] > 9", "pair"),
        ("from fractions import Fraction; t = Fraction(0)", "global t; t += 1; u[0] = t > 9", "t"),
        ("first = True", "global first; u[0] += 1 if first else 2; first = False", "first"),
        ("class M: n = 0\nm = M()", "m.n += 1; u[0] = m.n > 9", "m.n"),
        ("class M: n = 0", "M.n += 1; u[0] = M.n > 9", "M.n"),
        ("def f(n=[0]): n[0] += 1; return n[0] > 9", "u[0] = f()", "f.__defaults__[0][0]"),
        ("import argparse; given = argparse.Namespace(t=0)", "given.t += 1; u[0] = given.t > 9", "given.t"),
        ("import types; m = types.ModuleType('m'); m.t = 0", "m.t += 1; u[0] = m.t > 9", "m.t"),
        ("t = 0", "globals()['t'] += 1; u[0] = 1", "t"),
        ("far = [[0] for _ in range(30_000)]", "far[-1][0] += 1; u[0] = 1", "far[29999][0]"),
        ("frames = []", "u[...] += 1; frames.append(u.copy())", "frames[1]"),
        ("seen = set()", "seen.add(len(seen)); u[0] = len(seen) > 9", "seen"),
        ("count = bytearray(1)", "count[0] += 1; u[0] = count[0] > 9", "count"),
        ("rng = np.random.default_rng(1)", "u[...] += rng.normal()", "rng"),
        ("rng = np.random.default_rng(1)", "u[...] += shoal.asarray(rng.normal(size=4))", "rng"),
        ("", "u[0] += np.random.rand() < 1e-9", "np.random.rand"),
        ("from random import random", "u[0] += random() < 1e-9", "random"),
        ("it = iter([0, 0, 1])", "u[0] = next(it)", "it"),
        ("import itertools; it = itertools.cycle([0, 0, 1]); [next(it) for _ in range(6)]", "u[0] = next(it)", "it"),
        ("it = map(bool, range(1, 9))", "u[0] = next(it)", "it"),
        ("def f():\n while True: yield 0; yield 0; yield 1\nit = f()", "u[0] = next(it)", "it"),
        ("import io; lines = io.StringIO('0\\n0\\n1\\n')", "u[0] = int(lines.readline())", "lines"),
        ("x = np.from_dlpack(shoal.zeros(3))", "x[0] += 1; u[0] = 1", "x"),
    ],
)
def test_a_step_that_changes_state_is_refused(state: str, body: str, place: str) -> None:
    with pytest.raises(shoal.Error, match="would happen once") as refusal:
        shoal.compile(step_of(f"{state}\ndef step(): {body}")[0])
    assert f"`{place}" in str(refusal.value)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("old = None\ndef step():\n global old; u[...] += u if old is None else old; old = +u", "set `old`"),
        ("class M:\n def step(s): u[...] += getattr(s, 'old', v); s.old = u.copy()\nstep = M().step", "set `self.old`"),
        ("cache = {}\ndef step():\n if 0 not in cache: cache[0] = u.copy()\n u[...] += cache[0]", r"set `cache\[0\]`"),
        ("class M:\n def step(s): u[0] = 1; s.e = getattr(s, 'e', 0) + v\nstep = M().step", "binds `self.e`"),
        ("import os\ndef step(): u[...] += shoal.asarray(np.frombuffer(os.urandom(16), np.int32))", "other values"),
        ("import time\ndef step(): u[0] = time.perf_counter_ns()", "statement at <string>:2 had other numbers"),
        (
            "from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(1)\n"
            "def step(): u[0] = 1; pool.submit(v.fill, 2).result()",
            "another thread wrote `v`",
        ),
    ],
)
def test_a_step_that_differs_from_call_to_call_is_refused(source: str, words: str) -> None:
    with pytest.raises(shoal.Error, match=words):
        shoal.compile(step_of(source)[0])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("x[0] = 0", "writes to a NumPy array"),
        ("clock[0] += 1; u[0] = clock[0]", "writes to a NumPy array"),
        ("np.add(clock, 1, out=clock)", "writes to a NumPy array"),
        ("y = np.zeros(4); w = shoal.asarray(y); u[...] += w; y[0] = 1; u[...] += w", "writes to a NumPy array"),
        ("u[...] /= x.max()", "reads `x` on the host"),
        ("u[0] = 0 if x.max() > 100 else 1", "reads `x` on the host"),
        ("u[...] += shoal.asarray(x.copy())", "reads `x` on the host"),
        ("u[0] = float(nested[0][0][1])", r"reads `nested\[0\]\[0\]` on the host"),
        ("u[0] = greatest()", "on the host"),
    ],
)
def test_a_step_that_uses_a_host_array_is_refused(body: str, words: str) -> None:
    state = "x, clock = np.arange(4.0), np.zeros(1); u = shoal.asarray(x); nested = ((x[1:],),); greatest = x.max"
    step, names = step_of(f"{state}\ndef step(): u[...] += 1; {body}")
    x, nested = names["x"], names["nested"]
    with pytest.raises(shoal.Error, match=words):
        shoal.compile(step)
    assert names["x"] is x and names["nested"] is nested and x.flags.writeable and nested[0][0].flags.writeable
    assert x.tolist() == [0, 1, 2, 3] and names["clock"] == 0


def test_a_refusal_puts_back_what_the_step_changed() -> None:
    step, names = step_of("t, log = 0, []\ndef step():\n global t, new; t += 1; new = 1; log.append(t); u[0] = t")
    with pytest.raises(shoal.Error):
        shoal.compile(step)
    assert (names["t"], names["log"], "new" in names) == (0, [], False)


def test_a_step_that_writes_nothing_gets_a_warning() -> None:
    with pytest.warns(RuntimeWarning, match="writes no array") as warnings:
        shoal.compile(step_of("def inner(w): w = w + 1\nstep = lambda: inner(u)")[0])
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
        "class M:\n def step(s): s.k = [[u * v, u.copy()]]; s.dt = 0.5; u[...] += s.dt * sum(s.k[0])\nstep = M().step",
        "cache = {}\ndef step(): u[...] *= cache.setdefault('k', float(np.linspace(0, 1, 3)[1]))",
        "import functools\nhalf = functools.cache(lambda n: n / 2)\ndef step(): u[...] += half(3)",
        "c = np.arange(3.0)\ndef step(): u[...] += c[1] * c.max() + u.dtype.type(len(c))",
        "def step(): u[...] += np.random.default_rng(1).normal() + next(iter([1, 2]))",
        "import logging, sys\nlog = logging.getLogger('a')\ndef step(): u[0] += 1; log.info(''); sys.stderr.flush()",
        "import xarray\nd = xarray.Dataset({'a': ('x', [1, 2])}, {'x': [3, 4]})\ndef step(): u[0] += int(d.a.sel(x=4))",
        "def step(): c = u[::-1].ravel(); u[...] += 1; v[...] = c + np.flipud(u[:, None])[:, 0]",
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
        shoal.asarray(memory, "cpu")[...] += len(memory) - 1

    shoal.compile(lambda: count(kept[1:]), tune=False).run(3)
    assert kept.tolist() == [0, 3, 3]
    with pytest.raises(shoal.Error, match="new in each step"):
        shoal.compile(lambda: count(np.zeros(3)))


@pytest.mark.parametrize("value", ["rng.normal()", "next(numbers)", "waiting.pop()"])
def test_the_body_of_a_loop_may_not_change_state_either(value: str) -> None:
    state = "rng, numbers, waiting = np.random.default_rng(1), iter(range(4)), [1, 2, 3, 4]"
    step, names = step_of(f"{state}\ndef step():\n for i in shoal.parallel(4): u[i] = {value}")
    with pytest.raises(shoal.Error, match="`(rng|numbers|waiting).* carries a value"):
        step()
    assert names["u"].tolist() == [0, 1, 2, 3]
