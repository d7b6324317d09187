"""Functions that run in NumPy unless a gradient passes through them, against NumPy and its finite differences."""

from typing import Any

import numpy
import pytest
import shoal
import shoal.numpy

# Of a vector v, a short one w, a matrix m and a number s.
CALLS = """
    np.convolve(v, w), np.convolve(w, v, "same"), np.correlate(v, [1, 2, 1]), np.cross(w, m[0, :3])
    np.convolve(np.tile(v, 6), np.tile(v, 5), "same")
    np.sort(m, 0), np.sort(m, None), v[np.argsort(v)], np.searchsorted([0, 0.5], v) * v, np.digitize(v, [0.3]) * v
    np.median(v), np.median(m, 0), np.percentile(m, 30), np.quantile(m, 1, axis=1)
    np.pad(w, 5, "wrap"), np.pad(w, (4, 7), "reflect"), np.pad(m, ((1, 0), (2, 3)), constant_values=s)
    np.repeat(w, [1, 0, 3]), np.resize(m, 23), np.delete(m, [0, 3], 1)
    np.take(m, [-3, 1, 9], 1, mode="clip"), np.take(m, [[-3, 31]], mode="wrap"), np.bincount([2, 0, 2], w, 5)
    np.mean(v, where=v > 0.4), np.mean(m, 1, where=[True, False, True, True, False])
    [np.fill_diagonal(a := m * s, s), a][1], [np.fill_diagonal(a := m * s, v[:4]), a][1]
    np.diag(v, 1), np.block([[m, m], [s * m, m]])
    s[None], np.atleast_2d(s), np.broadcast_to(s, (2, 3))
    np.concatenate([[0], v, [s, v[0]]]), np.minimum.reduce([v, 1 - v])
    np.prod(v), np.prod(m, 1), np.cumprod(m, 0), np.cumprod(m), np.maximum.accumulate(v)
    np.average(v, weights=v * v), np.average(m, 1, v[:5]), np.cov(m), np.cov(v), np.corrcoef(v, v * v)
    np.linspace(0, s, 5), np.linspace(s, v[0], 4, endpoint=False), np.polyval(w, m), np.logaddexp(v, s)
    np.interp(m, np.cumsum(v) / 4, v * v), np.interp(s, [0, 1], [2, 5]), np.interp([-1, 2.5, 9], range(7), v, left=s)
    np.linalg.solve(m[:, 1:] + np.eye(4), v[:4]), np.linalg.solve(np.eye(4) + 0.1, m)
    np.linalg.inv(m[:, 1:] + np.eye(4))
    """.strip().splitlines()


@pytest.mark.parametrize("calls", [line.strip() for line in CALLS])
def test_values_and_slopes(calls: str) -> None:
    rng = numpy.random.default_rng(2)
    point = [rng.random(7), rng.random(3), rng.random((4, 5)), numpy.float64(0.7)]
    direction = [rng.standard_normal(each.shape) for each in point]

    def f(np: Any, v: Any, w: Any, m: Any, s: Any) -> Any:
        results = eval(f"[{calls}]")
        return sum(np.sum(np.sin(each + k)) for k, each in enumerate(results)), results

    def along(h: float) -> Any:
        return f(numpy, *(x + h * dx for x, dx in zip(point, direction, strict=True)))

    (_, results), slopes = shoal.value_and_grad(f, (1, 2, 3, 4), has_aux=True)(shoal.numpy, *point)
    for ours, theirs in zip(results, along(0)[1], strict=True):
        numpy.testing.assert_allclose(numpy.asarray(ours), theirs, rtol=1e-12, atol=1e-14, strict=True)
    slope = sum(map(numpy.vdot, slopes, direction))
    assert slope == pytest.approx((along(1e-6)[0] - along(-1e-6)[0]) / 2e-6, rel=1e-6)
