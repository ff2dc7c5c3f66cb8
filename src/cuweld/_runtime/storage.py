"""Memory that we own, and records of what its pointers point to.

The core has a twin of each class here, which takes its place on the native back end.
"""

from __future__ import annotations

from _thread import RLock, get_ident
from array import array
from struct import Struct
from typing import TYPE_CHECKING, Any, Self

from .backends import FREE_THREADED, chosen_core

POINTER = Struct("=Q")
READ_ONLY = "this is the library's, and is read-only; copy.copy gives a struct that can change"


class Held:
    """An address for C, and what keeps it valid.

    `source` is the caller's value, `owner` is what must outlive C's use, and `length` counts bytes
    of memory or items of an array, where that is known. `codec` is that of the field that was set,
    which tells a union's members apart.
    """

    __slots__ = ("address", "codec", "length", "owner", "source")

    def __init__(
        self, address: int, source: Any = None, owner: Any = None, length: int | None = None
    ) -> None:
        self.address = address
        self.source = source
        self.owner = owner
        self.length = length
        self.codec: object = None

    def __int__(self) -> int:
        return self.address


class Block:
    """Zeroed, aligned bytes that never move, and that keep alive what they point to.

    With a GIL, CPython switches threads only at a call or a loop. Each change has neither between
    its look at `users` and its last store, so a loan (see loans.py) begins wholly before it or
    wholly after. With none, `LockedBlock` takes its place.
    """

    __slots__ = ("address", "changer", "foreign", "held", "readonly", "users", "view")

    def __init__(self, size: int, align: int = 16) -> None:
        # The spare bytes also terminate a string that fills the block.
        storage = array("B", b"\0") * (size + align)
        start = storage.buffer_info()[0]
        skip = -start % align
        self.address = start + skip
        self.view = memoryview(storage)[skip : skip + size]
        self.held: dict[int, Held] = {}
        self.foreign = False  # whether it may hold pointers that came from C or from bytes
        self.readonly = False
        self.users = 0  # how many calls it is lent to
        self.changer = 0  # the thread of one that is changing it

    @classmethod
    def over(cls, address: int, size: int) -> Block:
        """A library's memory, in place of bytes of its own. It must be kept for good."""
        from .addresses import memory_at

        block = cls(0)
        block.address, block.view, block.foreign = address, memory_at(address, size), True
        return block

    def freeze(self) -> None:
        """A loan that never ends."""
        self.view, self.readonly = self.view.toreadonly(), True
        self.lend(1)

    def lend(self, calls: int) -> None:
        self.users += calls

    def _refuse_change(self) -> None:
        """Raise, unless the change is the work of the only call that uses the block."""
        if self.readonly:
            raise TypeError(READ_ONLY)
        if self.changer != get_ident() or self.users > 1:
            raise BufferError("a struct cannot change while a call is using it")

    def store(self, offset: int, data: bytes) -> None:
        span = slice(offset, offset + len(data))
        if self.users:
            self._refuse_change()
        self.view[span] = data

    def pointer(self, offset: int) -> int:
        address: int = POINTER.unpack_from(self.view, offset)[0]
        return address

    def point(self, offset: int, held: Held) -> None:
        self._replace(offset, POINTER.pack(held.address), {offset: held})

    def keeps_anything(self) -> bool:
        return bool(self.held)

    def target(self, offset: int) -> Held | None:
        """What the pointer at `offset` was set from, unless C or a union has since changed it."""
        while (held := self.held.get(offset)) is not None and held.address != self.pointer(offset):
            if held is self.held.get(offset):  # or another thread has just set it anew
                return None
        return held

    def copy(self, offset: int, source: Block, start: int, size: int) -> None:
        """Take bytes from `source`, and share in keeping their targets alive."""
        data, targets = source._contents(start, size)
        changes = {at: _NULL for at in list(self.held) if offset <= at < offset + size}
        for at, held in targets.items():
            if start <= at < start + size:
                changes[at - start + offset] = held
        if source.foreign:
            self.foreign = True
        self._replace(offset, data, changes)

    def _contents(self, start: int, size: int) -> tuple[bytearray, dict[int, Held]]:
        data, targets = bytearray(size), dict[int, Held]()
        into, part = memoryview(data), self.view[start : start + size]
        into[_WHOLE] = part
        targets |= self.held
        return data, targets

    def _replace(self, offset: int, data: bytes | bytearray, changes: dict[int, Held]) -> None:
        span = slice(offset, offset + len(data))
        earlier = [*map(self.held.get, changes)]
        if self.users:
            self._refuse_change()
        self.view[span] = data
        self.held |= changes
        del earlier  # only now may their finalizers run


class LockedBlock(Block):
    """For a Python with no GIL. The collector may run a finalizer that needs the lock again."""

    __slots__ = ("_lock", "_view")

    def __init__(self, size: int, align: int = 16) -> None:
        self._lock = RLock()
        super().__init__(size, align)

    @property
    def view(self) -> memoryview:
        return view_of(self._view)

    @view.setter
    def view(self, view: memoryview) -> None:
        self._view = view

    def lend(self, calls: int) -> None:
        with self._lock:
            self.users += calls

    def store(self, offset: int, data: bytes) -> None:
        with self._lock:
            super().store(offset, data)

    def pointer(self, offset: int) -> int:
        with self._lock:
            return super().pointer(offset)

    def target(self, offset: int) -> Held | None:
        with self._lock:
            return super().target(offset)

    def _contents(self, start: int, size: int) -> tuple[bytearray, dict[int, Held]]:
        with self._lock:
            return super()._contents(start, size)

    def _replace(self, offset: int, data: bytes | bytearray, changes: dict[int, Held]) -> None:
        with self._lock:
            earlier = [*map(self.held.get, changes)]
            super()._replace(offset, data, changes)
        del earlier


class Placed:
    """Where a struct's bytes are. It has none of these attributes until it is placed."""

    __slots__ = ("__weakref__", "_address", "_block", "_nbytes", "_offset")

    def _place(self, block: Block, offset: int, nbytes: int) -> Self:
        self._block = block
        self._offset = offset
        self._nbytes = nbytes  # more than the class's size where there is a flexible tail
        self._address = block.address + offset
        return self


# The blocks that show a library's variables, each with the codec of its innermost items. What
# they point to is never adopted, which would change the library's pointers.
LIVE: dict[Block, Any] = {}


def snapshot(block: Block, offset: int) -> tuple[Block, int]:
    """An adopted copy of the item that holds this byte of a live block, and the byte's place."""
    item = LIVE[block]
    copied, inside = Block(item.size, max(item.align, 16)), offset % item.size
    copied.copy(0, block, offset - inside, item.size)
    item.adopt(copied, 0)
    return copied, inside


_WHOLE = slice(None)
_NULL = Held(0)

if not TYPE_CHECKING and (_core := chosen_core()) is not None:
    Block, Held, Placed = _core.Block, _core.Held, _core.Placed
elif FREE_THREADED:
    from .free_threading import view_of

    Block = LockedBlock  # type: ignore[misc]
