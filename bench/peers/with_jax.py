"""JAX on its default device: each time loop is one jitted fori_loop, with its buffers donated."""

import os
from functools import partial

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np
from array_code import MAKES_NEW_ARRAY, STEPS, Array, State, Stepper
from problems import Problem, Runner, main


def prepare(problem: Problem) -> Runner:
    step = partial(STEPS[problem.name], jnp)

    def loop(*state: Array) -> State:
        # Two steps to an iteration let swapped buffers come back to their places without a copy.
        return jax.lax.fori_loop(0, problem.timed_steps, lambda _, arrays: step(*arrays), state, unroll=2)

    state = tuple(jnp.array(a) for a in problem.inputs())
    donated = () if problem.name in MAKES_NEW_ARRAY else tuple(range(len(state)))
    stepper = Stepper(problem.name, jax.jit(step if problem.steps == 1 else loop, donate_argnums=donated), state, 1)
    return Runner(stepper, lambda: np.asarray(stepper.latest[0]), lambda: jax.block_until_ready(stepper.latest))


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    main(prepare, "cpu" if jax.default_backend() == "cpu" else "gpu")
