"""The handshakes of DLPack: devices, versions, streams and read-only flags."""

import os
from typing import Any

from . import _native
from ._device import stream_order

HOST, CUDA, OPENCL, PINNED_HOST, MANAGED = 1, 2, 4, 3, 13
_LEGACY_STREAM, _NO_STREAM = 1, -1


def is_host(device: _native.Device) -> bool:
    """Whether its arrays lie whole in this process's ordinary memory."""
    return device.ranks == 1 and place_of(device)[0] == HOST


def place_of(device: _native.Device) -> tuple[int, int]:
    """DLPack's kind and number of a device."""
    if device.ranks > 1:
        raise BufferError("no rank holds the whole of a distributed array, so it can't be lent; use numpy.asarray")
    kind, _, number = device.name.partition(":")
    return {"cuda": CUDA, "opencl": OPENCL}.get(kind, HOST), int(number or 0)


def home_of(array: Any, wanted: _native.Device | None) -> _native.Device:
    """The device that can use the array's memory where it is; `wanted`, if that can."""
    kind, number = array.__dlpack_device__()
    if kind in (CUDA, MANAGED):
        return _native.Device(f"cuda:{number}")
    if kind not in (HOST, PINNED_HOST):
        raise BufferError(f"Shoal borrows memory of the host and of CUDA, but this is of DLPack's device type {kind}")
    if wanted is not None and is_host(wanted):
        return wanted
    return _native.Device("reference" if os.environ.get("SHOAL_DEVICE") == "reference" else "cpu")


def borrow(array: Any, home: _native.Device) -> tuple[_native.View, bool]:
    """A view of the array's own memory, and whether it may be written."""
    kind, number = place_of(home)
    arguments = {}
    if kind == CUDA:
        arguments["stream"] = _native.stream_of(home)
        stream_order.share(number, home)
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **arguments)
    except TypeError:  # It is older than DLPack 1.
        capsule = array.__dlpack__(**arguments)
    view, writable = _native.from_capsule(capsule, home)
    # JAX's arrays never change, but it sets no flag to say so.
    return view, writable and type(array).__module__.partition(".")[0] not in ("jax", "jaxlib")


def lend(view: _native.View, stream: int | None, versioned: bool, writable: bool, copied: bool) -> object:
    """A capsule whose memory is current for work on `stream`."""
    device = view.device
    kind, number = place_of(device)
    if not (writable or versioned):
        raise BufferError("the array is read-only, which only DLPack 1 can say; lend a copy() instead")
    if kind == HOST:
        device.synchronize()
    else:
        stream_order.share(number, device)
        if stream != _NO_STREAM:
            _native.order_streams(device, _native.stream_of(device), stream or _LEGACY_STREAM)
    return _native.to_capsule(view, kind, number, versioned, not writable, copied)
