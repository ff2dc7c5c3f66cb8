"""Waits that Ctrl-C can end.

The driver's own cannot be interrupted, so the main thread asks until the work is done, and only
then makes the blocking call. By default the driver spins too, so this costs no more.
"""

from __future__ import annotations

import struct
import threading
import time
from _thread import get_ident
from functools import cached_property
from typing import Any, Protocol

from ... import driver as cu
from ..._errors import CudaError
from ..._runtime.backends import demanded_core
from ..._runtime.forks import after_fork
from ...driver._library import LIBRARY
from .contexts import Inside

_CORE = demanded_core()
_NOT_READY = 600
SPIN_SECONDS = 0.02
_SOON_SECONDS = 0.0001
_LATENESS = 1 / 256  # of the time that has been waited
_LONGEST_SLEEP_SECONDS = 0.002

_main_thread = threading.main_thread().ident


class Where(Protocol):
    handle: cu.CUcontext
    spin_seconds: float


class Sort:
    """A sort of handle, by the names of the driver's functions. `Wait` in waits.c is its twin."""

    def __init__(
        self, query: str, finish: str, block: str, record: str = "", *, name: str = ""
    ) -> None:
        self._names = (query, finish, block, record)
        self.name = name or block  # in errors

    @cached_property
    def addresses(self) -> bytes:
        names = ("cuCtxGetCurrent", "cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2", *self._names)
        return struct.pack("7Q", *(cu.address(name) if name else 0 for name in names))

    @cached_property
    def functions(self) -> list[Any]:
        return [name and getattr(cu, name) for name in self._names]


_STREAM = Sort("cuStreamQuery", "cuStreamSynchronize", "cuStreamSynchronize")
EVENT = Sort("cuEventQuery", "cuEventSynchronize", "cuEventSynchronize")
END_OF_STREAM = Sort(*EVENT._names, name=_STREAM.name)
# Its handle is an event that only the main thread records.
CONTEXT = Sort("cuEventQuery", "cuEventSynchronize", "cuCtxSynchronize", "cuCtxRecordEvent")


def is_main_thread() -> bool:
    return get_ident() == _main_thread


def ends_soon(place: Where, stream: int) -> bool:
    """Wait for a stream, but on the main thread only for a moment."""
    return has_ended(_STREAM, place, stream, _SOON_SECONDS if get_ident() == _main_thread else -1.0)


def has_ended(sort: Sort, place: Where, handle: int, spin: float = 0.0) -> bool:
    if _CORE is None:
        status = _in_python(sort, place, handle, spin, gives_up=True)
    else:
        status = _CORE.wait(sort.addresses, place.handle, handle, spin)
    if status and status != _NOT_READY:
        raise LIBRARY.failure(sort.name, status, None)
    return not status


def wait(sort: Sort, place: Where, handle: int) -> None:
    spin = place.spin_seconds if get_ident() == _main_thread else -1.0
    status = _NOT_READY if _CORE is None else _CORE.wait(sort.addresses, place.handle, handle, spin)
    if status and (status != _NOT_READY or (status := _in_python(sort, place, handle, spin))):
        raise LIBRARY.failure(sort.name, status, None)


def _in_python(
    sort: Sort, place: Where, handle: int, spin: float, *, gives_up: bool = False
) -> int:
    """All of the wait if there is no core, and else what is left after its spinning."""
    query, finish, block, record = sort.functions
    try:
        with Inside(place.handle):
            if spin < 0:
                block(*() if record else (handle,))
                return 0
            if record and _CORE is None:
                record(place.handle, handle)
            # Before Python 3.13, Windows' `monotonic` ticks only every 16 ms.
            start = time.perf_counter() - (0 if _CORE is None else spin)
            while not query(handle):
                if (waited := time.perf_counter() - start) >= spin:
                    if gives_up:
                        return _NOT_READY
                    time.sleep(min(waited * _LATENESS, _LONGEST_SLEEP_SECONDS))
            finish(handle)
    except CudaError as error:
        return error.code
    return 0


def _become_main() -> None:
    global _main_thread
    _main_thread = get_ident()


after_fork(_become_main)
