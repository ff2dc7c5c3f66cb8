"""Arrays that other processes open."""

from __future__ import annotations

import struct
from typing import Any, NamedTuple

from ... import driver as cu
from ..._errors import CudaError
from ..._runtime.ndarrays.description import Described
from ..._runtime.ndarrays.dtypes import DTYPES, DType
from ..lifetimes.contexts import Aside
from ..lifetimes.places import Place
from ..lifetimes.resources import Lease, acquire
from ..lifetimes.uses import Span
from ..streams import tickets
from .shapes import to_shape

_LAYOUT = struct.Struct("<QB?B")  # the offset, the dtype, whether read-only, and how many axes
_ABOUT = (
    cu.CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
    cu.CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
)
_CAN_SHARE = cu.CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED  # which stands for memory too

# Nothing tells us when the other process is done, and a later array could take the address.
shared: dict[Span, Lease[Any]] = {}


class Opened(NamedTuple):
    lease: Lease[cu.CUdeviceptr]
    address: int
    shape: tuple[int, ...]
    dtype: DType
    readonly: bool


def ticket_for(array: Described) -> bytes:
    if not array.size:
        raise ValueError("an empty array cannot be shared")
    place = array.lease.resource.place
    with Aside(place.handle):
        is_capable, start = cu.cuPointerGetAttributes(_ABOUT, cu.CUdeviceptr(array.address))
        if not is_capable:
            if not cu.cuDeviceGetAttribute(_CAN_SHARE, place.device):
                raise ValueError("this GPU's driver cannot share memory with other processes")
            raise ValueError(
                "only plain device memory can be shared, not a pool's, a module's or managed "
                "memory; share gpu.array(array), which is a copy"
            )
        handle = cu.cuIpcGetMemHandle(cu.CUdeviceptr(start))
    shape = array.shape
    layout = _LAYOUT.pack(array.address - int(start), array.dtype.code, array.readonly, len(shape))
    shared[array.span] = array.lease
    lengths = struct.pack(f"<{len(shape)}Q", *shape)
    return tickets.write("array", place.device, bytes(handle), layout + lengths)


def withdraw(closing: Described) -> None:
    """Stop keeping what was shared of that array."""
    start, end = closing.span
    for span, lease in list(shared.items()):
        if lease is closing.lease and start <= span[0] and span[1] <= end:
            shared.pop(span, None)


def open_ticket(place: Place, ticket: object) -> Opened:
    raw, rest = tickets.read("array", place.device, ticket)
    try:
        offset, code, readonly, axes = _LAYOUT.unpack_from(rest)
        dtype = DTYPES[code]
        shape = to_shape(struct.unpack(f"<{axes}Q", rest[_LAYOUT.size :]), dtype)
    except (struct.error, IndexError, OverflowError):
        raise ValueError("the ticket is damaged") from None
    handle, flags = cu.CUipcMemHandle.from_bytes(raw), cu.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS
    try:
        lease = acquire(
            place,
            lambda: cu.cuIpcOpenMemHandle_v2(handle, flags),
            cu.cuIpcCloseMemHandle,
            is_slow=True,
        )
    except CudaError as error:
        error.add_note("The process that shared the array must be running, with the array open.")
        raise
    start = lease.resource.handle
    with Aside(place.handle):
        base, nbytes = cu.cuMemGetAddressRange_v2(start)
    if Described(start + offset, shape, None, dtype, "device", None).span[1] > base + nbytes:
        raise ValueError("the ticket is damaged")
    return Opened(lease, start + offset, shape, dtype, readonly)
