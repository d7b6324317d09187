"""Devito on the time loops, with OpenMP, its advanced optimisations, and block sizes from its aggressive autotuner."""

import os
from collections.abc import Callable
from typing import Any

os.environ.setdefault("DEVITO_LANGUAGE", "openmp")
os.environ.setdefault("DEVITO_LOGGING", "ERROR")

import numpy as np
from array_code import EIGHTH_ORDER
from devito import Eq, Function, Grid, Max, Operator, SubDomain, TimeFunction
from problems import Arrays, Problem, Runner, main

# The equations, and the field to check.
Model = tuple[list[Eq], TimeFunction]


def inside(grid: Grid, *margins: tuple[int, int]) -> SubDomain:
    class Part(SubDomain):
        name = "part_" + "_".join(f"{before}{after}" for before, after in margins)

        def define(self, dimensions: Any) -> dict[Any, Any]:
            return {d: ("middle", *m) if any(m) else d for d, m in zip(dimensions, margins, strict=True)}

    return Part(grid=grid)


def field(name: str, grid: Grid, values: np.ndarray, **settings: int) -> TimeFunction:
    f = TimeFunction(name=name, grid=grid, **settings)
    f.data[:] = values
    return f


def fixed(name: str, grid: Grid, values: np.ndarray) -> Function:
    f = Function(name=name, grid=grid, space_order=0)
    f.data[:] = values
    return f


def moved(f: Any, axis: int, cells: int) -> Any:
    dimension = f.grid.dimensions[axis]
    return f.subs(dimension, dimension + cells * dimension.spacing)


def ring(u: TimeFunction, radius: int) -> Any:
    return sum(moved(u, axis, sign * radius) for axis in range(u.grid.dim) for sign in (-1, 1))


def heat(inputs: Arrays) -> Model:
    grid = Grid(inputs[0].shape)
    u = field("u", grid, inputs[0])
    centre, side = (0.2, 0.2) if grid.dim == 2 else (0.4, 0.1)
    return [Eq(u.forward, centre * u + side * ring(u, 1), subdomain=grid.interior)], u


def acoustic3d(inputs: Arrays) -> Model:
    grid = Grid(inputs[0].shape)
    u, m = field("u", grid, inputs[0], time_order=2, space_order=8), fixed("m", grid, inputs[2])
    lap = 3 * EIGHTH_ORDER[0] * u + sum(EIGHTH_ORDER[r] * ring(u, r) for r in range(1, 5))
    return [Eq(u.forward, 2 * u - u.backward + m * lap, subdomain=inside(grid, *[(4, 4)] * 3))], u


def shallow_water(inputs: Arrays) -> Model:
    """Each cell holds the face before it. The far walls lie in the halo, which stays zero."""
    grid = Grid(inputs[0].shape)
    eta = field("eta", grid, inputs[0])
    flows = [TimeFunction(name=f"flow{axis}", grid=grid) for axis in range(grid.dim)]
    metric, depths, extra = -0.2997, [-0.098] * grid.dim, []
    if len(inputs) > 3:
        peak = fixed("peak", grid, inputs[3])
        extra = [Eq(peak, Max(peak, eta.forward))]
        by_row = Function(name="metric", grid=grid, dimensions=grid.dimensions[:1], shape=grid.shape[:1])
        by_row.data[:] = inputs[4][:, 0]
        metric = by_row
        depths = [
            fixed("depth_v", grid, np.pad(inputs[6], ((1, 0), (0, 0)))),
            fixed("depth_u", grid, np.pad(inputs[5], ((0, 0), (1, 0)))),
        ]
    equations = [Eq(eta.forward, eta + metric * sum(moved(f, axis, 1) - f for axis, f in enumerate(flows))), *extra]
    for axis, flow in enumerate(flows):
        off_the_wall = inside(grid, *[(int(other == axis), 0) for other in range(grid.dim)])
        slope = eta.forward - moved(eta.forward, axis, -1)
        equations.append(Eq(flow.forward, flow + depths[axis] * slope, subdomain=off_the_wall))
    return equations, eta


MODELS: dict[str, Callable[[Arrays], Model]] = {
    "wave1d": shallow_water,
    "heat2d": heat,
    "heat3d": heat,
    "wave2d": shallow_water,
    "tsunami": shallow_water,
    "acoustic3d": acoustic3d,
}


def prepare(problem: Problem) -> Runner:
    equations, checked = MODELS[problem.name](problem.inputs())
    # Threads only cost time on a grid of a thousand cells.
    operator = Operator(equations, opt="advanced", **({"language": "C"} if problem.name == "wave1d" else {}))
    tuned: dict[str, Any] = {"autotune": ("aggressive", "preemptive")}

    def start() -> None:
        operator.apply(time_m=0, time_M=problem.timed_steps - 1, **tuned)
        if tuned.pop("autotune", None):
            for outcome in operator._state.get("autotuning", []):
                tuned.update(outcome.get("tuned", {}))

    return Runner(start, lambda: np.array(checked.data[problem.timed_steps % len(checked.data)]))


if __name__ == "__main__":
    main(prepare, "cpu", MODELS)
