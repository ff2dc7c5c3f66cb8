"""Strings, `char` arrays and module images."""

from __future__ import annotations

import os
from typing import Any

from .addresses import buffer_address, decode, ffi, memory_at, read_string
from .codecs import Codec, Reference, wrong_type
from .free_threading import view_of
from .memory import Memory
from .storage import LIVE, Block, Held, snapshot


def encode(value: Any, where: str) -> bytes:
    if isinstance(value, os.PathLike):
        value = value.__fspath__()
    if isinstance(value, str):
        try:
            value = str.encode(value, errors="surrogateescape")
        except UnicodeEncodeError as cause:
            raise ValueError(f"{where}: cannot be encoded as UTF-8 ({cause.reason})") from None
    if not isinstance(value, bytes):
        raise wrong_type(where, "str, bytes or a path", value)
    data = value if type(value) is bytes else bytes(memoryview(value))
    if b"\0" in data:
        raise ValueError(f"{where}: holds a NUL, which would end the string early in C")
    return data


def _terminated(data: bytes, source: object) -> Held:
    # CPython ends every bytes object with a NUL.
    return Held(buffer_address(memoryview(data)), source, data, len(data))


class String(Reference[str | None]):
    form = "string"

    def __init__(self, *, nullable: bool = False, room: int = 0) -> None:
        """C may read `room` characters, however short the text."""
        self.nullable = nullable
        self.room = room
        if room:
            self.form = "reference"

    def hold(self, value: Any, where: str) -> Held:
        if value is None and self.nullable:
            return Held(0)
        data = encode(value, where)
        return _terminated(data.ljust(self.room, b"\0"), decode(data))

    def from_c(self, address: int) -> str | None:
        return read_string(address)

    def read(self, block: Block, offset: int) -> Any:
        # A pointer that was neither set nor adopted may be another union member's bits.
        held = block.target(offset)
        if held is not None and held.codec is self:
            return held.source
        if block in LIVE:
            return self.read(*snapshot(block, offset))
        return block.pointer(offset) or None

    def adopt(self, block: Block, offset: int) -> None:
        if (
            block.target(offset) is None
            and block not in LIVE
            and (text := self.from_c(block.pointer(offset))) is not None
        ):
            self.write(block, offset, text, "")


class WideString(String):
    """Of `wchar_t`."""

    form = "reference"

    def hold(self, value: Any, where: str) -> Held:
        if value is None and self.nullable:
            return Held(0)
        if not isinstance(value, str):
            raise wrong_type(where, "str", value)
        if "\0" in (text := str.__str__(value)):
            raise ValueError(f"{where}: holds a NUL, which would end the string early in C")
        room = ffi.new("wchar_t[]", text.ljust(self.room, "\0"))
        return Held(int(ffi.cast("uintptr_t", room)), text, room)

    def from_c(self, address: int) -> str | None:
        return ffi.string(ffi.cast("wchar_t *", address)) if address else None


class Image(Reference[Any]):
    """Code that C reads up to a terminator, if it is text."""

    form = "image"

    def __init__(self, *, nullable: bool = False) -> None:
        self.nullable = nullable
        self._memory = Memory("host", nullable=nullable)

    def hold(self, value: Any, where: str) -> Held:
        if isinstance(value, str):
            return _terminated(encode(value.rstrip("\0"), where), value)
        if type(value) is bytes:
            return _terminated(value, value)
        held = self._memory.hold(value, where)
        if held.length is None:
            return held
        return _terminated(bytes(memory_at(held.address, held.length)), value)


class Chars(Codec[bytes]):
    """A `char` array of binary data. A shorter value is padded with zeros."""

    form = "chars"
    align = 1

    def __init__(self, size: int) -> None:
        self.size = size

    def read(self, block: Block, offset: int) -> bytes:
        return bytes(block.view[offset : offset + self.size])

    def write(self, block: Block, offset: int, value: Any, where: str) -> None:
        if not isinstance(value, bytes | bytearray | memoryview):
            raise wrong_type(where, "bytes", value)
        data = view_of(value).tobytes()
        if len(data) > self.size:
            raise ValueError(f"{where}: needs {len(data)} bytes, and has room for {self.size}")
        block.store(offset, data.ljust(self.size, b"\0"))


class Text(Codec[str]):
    """A `char` array that holds a terminated string."""

    form = "text"
    align = 1

    def __init__(self, size: int) -> None:
        self.size = size
        self._chars = Chars(size)

    def read(self, block: Block, offset: int) -> str:
        return decode(self._chars.read(block, offset))

    def write(self, block: Block, offset: int, value: Any, where: str) -> None:
        self._chars.write(block, offset, encode(value, where) + b"\0", where)


STRING = String()
