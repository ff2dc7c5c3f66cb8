"""Stream-ordered memory pools."""

from __future__ import annotations

import math
import sys
from _thread import get_ident
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, SupportsIndex

from ... import driver as cu
from ..._runtime.free_threading import FREE_THREADED, shared
from ..._runtime.ndarrays.dtypes import DType
from ..._runtime.ndarrays.for_core import OTHER_FACTS
from ...driver import cuStreamIsCapturing
from ..lifetimes import batches, holding
from ..lifetimes.contexts import Aside, Inside
from ..lifetimes.owner import Owner
from ..lifetimes.places import LEGACY_STREAM, untrack
from ..lifetimes.resources import Lease, Resource, acquire, hoards, reclaiming
from ..streams.queues import StreamLike, begin_work, require_place
from ..streams.stream import Stream
from ..streams.work import Work
from .arrays import DeviceArray
from .copies import copy
from .homes import Home, Homes
from .shapes import ShapeLike, dense, named_dtype, natural, to_dtype, to_shape
from .stock import Piece, PieceLease, Stock

if TYPE_CHECKING:
    from ... import Context

_KEEP_ALL = 2**64 - 1
_LEAST_GRAIN, _MOST_GRAIN = 512, 2 << 20
_MOST_LAYOUTS = 4096

# By the shape and dtype as they were given: those as they are kept, the bytes to allocate, and the
# array's facts less its address.
_Layout = tuple[tuple[int, ...], DType, int, bytes]
_layouts: dict[tuple[Any, Any], _Layout] = {}
_new: Any = (lambda cls: shared(object.__new__(cls))) if FREE_THREADED else object.__new__


class MemoryPool(Owner[cu.CUmemoryPool]):
    """Memory that is allocated and freed in a stream's order. Made by `Device.memory_pool`.

    Its arrays go on working after `close()`.
    """

    __module__ = "cuweld"
    __slots__ = ("_context", "_find_home", "_shelves")

    def __init__(self, context: Context, lease: _PoolLease) -> None:
        super().__init__(lease)
        self._context = context
        self._shelves = lease.stock.shelves
        self._find_home = lease.stock.homes.find

    @property
    def context(self) -> Context:
        return self._context

    def empty(
        self, shape: ShapeLike, dtype: object, *, stream: StreamLike | None = None
    ) -> DeviceArray:
        """An array whose contents are undefined. Nothing waits, now or when it is dropped.

        With no `stream`, it is allocated on PyTorch's or CuPy's current one, or else the default.
        """
        try:
            extents, element, room, facts = _layouts[shape, dtype]
        except (KeyError, TypeError):
            extents, element, room, facts = _layout_of(shape, dtype)
        home: Any = stream if type(stream) is Stream else self._find_home(stream)
        lease = self._reuse(home, room) or self._allocate(home, room)
        piece = lease.resource
        array: DeviceArray = _new(DeviceArray)  # `__init__` would take longer than all the rest
        array._lease = lease
        array._context = self._context
        array._address = piece.address
        array._shape = extents
        array._dtype = element
        array._readonly = False
        array._facts = piece.fact + facts
        return array

    def zeros(
        self, shape: ShapeLike, dtype: object, *, stream: StreamLike | None = None
    ) -> DeviceArray:
        """An array of zeros. They are only queued, and work on any stream follows them."""
        home = self._find_home(stream)
        array = self.empty(shape, dtype, stream=home)
        with begin_work(self._stock().place, home) as work:
            if array.nbytes:
                work.keep(array._live())
                work.queue(cu.cuMemsetD8Async, array.handle, 0, array.nbytes, work.stream)
                _become_ready(array._live().resource, work)
        return array

    def array(self, source: object, *, stream: StreamLike | None = None) -> DeviceArray:
        """An array with a copy of a host or device array. Work on any stream follows the copy.

        It is only queued, unless the source is host memory and there is no `stream`.
        """
        home = self._find_home(stream)
        with begin_work(self._stock().place, home) as work:
            origin = dense(work.read(source, "source"), source, "source")
            array = self.empty(origin.shape, named_dtype(origin, "source").name, stream=home)
            if array.nbytes:
                work.follow_owner_of(origin)
                work.follow_work_on([origin.span])
                copy(work, array._described(array._live()), origin)
                _become_ready(array._live().resource, work)
                if stream is None and not (origin.on_device or work.is_captured):
                    holding.synchronize_stream(work.place, work.stream)
        return array

    @property
    def used_bytes(self) -> int:
        """The bytes of its arrays, as they were rounded up."""
        return self._stock().used_bytes

    @property
    def reserved_bytes(self) -> int:
        """The bytes that it has taken from the GPU, whether or not they are in use."""
        pool = self._live().resource
        with Aside(pool.place.handle):
            reserved = cu.CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT
            return int(cu.cuMemPoolGetAttribute(pool.handle, reserved))

    @property
    def release_threshold(self) -> int | None:
        """How many bytes it keeps reserved at a wait. With None it keeps all until `trim`."""
        return self._stock().threshold

    @release_threshold.setter
    def release_threshold(self, nbytes: SupportsIndex | None) -> None:
        stock = self._stock()
        limit = (
            _KEEP_ALL if nbytes is None else min(natural("release_threshold", nbytes), _KEEP_ALL)
        )
        with Aside(stock.place.handle):
            cu.cuMemPoolSetAttribute(stock.pool.handle, cu.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, limit)
        stock.limit(None if limit == _KEEP_ALL else limit)

    def trim(self, keep_bytes: SupportsIndex = 0) -> None:
        """Wait for queued work, and give the GPU back what is reserved and unused beyond that."""
        self._stock().trim(natural("keep_bytes", keep_bytes))

    def _stock(self) -> Stock:
        lease = self._live()
        assert isinstance(lease, _PoolLease)
        return lease.stock

    def _reuse(self, home: Any, room: int) -> PieceLease | None:
        shelf = self._shelves.get((home, room))
        if not shelf or (stream := home._lease) is None:
            return None
        handle = home._handle
        if handle != LEGACY_STREAM and cuStreamIsCapturing(handle):
            return None
        try:
            piece = shelf.pop()
        except IndexError:  # another thread was quicker
            return None
        lease: PieceLease = _new(PieceLease)
        lease.resource = piece
        untrack(lease)
        piece.thread = get_ident()
        ready: Any = piece.ready
        if ready is None or not ready.is_open:
            piece.ready = batches.join_unmarked(piece.place, handle, (piece, stream.resource))
        return lease

    def _allocate(self, stream: Stream | cu.CUstream, room: int) -> PieceLease:
        stock = self._stock()
        home = Home(stream) if isinstance(stream, Stream) else None
        with begin_work(stock.place, stream) as work:
            require_place(work, stock.place, "pool")
            if work.is_captured:
                lease = _allocate_for_graph(stock, room, home)
                work.keep(lease)
                work.queue(None)
            else:
                stock.make_room(room, home.stream if home else None)
                lease = _take(stock, room, home, work.stream)
                _become_ready(lease.resource, work)
        return lease

    def _wait_for_work(self, resource: Resource[cu.CUmemoryPool]) -> None:
        batches.wait_for_all()

    def close(self) -> None:
        """Wait for queued work, and give back the unused memory. The rest goes with its arrays."""
        if not self.closed:
            self._stock().close()
        self._find_home = _refuse  # the other would keep the context
        super().close()

    def _describe(self) -> str:
        where = f"on device {self._context.device.index}"
        return where if self.closed else f"{where}, {self.used_bytes} bytes used"


