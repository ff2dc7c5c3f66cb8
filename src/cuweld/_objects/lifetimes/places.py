"""A context as the things in it see it, and points in its streams."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

from ... import driver as cu
from ..._errors import CudaError
from ..._runtime.backends import demanded_core
from ..._runtime.cpython import python_api
from ..._runtime.free_threading import CORE, FREE_THREADED, shared

# Bound now, since finalizers use them and the collector can run in the middle of an import.
from ...driver import (
    CU_EVENT_DISABLE_TIMING,
    cuCtxGetCurrent,
    cuCtxPopCurrent_v2,
    cuEventCreate,
    cuEventDestroy_v2,
    cuEventQuery,
    cuEventRecord,
    cuStreamIsCapturing,
)
from . import background, waiting
from .contexts import Aside, Inside
from .frees import Free

LEGACY_STREAM = cu.CUstream(1)
PER_THREAD_STREAM = cu.CUstream(2)

# The collector would finalize an object before the __del__ methods in the same cycle have run, and
# those may still use it. An untracked object dies only of its reference count. The core also
# makes it `shared`.
_CORE = demanded_core() or CORE
untrack = _CORE.untrack if _CORE else python_api("PyObject_GC_UnTrack", None, ctypes.py_object)

_primaries: weakref.WeakValueDictionary[int, Place] = weakref.WeakValueDictionary()
_first_use = threading.RLock()
_RESTFUL = cu.CU_CTX_SCHED_YIELD | cu.CU_CTX_SCHED_BLOCKING_SYNC


class Place:
    """Owns a context, which so ends after the last thing in it."""

    __slots__ = (
        "__weakref__",
        "_end_of_all",
        "_process",
        "_release",
        "device",
        "ending",
        "handle",
        "is_primary",
        "open",
        "peers",
        "spare_events",
        "spin_seconds",
    )

    def __init__(
        self, handle: cu.CUcontext, device: int, release: Callable[[], object], *, is_primary: bool
    ) -> None:
        self.handle = handle
        self.device = device
        self.is_primary = is_primary
        self.open: dict[int, Any] = {}  # by stream, the batch that new work joins
        self.peers: weakref.WeakSet[Place] = weakref.WeakSet()  # that kernels here can reach
        self.spare_events: list[cu.CUevent] = []
        self._end_of_all: cu.CUevent | None = None
        self.ending: list[cu.CUcontext] = []  # gets the handle when one's own context ends
        self._release = release
        self._process = os.getpid()
        untrack(self)
        with Aside(handle):
            self.spin_seconds = 0.0 if cu.cuCtxGetFlags() & _RESTFUL else waiting.SPIN_SECONDS

    @property
    def is_inherited(self) -> bool:
        return self._process != os.getpid()

    def mark(self, stream: cu.CUstream) -> Marker:
        """The present end of a stream. The context must be current."""
        marker = self.new_marker()
        cuEventRecord(marker.handle, stream)
        return marker

    def new_marker(self) -> Marker:
        try:
            return Marker(self, self.spare_events.pop())
        except IndexError:
            with Aside(self.handle):
                return Marker(self, cuEventCreate(CU_EVENT_DISABLE_TIMING))

    def mark_all(self) -> Marker | None:
        """The end of all work in the context. None if the only way was to wait for it."""
        if not _can_mark_contexts():
            self.wait()
            return None
        marker = self.new_marker()
        with Inside(self.handle):
            cu.cuCtxRecordEvent(self.handle, marker.handle)
        return marker

    def wait_for(self, stream: cu.CUstream) -> None:
        if waiting.ends_soon(self, stream):
            return
        # Asking about the stream would also wait for all that other threads queue meanwhile.
        with Inside(self.handle):
            try:
                end = self.mark(stream)
            except CudaError:  # as when it belongs to another context
                return cu.cuStreamSynchronize(stream)
        waiting.wait(waiting.END_OF_STREAM, self, end.handle)

    def wait(self) -> None:
        """For all work in the context."""
        if self._end_of_all is None and _can_mark_contexts():
            with _first_use, Aside(self.handle):
                self._end_of_all = self._end_of_all or cuEventCreate(CU_EVENT_DISABLE_TIMING)
        if self._end_of_all is not None:
            return waiting.wait(waiting.CONTEXT, self, self._end_of_all)
        failures: list[CudaError] = []
        synchronize = partial(_synchronize, self.handle, failures)
        if waiting.is_main_thread():
            background.submit(synchronize).wait()
        else:
            synchronize()
        if failures:
            raise failures.pop()

    def raise_any_fault(self) -> None:
        with Aside(self.handle):
            cuEventDestroy_v2(cuEventCreate(CU_EVENT_DISABLE_TIMING))

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> object:
        if is_finalizing() or self.is_inherited:  # the driver is about to take everything back
            return None
        if not self.is_primary:
            self.ending.append(self.handle)
            leave_if_ended(self.ending)
        events = [*self.spare_events, *filter(None, [self._end_of_all])]
        end = partial(_end, self.handle, events, self._release)
        return Free(end, None, after=()).start()


def leave_if_ended(ending: list[cu.CUcontext]) -> None:
    """Pop the context from this thread, as destroying it here would have."""
    if ending and background.may_call_cuda():
        with suppress(CudaError):
            if cuCtxGetCurrent() == ending[0]:
                cuCtxPopCurrent_v2()


@cache
def _can_mark_contexts() -> bool:
    return cu.available("cuCtxRecordEvent")  # from 12.5 on


def _synchronize(context: cu.CUcontext, failures: list[CudaError]) -> None:
    try:
        with Inside(context):
            cu.cuCtxSynchronize()
    except CudaError as error:
        failures.append(error)


def _end(context: cu.CUcontext, events: list[cu.CUevent], release: Callable[[], object]) -> None:
    with suppress(CudaError), Aside(context):
        while events:
            cuEventDestroy_v2(events.pop())
    release()


def primary_place(device: int) -> Place:
    """That of the context which PyTorch, CuPy and JAX use."""
    if (place := _primaries.get(device)) is None:
        handle = cu.cuDeviceGet(device)
        release = partial(cu.cuDevicePrimaryCtxRelease_v2, handle)
        with Aside(None):
            place = Place(cu.cuDevicePrimaryCtxRetain(handle), device, release, is_primary=True)
        with _first_use:
            place = _primaries.setdefault(device, place)
    return place


class Marker:
    """One of a place's events, on loan."""

    __slots__ = ("handle", "place")

    def __init__(self, place: Place, handle: cu.CUevent) -> None:
        self.place = place
        self.handle = handle
        if FREE_THREADED:
            shared(self)

    def is_done(self) -> bool:
        with Aside(self.place.handle):
            return cuEventQuery(self.handle)

    def wait(self) -> None:
        with Aside(None):
            waiting.wait(waiting.EVENT, self.place, self.handle)

    def __del__(self) -> None:
        self.place.spare_events.append(self.handle)


def is_capturing(stream: cu.CUstream) -> bool:
    """Whether touching the stream would now disturb a capture. Asking disturbs none."""
    try:
        return bool(cuStreamIsCapturing(stream))
    except CudaError as error:
        if error.name == "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT":
            return True
        raise
