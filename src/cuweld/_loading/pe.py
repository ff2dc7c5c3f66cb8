"""The names inside a DLL's file."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

_X86_64 = 0x8664
_OTHER_MACHINES = {0x14C: "a 32-bit DLL", 0x1C4: "a 32-bit DLL", 0xAA64: "a DLL for ARM64"}
_OPTIONAL_HEADER, _DIRECTORIES = 24, 112  # from the signature, and from the optional header
_SECTION_BYTES, _IMPORT_BYTES = 40, 20
_EXPORTS, _IMPORTS = 0, 1
_NAME = 12  # the offset of the DLL's name, in the table of exports and in an import alike


def read_soname(path: str) -> str | None:
    """The name that a DLL was linked under, read first since a wrong one stays loaded.

    Raises OSError for a file that Windows would refuse, since it does not say why.
    """
    with _open(path) as file:
        image = _Image(file)
        exports = image.directory(_EXPORTS)
        return image.name_in(exports) if exports else None


def read_needed(path: str) -> list[str]:
    """The DLLs that Windows will look for when it opens this one."""
    with _open(path) as file:
        image, names = _Image(file), list[str]()
        imports = image.directory(_IMPORTS)
        while imports and (name := image.name_in(imports + len(names) * _IMPORT_BYTES)):
            names.append(name)
        return names


def _open(path: str) -> BinaryIO:
    if os.path.isdir(path):
        raise OSError("Is a directory")  # and not "Permission denied"
    return open(path, "rb")


def _damaged() -> OSError:
    return OSError("the file is cut short or damaged")


class _Image:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        start = file.read(4)
        if not start.startswith(b"MZ"):
            raise OSError("it is Linux's, and no DLL" if start == b"\x7fELF" else "it is no DLL")
        header = self._number(0x3C)
        if self._number(header) != int.from_bytes(b"PE", "little"):
            raise _damaged()
        if (machine := self._number(header + 4, 2)) != _X86_64:
            kind = _OTHER_MACHINES.get(machine, "a DLL for another processor")
            raise OSError(f"it is {kind}, and this Python is for x86-64")
        self._directories = header + _OPTIONAL_HEADER + _DIRECTORIES
        table = header + _OPTIONAL_HEADER + self._number(header + 20, 2)
        # Each one's address in memory, and its size and offset in the file.
        self._sections = [
            [self._number(table + index * _SECTION_BYTES + field) for field in (12, 16, 20)]
            for index in range(self._number(header + 6, 2))
        ]
        length = file.seek(0, os.SEEK_END)
        if any(size and offset + size > length for _, size, offset in self._sections):
            raise _damaged()

    def directory(self, index: int) -> int:
        """The address of one of the file's tables, or 0."""
        count = self._number(self._directories - 4)
        return self._number(self._directories + 8 * index) if index < count else 0

    def name_in(self, table: int) -> str | None:
        if not (address := self._number(self._offset(table + _NAME))):
            return None
        self._file.seek(self._offset(address))
        return self._file.read(260).partition(b"\0")[0].decode(errors="replace")

    def _offset(self, address: int) -> int:
        for start, size, offset in self._sections:
            if start <= address < start + size:
                return offset + address - start
        raise _damaged()

    def _number(self, offset: int, size: int = 4) -> int:
        self._file.seek(offset)
        if len(data := self._file.read(size)) < size:
            raise _damaged()
        return int.from_bytes(data, "little")
