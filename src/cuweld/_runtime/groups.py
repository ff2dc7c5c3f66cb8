"""Calls whose work is queued after they return: when a group ends, or by the library's own thread.

Their memory is held until then. Where the library's thread is still at it, the handle holds the
memory until a later call on it has got as far, since none may start before the last has finished.
"""

from __future__ import annotations

from _thread import get_ident
from collections import defaultdict

from .holdings import Holding, Tables, hold, holding_in

_IN_PROGRESS = object()  # a slot


class _Group:
    def __init__(self) -> None:
        self.depth = 0
        self.calls: defaultdict[int, list[object]] = defaultdict(list)  # memory, by handle
        self.holdings: list[Holding] = []


# By the kind of handle, then by thread. The core reads it.
OPEN: Tables[_Group] = Tables()


def start(kind: str) -> None:
    OPEN[kind].setdefault(get_ident(), _Group()).depth += 1


def end(kind: str, *, in_progress: bool) -> None:
    if (group := OPEN[kind].get(get_ident())) is None:
        return
    group.depth -= 1
    if not group.depth:
        del OPEN[kind][get_ident()]
        for handle, memory in group.calls.items():
            defer(kind, handle, memory, in_progress=in_progress)


def defer(kind: str, handle: int, memory: list[object], *, in_progress: bool) -> None:
    if (group := OPEN[kind].get(get_ident())) is not None:
        group.calls[handle] += memory
        group.holdings.append(Holding(memory))
    elif in_progress:
        hold(kind, handle, _IN_PROGRESS, Holding(memory))


def outlast(kind: str, handle: int, slot: object) -> None:
    """What a slot is about to lose may be used by calls that an open group has noted."""
    group, holding = OPEN[kind].get(get_ident()), holding_in(kind, handle, slot)
    if group is not None and holding is not None:
        group.holdings.append(holding)


def why_deferred(kind: str, handle: int) -> str | None:
    """Why a call on this handle would return before its work is done, as far as is known."""
    if get_ident() in OPEN[kind]:
        return "inside a group"
    is_seen = holding_in(kind, handle, _IN_PROGRESS) is not None
    return "on a handle that does not block" if is_seen else None
