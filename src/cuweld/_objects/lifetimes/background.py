"""The thread for what would block the program's. It is started at first need.

Finalizers use this at any moment, so it takes no lock that the interrupted code could be holding,
as starting a `threading.Thread` would.
"""

from __future__ import annotations

import _thread
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from ..._runtime.forks import after_fork
from .bell import Bell

_TICK_SECONDS = 0.01
_STOP_SECONDS = 0.0002
_SIGNAL_SECONDS = 0.05  # a wait for a lock does not see a signal that another thread was sent

Chore = Callable[[], bool]  # says whether it must be done again


class Job:
    __slots__ = ("_running", "step")

    def __init__(self, step: Callable[[], object] | None) -> None:
        self.step = step
        self._running = _thread.allocate_lock()
        self._running.acquire()

    def run(self) -> None:
        try:
            if self.step is not None:
                self.step()
        except Exception:
            sys.excepthook(*sys.exc_info())
        finally:
            self.step = None
            _state.unfinished.pop(self, None)
            self._running.release()

    def ends_within(self, seconds: float) -> bool:
        return self._running.acquire(timeout=seconds)

    def wait(self) -> None:
        while not self.ends_within(_SIGNAL_SECONDS):
            pass


class _State:
    def __init__(self) -> None:
        self.queue: deque[Job] = deque()
        self.bell = Bell()
        self.unfinished: dict[Job, float] = {}  # with when each was submitted
        self.chores: dict[Chore, None] = {}
        self.started = _thread.allocate_lock()  # held for as long as the thread runs
        self.thread: int | None = None
        self.is_at_chores = self.is_retiring = False


_state = _State()


def is_here() -> bool:
    return _thread.get_ident() == _state.thread


def may_call_cuda() -> bool:
    """False on other threads that Python did not start, since the driver's own must not call it."""
    return is_here() or not isinstance(threading.current_thread(), threading._DummyThread)


def seconds_behind() -> float | None:
    """How long its oldest job has been waiting or running. None if it has none."""
    return next((time.monotonic() - start for start in list(_state.unfinished.values())), None)


def submit(step: Callable[[], object] | None) -> Job:
    job = Job(step)
    _state.unfinished[job] = time.monotonic()
    _state.queue.append(job)  # first, since the thread looks once more after it has retired
    if _state.started.acquire(blocking=False):
        try:
            _thread.start_new_thread(_serve, (_state,))
        except RuntimeError:  # as at exit
            _state.started.release()
            with suppress(IndexError):
                while True:
                    _state.queue.popleft().run()
    _state.bell.ring()
    return job


def watch(chore: Chore) -> None:
    """Have it done every few milliseconds, for as long as it asks to be."""
    if chore not in _state.chores:
        _state.chores[chore] = None
        submit(None)


def drain() -> None:
    """Wait for all that the thread has been given, or has begun."""
    if (_state.unfinished or _state.is_at_chores) and not is_here():
        submit(None).wait()


def stop() -> None:
    def retire() -> None:
        _state.is_retiring = True

    # A finalizer, or another thread, may start it again meanwhile.
    while _state.started.locked() and not is_here():
        if not _state.is_retiring:
            submit(retire).wait()
        time.sleep(_STOP_SECONDS)


def _serve(state: _State) -> None:
    while True:
        state.thread = _thread.get_ident()
        _serve_until_retired(state)
        state.chores.clear()
        state.thread, state.is_retiring = None, False
        state.started.release()
        if not (state.queue and state.started.acquire(blocking=False)):
            return


def _serve_until_retired(state: _State) -> None:
    due = time.monotonic() + _TICK_SECONDS
    while not state.is_retiring or state.queue:
        if state.queue:
            state.queue.popleft().run()
        elif not state.bell.rings_within(due - time.monotonic() if state.chores else None):
            Job(_do_chores).run()
            due = time.monotonic() + _TICK_SECONDS


def _do_chores() -> None:
    _state.is_at_chores = True
    try:
        for chore in list(_state.chores):
            del _state.chores[chore]  # first, so that a new reason to do it is not lost
            if chore():
                _state.chores[chore] = None
    finally:
        _state.is_at_chores = False


inherited: list[object] = []  # what a forked child must neither free nor let others free


def _forget() -> None:
    global _state
    inherited.append(_state)
    _state = _State()


after_fork(_forget)
