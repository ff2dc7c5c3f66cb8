"""A pool's memory, from its allocation until the driver has it back.

An allocation counts as work on its stream, its home: the piece joins that stream's batch, which
work on other streams then follows. A dropped piece goes one of three ways.

- If only its home can still be using it, it is shelved for the next array of its size there. That
  takes no call of the driver. Shelves are cleared as other allocations add up.
- If other streams that we know can be, batches hold it, and it is freed after the last of them.
- If another library has seen it, any stream can be. It is freed after all the GPU's work.
"""

from __future__ import annotations

import sys
from _thread import get_ident
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from ... import driver as cu
from ..._errors import CudaError
from ..._runtime.forks import after_fork
from ..._runtime.free_threading import shared
from ..._runtime.ndarrays.for_core import ADDRESS_FACT

# Bound now, since finalizers use them and the collector can run in the middle of an import.
from ...driver import (
    cuCtxSynchronize,
    cuEventRecord,
    cuEventSynchronize,
    cuMemAlloc_v2,
    cuMemFree_v2,
    cuMemFreeAsync,
    cuMemPoolTrimTo,
    cuStreamSynchronize,
)
from ..lifetimes import background, batches
from ..lifetimes.batches import Batch, unfinished
from ..lifetimes.contexts import Aside, is_fatal
from ..lifetimes.frees import Free
from ..lifetimes.places import Marker, is_capturing
from ..lifetimes.resources import Lease, Resource, collect
from ..streams.queues import StreamLike
from ..streams.stream import Stream
from .homes import Home, Homes

T = TypeVar("T")

# What may be taken from the driver before it is given back what is shelved.
_MOST_BYTES, _MOST_PIECES = 64 << 20, 256

_stocks: WeakValueDictionary[int, Stock] = WeakValueDictionary()
after_fork(_stocks.clear)


def pooled_bytes(device: int) -> int:
    return sum(stock.used_bytes for stock in _alive(_stocks) if stock.place.device == device)


def _alive(things: WeakValueDictionary[int, T]) -> list[T]:
    """Unlike iterating, this is safe while other threads add to it."""
    return [thing for reference in things.valuerefs() if (thing := reference()) is not None]


class Piece(Resource[cu.CUdeviceptr]):
    """One allocation, which serves array after array."""

    __slots__ = ("address", "fact", "guests", "home", "key", "room", "stock", "thread")

    def __init__(self, stock: Stock, handle: cu.CUdeviceptr, room: int, home: Home | None) -> None:
        super().__init__(handle, stock.place, stock.pool)
        self.stock = stock
        self.address = address = int(handle)
        self.fact = ADDRESS_FACT.pack(address)
        self.room = room
        self.spans = ((address, address + room),)
        self.home = home
        self.key = (home and home.stream, room)
        self.guests: dict[int, Home] = {}  # the streams of `record_stream`
        self.thread = get_ident()
        self.is_shared = home is None or not home.is_valid
        stock.rooms[address] = room
        self.own(stock.give_back)

    def add_guest(self, stream: StreamLike) -> None:
        guest = self.stock.homes.find(stream)
        if not isinstance(guest, Stream):
            self.is_shared = True
        elif self.home is None or guest._handle != self.home.resource.handle:
            self.guests[id(guest)] = Home(guest)


class PieceLease(Lease[cu.CUdeviceptr]):
    """Made for each array that a piece serves."""

    __slots__ = ()
    resource: Piece

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        piece = self.resource
        stock = piece.stock
        if is_finalizing():
            return
        # Work on any other stream would have replaced the batch with its end.
        if type(piece.ready) is Batch and stock.keeps_all and not (piece.is_shared or piece.guests):
            stock.shelves[piece.key].append(piece)
            if not stock.keeps_all:  # another thread has just changed that
                stock.clear()
        else:
            stock.take_back(piece)


class Shelf(list[Piece]):
    """It sees to what is left on it, since a thread may add to it as another clears the stock."""

    __slots__ = ()

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if self and not is_finalizing():
            self[0].stock.retire(self)


class _Shelves(dict[tuple[object, int], Shelf]):
    def __missing__(self, key: tuple[object, int]) -> Shelf:
        return self.setdefault(key, shared(Shelf()))


