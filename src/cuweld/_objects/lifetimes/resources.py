"""What the driver has made for us, and the program's hold on it."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Generic, Self, TypeVar

from ..._errors import CudaError
from ..._runtime import deleter
from ..._runtime.forks import after_fork
from ..._runtime.free_threading import FREE_THREADED, shared
from . import background, batches, leftovers
from .batches import Batch, unfinished
from .contexts import Aside
from .frees import Free, postponed, retry_postponed
from .leftovers import Ours
from .places import Marker, Place, leave_if_ended, untrack
from .uses import Span, overlap, widening

H = TypeVar("H")
T = TypeVar("T")

_LARGE = 2 << 20

hoards: dict[object, Callable[[], None]] = {}  # how each pool gives up its unused memory
after_fork(hoards.clear)


class Resource(Ours, Generic[H]):
    """Keeps `handle` valid, and with it its place and whatever it `needs`."""

    __slots__ = (
        "__weakref__",
        "_free",
        "batch",
        "handle",
        "is_shared",
        "is_slow",
        "needs",
        "parts",
        "place",
        "ready",
        "spans",
    )

    def __init__(self, handle: H, place: Place, *needs: object) -> None:
        self.handle = handle
        self.place = place
        self.needs = needs
        self.spans: tuple[Span, ...] = ()  # the memory that work on it touches
        self.parts: Sequence[Resource[Any]] = ()  # those that a graph uses
        self.ready: Marker | Batch | None = None  # what any work on it must follow
        self.batch: object = None  # the last that the core saw it in
        self.is_shared = False  # whether another library has an array over it
        self.is_slow = False  # whether freeing it waits for the whole GPU
        self._free: Callable[[H], object] | None = None
        if FREE_THREADED:
            shared(self)
            shared(needs)

    def own(self, free: Callable[[H], object], *, is_slow: bool = False) -> Self:
        self._free, self.is_slow = free, is_slow
        untrack(self)
        if FREE_THREADED:
            shared(free)
        return self

    def cover(self, span: Span) -> None:
        # A module has one for each variable.
        if not any(start <= span[0] and span[1] <= end for start, end in self.spans):
            with widening:
                self.spans += (span,)

    def touches(self, spans: Sequence[Span]) -> bool:
        return overlap(self.spans, spans) or any(part.touches(spans) for part in self.parts)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> object:
        if is_finalizing():  # the driver is about to take everything back
            return None
        place = self.place
        if self._free is None:
            leftovers.leave_to_the_program(place, self.needs)
            return None
        if place.is_inherited:
            background.inherited.append(self.needs)
            return None
        after = batches.ends_in(place) if self.is_slow else None
        free = Free(partial(self._free, self.handle), place.handle, place, self.needs, after)
        # Handing over costs more than a small free does, and nobody is waiting for that memory.
        is_large = any(end - start >= _LARGE for start, end in self.spans)
        is_urgent, ending = is_large or bool(self.needs) or not place.is_primary, place.ending
        del self.place, self.needs, place, after  # or they would outlive the free
        interrupt = free.start(is_urgent=is_urgent)
        leave_if_ended(ending)
        return interrupt


class Lease(Ours, Generic[H]):
    """Objects, views, exports and graphs share one. When it goes, only queued work is left."""

    __slots__ = ("__weakref__", "resource")

    def __init__(self, resource: Resource[H]) -> None:
        self.resource = resource
        if FREE_THREADED:
            shared(self)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if is_finalizing() or not unfinished or not background.may_call_cuda():
            return
        resource = self.resource
        for batch in list(unfinished):
            if resource in batch.ours:
                batch.poll()
            elif resource.is_slow and batch.place is resource.place:
                with suppress(CudaError):
                    batch.mark()  # so that the free can wait for it outside the driver's lock


def acquire(
    place: Place,
    create: Callable[[], H],
    free: Callable[[H], object],
    *,
    needs: Sequence[object] = (),
    is_slow: bool = False,
) -> Lease[H]:
    """Create a resource in a context."""
    batches.poll_some_borrowers()
    with Aside(place.handle):
        return Lease(Resource(reclaiming(create), place, *needs).own(free, is_slow=is_slow))


def reclaiming(create: Callable[[], T]) -> T:
    """Before running out of memory, get back what only queued work and garbage still hold."""
    for reclaim in (_finish_work, gc.collect):
        try:
            return create()
        except CudaError as error:
            if error.name != "CUDA_ERROR_OUT_OF_MEMORY":
                raise
        reclaim()
        _finish_work()
    return create()


def _finish_work() -> None:
    batches.wait_for_all()
    collect()
    for give_back in list(hoards.values()):
        give_back()


def collect() -> None:
    """Free what no work needs any more, and wait for those frees."""
    # Each step can bring the other to light: an export that work holds, or work on an export.
    for _ in range(2):
        deleter.sweep()
        batches.poll_all()
    finish_frees()


def finish_frees() -> None:
    deleter.sweep()
    if postponed:
        retry_postponed()
    background.drain()
    if leftovers.waiting:
        leftovers.drop()
        background.drain()
