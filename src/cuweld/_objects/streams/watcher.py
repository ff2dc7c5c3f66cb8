"""The thread that tells event loops when the GPU has passed an event. It starts at first need.

It asks about all of them in turn. A blocking wait would take a thread for each, and could not be
cancelled. A host function would hold up its stream until it had the GIL, and never runs after a
fault. The background thread will not do, since its frees wait for the whole GPU.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Hashable
from contextlib import suppress
from typing import TYPE_CHECKING

from ... import driver as cu
from ..._runtime import gate
from ..._runtime.forks import after_fork
from ..lifetimes import background, waiting
from ..lifetimes.bell import Bell
from ..lifetimes.contexts import Aside
from ..lifetimes.resources import Resource

if TYPE_CHECKING:
    from asyncio import Future

_LATENESS = 1 / 32  # of the time since a watch last began or ended
_SHORTEST_PAUSE_SECONDS = 0.00002
_LONGEST_PAUSE_SECONDS = 0.002
_PAUSE_FOR_EACH_SECONDS = 0.00001  # so that thousands of watches leave the GIL to the program


class Watch:
    """Ends a future once an event has passed. The watches of one `line` pass in their order."""

    __slots__ = ("event", "future", "line", "moving", "sort")

    def __init__(
        self, future: Future[None], event: Resource[cu.CUevent], sort: waiting.Sort, line: Hashable
    ) -> None:
        self.future = future
        self.event: Resource[cu.CUevent] | None = event  # until the watch is over
        self.sort = sort
        self.line = line
        self.moving = threading.RLock()  # held to ask about the event, or to put another there

    def has_passed(self) -> bool:
        """Raises the GPU's fault. The thread must be `Aside`."""
        with self.moving:
            event = self.event
            return event is None or waiting.has_ended(self.sort, event.place, event.handle)

    def start(self) -> None:
        with _state.starting:
            if _state.thread is None:
                thread = threading.Thread(None, _serve, "cuweld-await", (_state,), daemon=True)
                thread.start()
                _state.thread = thread
        _state.watches[self] = None
        _state.bell.ring()

    def end(self) -> None:
        """It takes no lock, so a cancellation never waits for the driver."""
        _state.watches.pop(self, None)
        self.event = None


class _State:
    def __init__(self) -> None:
        self.watches: dict[Watch, None] = {}  # oldest first
        self.bell = Bell()
        self.starting = threading.Lock()
        self.thread: threading.Thread | None = None
        self.is_stopping = False


_state = _State()


def _serve(state: _State) -> None:
    with Aside(None):
        changed = time.perf_counter()
        while not state.is_stopping:
            if _look_at(list(state.watches)):
                changed = time.perf_counter()
            if state.bell.rings_within(_pause(len(state.watches), time.perf_counter() - changed)):
                changed = time.perf_counter()


def _pause(watches: int, quiet_seconds: float) -> float | None:
    if not watches:
        return None
    patient = min(quiet_seconds * _LATENESS, _LONGEST_PAUSE_SECONDS)
    return max(patient, _SHORTEST_PAUSE_SECONDS, watches * _PAUSE_FOR_EACH_SECONDS)


def _look_at(watches: list[Watch]) -> bool:
    """Whether any has ended."""
    behind, has_any_ended = set(), False
    for watch in watches:
        if (line := watch.line) in behind:
            continue
        loop, failure = watch.future.get_loop(), None
        try:
            if not (loop.is_closed() or watch.has_passed()):
                behind.add(line)
                continue
        except Exception as error:
            failure = error.with_traceback(None)  # whose frames would keep the context
        watch.end()
        has_any_ended = True
        with suppress(RuntimeError):  # the loop is closed
            loop.call_soon_threadsafe(_settle, watch.future, failure)
    return has_any_ended


def _settle(future: Future[None], failure: Exception | None) -> None:
    if future.cancelled():
        return
    if failure is None:
        future.set_result(None)
    else:
        future.set_exception(failure)


def _stop() -> None:
    _state.is_stopping = True
    if _state.thread is not None:
        _state.bell.ring()
        _state.thread.join()
    for watch in list(_state.watches):
        watch.end()


def _forget() -> None:
    global _state
    background.inherited.append(_state)
    _state = _State()


gate.before_shutting.insert(0, _stop)  # before the objects are closed, since watches keep contexts
after_fork(_forget)
