"""What some work uses, and which memory that is."""

from __future__ import annotations

from _thread import RLock
from collections.abc import Iterable, Sequence
from typing import Generic, Protocol, TypeAlias, TypeVar

Span: TypeAlias = tuple[int, int]  # an address, and the one after the last
Borrowed: TypeAlias = tuple[object, int, int]  # what keeps another library's memory, and its span


class Touching(Protocol):
    def touches(self, spans: Sequence[Span]) -> bool: ...


T = TypeVar("T")

widening = RLock()  # held to add to spans, or one thread's could be lost under another's


class Uses(Generic[T]):
    """The core adds to `ours` too, and reads `theirs`, which goes by the keeper's id."""

    __slots__ = ("ours", "theirs")

    def __init__(self) -> None:
        self.ours: set[T] = set()
        self.theirs: dict[int, Borrowed] = {}


def borrow(into: dict[int, Borrowed], borrowed: Iterable[Borrowed]) -> None:
    for keeper, start, end in borrowed:
        _, low, high = into.setdefault(id(keeper), (keeper, start, end))
        if start < low or high < end:
            with widening:
                _, low, high = into[id(keeper)]
                into[id(keeper)] = (keeper, min(start, low), max(end, high))


def overlap(some: Iterable[Span], others: Sequence[Span]) -> bool:
    return any(start < high and low < end for start, end in some for low, high in others)
