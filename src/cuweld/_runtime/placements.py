"""Where a handle's work runs, and the check of an array against that."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .binding import Binding
from .holdings import HELD, Tables
from .ndarrays.description import Described

# A state is the device's index plus one, or 0 if that is not known, and these. As in typed.h.
DEVICE_BITS, STREAMLESS, ON_HOST, ON_DEVICE = 0xFFFF, 1 << 16, 1 << 17, 1 << 18
_DEFAULT_STREAMS = (0, 1, 2)

# By kind, then by value: the state of each handle that was made here. The core reads it.
STATES: Tables[int] = Tables()


def place(kind: str, handle: int, device: int | None, *, on_host: bool, is_new: bool) -> None:
    stream = STREAMLESS if is_new else STATES[kind].get(handle, 0) & STREAMLESS
    index = 0 if device is None else device + 1
    STATES[kind][handle] = ON_HOST if on_host else ON_DEVICE | stream | index


def set_stream(kind: str, handle: int) -> None:
    if handle in STATES[kind]:
        STATES[kind][handle] &= ~STREAMLESS


class Placement(NamedTuple):
    binding: Binding
    state: int
    setter: str | None = None  # None for a call that queues no work

    def check(self, array: Described, where: str) -> None:
        own, library = self.state & DEVICE_BITS, array.library
        if (device := own - 1 if own else array.device) is None:
            return
        is_elsewhere = array.device not in (None, device)
        if is_elsewhere and self.binding.library.is_device_memory(array.address):
            raise ValueError(
                f"{where}: is on device {array.device}, and the call runs on device {device}"
            )
        if not (self.setter and self.state & STREAMLESS and library and library.is_running()):
            return
        if library.current_stream(device) not in _DEFAULT_STREAMS:
            raise ValueError(
                f"{where}: {library.name}'s current stream is a side stream, and the handle "
                f"has been given none, so the call would race with it; call {self.setter} first"
            )

    def check_held(self, descriptors: Iterable[tuple[str, str, int]]) -> None:
        """Each is a parameter's name, its kind and its value."""
        for name, kind, value in descriptors if self.state else ():
            slots = HELD[kind].get(value)
            for holding in slots.holdings.values() if slots else ():
                for _, array in holding.arrays:
                    self.check(array, f"{self.binding.name}(): an array that {name!r} holds")
