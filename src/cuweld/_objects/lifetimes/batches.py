"""Keeps what queued work uses alive until that work is done.

After work is queued, what it uses goes into the stream's open batch. Launches that use the same
things again find them there, in the core, and cost nothing more. The batch's end is marked with an
event only when somebody needs to know it. Where it could not be marked later, or must not wait to
be, the event is moved after each piece of work instead. The background thread watches every mark.

No stream is ever queried here, since that would invalidate a capture which another thread has just
begun on it. Recording an event does not.

A batch is closed before its end is marked or awaited, and work joins it before checking that it is
still open. So whatever has joined is before that end.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress

from ... import driver as cu
from ..._errors import CudaError, Error
from ..._runtime.forks import after_fork
from ..._runtime.free_threading import FREE_THREADED, shared
from ..._runtime.ndarrays.libraries import bytes_behind, is_capsule
from ...driver import cuEventQuery
from . import background, leftovers
from .contexts import Aside, Inside, is_fatal
from .places import Marker, Place, is_capturing
from .uses import Borrowed, Span, Touching, Uses, borrow, overlap

# A batch takes nothing new beyond this much of other libraries' memory, which their allocators may
# be waiting for. Each array also weighs something, which bounds their number.
_FULL = 64 << 20
_LEAST_WEIGHT = _FULL // 256
_LARGE = 64  # with more entries, asking the driver about a batch is quicker than searching it
_FEW = 8
_CAPTURE_PATIENCE_SECONDS = 1.0

unfinished: dict[Batch, None] = {}  # oldest first
_marking = threading.RLock()  # so that `Stream.capture` can wait for another thread's mark

# One thread makes it, and another may add a latecomer and drop it.
_empty_set: Callable[[], set[Touching]] = (lambda: shared(set())) if FREE_THREADED else set


class Batch(Uses[Touching]):
    """What a run of work on one stream uses."""

    __slots__ = ("end", "has_passed", "identity", "is_open", "place", "stream", "weight")

    def __init__(
        self, place: Place, stream: cu.CUstream, identity: int | None, ours: Iterable[Touching]
    ) -> None:
        self.ours, self.theirs = set(ours), {}
        self.is_open, self.has_passed = True, False
        self.place: Place | None = place  # until it has finished
        self.stream = stream
        self.identity = identity  # of a stream whose handle may come to mean another
        self.weight = 0
        self.end: Marker | None = None
        if FREE_THREADED:
            shared(self)
            shared(self.ours)

    def weigh(self, theirs: Iterable[Borrowed]) -> int:
        """What adding these would add."""
        new = {id(each[0]): each for each in theirs if id(each[0]) not in self.theirs}
        return sum(max(_weight_of(*each), _LEAST_WEIGHT) for each in new.values())

    def add(self, ours: Iterable[Touching], theirs: Iterable[Borrowed], weight: int) -> None:
        self.ours.update(ours)
        borrow(self.theirs, theirs)
        self.weight += weight

    def touches(self, spans: Sequence[Span]) -> bool:
        theirs = (each[1:] for each in list(self.theirs.values()))
        return any(each.touches(spans) for each in list(self.ours)) or overlap(theirs, spans)

    def close(self) -> None:
        self.is_open, place = False, self.place
        if place is not None and place.open.get(self.stream) is self:
            place.open.pop(self.stream, None)

    def mark(self) -> Marker | None:
        """The end of this work. None if it has finished, or if a capture is in the way."""
        self.close()
        _ours, place = self.ours, self.place  # these keep the stream valid, until it has passed
        if self.end is None and place is not None and not background.is_here():
            with _marking, Aside(place.handle):
                if self.end is None and not self.has_passed and not is_capturing(self.stream):
                    end = place.mark(self.stream)
                    if not is_capturing(self.stream) and _is_outside_captures(end):
                        self.end = end
                        background.watch(poll_marked)
        return self.end if self.place is not None else None

    def poll(self, *, may_mark: bool = True) -> bool:
        """Let go if the work is done, and say whether it is. It neither waits nor raises."""
        try:
            if (end := self.mark() if may_mark else self.end) is not None:
                with Aside(end.place.handle):
                    if self.is_open and cuEventQuery(end.handle):
                        self.close()  # and ask again, since more work may just have joined
                    if not self.is_open and cuEventQuery(end.handle):
                        self._drop_theirs()
                        self.finish()
        except CudaError as error:
            if is_fatal(error):
                self.finish()
        return self.place is None

    def wait(self) -> None:
        """Quietly, and not for work that a capture keeps from being marked."""
        with suppress(CudaError):
            if (end := self.mark()) is not None:
                end.wait()
        self.poll()

    def finish(self) -> None:
        self.has_passed = True
        if self.is_open:
            self.close()
        if self.theirs and (place := self.place) is not None:
            with suppress(CudaError), Aside(place.handle):  # for other libraries' destructors
                self._drop_theirs()
        # Last, so that whoever does not find it here can count on their memory being back.
        self.ours, self.theirs = _empty_set(), {}
        unfinished.pop(self, None)
        self.place = self.end = None
        self.forget_latecomers()

    def forget_latecomers(self) -> None:
        """What another thread added as it finished. A resource refers back to it, for good."""
        if self.ours or self.theirs:
            self.ours, self.theirs = _empty_set(), {}

    def _drop_theirs(self) -> None:
        leftovers.leave_to_the_program(self.place, [each[0] for each in list(self.theirs.values())])
        self.theirs = {}


def _weight_of(keeper: object, start: int, end: int) -> int:
    # JAX refuses to donate a buffer for as long as a capsule is held.
    return _FULL if is_capsule(keeper) else bytes_behind(keeper) or end - start


def _is_outside_captures(marker: Marker) -> bool:
    """A whole capture may have come and gone, on another thread, around its recording."""
    try:
        marker.is_done()
    except CudaError as error:
        return is_fatal(error)
    return True


def hold(
    place: Place,
    stream: cu.CUstream,
    is_lasting: bool,
    ours: Collection[Touching],
    theirs: Collection[Borrowed] = (),
) -> None:
    """Keep these until the work that was just queued is done.

    A lasting stream is one that stays valid for as long as `ours` are held.
    """
    last = place.open.get(stream)
    if last is None and is_lasting and not theirs:  # as after every wait
        unfinished[batch := Batch(place, stream, None, ours)] = None
        place.open[stream] = batch
        return
    try:
        with Inside(place.handle):
            if last is not None and _join(last, ours, theirs):
                return
            batch = Batch(place, stream, None if is_lasting else cu.cuStreamGetId(stream), ours)
            batch.add((), theirs, batch.weigh(theirs))
            if not is_lasting or batch.weight >= _FULL:
                batch.end = place.mark(stream)
    except CudaError:  # as when the stream belongs to another context
        with suppress(CudaError), Aside(place.handle):
            cu.cuStreamSynchronize(stream)
        return
    unfinished[batch] = None
    place.open[stream] = batch
    if batch.end is not None:
        background.watch(poll_marked)
    if last is not None:
        with suppress(CudaError):
            last.mark()
    _poll_oldest_on(stream, batch)
    leftovers.drop()


def _join(batch: Batch, ours: Iterable[Touching], theirs: Collection[Borrowed]) -> bool:
    end, weight = batch.end, batch.weigh(theirs) if theirs else 0
    if weight and batch.weight + weight >= _FULL:
        return False
    if batch.identity is not None and batch.identity != cu.cuStreamGetId(batch.stream):
        return False
    if end is not None:
        cu.cuEventRecord(end.handle, batch.stream)
    batch.add(ours, theirs, weight)
    if batch.place is None:
        batch.forget_latecomers()
    return batch.is_open


def join_unmarked(place: Place, stream: cu.CUstream, ours: Collection[Touching]) -> Batch:
    """The batch of a lasting stream that now holds these, and whose end is yet to be marked."""
    batch: Batch | None = place.open.get(stream)
    if batch is not None and batch.end is None:
        batch.ours.update(ours)
        if batch.is_open:
            return batch
        if batch.place is None:
            batch.forget_latecomers()
    elif batch is not None:
        batch.close()
    unfinished[batch := Batch(place, stream, None, ours)] = None
    place.open[stream] = batch
    return batch


def hold_until_now(place: Place, stream: cu.CUstream, ours: Iterable[Touching]) -> None:
    """Until all that a lasting stream has queued is done. It calls nothing, so it cannot fail."""
    batch = Batch(place, stream, None, ours)
    batch.is_open = False
    unfinished[batch] = None


def _poll_oldest_on(stream: cu.CUstream, newest: Batch) -> None:
    for batch in list(unfinished):
        if batch is newest:
            break
        if batch.stream == stream and batch.end is not None and not batch.poll(may_mark=False):
            break


def poll_marked() -> bool:
    """Whether any marked batch is left."""
    behind = set()
    for batch in list(unfinished):
        line = (id(batch.place), batch.stream, batch.identity)
        if batch.end is not None and line not in behind and not batch.poll(may_mark=False):
            behind.add(line)
    return bool(behind)


def poll_all() -> None:
    for batch in list(unfinished):
        batch.poll()


def poll_some_borrowers() -> None:
    """At a wait or an allocation, so that finished work keeps no buffer locked for long."""
    for batch in [each for each in list(unfinished) if each.theirs][:_FEW]:
        batch.poll()
    if leftovers.waiting:
        leftovers.drop()


def hold_everywhere(place: Place, resource: Touching) -> None:
    """Until all that the context has queued is done."""
    if (end := place.mark_all()) is not None:
        batch = Batch(place, cu.CUstream(0), 0, [resource])  # of no one stream
        batch.is_open, batch.end = False, end
        unfinished[batch] = None
        background.watch(poll_marked)


def ends_in(place: Place) -> list[Marker]:
    return [end for each in list(unfinished) if each.place is place and (end := each.end)]


def wait_for_all() -> None:
    for batch in list(unfinished):
        batch.wait()


def touching(spans: Sequence[Span]) -> list[Batch]:
    return [
        batch
        for batch in (list(unfinished) if spans else ())
        if not (len(batch.ours) + len(batch.theirs) > _LARGE and batch.poll())
        and batch.touches(spans)
    ]


def end_of(batch: Batch) -> Marker | None:
    """For one who is about to read what it wrote. None if it has finished."""
    deadline = time.monotonic() + _CAPTURE_PATIENCE_SECONDS
    while (end := batch.mark()) is None and batch.place is not None:
        if time.monotonic() > deadline:
            raise Error(
                "the array has work queued on a stream that has since begun a capture, so nothing "
                "can wait for it; synchronize that stream before capturing"
            )
        time.sleep(0.001)
    return end


def on_stream(place: Place, stream: cu.CUstream) -> list[Batch]:
    return [each for each in list(unfinished) if each.place is place and each.stream == stream]


def _disown() -> None:
    global _marking
    _marking = threading.RLock()
    for batch in unfinished:
        batch.close()
    background.inherited.append(list(unfinished))
    unfinished.clear()


after_fork(_disown)
