"""Memory that passes between Shoal and other libraries on the host."""

import gc
import weakref
from typing import Any

import numpy as np
import pytest
import shoal
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp


class Elder:
    """A library from before DLPack 1."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack__(self, *, stream: None = None) -> Any:
        return self.array.__dlpack__()

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.array.__dlpack_device__()


@given(st.data(), st.sampled_from([np.bool_, np.int32, np.int64, np.float32, np.float64]), st.sampled_from("CF"))
def test_a_round_trip_keeps_address_and_strides(data: st.DataObject, dtype: Any, order: Any) -> None:
    whole: Any = np.asarray(data.draw(hnp.arrays(dtype, hnp.array_shapes(min_dims=0, max_dims=5))), order=order)
    view = whole[(*(data.draw(st.slices(length)) for length in whole.shape), ...)]
    back = np.from_dlpack(shoal.asarray(view, copy=False))
    np.testing.assert_array_equal(back, view, strict=True)
    if view.size > 0:
        assert back.ctypes.data == view.ctypes.data and back.flags.writeable
        assert all(a == b for a, b, length in zip(back.strides, view.strides, view.shape, strict=True) if length > 1)


def test_a_lent_array_stays_where_it_is() -> None:
    u, v = shoal.uniform((50, 70), 1, device="cpu"), shoal.zeros((50, 70), device="cpu")
    start = np.array(u)

    @shoal.compile(tune=False)
    def step() -> None:
        v[...] = np.roll(u, 1, 0)
        shoal.swap(u, v)

    step.run(3)
    shared = np.from_dlpack(u)
    shared[0, 0] = start[-3, 0] = 9
    step.run(3)
    np.testing.assert_array_equal(shared, np.roll(start, 6, 0))
    assert np.shares_memory(np.asarray(u, copy=False), shared)
    assert not np.shares_memory(np.asarray(u), shared)
    assert not np.shares_memory(np.from_dlpack(u, copy=True), shared)
    assert np.from_dlpack(shoal.ascontiguousarray(u)).flags.c_contiguous and not shared.flags.c_contiguous


def test_memory_lives_as_long_as_its_last_user_and_no_longer() -> None:
    values = np.arange(6.0)
    owner = weakref.ref(values)
    views = [shoal.asarray(values)[::2]]
    program = shoal.compile(lambda: shoal.scatter_add(views[0], [0], 1))
    users = [program, views[0].__dlpack__(), np.from_dlpack(views.pop())]
    del values, program
    while users:
        gc.collect()
        assert owner() is not None
        users.pop()
    assert owner() is None


def test_read_only_passes_both_ways() -> None:
    values = np.arange(4.0)
    values.flags.writeable = False
    a = shoal.asarray(values)
    for statement in ("a[0] = 1", "a[1:].T[...] += 1", "shoal.swap(a.copy(), a)", "np.add.at(a, [0], 1)"):
        with pytest.raises(shoal.Error, match="read-only"):
            exec(statement, {"a": a, "np": np, "shoal": shoal})
    assert not a.writable and a.copy().writable and not np.from_dlpack(a[1:]).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        a.__dlpack__()
    assert float(a.sum()) == 6


def test_elements_that_share_an_address_are_not_written() -> None:
    a = shoal.asarray(np.lib.stride_tricks.as_strided(np.zeros(1), (4,), (0,)))
    with pytest.raises(shoal.Error, match="share an address"):
        a += 1


def test_libraries_from_before_dlpack_1() -> None:
    values = np.zeros(3)
    a = shoal.asarray(Elder(values))
    a += 1
    assert values.tolist() == [1, 1, 1]
    assert np.shares_memory(np.from_dlpack(Elder(a)), values)


def test_what_needs_a_copy() -> None:
    values = np.arange(3, dtype=">i2")
    with pytest.raises(TypeError, match="not >i2; convert to one"):
        shoal.asarray(values)
    with pytest.raises(TypeError, match="hold float32"):
        shoal.asarray(Elder(np.zeros(3, np.float16)))
    assert np.asarray(shoal.asarray(values, dtype=np.float32)).tolist() == [0, 1, 2]
    a = shoal.zeros(3)
    assert shoal.asarray(a) is a and shoal.asarray(a, "cpu").device == shoal.Device("cpu")
    for source, keywords in (([1.0], {}), (a + 1, {}), (a, {"device": "cpu"}), (np.ones(3), {"dtype": int})):
        with pytest.raises(ValueError, match="without a copy"):
            shoal.asarray(source, copy=False, **keywords)  # type: ignore[arg-type]


def test_opencl_memory_is_copied_or_refused(opencl: str) -> None:
    a = shoal.asarray(np.arange(3.0), opencl)
    assert np.from_dlpack(a, device="cpu").tolist() == [0, 1, 2]
    with pytest.raises(BufferError, match="no address"):
        a.__dlpack__()


def test_jax_on_the_host() -> None:
    jax = pytest.importorskip("jax")
    theirs = jax.device_put(np.arange(6, dtype=np.float32), jax.devices("cpu")[0])
    ours = shoal.asarray(theirs)
    assert np.from_dlpack(ours).ctypes.data == theirs.unsafe_buffer_pointer() and not ours.writable
    doubled = (2 * ours).copy()
    back = jax.dlpack.from_dlpack(doubled)
    assert back.unsafe_buffer_pointer() == np.from_dlpack(doubled).ctypes.data
    assert back.tolist() == [0, 2, 4, 6, 8, 10]


def test_pytorch_on_the_host() -> None:
    torch = pytest.importorskip("torch")
    theirs = torch.zeros(3, 4)
    ours = shoal.asarray(theirs.T[1:])
    ours += 1
    assert theirs.sum(0).tolist() == [0, 3, 3, 3]
    assert torch.from_dlpack(ours).data_ptr() == theirs[:, 1:].data_ptr()


def test_a_bad_index_raises_before_numpy_can_see_its_results() -> None:
    a, positions = shoal.asarray(np.zeros(3)), shoal.asarray([0, 1, 3])
    with pytest.raises(shoal.Error, match="index 3 is outside"):
        a[...] = a[positions]
    with pytest.raises(shoal.Error, match="index 3 is outside"):
        shoal.compile(lambda: a.fill(a[positions])).run()
