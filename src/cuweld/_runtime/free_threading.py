"""What a Python with no GIL needs done. Where there is one, none of this does anything."""

from __future__ import annotations

from .backends import FREE_THREADED as FREE_THREADED
from .backends import built_core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")

CORE = built_core() if FREE_THREADED else None  # which serves both back ends here


def shared(thing: T) -> T:
    """A new object, which is now freed as soon as any thread drops it last.

    Otherwise that waits until the thread that made it runs again, which an idle worker does not.
    """
    return thing


def uncounted(thing: T) -> T:
    """It is never freed now, and so threads that use it need not take turns to count it."""
    return thing


def _view_apart(value: Any) -> memoryview:
    """Views of one memoryview share a count that CPython does not guard."""
    return memoryview(PickleBuffer(value) if type(value) is memoryview else value)


view_of = _view_apart if FREE_THREADED else memoryview

if FREE_THREADED:
    from _pickle import PickleBuffer

if not TYPE_CHECKING and CORE is not None:
    shared, uncounted = CORE.share, CORE.uncounted
