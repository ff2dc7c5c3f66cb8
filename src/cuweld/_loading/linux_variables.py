"""Where a library's variable really lies on Linux, and what the system knows of it."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator
from struct import iter_unpack, unpack_from

from .system import system

assert sys.platform != "win32"

_RTLD_DL_SYMENT = 1
_PT_LOAD, _PT_DYNAMIC = 1, 2
_DT_RELA, _DT_RELASZ = 7, 8
_SEGMENT = "=IIQQQQQQ"  # type, flags, offset, address, physical address, sizes, alignment

_program = ctypes.CDLL(None)


def image_of(address: int) -> int:
    """Where the file that holds it is loaded. 0 if none does, as for a thread's own variable."""
    found = (ctypes.c_size_t * 4)()  # a Dl_info
    return int(found[1]) if _program.dladdr(ctypes.c_void_p(address), found) else 0


def in_use(symbol: str, own: int) -> int:
    """The address that the library's code uses.

    That is not its `own` if the program has a copy, as Python has of `environ`, or if an earlier
    library has the name. Unless it was linked to ignore those: its relocations tell.
    """
    first = system.symbol_address(_program._handle, symbol)
    is_other = first not in (0, own) and (image := image_of(own))
    return first if is_other and first in _relocated(image) else own


def _relocated(image: int) -> Iterator[int]:
    """The addresses that the system loader has filled in for a loaded file."""
    table, count = unpack_from("=32xQ16xH", ctypes.string_at(image, 64))
    segments = list(iter_unpack(_SEGMENT, ctypes.string_at(image + table, 56 * count)))
    bias = image - next(each[3] - each[2] for each in segments if each[0] == _PT_LOAD)
    dynamic = next(each for each in segments if each[0] == _PT_DYNAMIC)
    tags = dict(iter_unpack("=QQ", ctypes.string_at(bias + dynamic[3], dynamic[5] // 16 * 16)))
    if start := tags.get(_DT_RELA):
        start += bias if start < image else 0  # glibc has added it already, and musl has not
        for offset, _, _ in iter_unpack("=QQq", ctypes.string_at(start, tags[_DT_RELASZ])):
            yield ctypes.c_size_t.from_address(bias + offset).value


def size_at(address: int) -> int:
    """The bytes of the variable there, or 0 if that is not known. Only glibc tells."""
    found, entry = (ctypes.c_size_t * 4)(), ctypes.c_void_p()
    if hasattr(_program, "dladdr1"):
        _program.dladdr1(ctypes.c_void_p(address), found, ctypes.byref(entry), _RTLD_DL_SYMENT)
    if not entry.value or found[3] != address:
        return 0
    return ctypes.c_size_t.from_address(entry.value + 16).value  # an Elf64_Sym's st_size


def is_writable(address: int) -> bool:
    with open("/proc/self/maps", "rb") as maps:
        spans = [line.split()[0].split(b"-") for line in maps if b"w" in line.split()[1]]
    return any(int(start, 16) <= address < int(end, 16) for start, end in spans)
