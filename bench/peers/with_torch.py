"""PyTorch on the GPU, with each step under torch.compile at fixed shapes."""

import torch
from array_code import STEPS, Array, State, Stepper
from problems import Problem, Runner, main


def prepare(problem: Problem) -> Runner:
    torch.compiler.reset()
    torch.cuda.empty_cache()
    function = STEPS[problem.name]

    @torch.compile(dynamic=False)
    def step(*state: Array) -> State:
        return function(torch, *state)

    state = tuple(torch.from_numpy(a).cuda() for a in problem.inputs())
    stepper = Stepper(problem.name, step, state, problem.timed_steps)
    return Runner(stepper, lambda: stepper.latest[0].cpu().numpy(), torch.cuda.synchronize)


if __name__ == "__main__":
    main(prepare, "gpu")
