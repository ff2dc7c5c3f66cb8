"""What Windows knows of a DLL's variable."""

from __future__ import annotations

import ctypes
import sys

assert sys.platform == "win32"

_BY_ADDRESS = 0x4 | 0x2  # and without counting a reference
_WRITABLE = 0x04 | 0x08 | 0x40 | 0x80  # the protections that allow it, if only to a copy
_PROTECTION = 9  # its index among the 32-bit words of a MEMORY_BASIC_INFORMATION

_kernel32 = ctypes.WinDLL("kernel32")


def image_of(address: int) -> int:
    """Where the file that holds it is loaded. 0 if none does."""
    image = ctypes.c_void_p()
    _kernel32.GetModuleHandleExW(_BY_ADDRESS, ctypes.c_void_p(address), ctypes.byref(image))
    return image.value or 0


def in_use(symbol: str, own: int) -> int:
    """A DLL's code always uses its own."""
    return own


def size_at(address: int) -> int:
    """A DLL does not record it."""
    return 0


def is_writable(address: int) -> bool:
    region = (ctypes.c_uint32 * 12)()
    _kernel32.VirtualQuery(ctypes.c_void_p(address), region, ctypes.c_size_t(ctypes.sizeof(region)))
    return bool(region[_PROTECTION] & _WRITABLE)
