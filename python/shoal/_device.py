"""Devices, and the order of Shoal's work among that of other CUDA libraries."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from . import _native
from ._ranks import end_all_ranks_on_exceptions


class Device:
    """Where arrays live and statements run.

    The name is "cpu", "cuda", "cuda:1", "opencl", "opencl:1" or "reference". Without one it is the device that
    SHOAL_DEVICE names, else the fastest present. Wherever a device is wanted, its name will do.
    """

    __slots__ = ("_handle",)

    def __init__(self, name: str | None = None) -> None:
        self._handle = native_device(name)

    @classmethod
    def _of(cls, native: _native.Device) -> Device:
        made = object.__new__(cls)
        made._handle = native
        return made

    @classmethod
    def distributed(cls, local: DeviceLike = None) -> Device:
        """Under an MPI launcher, the `local` devices of all ranks as one, which divides its arrays. Else `local`.

        Every rank must make the same calls on its arrays, reading values included, in the same order and from one
        thread. From now on, an exception that nothing catches ends all ranks.
        """
        device = cls._of(_native.Device.distributed(native_device(local)))
        if device.ranks > 1:
            end_all_ranks_on_exceptions(device.rank)
        return device

    @property
    def rank(self) -> int:
        """Which of a distributed device's ranks this process is; else 0."""
        return self._handle.rank

    @property
    def ranks(self) -> int:
        """How many ranks a distributed device has; else 1."""
        return self._handle.ranks

    @property
    def name(self) -> str:
        """As in "cpu" or "cuda:0"."""
        return self._handle.name

    @property
    def hardware(self) -> str:
        """The make and model."""
        return self._handle.hardware

    @property
    def memory_bytes(self) -> int:
        """The size of its memory."""
        return self._handle.memory_bytes

    def synchronize(self) -> None:
        """Wait for this device's work, and raise any error that the work met."""
        self._handle.synchronize()

    def __eq__(self, other: object) -> bool:
        return self._handle.is_same(other._handle) if isinstance(other, Device) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"Device({self.name!r})"


DeviceLike = Device | str | None


def native_device(device: DeviceLike) -> _native.Device:
    if isinstance(device, Device):
        return device._handle
    if isinstance(device, str):
        return _native.Device(device)
    if device is None:
        return _native.Device()
    raise TypeError(f'a device is a shoal.Device or a name such as "cpu", not {device!r}')


def synchronize() -> None:
    """Wait for every device, and raise any error that their work met."""
    _native.synchronize()


class _StreamOrder:
    """Work queued in a `with` of this takes its place on the current streams of PyTorch and CuPy."""

    def __init__(self) -> None:
        self._devices: dict[int, _native.Device] = {}

    def share(self, number: int, device: _native.Device) -> None:
        """Note that another library knows memory of this CUDA device."""
        self._devices = {**self._devices, number: device}

    def _foreign_streams(self) -> Iterator[tuple[_native.Device, int]]:
        torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
        for number, device in self._devices.items():
            streams = set()
            if torch is not None and torch.cuda.is_initialized():
                streams.add(torch.cuda.current_stream(number).cuda_stream)
            if cupy is not None:
                streams.add(cupy.cuda.get_current_stream(number).ptr)
            # CUDA itself keeps Shoal's stream in order with the default one.
            yield from ((device, stream) for stream in streams - {0})

    def __enter__(self) -> None:
        for device, stream in self._foreign_streams() if self._devices else ():
            _native.order_streams(device, stream, _native.stream_of(device))

    def __exit__(self, *exception: object) -> None:
        for device, stream in self._foreign_streams() if self._devices else ():
            _native.order_streams(device, _native.stream_of(device), stream)


stream_order = _StreamOrder()
