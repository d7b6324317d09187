"""Shoal's loops as operations of PyTorch and of JAX. The tests skip where these are not installed."""

from typing import Any

import numpy
import pytest
import shoal
import shoal.numpy as np

rng = numpy.random.default_rng(1)


def diffuse(u: Any, rate: Any, steps: int = 12) -> Any:
    for _ in range(steps):
        u = u + rate * np.tanh(np.roll(u, 1, -1) - 2 * u + np.roll(u, -1, -1))
    return {"u": u, "peak": u.max(), "count": (u > 0.5).sum()}


def test_torchs_gradcheck_passes() -> None:
    torch = pytest.importorskip("torch")
    u, rate = torch.tensor(rng.random((2, 5)), requires_grad=True), torch.tensor(0.2).double().requires_grad_()
    operation = shoal.torch.function(diffuse)
    assert operation(u, rate, steps=0)["count"] == (u > 0.5).sum()
    assert torch.autograd.gradcheck(lambda *given: tuple(operation(*given).values()), (u, rate))
    assert torch.autograd.gradcheck(lambda u: operation(u.T, 0.1)["u"], u)


def test_a_network_trains_through_a_loop() -> None:
    torch = pytest.importorskip("torch")
    torch.manual_seed(1)
    operation = shoal.torch.function(diffuse)
    start, x = torch.rand(4, 16), torch.linspace(-1, 1, 16)[:, None]
    wanted = operation(start, 0.1 + 0.08 * x[:, 0])["u"]
    network = torch.nn.Sequential(torch.nn.Linear(1, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1), torch.nn.Sigmoid())
    optimizer, losses = torch.optim.Adam(network.parameters(), 0.05), []
    for _ in range(60):
        optimizer.zero_grad()
        loss = (operation(start, 0.4 * network(x)[:, 0])["u"] - wanted).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < 0.05 * losses[0]


def test_jaxs_check_grads_passes_under_jit() -> None:
    jax = pytest.importorskip("jax")
    test_util = pytest.importorskip("jax.test_util")
    operation = shoal.jax.function(diffuse)
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        u, rate = jax.numpy.asarray(rng.random((2, 5))), jax.numpy.asarray(0.2)
        floats = jax.jit(lambda *given: [operation(*given)[name] for name in ("u", "peak")])
        test_util.check_grads(floats, (u, rate), order=1, modes=["rev"])
        slopes = jax.jit(jax.vmap(jax.grad(lambda row: operation(row, 0.2)["peak"])))(u)
    for row, slope in zip(numpy.asarray(u), slopes, strict=True):
        assert numpy.array_equal(slope, shoal.grad(lambda row: diffuse(row, 0.2)["peak"])(row))
