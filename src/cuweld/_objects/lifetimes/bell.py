"""Wakes one of cuweld's threads.

`SimpleQueue.get` will not do: in Python 3.11, if its timeout runs out before it has begun to wait,
it waits for ever. Nor will a `threading.Event`, which a finalizer cannot safely set.
"""

from __future__ import annotations

import _thread
import sys
import time
from contextlib import suppress

# Windows rounds a lock's timeout up to its tick of 16 ms. Its sleeps have a finer timer.
_SLEEPS_UP_TO_SECONDS = 0.002 if sys.platform == "win32" else 0.0


class Bell:
    __slots__ = ("_silence",)

    def __init__(self) -> None:
        self._silence = _thread.allocate_lock()
        self._silence.acquire()

    def ring(self) -> None:
        with suppress(RuntimeError):  # it is ringing already
            self._silence.release()

    def rings_within(self, seconds: float | None) -> bool:
        """Or has rung since this last said so. With None it waits until it does."""
        if seconds and 0 < seconds <= _SLEEPS_UP_TO_SECONDS and self._silence.locked():
            time.sleep(seconds)
            seconds = 0
        return self._silence.acquire(timeout=-1 if seconds is None else max(seconds, 0))
