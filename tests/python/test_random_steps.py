"""Steps drawn at random, with all kinds of state on the host, either equal the plain loop or are refused."""

import random
from typing import Any

import numpy as np
import shoal

STATE = """
import collections, itertools, random, types
x, y = np.arange(1.0, 5.0), np.ones(4)
u, v = wrap(x), wrap(y.copy())
alias, tail, x_tail = u, u[1:], x[1:]
clock, table = np.zeros(1), np.array([0.5, 2.0])
t, n, flag, old, z, pair = 0.0, 0, True, None, 1j, (0, 0, 0, 1)
rng, dice = np.random.default_rng(1), random.Random(2)
ramp, rare = itertools.count(), itertools.cycle([0, 0, 0, 1])
cache, history, window = {}, [], collections.deque([0, 0, 0, 1])
class Box:
    calls = 0
    def tick(self):
        self.calls += 1
        return self.calls // 4
box = Box()
def step():
    global t, n, flag, old, z, pair, u, v, alias
"""
STEADY_NUMBERS = [
    "0.5",
    "table[1]",
    "len(x)",
    "t",
    "n",
    "flag",
    "z.real",
    "clock[0]",
    "pair[0]",
    "window[0]",
    "y.sum()",
]
MOVING_NUMBERS = [
    *("rng.normal()", "(dice.random() < 0.3)", "next(ramp) // 3", "next(rare)", "box.tick()", "len(history) // 3"),
    *("x.max()", "x_tail[0]", "(1 if x[1] > 20 else 2)", "cache.setdefault('k', n)"),
]
STATEMENTS = [
    *("u[...] += {}", "v[...] = v / 2 + u * {}", "tail[...] -= v[:-1] * {}", "alias[0] = {}", "u[...] = u[::-1] + {}"),
    *("w = u.copy(); w += {}; v[...] += w", "box.term = u * {}; v[...] -= box.term", "box.dt = {}; u[1] *= box.dt"),
    "u[...] += wrap(np.full(4, 1.0 * {}))",
]
EFFECTS = [
    *("t += 0.5", "n += 1", "n = min(n + 1, 3)", "flag = False", "flag = not flag", "z *= 1j", "clock[0] += 1"),
    *("pair = (*pair[1:], pair[0])", "window.rotate()", "history.append(0)", "x[0] = 1", "y[:] *= 2"),
    *("u, v = v, u", "alias = v", "u = u + 1", "x_tail[...] = 0", "table[:] = table[::-1]"),
    "v[...] += u if old is None else old; old = u.copy()",
    "u[...] += getattr(box, 'old', v); box.old = v.copy()",
    "cache['u'] = cache['u'] if 'u' in cache else u.copy(); v[...] += cache['u']",
]


def random_step(dice: random.Random) -> str:
    numbers = [
        dice.choice(MOVING_NUMBERS if dice.random() < 0.15 else STEADY_NUMBERS) for _ in range(dice.randint(1, 4))
    ]
    lines = [dice.choice(STATEMENTS).format(number) for number in ["1", *numbers]]
    lines += dice.choices(EFFECTS, k=dice.choice([0, 0, 1, 1, 2]))
    dice.shuffle(lines)
    return "".join(f"    {line}\n" for line in lines)


def state_of(body: str, wrap: Any) -> dict[str, Any]:
    names = {"__name__": "script", "np": np, "wrap": wrap}
    exec(STATE + body, names)
    return names


def outcome(names: dict[str, Any]) -> list[Any]:
    arrays = [np.asarray(names[name]).tolist() for name in ("u", "v", "alias", "x", "y", "clock", "table")]
    return [
        *arrays,
        *(names[name] for name in ("t", "n", "flag", "z", "pair", "history", "window")),
        names["box"].calls,
    ]


def test_a_step_equals_the_plain_loop_or_is_refused() -> None:
    accepted = 0
    for seed in range(600):
        body = random_step(random.Random(seed))
        ours, theirs = (state_of(body, wrap) for wrap in (shoal.asarray, np.asarray))
        try:
            program = shoal.compile(ours["step"], contract=False)
        except (shoal.Error, TypeError):
            assert any(part in body for part in EFFECTS + MOVING_NUMBERS), f"a steady step is refused:\n{body}"
        else:
            accepted += 1
            program.run(9)
            for _ in range(9):
                theirs["step"]()
        assert outcome(ours) == outcome(theirs), f"seed {seed}:\n{body}"
    assert 150 < accepted < 450
