"""PyTorch, CuPy and JAX on the GPU. A slow kernel ahead of each hand-over makes any lapse in order show."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
import shoal

SIDE, STEPS = 2048, 60


class Torch:
    def __init__(self) -> None:
        self.module = pytest.importorskip("torch")
        self.new_stream = self.module.cuda.Stream
        self.using = self.module.cuda.stream

    def from_host(self, values: Any) -> Any:
        return self.module.from_numpy(values).cuda()

    def to_host(self, array: Any) -> Any:
        return array.cpu().numpy()

    def address(self, array: Any) -> int:
        return array.data_ptr()

    def dawdle(self) -> None:
        self.module.cuda._sleep(200_000_000)


class CuPy:
    def __init__(self) -> None:
        self.module = pytest.importorskip("cupy")
        self.new_stream = lambda: self.module.cuda.Stream(non_blocking=True)
        self.using = lambda stream: stream
        self.from_host, self.to_host = self.module.asarray, self.module.asnumpy
        source = 'extern "C" __global__ void spin() { for (long long t = clock64(); clock64() - t < 200000000;) {} }'
        self._spin = self.module.RawKernel(source, "spin")

    def address(self, array: Any) -> int:
        return array.data.ptr

    def dawdle(self) -> None:
        self._spin((1,), (1,), ())


@pytest.fixture(
    params=[(Torch, False), (Torch, True), (CuPy, False), (CuPy, True)],
    ids=["Torch", "Torch-stream", "CuPy", "CuPy-stream"],
)
def library(cuda: str, request: pytest.FixtureRequest) -> Iterator[Any]:
    """On its default stream, or on one that does not wait for that."""
    kind, has_own_stream = request.param
    chosen = kind()
    if has_own_stream:
        with chosen.using(chosen.new_stream()):
            yield chosen
    else:
        yield chosen


def diffuse(u: Any) -> None:
    u[1:-1, 1:-1] = 0.2 * u[1:-1, 1:-1] + 0.2 * (u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1])


@pytest.mark.parametrize("key", [np.s_[:, :], np.s_[3:-5, 1::2]], ids=["dense", "strided"])
def test_an_array_is_stepped_in_place_between_its_owners_kernels(library: Any, key: Any) -> None:
    start = np.random.default_rng(2).random((SIDE, SIDE), np.float32)
    theirs, expected = library.from_host(start), library.from_host(start)
    ours = shoal.asarray(theirs[key])
    step = shoal.compile(lambda: diffuse(ours), contract=False, tune=False)
    step.prepare(STEPS)
    moved = shoal.stats().bytes_transferred

    for _ in range(3):  # The first round loads kernels, which waits for the device.
        library.dawdle()
        theirs += 1
        step.run(STEPS)
        theirs *= 0.5
    for _ in range(3):
        expected += 1
        for _ in range(STEPS):
            diffuse(expected[key])
        expected *= 0.5
    np.testing.assert_array_equal(library.to_host(theirs), library.to_host(expected))
    assert shoal.stats().bytes_transferred == moved
    assert library.address(library.module.from_dlpack(ours)) == library.address(theirs[key])


def test_wrapping_waits_for_the_stream_of_the_moment(library: Any) -> None:
    theirs = library.from_host(np.zeros(1000, np.float32))
    for count in range(1, 4):
        library.dawdle()
        theirs += 1
        ours = shoal.asarray(theirs)
        with library.using(library.new_stream()):
            assert (np.asarray(ours) == count).all()


def test_lending_makes_the_borrower_wait(library: Any, cuda: str) -> None:
    ours = shoal.zeros((8192, 8191), np.float32, cuda)
    step = shoal.compile(lambda: shoal.scatter_add(ours, ..., 1), tune=False)
    for count in range(1, 4):
        step.run(100)
        with library.using(library.new_stream()):
            assert float(library.module.from_dlpack(ours)[-1, -1]) == 100 * count


def test_jax(cuda: str) -> None:
    jax = pytest.importorskip("jax")
    cupy = pytest.importorskip("cupy")
    theirs = jax.numpy.ones((1000, 1001), "float32").cumsum(0)
    ours = shoal.asarray(theirs)
    assert ours.device.name == cuda and not ours.writable
    doubled = shoal.ascontiguousarray((2 * ours).copy())
    back = jax.dlpack.from_dlpack(doubled)
    assert back.unsafe_buffer_pointer() == cupy.from_dlpack(doubled).data.ptr
    assert bool((back == 2 * theirs).all())
