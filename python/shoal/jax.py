"""Functions of Shoal's arrays as differentiable operations of JAX.

XLA calls back with its own buffers. It may run, repeat or drop either sweep apart from the other, so no tape is kept
between them: the backward one runs the function again.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from . import _dlpack, _native, _queue
from ._array import Array
from ._gradients import Tape, dense, marked_copy

__all__ = ["function"]

_Flat = Callable[[Sequence[Any]], list[Any]]


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, (jax.Array, np.ndarray, np.generic))


def _is_float(x: Any) -> bool:
    return bool(np.issubdtype(x.dtype, np.floating))


def _form_of(x: Any) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(np.shape(x), jax.dtypes.canonicalize_dtype(getattr(x, "dtype", type(x))))


def _call_back(
    work: Callable[[list[Array]], Sequence[Array]], forms: Sequence[Any], arrays: Sequence[Any]
) -> list[Any]:
    def callback(context: Any, outputs: Sequence[Any], *inputs: Any) -> None:
        home = _dlpack.home_of(inputs[0], _queue.device())
        if not _dlpack.is_host(home):
            _native.order_streams(home, context.stream, _native.stream_of(home))
        results = work([Array._of(_dlpack.borrow(each, home)[0], writable=False) for each in inputs])
        for output, result in zip(outputs, results, strict=True):
            target = Array._of(_dlpack.borrow(output, home)[0])
            if result.shape != target.shape:
                raise ValueError(
                    f"the function gave the shape {target.shape} when JAX traced it, and now {result.shape}"
                )
            target[...] = result if result.device == target.device else result.to(target.device)
        home.synchronize()

    return list(buffer_callback(callback, list(forms), vmap_method="sequential")(*arrays))


def _differentiable(call: _Flat, forms: Sequence[Any], memory: float | None) -> Callable[..., list[Any]]:
    def values(inputs: list[Array]) -> list[Array]:
        return [dense(each) for each in call([marked_copy(each) for each in inputs])]

    @jax.custom_vjp
    def operation(*arrays: Any) -> list[Any]:
        return _call_back(values, forms, arrays)

    def forward(*primals: Any) -> tuple[list[Any], Any]:
        arrays = [primal.value for primal in primals]
        # The form of the residuals tells the backward sweep which arguments vary.
        return operation(*arrays), [(primal.value, () if primal.perturbed else None) for primal in primals]

    def backward(residuals: Any, seeds: Sequence[Any]) -> tuple[Any, ...]:
        arrays = [array for array, _ in residuals]
        varied = [at for at, (array, mark) in enumerate(residuals) if mark is not None and _is_float(array)]
        seeded = [at for at, seed in enumerate(seeds) if not isinstance(seed, jax.custom_derivatives.SymbolicZero)]

        def gradients(inputs: list[Array]) -> list[Array]:
            passed = [marked_copy(each) for each in inputs[: len(arrays)]]
            with Tape([passed[at] for at in varied], memory) as tape:
                results = call(passed)
                for at in seeded:
                    tape.result(results[at])
            return tape.pull_back(inputs[len(arrays) :])

        found = _call_back(gradients, [_form_of(arrays[at]) for at in varied], [*arrays, *(seeds[at] for at in seeded)])
        return tuple(dict(zip(varied, found, strict=True)).get(at) for at in range(len(arrays)))

    operation.defvjp(forward, backward, symbolic_zeros=True)
    return operation


def function(f: Callable[..., Any], memory: float | None = None) -> Callable[..., Any]:
    """`f` as an operation on JAX's arrays, with a first derivative in reverse mode. It works under `jit` and `vmap`.

    `f` gets arrays of `shoal.numpy` in place of the arrays among its arguments, and returns a pytree of arrays. Its
    other arguments must be hashable. To learn the shapes of its results, it is called once for each set of argument
    shapes, with ones in place of what JAX is tracing. `memory` is as in `shoal.value_and_grad`.
    """
    known: dict[object, tuple[Callable[..., list[Any]], Any]] = {}

    def prepare(tree: Any, others: Sequence[Any], arrays: Sequence[Any]) -> tuple[Callable[..., list[Any]], Any]:
        def returned(passed: Sequence[Any]) -> Any:
            rest = iter(passed)
            positional, named = tree.unflatten(next(rest) if leaf is None else leaf for leaf in others)
            return f(*positional, **named)

        samples = [np.ones(x.shape, x.dtype) if isinstance(x, jax.core.Tracer) else np.asarray(x) for x in arrays]
        results, form = jax.tree.flatten(returned([marked_copy(each) for each in samples]))
        forms = [_form_of(each) for each in results]
        return _differentiable(lambda passed: jax.tree.leaves(returned(passed)), forms, memory), form

    @functools.wraps(f)
    def operation(*arguments: Any, **keywords: Any) -> Any:
        leaves, tree = jax.tree.flatten((arguments, keywords))
        arrays = [jax.numpy.asarray(leaf) for leaf in leaves if _is_array(leaf)]
        if not arrays:
            raise TypeError("an operation of shoal.jax needs an array among its arguments")
        others = tuple(None if _is_array(leaf) else leaf for leaf in leaves)
        key = tree, others, tuple(map(type, others)), tuple(map(_form_of, arrays))
        if key not in known:
            known[key] = prepare(tree, others, arrays)
        flat, form = known[key]
        return form.unflatten(flat(*arrays))

    return operation
