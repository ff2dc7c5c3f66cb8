"""Where arrays get their memory."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from ... import driver as cu
from ..._errors import CudaError
from ..._runtime.forks import after_fork
from ..._runtime.ndarrays.dtypes import DType
from ..._runtime.ndarrays.reader import read_array
from ..lifetimes import pins
from ..lifetimes.resources import Lease, Resource, acquire, collect
from .arrays import DeviceArray
from .borrowing import keeper_of
from .managed import ManagedArray
from .pinned import PinnedArray
from .shapes import dense, named_dtype
from .stock import pooled_bytes

if TYPE_CHECKING:
    from ... import Context

_allocations: dict[int, tuple[int, int]] = {}  # by address: the device, and the bytes
after_fork(_allocations.clear)


def allocated_bytes(device: int) -> int:
    plain = sum(nbytes for holder, nbytes in list(_allocations.values()) if holder == device)
    return plain + pooled_bytes(device)


def _free_device(address: cu.CUdeviceptr, free: Callable[[int], None] = cu.cuMemFree_v2) -> None:
    _allocations.pop(address, None)  # first, since another thread may be given the address next
    free(address)


def allocate_device(context: Context, shape: tuple[int, ...], dtype: DType) -> DeviceArray:
    place, nbytes = context._place(), math.prod(shape) * dtype.itemsize
    if nbytes:
        lease = acquire(place, lambda: cu.cuMemAlloc_v2(nbytes), _free_device, is_slow=True)
        _allocations[lease.resource.handle] = (place.device, nbytes)
    else:
        lease = Lease(Resource(cu.CUdeviceptr(0), place))
    return DeviceArray(context, lease, lease.resource.handle, shape, dtype)


def allocate_managed(context: Context, shape: tuple[int, ...], dtype: DType) -> ManagedArray:
    nbytes = max(math.prod(shape) * dtype.itemsize, 1)
    lease = acquire(
        context._place(),
        lambda: cu.cuMemAllocManaged(nbytes, cu.CU_MEM_ATTACH_GLOBAL),
        cu.cuMemFree_v2,
        is_slow=True,
    )
    return ManagedArray(context, lease, lease.resource.handle, shape, dtype)


def allocate_pinned(context: Context, shape: tuple[int, ...], dtype: DType) -> PinnedArray:
    nbytes = max(math.prod(shape) * dtype.itemsize, 1)
    lease = acquire(
        context._place(),
        lambda: cu.cuMemHostAlloc(nbytes, cu.CU_MEMHOSTALLOC_PORTABLE),
        cu.cuMemFreeHost,
        is_slow=True,
    )
    return PinnedArray(context, lease, lease.resource.handle, shape, dtype)


def pin_buffer(context: Context, buffer: object) -> PinnedArray:
    array = read_array(buffer, "buffer", host_only=True)
    if array is None or array.on_device:
        raise TypeError(f"buffer must be host memory, not {type(buffer).__name__}")
    dtype, span = named_dtype(dense(array, buffer, "buffer"), "buffer"), array.span
    if not array.size:
        raise ValueError("buffer is empty")
    flags = cu.CU_MEMHOSTREGISTER_PORTABLE
    if array.readonly:
        flags |= cu.CU_MEMHOSTREGISTER_READ_ONLY

    def register() -> int:
        try:
            cu.cuMemHostRegister_v2(array.address, array.extent, flags)
        except CudaError as error:
            if error.name != "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED":
                raise
            collect()  # an earlier pin of this buffer may be waiting to be undone
            cu.cuMemHostRegister_v2(array.address, array.extent, flags)
        return array.address

    def unregister(address: int, undo: Callable[[int], None] = cu.cuMemHostUnregister) -> None:
        pins.remove(span)
        undo(address)

    lease = acquire(context._place(), register, unregister, needs=[keeper_of(array)], is_slow=True)
    pins.add(span, lease)
    return PinnedArray(context, lease, array.address, array.shape, dtype, array.readonly)
