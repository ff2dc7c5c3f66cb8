"""Other libraries' objects that the background thread is done with.

Their destructors can take any lock, also one that the program holds while it waits for that thread.
So they run in the program's next call instead.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ..._errors import CudaError
from ..._runtime.free_threading import shared
from ..._runtime.ndarrays.libraries import is_storage
from . import background
from .contexts import Aside

waiting: deque[tuple[Any, list[object]]] = deque()  # each with its place, or None


class Ours:
    """What the background thread may drop, since it sees to its own parts."""

    __slots__ = ()


def leave_to_the_program(place: object, things: Iterable[object]) -> None:
    """Before dropping them. It does nothing on the program's own threads."""
    if background.is_here():
        theirs = [each for each in things if not (isinstance(each, Ours) or is_storage(each))]
        if theirs:
            waiting.append(shared((place, theirs)))


def drop() -> None:
    with suppress(IndexError):  # other threads took the rest
        while waiting and not background.is_here() and background.may_call_cuda():
            place, things = waiting.popleft()
            with suppress(CudaError), Aside(place and place.handle):
                things.clear()
