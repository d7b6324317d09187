"""Random programs with views, rebinding, aliasing, host reads and fallbacks give NumPy's bits."""

import os
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy
import pytest
import shoal.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy_judge import assert_same
from shoal import _queue

NAMES = ("a", "b", "c", "d")
SHAPE = (6, 6)
# In a template, X is any variable, E any expression, M a mask, N a number, and S and T two parts of one shape.
VIEWS = ["X", "X.T", "X[::-1]", "X[:, ::-1]", "np.flip(X)", "np.asarray(X)", "np.real_if_close(X)", "X.view()"]
EXPRESSIONS = [
    *(f"(E {operator} E)" for operator in "+-*"),
    "(E * N)",
    "(N - E)",
    "(E / (abs(E) + 1))",
    "np.sqrt(abs(E) * 1.0)",
    "np.maximum(E, E)",
    "np.where(M, E, E)",
    "np.clip(E, 1, 3)",
    "np.roll(E, 1, 0)",
    "np.roll(E, -2, 1)",
    "np.pad(E[1:-1, 1:-1], 1, 'edge')",
    "np.concatenate([E[2:], E[:2]])",
    "np.repeat(E[::2], 2, 0)",
    "np.cumsum(E * 1.0, 1)",
    "np.gradient(E * 1.0, axis=0)",
    "(E + E[2])",
    "(E - E[:, :1])",
    "(E - E.max())",
    "(E + X[1, 2])",
    "E[[5, 0, 1, 2, 3, 4]]",
    "E[:, order]",
    "E.copy()",
    "E.astype('f4')",
    "M.astype('u1')",
    "M.astype('i4')",
    "np.sort(E, 0)",
    "(E * host)",
]
STATEMENTS = [
    "X = E",
    "X = V",
    "X, X = V, E",
    "X[...] = E",
    "X[S] = E[T]",
    "X[S] = N",
    "X += E",
    "V[S] -= E[T]",
    "X *= N",
    "X[2, 3] = X[n % 6, 1] + N",
    "X[n % 6] = E[0]",
    "X[M] = N",
    "m = M; X[m] = E[m]",
    "m = M; X[m] += E[m] * 2",
    "X[order[:3], 1] = N",
    "np.add(E, E, out=X)",
    "np.negative(V, out=V, where=M)",
    "np.add.at(X, (order // 2, 0), 1)",
    "np.fill_diagonal(X, N)",
    "V.sort()",
    "numpy.asarray(X)[S] = N",
    "live = numpy.asarray(X)",
    "live[1] += 1",
    "host[S] += 1",
    "X = np.asarray(host)",
    "seen.append(live.copy())",
    "seen.append(float(X[3, 3]))",
    "seen.append(X[4, 1])",
    "seen.append(V)",
    "seen.append(E[M])",
    "seen.append(E.min())",
    "if M.sum() > 18: X = E",
    "if n % 3 == 0: X[S] = E[T]",
]
PARTS = [
    ["1:-1, 1:-1", "2:, 1:-1", ":-2, 2:", "1:5, -2:0:-1"],
    ["0", "-1", ":, 2"],
    ["::2", "1::2", ":3"],
]


@st.composite
def filled(draw: Any, templates: list[str], depth: int = 0) -> str:
    parts = st.sampled_from(draw(st.sampled_from(PARTS)))
    expression = filled(VIEWS if depth > 1 else VIEWS + EXPRESSIONS, depth + 1)
    fillings = {
        "X": st.sampled_from(NAMES),
        "V": filled(VIEWS),
        "E": expression,
        "M": expression.map("({} > 1)".format),
        "N": st.sampled_from(["2", "0.25", "n", "(n * 0.1)", "np.float32(1.5)", "np.sqrt(n)"]),
        "S": parts,
        "T": parts,
    }
    template = draw(st.sampled_from(templates))
    return "".join(
        draw(fillings[letter]) if letter in fillings and template[at - 1 : at] != "." else letter
        for at, letter in enumerate(template)
    )


# Each loop is some statements, and how often they repeat.
LOOPS = st.tuples(st.lists(filled(STATEMENTS), min_size=1, max_size=5), st.sampled_from([1, 2, 7]))
PROGRAMS = st.lists(LOOPS, min_size=1, max_size=3)


def run(np: ModuleType, loops: list[tuple[list[str], int]]) -> list[Any]:
    random = np.random.default_rng(0)
    names = {name: (random.random(SHAPE) * 4).astype(dtype) for name, dtype in zip(NAMES, "ddfl", strict=True)}
    names |= {"np": np, "numpy": numpy, "order": random.permutation(6), "seen": []}
    names |= {"host": numpy.ones(SHAPE), "live": numpy.zeros(SHAPE)}
    with numpy.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        for statements, turns in loops:
            codes = [compile(each, each, "exec") for each in statements]
            for names["n"] in range(turns):
                for code in codes:
                    try:
                        exec(code, names)
                    except (TypeError, ValueError, OverflowError) as error:
                        names["seen"].append(error)
    return [names[name] for name in (*NAMES, "seen", "host", "live")]


@pytest.fixture(scope="module", params=["automatic", "compiled"])
def kernels(request: pytest.FixtureRequest) -> Iterator[None]:
    _queue.use_kernels(request.param)
    yield
    _queue.use_kernels("automatic")


@pytest.mark.usefixtures("kernels")
@settings(max_examples=int(os.environ.get("SHOAL_TEST_PROGRAMS", "150")))
@given(PROGRAMS)
def test_a_random_program(loops: list[tuple[list[str], int]]) -> None:
    assert_same(run(shoal.numpy, loops), run(numpy, loops))