class Stock:
    def __init__(self, pool: Resource[cu.CUmemoryPool], stream: cu.CUstream, homes: Homes) -> None:
        self.pool = pool
        self.place = pool.place
        self.stream = stream  # its own, on which nothing ever has to wait
        self.homes = homes
        self.threshold: int | None = None
        self.is_open = self.keeps_all = True
        self.shelves = _Shelves()
        self.rooms: dict[int, int] = {}  # by address, of the pieces in use or shelved
        self._leaving: WeakValueDictionary[int, Piece] = WeakValueDictionary()  # which batches hold
        self._exposed: list[Piece] = []  # those that wait for all the GPU's work
        self._witnesses: WeakValueDictionary[int, Resource[Marker]] = WeakValueDictionary()
        self._taken_bytes = self._taken_pieces = 0
        _stocks[id(self)] = self

    @property
    def used_bytes(self) -> int:
        shelved = sum(room * len(shelf) for (_, room), shelf in list(self.shelves.items()))
        return max(sum(list(self.rooms.values())) - shelved, 0)

    def limit(self, threshold: int | None) -> None:
        self.threshold = threshold
        self.keeps_all = self.is_open and threshold is None
        self.clear()

    def close(self) -> None:
        self.is_open = self.keeps_all = False
        self.clear()

    def make_room(self, room: int, stream: Stream | None) -> None:
        """Before an allocation on that stream, which is not capturing."""
        self._taken_bytes += room
        self._taken_pieces += 1
        if self._taken_bytes > _MOST_BYTES or self._taken_pieces > _MOST_PIECES:
            self.clear(stream)

    def clear(self, at_hand: Stream | None = None) -> None:
        """Another stream than the caller's own may begin a capture at any moment."""
        self._taken_bytes = self._taken_pieces = 0
        for key in list(self.shelves):
            shelf = self.shelves.pop(key, None)
            if shelf and at_hand and key[0] is at_hand:
                with suppress(CudaError), Aside(self.place.handle):
                    self._free_on(at_hand._live().resource, shelf)
            del shelf
        if self._leaving:  # a drop could not mark their batches in a capture, or in a callback
            self._mark_holders(_alive(self._leaving))
        if self._exposed and not self.place.is_inherited:
            exposed = []
            with suppress(IndexError):
                while True:  # one by one, since other threads add and take too
                    exposed.append(self._exposed.pop())
            outlast = partial(self._outlast_all_work, exposed)
            after = batches.ends_in(self.place)
            Free(outlast, self.place.handle, self.place, after=after).start(is_urgent=False)

    def trim(self, kept_bytes: int = 0) -> None:
        self.clear()
        batches.wait_for_all()
        collect()
        with Aside(self.place.handle):
            cuStreamSynchronize(self.stream)
            cuMemPoolTrimTo(self.pool.handle, kept_bytes)

    def take_back(self, piece: Piece) -> None:
        """From a finalizer."""
        home = piece.home
        if piece.is_shared or piece.guests or home is None or self._is_used_elsewhere(piece, home):
            self.retire([piece])
        elif self._has_room():
            piece.ready = None
            self.shelves[piece.key].append(piece)
        elif piece.thread != get_ident() or not self._frees_in_order(piece, home):
            self.retire([piece])
        if not self.is_open or (self._exposed and not self._has_room(self._exposed)):
            self.clear()

    def retire(self, pieces: list[Piece]) -> None:
        """Free pieces of one home, once their streams have done all that they have queued."""
        homes: dict[int, Home] = {}
        known = []
        for piece in pieces:
            self.rooms.pop(piece.address, None)
            piece.ready = None
            used = [piece.home, *piece.guests.values()]
            if piece.is_shared or not all(home and home.is_valid for home in used):
                self._exposed.append(piece)
            else:
                known.append(piece)
                homes.update((id(home.resource), home) for home in used if home)
        for home in homes.values():
            stream = home.resource
            batches.hold_until_now(stream.place, stream.handle, [stream, *known])
        self._leaving.update((id(piece), piece) for piece in pieces)
        self._mark_holders(known)

    def give_back(self, address: cu.CUdeviceptr) -> None:
        """Of a piece that nothing uses any more."""
        cuMemFreeAsync(address, self.stream)
        if not self.keeps_all:  # the driver releases memory only at a wait
            cuStreamSynchronize(self.stream)

    def _has_room(self, more: Iterable[Piece] = ()) -> bool:
        if self.threshold is None or not self.is_open:
            return self.is_open
        return sum([*self.rooms.values(), *(piece.room for piece in more)]) <= self.threshold

    def _is_used_elsewhere(self, piece: Piece, home: Home) -> bool:
        own = (self.place, home.resource.handle)
        holders = [batch for batch in list(unfinished) if piece in batch.ours]
        return any((batch.place, batch.stream) != own for batch in holders)

    def _frees_in_order(self, piece: Piece, home: Home) -> bool:
        if home.is_valid and background.may_call_cuda() and not self.place.is_inherited:
            with suppress(CudaError), Aside(self.place.handle):
                if not is_capturing(home.resource.handle):
                    self._free_on(home.resource, [piece])
        return piece._free is None

    def _free_on(self, stream: Resource[cu.CUstream], pieces: list[Piece]) -> None:
        """Those that it fails to free stay in the list."""
        handle = stream.handle
        if (witness := self._witnesses.get(handle)) is None:
            witness = Resource(self.place.new_marker(), self.place).own(_witness_frees)
            self._witnesses[handle] = witness
        opened = self.place.open.get(handle)
        with suppress(IndexError):
            while True:
                piece = pieces.pop()
                self.rooms.pop(piece.address, None)
                try:
                    cuMemFreeAsync(piece.handle, handle)
                except CudaError:
                    return pieces.append(piece)
                piece._free, piece.spans, piece.ready = None, (), None
                if opened is not None:
                    opened.ours.discard(piece)  # or it would grow for ever
        cuEventRecord(witness.handle.handle, handle)
        batches.join_unmarked(self.place, handle, [stream, witness])

    def _mark_holders(self, pieces: Iterable[Piece]) -> None:
        if background.may_call_cuda() and not self.place.is_inherited:
            unmarked = [batch for batch in list(unfinished) if batch.end is None]
            wanted = set(pieces) if unmarked else set()
            for batch in unmarked:
                if not wanted.isdisjoint(batch.ours):
                    batch.poll()

    def _outlast_all_work(self, pieces: list[Piece]) -> None:
        try:
            try:
                # Freeing plain memory waits for the whole GPU, and unlike a wait spares captures.
                cuMemFree_v2(cuMemAlloc_v2(1))
            except CudaError:
                cuCtxSynchronize()
        except CudaError as error:
            if not is_fatal(error):
                self._exposed.extend(pieces)
        pieces.clear()


def _witness_frees(after_them: Marker) -> None:
    """It returns at once, since its batch has ended.

    The driver releases freed memory, even to a trim, only after a blocking wait for that stream or
    for an event on it. A query does not count, nor does an event of the whole context.
    """
    cuEventSynchronize(after_them.handle)
