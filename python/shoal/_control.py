"""Control flow inside a step. Each body is recorded, not run, so the whole loop stays on the device."""

import inspect
from collections.abc import Callable
from typing import Literal

from . import _native
from ._array import Expr, Operand, lower
from ._device import stream_order
from ._program import count_of_steps
from ._surroundings import Repeated, Turns, Watch


def repeat(n: int, body: Callable[[], object] | Callable[[Expr], object]) -> None:
    """The body `n` times. It may take the index of the turn.

    It is called twice, as a step is, and has the same rules. Outside `compile`, the turns of an outermost repeat are
    the steps that `step_index` and `every` count.
    """
    with Watch(Repeated("the body of repeat", "turn", "the turn's index"), body) as watch, stream_order:
        takes_turn = _needs_argument(body)
        _native.repeat(count_of_steps(n), lambda turn: watch.call(*[Expr._of(turn)] * takes_turn))


def repeat_while(
    test: Callable[[], Operand], body: Callable[[], object], most: int, at_most: Literal["raise", "stop"] = "raise"
) -> Expr:
    """The body for as long as `test()`, a boolean with no axes, holds before a turn. Returns the number of turns.

    If the test still holds after `most` turns, the next wait raises Diverged, unless `at_most` is "stop".
    """
    if at_most not in ("raise", "stop"):
        raise ValueError(f'at_most is "raise" or "stop", not {at_most!r}')
    what = Repeated("the body or test of repeat_while", "turn", "an array", may_be_skipped=True)
    with Watch(what, body, test) as watch, stream_order:
        turns = _native.repeat_while(
            lambda: lower(watch.test())[0], watch.call, count_of_steps(most), at_most == "raise"
        )
    return Turns._of(turns)


def every(k: int, body: Callable[[], object]) -> None:
    """The body in the steps where `step_index() % k == 0`. Where no steps are counted, that is always."""
    what = Repeated("the body of every", "k-th step", "shoal.step_index()", may_be_skipped=True)
    with Watch(what, body) as watch, stream_order:
        _native.every(count_of_steps(k), watch.call)


def _needs_argument(body: Callable[..., object]) -> bool:
    try:
        inspect.signature(body).bind()
    except TypeError:
        return True
    return False
