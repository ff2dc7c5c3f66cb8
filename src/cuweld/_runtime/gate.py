"""Keeps C's threads out of an interpreter that is shutting down.

CPython ends a thread that asks for the GIL during shutdown, and crashes on one that asks later. So
callbacks have to be turned away before that, in C.

With the core, C is given a door in place of cffi's callback. Doors count the threads that are
inside, so shutting them is exact. A callback with no door is disarmed instead, and a thread that
has just passed gets a moment to reach Python.
"""

from __future__ import annotations

import atexit
import sys
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

from .addresses import ffi, make_immortal
from .backends import built_core
from .forks import after_fork
from .without_core import disarm

_PATIENCE_SECONDS = 10.0  # with a callback that has begun
_GRACE_SECONDS = 0.05

_core = built_core()
_closures: weakref.WeakSet[Gated] = weakref.WeakSet()
_inside: list[int] = []  # a thread's id for each callback that it is running
# After every other exit function: while callbacks still fire, and then when they no longer do.
before_shutting: list[Callable[[], None]] = []
once_shut: list[Callable[[], None]] = []


class Locker:
    """While one exists, no function keeps the GIL.

    It goes with a callable that C may call under a lock. A thread that waited for that lock with
    the GIL would keep the callable from ever starting.
    """

    def __init__(self) -> None:
        if _core is not None:
            _core.count_lockers(1)
            weakref.finalize(self, _core.count_lockers, -1).atexit = False


class Closure:
    """A C function, at `address` for as long as this is kept."""

    locker: Locker | None = None

    def __init__(self, flat_type: str, function: Callable[..., Any], on_error: int | None) -> None:
        # cffi hands an exception to sys.unraisablehook, and gives C the error value.
        self.callback = ffi.callback(flat_type, function, error=on_error)
        self.address = int(ffi.cast("uintptr_t", self.callback))


class Gated(Closure):
    """One with no result, which does nothing once Python is shutting down."""

    door = None

    def __init__(self, flat_type: str, function: Callable[..., None]) -> None:
        def counted(*raw: Any) -> None:
            _inside.append(thread := threading.get_ident())
            try:
                function(*raw)
            finally:
                _inside.remove(thread)

        super().__init__(flat_type, counted, None)
        if _core is not None:
            taken = [each.cname for each in ffi.typeof(flat_type).args]
            reals = taken.count("float") + taken.count("double")
            if (door := _core.open_door(self.address, len(taken) - reals, reals)) is not None:
                self.door, self.address = door
        _closures.add(self)


def _shut() -> None:
    try:
        for step in before_shutting:
            step()
    finally:
        _turn_callbacks_away()


def _turn_callbacks_away() -> None:
    closures = list(_closures)
    make_immortal(closures)  # C may go on calling them
    if _core is not None:
        _core.shut_gate()
    doorless = [closure for closure in closures if closure.door is None]
    for closure in doorless:
        disarm(closure.callback)
    if doorless:
        time.sleep(_GRACE_SECONDS)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (_inside or (_core and _core.shut_gate())) and time.monotonic() < deadline:
        time.sleep(0.001)
    for step in once_shut:
        step()


class _LastAtExit:
    """Other exit functions may rely on callbacks. `atexit` drops us once all of them have run."""

    called = False

    def __call__(self) -> None:
        self.called = True

    def __del__(self) -> None:
        # One that is registered during exit is never called. `atexit._clear()` is not an exit.
        if self.called or sys._getframe().f_back is None:
            _shut()


def _forget_other_threads() -> None:
    _inside[:] = [thread for thread in _inside if thread == threading.get_ident()]
    if _core is not None:
        _core.empty_gate()


atexit.register(_LastAtExit())
after_fork(_forget_other_threads)
