"""CuPy's array operations, with the element-wise workload under cupy.fuse."""

from functools import partial

import cupy
from array_code import STEPS, Array, Stepper, fused
from problems import Problem, Runner, main


@cupy.fuse()
def fused_kernel(d: Array, e: Array) -> Array:
    return fused(cupy, d, e)[0]


def prepare(problem: Problem) -> Runner:
    cupy.get_default_memory_pool().free_all_blocks()
    step = (lambda d, e: (fused_kernel(d, e),)) if problem.name == "fused" else partial(STEPS[problem.name], cupy)
    stepper = Stepper(problem.name, step, tuple(cupy.asarray(a) for a in problem.inputs()), problem.timed_steps)
    return Runner(stepper, lambda: cupy.asnumpy(stepper.latest[0]), cupy.cuda.Device().synchronize)


if __name__ == "__main__":
    main(prepare, "gpu")
