"""Linux's system loader, and the ELF files that it reads."""

from __future__ import annotations

import _ctypes
import os
import sys

from .foreign import Function, Pointer, PointerFunction

assert sys.platform != "win32"

HAS_RUN_PATHS = True

_RTLD_DI_LINKMAP = 2
_LINK_MAP_NAME = 8  # the offset of `l_name` in <link.h>

_MAGIC = b"\x7fELF\x02\x01"  # 64 bits, little-endian
_HEADER_BYTES, _SEGMENT_BYTES = 64, 56
_PT_LOAD, _PT_DYNAMIC = 1, 2
_DT_NEEDED, _DT_STRTAB, _DT_SONAME = 1, 5, 14


class _String(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "z"


def machine() -> str:
    return os.uname().machine


def wanted(names: tuple[str, ...]) -> tuple[str, ...]:
    """Those that mean something here."""
    return tuple(name for name in names if not name.lower().endswith(".dll")) or names


def why_none(soname: str) -> str | None:
    """Why no search can find it."""
    return None


def file_names(soname: str, folder: str) -> list[str]:
    """What it may be called in that folder, or without one in this process."""
    return [soname]


def titles(sonames: tuple[str, ...]) -> list[str]:
    """The names by which a user knows them."""
    return [*sonames]


def full_path(path: str) -> str:
    """Of a file that the user has named."""
    return os.path.abspath(path)


def safe_folders(folders: list[str], own: str = "") -> list[str]:
    """Less "", which stands for the working directory."""
    return [folder for folder in folders if folder]


def open_library(file: str, *, only_if_loaded: bool) -> int:
    """The library's handle. Raises OSError with the system loader's reason."""
    return _ctypes.dlopen(file, os.RTLD_NOLOAD if only_if_loaded else os.RTLD_LOCAL)


def is_absent(file: str, error: OSError) -> bool:
    """Whether `open_library` found no such file, and not one that is faulty."""
    return str(error).startswith(f"{file}: cannot open")


def symbol_address(handle: int, symbol: str) -> int:
    """0 if there is none. `name@version` is that version, which only glibc can find."""
    name, _, version = symbol.partition("@")
    try:
        if not version:
            return _ctypes.dlsym(handle, name)
        dlvsym = PointerFunction(_ctypes.dlsym(_ctypes.dlopen(None), "dlvsym"))  # type: ignore[arg-type]
        return dlvsym(Pointer(handle), name.encode(), version.encode()) or 0
    except OSError:
        return 0


def mapped_path(handle: int) -> str:
    """The file that the system loader took, or nothing if it does not say."""
    program = _ctypes.dlopen(None)  # type: ignore[arg-type]
    dlinfo = Function(_ctypes.dlsym(program, "dlinfo"))
    link_map = Pointer()
    if dlinfo(Pointer(handle), _RTLD_DI_LINKMAP, _ctypes.byref(link_map)):
        return ""
    return os.fsdecode(_String.from_address(link_map.value + _LINK_MAP_NAME).value or b"")


def read_soname(path: str) -> str | None:
    """The name that a library gives itself, if any, read first since a wrong one stays loaded.

    Raises OSError for a file that is cut short, which the system loader would crash on. Other
    faults are left to the loader, which words them well.
    """
    return next(iter(_read_names(path, _DT_SONAME)), None)


def read_needed(path: str) -> list[str]:
    """The sonames that the system loader will look for when it opens a library."""
    return _read_names(path, _DT_NEEDED)


def _read_names(path: str, wanted: int) -> list[str]:
    with open(path, "rb") as file:
        descriptor = file.fileno()
        if os.pread(descriptor, len(_MAGIC), 0) != _MAGIC:
            return []
        length = os.fstat(descriptor).st_size

        def require(offset: int, size: int) -> None:
            if offset + size > length:
                raise OSError("the file is cut short or damaged")

        def read(offset: int, size: int) -> memoryview:
            require(offset, size)
            return memoryview(os.pread(descriptor, size, offset))

        header = read(0, _HEADER_BYTES)
        table, (entry_size, count) = header.cast("Q")[4], header.cast("H")[27:29]
        loaded, tags = [], []
        for index in range(count):
            segment = read(table + index * entry_size, _SEGMENT_BYTES)
            kind, (offset, address, _, size) = segment.cast("I")[0], segment.cast("Q")[1:5]
            require(offset, size)
            if kind == _PT_LOAD:
                loaded.append((offset, address, size))
            elif kind == _PT_DYNAMIC:
                words = read(offset, size - size % 16).cast("Q")
                tags = list(zip(words[::2], words[1::2], strict=True))
        if (strings := dict(tags).get(_DT_STRTAB)) is None:
            return []
        return [
            os.fsdecode(os.pread(descriptor, 256, offset + name - address).partition(b"\0")[0])
            for name in (strings + value for tag, value in tags if tag == wanted)
            for offset, address, size in loaded
            if address <= name < address + size
        ]
