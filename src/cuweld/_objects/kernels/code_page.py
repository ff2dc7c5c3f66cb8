"""NVRTC for Windows reads a path in the system's code page, and not as UTF-8."""

from __future__ import annotations

import ctypes
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

from . import flags

_LONGEST_PATH = 32768


def for_nvrtc(options: list[str]) -> Sequence[str | bytes]:
    if sys.platform != "win32" or all(map(str.isascii, options)):
        return options
    encoded = []
    for names in (flags.INCLUDE_PATH, flags.PRE_INCLUDE):
        paths, options = flags.take(options, *names)
        encoded += [f"{names[0]}=".encode() + _encoded(path) for path in paths]
    for option in options:
        _, listing, path = option.partition(flags.LISTING)
        encoded.append(listing.encode() + _encoded(path) if listing else option.encode())
    return encoded


def _encoded(path: str) -> bytes:
    for form in (path, _short(path)):
        with suppress(UnicodeError):
            return form.encode("mbcs")
    message = f"NVRTC cannot open {path}, since the system's code page lacks some of its letters"
    warnings.warn(message, RuntimeWarning, stacklevel=2)
    return path.encode("mbcs", "replace")


def _short(path: str) -> str:
    """With the 8.3 names of the parts that exist, where the drive keeps such names."""
    if sys.platform == "win32":
        room = ctypes.create_unicode_buffer(_LONGEST_PATH)
        if ctypes.WinDLL("kernel32").GetShortPathNameW(path, room, len(room)):
            return str(room.value)
    folder, name = os.path.split(path)
    return os.path.join(_short(folder), name) if folder and folder != path else path