class _PoolLease(Lease[cu.CUmemoryPool]):
    """Shelved pieces refer back to their stock, so it has to be told when the pool is gone."""

    __slots__ = ("stock",)

    def __init__(self, stock: Stock) -> None:
        super().__init__(stock.pool)
        self.stock = shared(stock)
        hoards[stock] = shared(stock.trim)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing():
            hoards.pop(self.stock, None)
            self.stock.close()


def create_pool(
    context: Context, release_threshold: SupportsIndex | None, max_bytes: SupportsIndex | None
) -> MemoryPool:
    place = context._place()
    properties = cu.CUmemPoolProps(
        allocType=cu.CU_MEM_ALLOCATION_TYPE_PINNED,
        location=cu.CUmemLocation(type=cu.CU_MEM_LOCATION_TYPE_DEVICE, id=place.device),
    )
    if max_bytes is not None:
        if not (most := natural("max_bytes", max_bytes)):
            raise ValueError("max_bytes must not be 0; None means no limit")
        properties.maxSize = most
    new_stream = partial(cu.cuStreamCreateWithPriority, cu.CU_STREAM_NON_BLOCKING, 0)
    stream = acquire(place, new_stream, cu.cuStreamDestroy_v2).resource
    create = partial(cu.cuMemPoolCreate, properties)
    resource = acquire(place, create, cu.cuMemPoolDestroy, needs=[stream]).resource
    pool = MemoryPool(context, _PoolLease(Stock(resource, stream.handle, Homes(context, place))))
    pool.release_threshold = release_threshold
    return pool


def _refuse(stream: Any) -> Stream | cu.CUstream:
    raise ValueError("the MemoryPool is closed")


def _layout_of(shape: Any, dtype: Any) -> _Layout:
    element = to_dtype(dtype)
    extents = to_shape(shape, element)
    nbytes = math.prod(extents) * element.itemsize
    # Sizes go up by at most an eighth, so that arrays of nearly one size share pieces.
    grain = min(max(1 << nbytes.bit_length() >> 4, _LEAST_GRAIN), _MOST_GRAIN)
    facts = OTHER_FACTS.pack(nbytes, element.code, -1, True, False)
    layout = (extents, element, nbytes + -nbytes % grain or grain, facts)
    if len(_layouts) > _MOST_LAYOUTS:
        _layouts.clear()
    # Under plain integers, since what was given may be able to change.
    if isinstance(dtype, Hashable):
        _layouts[extents if isinstance(shape, Sequence) else extents[0], dtype] = layout
    return layout


def _take(stock: Stock, room: int, home: Home | None, stream: cu.CUstream) -> PieceLease:
    with Aside(stock.place.handle):
        address = reclaiming(partial(cu.cuMemAllocFromPoolAsync, room, stock.pool.handle, stream))
        lease = PieceLease(Piece(stock, address, room, home))
    untrack(lease)
    return lease


def _allocate_for_graph(stock: Stock, room: int, home: Home | None) -> PieceLease:
    """Outside the capture. A memory node would tie the array's life to each launch of the graph."""
    lease = _take(stock, room, home, stock.stream)
    with Aside(None):
        stock.place.wait_for(stock.stream)
    return lease


def _become_ready(piece: Resource[Any], work: Work) -> None:
    """Work on any stream is to follow what this one has now queued."""
    assert isinstance(piece, Piece)
    if work.is_captured:
        return
    if piece.home is not None and piece.home.is_valid:
        piece.ready = batches.join_unmarked(work.place, work.stream, (piece, piece.home.resource))
    else:
        batches.hold(work.place, work.stream, False, [piece])
        with Inside(work.place.handle):
            piece.ready = work.place.mark(work.stream)
