"""Functions of Shoal's arrays as differentiable operations of PyTorch."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd.function import once_differentiable

from ._array import Array
from ._creation import asarray, ascontiguousarray
from ._gradients import Tape, marked_copy
from ._trees import leaves_of, map_leaves, with_leaves

__all__ = ["function"]


def _as_tensor(values: Array, device: torch.device) -> torch.Tensor:
    is_lent = values.device.name.startswith(("cuda", "cpu", "reference"))
    return torch.from_dlpack(ascontiguousarray(values if is_lent else values.to("cpu"))).to(device)


def _as_array(tensor: torch.Tensor) -> Array:
    return asarray(tensor.detach().resolve_neg())


class _Operation(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        call: Callable[[Sequence[Any]], list[Any]],
        memory: float | None,
        is_taped: bool,
        *tensors: torch.Tensor,
    ) -> tuple[torch.Tensor, ...]:
        arrays = [marked_copy(_as_array(tensor)) for tensor in tensors]
        ctx.set_materialize_grads(False)
        ctx.devices = [tensor.device if is_taped and tensor.requires_grad else None for tensor in tensors]
        with Tape([each for each, device in zip(arrays, ctx.devices, strict=True) if device], memory) as ctx.tape:
            results = [ctx.tape.result(each) for each in call(arrays)]
        made = tuple(_as_tensor(each, tensors[0].device) for each in results)
        ctx.mark_non_differentiable(*(each for each in made if not each.is_floating_point()))
        return made

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *seeds: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        gradients = iter(ctx.tape.pull_back([None if seed is None else _as_array(seed) for seed in seeds]))
        return None, None, None, *(device and _as_tensor(next(gradients), device) for device in ctx.devices)


def function(f: Callable[..., Any], memory: float | None = None) -> Callable[..., Any]:
    """`f` as an operation on tensors, with a first derivative.

    `f` gets arrays of `shoal.numpy` in place of the tensors among its arguments, and returns an array, or a nest of
    lists, tuples and dicts of them. `memory` is as in `shoal.value_and_grad`.
    """

    @functools.wraps(f)
    def operation(*arguments: Any, **keywords: Any) -> Any:
        given = arguments, keywords
        tensors = [leaf for leaf in leaves_of(given) if torch.is_tensor(leaf)]
        if not tensors:
            raise TypeError("an operation of shoal.torch needs a tensor among its arguments")
        form = None

        def call(arrays: Sequence[Any]) -> list[Any]:
            nonlocal form
            rest = iter(arrays)
            positional, named = map_leaves(lambda leaf: next(rest) if torch.is_tensor(leaf) else leaf, given)
            form = f(*positional, **named)
            return leaves_of(form)

        results = _Operation.apply(call, memory, torch.is_grad_enabled(), *tensors)
        return with_leaves(form, results)

    return operation
