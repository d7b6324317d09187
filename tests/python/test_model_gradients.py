"""Gradients through models that are built and advanced inside the function."""

from collections.abc import Callable
from typing import Any

import numpy
import pytest
import shoal
import shoal.numpy as np

rng = numpy.random.default_rng(1)


def agrees_with_differences(f: Callable[..., Any], *given: Any, h: float = 1e-7) -> None:
    value, slopes = shoal.value_and_grad(f, range(len(given)))(*given)
    assert float(value) == pytest.approx(float(f(*given)), rel=1e-12)
    for at, slope in enumerate(slopes):
        step = h * rng.standard_normal(numpy.shape(slope))
        above, below = (float(f(*given[:at], given[at] + each, *given[at + 1 :])) for each in (step, -step))
        assert numpy.isfinite(slope).all()
        assert above != below
        assert numpy.vdot(slope, step) == pytest.approx((above - below) / 2, rel=1e-5)


@pytest.mark.parametrize("shape", [(24,), (5, 12)])
def test_a_gauges_misfit_with_a_moving_shore(shape: tuple[int, ...]) -> None:
    grid = shoal.Grid(x=(0, 12, shape[-1]), y=(0, 5, 5) if len(shape) > 1 else None, dtype=numpy.float64)
    x = numpy.broadcast_to(numpy.linspace(0, 12, shape[-1]), shape)
    gauges = {name: (at, 2.2)[: len(shape)] for name, at in (("sea", 3.3), ("beach", 8.6))}
    wet_cells = set()

    def misfit(bed: Any, n: Any) -> Any:
        wave = 0.3 * numpy.exp(-((x - 5) ** 2)) + 0.01
        model = shoal.ShallowWater(
            grid, equations="nonlinear", bathymetry=bed, elevation=wave, manning=n, gauges=gauges
        )
        total: Any = 0.0
        for time in (0.5, 1.5, 3):
            model.advance(time)
            total = total + ((model.read("gauge_elevation") - 0.05) ** 2).sum()
            wet_cells.add(shoal.isfinite(model.read("elevation")).sum().item())
        return total

    agrees_with_differences(misfit, 0.08 * (x - 8) + 0.01 * rng.random(shape), 0.05 + 0.01 * rng.random(shape))
    assert len(wet_cells) > 1


def test_the_linear_equations() -> None:
    grid = shoal.Grid(x=(0, 8, 8), y=(0, 6, 6), dtype=numpy.float64)
    setup: dict[str, Any] = {"gauges": {"a": (2.2, 3.4)}, "boundary": {"west": "wall"}, "coriolis": 0.1}

    def height(bed: Any, start: Any, u: Any) -> Any:
        model = shoal.ShallowWater(grid, bathymetry=bed, elevation=start, u=u, **setup)
        model.advance(1)
        return model.read("gauge_elevation")[0] + model.read("max_elevation").mean()

    given = -1 - rng.random(grid.shape), 0.1 * rng.random(grid.shape), 0.1
    agrees_with_differences(height, *given)
    with pytest.raises(shoal.Error, match="depends on what is differentiated"):
        shoal.grad(lambda bed: shoal.ShallowWater(grid, bathymetry=bed).run(1).elevation.sum())(given[0])
    model = shoal.ShallowWater(grid, bathymetry=given[0], elevation=given[1], **setup)
    assert model.run(1).gauge_elevation[-1].values == pytest.approx(numpy.asarray(model.read("gauge_elevation")))


def test_the_ocean_with_its_pressure_solver() -> None:
    grid = shoal.Grid(x=(0, 1, 6), z=(0, 1, 5), periodic="x", dtype=numpy.float64)

    def energy(b: Any, push: Any) -> Any:
        forcing = {"u": lambda at: shoal.asarray(push) * at.z}
        model = shoal.Ocean(grid, tracers=["b"], buoyancy={"b": 1}, initial={"b": b}, forcing=forcing, dt=0.02)
        model.advance(0.06)
        return np.sum(model.read("w") ** 2) + np.sum(model.read("u") ** 2)

    agrees_with_differences(energy, rng.random(grid.shape), 0.5, h=1e-6)
