"""What addresses.py asks of Windows."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator

_MEM_IMAGE = 0x1000000
_EXECUTABLE = 0xF0  # the four PAGE_EXECUTE protections
_BY_ORDINAL = 1 << 63

# A private instance, since other libraries set their own prototypes on ctypes.windll's.
_kernel32 = ctypes.CDLL("kernel32.dll")
_kernel32.GetModuleHandleW.restype = ctypes.c_void_p


class _Region(ctypes.Structure):
    """MEMORY_BASIC_INFORMATION."""

    _fields_ = (
        ("unused", ctypes.c_uint64 * 4),
        ("state", ctypes.c_uint32),
        ("protection", ctypes.c_uint32),
        ("type", ctypes.c_uint32),
    )


def is_code(address: int) -> bool:
    region = _Region()
    size = ctypes.c_size_t(ctypes.sizeof(region))
    _kernel32.VirtualQuery(ctypes.c_void_p(address), ctypes.byref(region), size)
    return bool(region.type == _MEM_IMAGE and region.protection & _EXECUTABLE)


def imported_by(path: str, name: str) -> int:
    """The address that a loaded DLL has for a function of another, or 0 if it imports none."""
    base = _kernel32.GetModuleHandleW(path)
    wanted = name.encode()
    return next((address for each, address in _imports(base) if each == wanted), 0) if base else 0


def _imports(base: int) -> Iterator[tuple[bytes, int]]:
    """The offsets are those of the PE32+ format."""

    def word(offset: int) -> int:
        return ctypes.c_uint32.from_address(base + offset).value

    def pointer(offset: int) -> int:
        return ctypes.c_uint64.from_address(base + offset).value

    entry = word(word(0x3C) + 144)  # of the import directory, which has one for each DLL
    while entry and word(entry + 12):
        names, addresses = word(entry), word(entry + 16)
        while names and (hint := pointer(names)):
            if not hint & _BY_ORDINAL:
                yield ctypes.string_at(base + hint + 2), pointer(addresses)
            names, addresses = names + 8, addresses + 8
        entry += 20
