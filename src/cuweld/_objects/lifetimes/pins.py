"""Buffers that were pinned in place. Work can name one without naming its PinnedArray."""

from __future__ import annotations

import bisect
import weakref
from _thread import RLock
from contextlib import suppress

from .resources import Lease
from .uses import Span

# Sorted, and they never overlap. Each change is one step, since finalizers make some.
spans: list[Span] = []
_sorting = RLock()  # for a Python with no GIL, where bisecting is many steps
_leases: weakref.WeakValueDictionary[Span, Lease[int]] = weakref.WeakValueDictionary()


def add(span: Span, lease: Lease[int]) -> None:
    _leases[span] = lease
    with _sorting:
        bisect.insort(spans, span)


def remove(span: Span) -> None:
    with _sorting, suppress(ValueError):
        spans.remove(span)


def find(address: int) -> Lease[int] | None:
    with _sorting:
        index = bisect.bisect(spans, (address + 1,))
        # Its neighbours too, since a finalizer may just have moved it.
        near = spans[max(index - 2, 0) : index + 1]
    for span in near:
        if span[0] <= address < span[1]:
            return _leases.get(span)
    return None
