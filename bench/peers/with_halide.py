"""Halide with schedules written by hand.

A time loop unrolls several steps into one pipeline, over overlapped tiles. A few plans are timed, and the fastest
is kept.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import halide as hl
import numpy as np
from array_code import EIGHTH_ORDER
from problems import Arrays, Problem, Runner, main, seconds

Func = Any
# From the fields, then the coefficients, and the length of the grid's side, to the next fields.
Step = Callable[[list[Func], list[Func], int], list[Func]]

X, Y, Z = hl.Var("x"), hl.Var("y"), hl.Var("z")
LANES = hl.get_host_target().natural_vector_size(hl.Float(32))
TARGET = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts).with_feature(hl.TargetFeature.NoBoundsQuery)


def defined(rank: int, value: Any) -> Func:
    f = hl.Func()
    f[(X, Y, Z)[:rank]] = value
    return f


def at(f: Func, axis: int = 0, cells: int = 0) -> Any:
    return f[tuple(v + cells if a == axis else v for a, v in enumerate((X, Y, Z)[: f.dimensions()]))]


def ring(u: Func, radius: int) -> Any:
    terms = [at(u, axis, sign * radius) for axis in range(u.dimensions()) for sign in (-1, 1)]
    return sum(terms[1:], terms[0])


def within(variables: Any, first: int, stop: int, inner: Any, outer: Any) -> Any:
    for v in variables:
        inner = hl.select((v >= first) & (v < stop), hl.likely(inner), outer)
    return inner


def heat(fields: list[Func], _: list[Func], n: int) -> list[Func]:
    u, rank = fields[0], fields[0].dimensions()
    centre, side = (hl.f32(w) for w in ((0.2, 0.2) if rank == 2 else (0.4, 0.1)))
    return [defined(rank, within((X, Y, Z)[:rank], 1, n - 1, centre * at(u) + side * ring(u, 1), at(u)))]


def acoustic3d(fields: list[Func], coefficients: list[Func], n: int) -> list[Func]:
    u, old = fields
    lap = sum((hl.f32(EIGHTH_ORDER[r]) * ring(u, r) for r in range(1, 5)), hl.f32(3 * EIGHTH_ORDER[0]) * at(u))
    return [defined(3, within((X, Y, Z), 4, n - 4, 2 * at(u) - at(old) + at(coefficients[0]) * lap, at(old))), u]


def shallow_water(fields: list[Func], coefficients: list[Func], n: int) -> list[Func]:
    """Each cell holds the face before it; beyond the grid, the fields are zero."""
    rank = fields[0].dimensions()
    flows = fields[1 : 1 + rank]
    metric = coefficients[0][0, Y] if coefficients else hl.f32(-0.2997)
    differences = [at(flow, axis, 1) - at(flow) for axis, flow in enumerate(flows)]
    eta = defined(rank, at(fields[0]) + metric * sum(differences[1:], differences[0]))
    result = [eta]
    for axis, flow in enumerate(flows):
        depth = at(coefficients[1 + axis], axis, -1) if coefficients else hl.f32(-0.098)
        pushed = at(flow) + depth * (at(eta) - at(eta, axis, -1))
        result.append(defined(rank, within([(X, Y)[axis]], 1, n, pushed, hl.f32(0))))
    return result + [defined(rank, hl.max(at(peak), at(eta))) for peak in fields[1 + rank :]]


class Plan(NamedTuple):
    depth: int
    slides: bool = False  # A stage keeps a window of rows or planes, rather than its whole tile.


# The step, how many of the inputs are fields, and the plans to try.
LOOPS: dict[str, tuple[Step, int, list[Plan]]] = {
    "wave1d": (shallow_water, 2, [Plan(20)]),
    "heat2d": (heat, 1, [Plan(1, True), Plan(8, True), Plan(8), Plan(12)]),
    "heat3d": (heat, 1, [Plan(1, True), Plan(2, True), Plan(4, True)]),
    "wave2d": (shallow_water, 3, [Plan(1, True), Plan(4, True), Plan(4), Plan(8)]),
    "tsunami": (shallow_water, 4, [Plan(1, True), Plan(4, True), Plan(4), Plan(8)]),
    "acoustic3d": (acoustic3d, 2, [Plan(1, True), Plan(2, True)]),
}


def schedule(output: Func, stages: list[Func], n: int, slides: bool) -> None:
    rank = output.dimensions()
    across, down, tile, front = hl.Var("across"), hl.Var("down"), hl.Var("tile"), hl.Var("front")
    if rank == 2:
        width, height = (1024, 256) if slides else (512, 64)
        output.tile(X, Y, across, down, X, Y, min(n, width), min(n, height)).split(Y, front, Y, 8)
    elif rank == 3:
        output.split(Y, across, Y, min(n, 32)).split(Z, down, front, min(n, 128)).reorder(X, Y, front, across, down)
    if rank > 1:
        output.fuse(across, down, tile).parallel(tile)
    output.vectorize(X, LANES)
    for stage in stages:
        stage.vectorize(X, LANES, hl.TailStrategy.RoundUp).align_storage(X, LANES)
        if rank == 1:
            stage.compute_root().store_in(hl.MemoryType.Stack)
        else:
            stage.store_at(output, tile).compute_at(output, front if slides else tile)


def image(like: np.ndarray) -> Any:
    parameter = hl.ImageParam(hl.Float(8 * like.itemsize), like.ndim)
    for axis, length in enumerate(reversed(like.shape)):
        parameter.dim(axis).set_bounds(0, length).set_stride(like.strides[-1 - axis] // like.itemsize)
    return parameter


def blocked_loop(problem: Problem, inputs: Arrays, plan: Plan) -> Runner:
    depth = plan.depth
    step, count, _ = LOOPS[problem.name]
    shape = inputs[0].shape
    now = [a[tuple(slice(length) for length in shape)].copy() for a in inputs[:count]]
    spare = [a.copy() for a in now]
    constants = [] if step is heat else list(inputs[count:])
    images = [image(a) for a in now + constants]
    extended = [hl.BoundaryConditions.repeat_edge(i) for i in images]
    fields, coefficients = extended[:count], extended[count:]
    if step is shallow_water:
        fields = [hl.BoundaryConditions.constant_exterior(i, 0) for i in images[:count]]

    # What a later stage reads is stored; the rest of the last step is computed where it is written out.
    stages: list[Func] = []
    for done in range(1, depth + 1):
        before, fields = fields, step(fields, coefficients, shape[0])
        fresh = [f for f in fields if all(f is not old for old in before)]
        stages += fresh if done < depth else fresh[:1] if step is shallow_water else []
    leapfrogs = step is acoustic3d and depth == 1  # The old field is then simply the input.
    written = fields[:1] if leapfrogs else fields
    output = defined(len(shape), tuple(at(f) for f in written))
    for axis, length in enumerate(reversed(shape)):
        output.bound((X, Y, Z)[axis], 0, length)
    schedule(output, stages, shape[0], plan.slides)
    pipeline = output.compile_to_callable(images, TARGET)
    buffers = [[hl.Buffer(a) for a in group] for group in (now, spare, constants)]

    def start() -> None:
        for _ in range(problem.timed_steps // depth):
            if leapfrogs:
                pipeline(*buffers[0], *buffers[2], buffers[1][0])
                buffers[0], buffers[1] = [buffers[1][0], buffers[0][0]], [buffers[0][1]]
            else:
                pipeline(*buffers[0], *buffers[2], *buffers[1])
                buffers[0], buffers[1] = buffers[1], buffers[0]

    return Runner(start, lambda: np.array(buffers[0][0]))


def fastest_loop(problem: Problem) -> Runner:
    inputs = problem.inputs()

    def trial(plan: Plan) -> float:
        runner = blocked_loop(problem, inputs, plan)
        return min(seconds(runner), seconds(runner))

    return blocked_loop(problem, inputs, min(LOOPS[problem.name][2], key=trial))


def dx3d(f: Any, *, n: int) -> Func:
    following = f[hl.select(X < n - 1, hl.likely(X + 1), 0), Y, Z]
    return defined(3, following - at(f)).vectorize(X, LANES).parallel(Z)


def fused(first: Any, second: Any, *, n: int) -> Func:
    d, e = at(first), at(second)
    return defined(2, d * e + d / e - d * e + d * d - e * e + d / d - e / e).vectorize(X, LANES).parallel(Y, 16)


def hdiff(f: Any, k: Any, *, n: int) -> Func:
    centred = defined(3, f[X + 2, Y + 2, Z])
    around = at(centred, 0, -1) + at(centred, 0, 1) + at(centred, 1, -1) + at(centred, 1, 1)
    lap = defined(3, 4 * at(centred) - around)
    divergence = []
    for axis in (0, 1):
        unlimited = at(lap, axis, 1) - at(lap)
        flux = defined(3, hl.select(unlimited * (at(centred, axis, 1) - at(centred)) > 0, hl.f64(0), unlimited))
        divergence.append(at(flux) - at(flux, axis, -1))
    output = defined(3, at(centred) - at(k) * (divergence[0] + divergence[1])).vectorize(X, LANES).parallel(Z)
    lap.store_at(output, Z).compute_at(output, Y).vectorize(X, LANES)
    return output


SWEEPS: dict[str, Callable[..., Func]] = {"dx3d_128": dx3d, "dx3d": dx3d, "fused": fused, "hdiff": hdiff}


def sweep(problem: Problem) -> Runner:
    inputs = problem.inputs()
    result = np.zeros_like(inputs[-1])
    images = [image(a) for a in inputs]
    pipeline = SWEEPS[problem.name](*images, n=result.shape[-1]).compile_to_callable(images, TARGET)
    buffers = [hl.Buffer(a) for a in (*inputs, result)]
    return Runner(lambda: pipeline(*buffers), lambda: result)


if __name__ == "__main__":
    main(lambda problem: fastest_loop(problem) if problem.name in LOOPS else sweep(problem), "cpu", [*LOOPS, *SWEEPS])
