"""The ways to read an array. Each gives None for a value that does not offer it, or raises."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any

from ..addresses import buffer_address
from ..forms import is_numpy
from ..free_threading import view_of
from . import dlpack, dtypes
from .description import Described, Side

UNORDERED = -1  # DLPack's stream for a consumer that wants no ordering

_SIDES: dict[int, Side] = {
    dlpack.HOST: "host",
    dlpack.PINNED: "host",
    dlpack.DEVICE: "device",
    dlpack.MANAGED: "managed",
}
_USER_DEFINED = 2  # NumPy's `dtype.isbuiltin`


def from_buffer(value: Any) -> Described | None:
    dtype, declared = None, getattr(value, "dtype", None)
    if getattr(declared, "isbuiltin", 0) == _USER_DEFINED and is_numpy(value, "ndarray"):
        # As those of ml_dtypes are. The buffer protocol has no letter for them.
        dtype = dtypes.from_typestr(f"|V{value.itemsize}", declared)
        value = value.view(f"V{value.itemsize}")
    try:
        view = view_of(value)
    except TypeError:
        return None
    except BufferError as cause:
        raise ValueError(cause) from cause
    address, strides = (buffer_address(view) if view.c_contiguous else 0), None
    if not view.c_contiguous and is_numpy(value, "ndarray"):  # cffi has no address for it
        address, strides = value.__array_interface__["data"][0], view.strides
    found = Described(
        address,
        view.shape or (),
        strides,
        dtype or dtypes.from_format(view),
        "host",
        view,
        readonly=view.readonly,
    )
    found.is_dense = view.c_contiguous
    return found


def from_exchange(value: object) -> Described | None:
    exchange = dlpack.exchange_of(type(value))
    return _from_tensor(exchange.describe(value), value, readonly=False) if exchange else None


def from_dlpack(value: Any, stream: int | None) -> Described | None:
    """The producer makes `stream` wait until the contents are ready."""
    if not hasattr(value, "__dlpack__") or not hasattr(value, "__dlpack_device__"):
        return None
    on_device = _side_of(value.__dlpack_device__()[0]) != "host"
    ordering = {"stream": stream} if on_device else {}
    try:
        capsule = value.__dlpack__(max_version=dlpack.VERSION, **ordering)
    except TypeError:  # a producer from before versions
        capsule = value.__dlpack__(**ordering)
    tensor, readonly = dlpack.open_capsule(capsule)
    if readonly is None:
        readonly = not _says_writable(value, on_device)
    return _from_tensor(tensor, capsule, readonly=readonly)


def _side_of(device_type: int) -> Side:
    if device_type not in _SIDES:
        raise TypeError(f"it is on a device that CUDA cannot reach (DLPack type {device_type})")
    return _SIDES[device_type]


def _says_writable(value: object, on_device: bool) -> bool:
    name = "__cuda_array_interface__" if on_device else "__array_interface__"
    try:
        return not getattr(value, name)["data"][1]
    except (AttributeError, LookupError, TypeError, ValueError, RuntimeError):
        return False


def _from_tensor(tensor: dlpack.Tensor, keeper: object, *, readonly: bool) -> Described:
    dtype, side = dtypes.from_dlpack(*tensor.dtype), _side_of(tensor.device_type)
    strides = tensor.strides and [stride * dtype.itemsize for stride in tensor.strides]
    return Described(
        tensor.address,
        tensor.shape,
        strides or None,
        dtype,
        side,
        keeper,
        readonly=readonly,
        device=None if side == "host" else tensor.device,
    )


def from_interface(value: object) -> Described | None:
    interface = getattr(value, "__cuda_array_interface__", None)
    if interface is None:
        return None
    try:
        found = _from_mapping(value, interface)
    except (AttributeError, LookupError, TypeError, ValueError) as cause:
        raise TypeError("its __cuda_array_interface__ is malformed") from cause
    if interface.get("mask") is not None:
        raise ValueError("a masked device array has no plain memory")
    return found


def _from_mapping(value: object, interface: Mapping[str, Any]) -> Described:
    address, readonly = interface["data"]
    address, shape = operator.index(address or 0), tuple(map(operator.index, interface["shape"]))
    if not all(0 <= number < 1 << 64 for number in (address, *shape)):
        raise ValueError("a number is out of range")
    strides = interface.get("strides")
    found = Described(
        address,
        shape,
        None if strides is None else [*map(operator.index, strides)],
        dtypes.from_typestr(interface["typestr"], getattr(value, "dtype", None)),
        "device",
        value,
        readonly=bool(readonly),
    )
    found.stream = interface.get("stream")
    return found
