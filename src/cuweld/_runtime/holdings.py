"""What handles hold in their slots. The table is shared by all modules."""

from __future__ import annotations

from _thread import RLock
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from .addresses import make_immortal
from .forms import is_numpy
from .ndarrays.description import Described
from .ndarrays.reader import read_array

T = TypeVar("T")


class Tables(dict[str, dict[int, T]]):
    """One for each kind of handle. With a defaultdict, threads could each make their own."""

    def __missing__(self, kind: str) -> dict[int, T]:
        return self.setdefault(kind, {})


class Holding:
    """What must live for some arguments to stay valid. C has taken them, so they can be read."""

    under: Holding | None = None  # what a counted slot had before

    def __init__(self, values: Iterable[object]) -> None:
        self.arrays: list[tuple[object, Described]] = []
        self._owners: list[object] = []
        for value in values:
            self._add(value)

    def _add(self, value: Any) -> None:
        if type(value) in (int, float, complex) or value is None:
            return
        self._owners.append(value)
        if isinstance(value, int | str) or is_numpy(value, "generic"):
            return
        if (array := read_array(value, "")) is not None:
            self.arrays.append((value, array))
            if array.library is not None:  # a tensor can be given another storage
                self._owners.append(array.library.storage_of(array.keeper))
        elif isinstance(value, Sequence):
            for item in value:
                self._add(item)

    def __bool__(self) -> bool:
        return bool(self._owners)


class Slots(NamedTuple):
    """One handle's. It is replaced whole, so the core can read the first two with no lock."""

    samples: tuple[object, ...]  # an array for each library and device among those held
    arrays: dict[object, object]  # by slot, where that has just one
    holdings: dict[object, Holding]


# By the kind of handle, then by its value.
HELD: Tables[Slots] = Tables()
make_immortal(HELD)  # shutting down must not free what C may yet read or write
_changing = RLock()  # a finalizer may destroy a handle in the midst of a change


def holding_in(kind: str, handle: int, slot: object) -> Holding | None:
    slots = HELD[kind].get(handle)
    return None if slots is None else slots.holdings.get(slot)


def hold(
    kind: str, handle: int, slot: object, new: Holding | None, *, counted: bool = False
) -> None:
    """In place of what the slot had, or over it. None empties it."""
    with _changing:
        before = HELD[kind].get(handle)  # whose finalizers then run outside the lock
        holdings = dict(before.holdings) if before else {}
        under = holdings.pop(slot, None)
        if new is not None:
            holdings[slot] = new
            new.under = under if counted else new.under
        if not holdings:
            HELD[kind].pop(handle, None)
            return
        found = (each for holding in holdings.values() for each in holding.arrays)
        samples = {(a.library, a.device): v for v, a in found if a.library or a.device is not None}
        arrays = {key: h.arrays[0][0] for key, h in holdings.items() if len(h.arrays) == 1}
        HELD[kind][handle] = Slots(tuple(samples.values()), arrays, holdings)


def drop(kind: str, handle: int, slot: object) -> None:
    if (holding := holding_in(kind, handle, slot)) is not None:
        hold(kind, handle, slot, holding.under)
