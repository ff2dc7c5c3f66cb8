"""Reaching C's memory and functions by address."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import _cffi_backend

# Not `cffi.FFI()`, which would import pycparser.
ffi: Any = _cffi_backend.FFI()

_WORD = 2**64 - 1


def new_integer(c_type: str) -> Callable[[], list[int]]:
    """What makes room for one such number, which is item 0."""
    return partial(_cffi_backend.newp, ffi.typeof(f"{c_type} *"))  # type: ignore[return-value]


new_real = cast("Callable[[str], Callable[[], list[float]]]", new_integer)


def buffer_address(view: memoryview) -> int:
    """Valid for as long as `view` is not released."""
    with ffi.from_buffer(view) as pointer:
        return int(ffi.cast("uintptr_t", pointer))


def memory_at(address: int, nbytes: int) -> memoryview:
    return memoryview(ffi.buffer(ffi.cast("char *", address), nbytes))


def decode(data: bytes) -> str:
    """The text before the first NUL."""
    return data.partition(b"\0")[0].decode(errors="replace")


def read_string(address: int) -> str | None:
    return decode(ffi.string(ffi.cast("char *", address))) if address else None


def read_bytes(address: int, nbytes: int) -> bytes | None:
    return bytes(memory_at(address, max(nbytes, 0))) if address else None


def libc_symbol(name: str, used_by: str | None = None) -> int:
    """The address of a function of C's own, as the library at that path has it.

    On Linux a preloaded library may have taken it. On Windows each DLL chooses a C run time, and
    each of those has its own heap.
    """
    if os.name == "nt" and used_by:
        from .windows import imported_by

        if address := imported_by(used_by, name):
            return address
    libc = ctypes.CDLL("ucrtbase.dll" if os.name == "nt" else None)
    return ctypes.cast(libc[name], ctypes.c_void_p).value or 0


def make_immortal(thing: object) -> None:
    """For what C may use after Python has shut down."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))


def is_code(address: int) -> bool:
    """Whether an address lies in the machine code of the program or of a loaded library."""
    if os.name == "nt":
        from . import windows

        return windows.is_code(address)
    found = (ctypes.c_void_p * 4)()  # a Dl_info
    if not ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), found):
        return False  # the usual answer, and far quicker than reading the map
    with open("/proc/self/maps", "rb") as maps:
        spans = [line.split()[0].split(b"-") for line in maps if b"x" in line.split()[1]]
    return any(int(start, 16) <= address < int(end, 16) for start, end in spans)


def call_address(address: int, result: str, *arguments: int) -> int:
    """Call a C function whose parameters are all integers or pointers, which share registers.

    The program did not ask for this call, so `errno` stays as the program's last call left it.
    """
    parameters = ", ".join(["uintptr_t"] * len(arguments)) or "void"
    function = ffi.cast(f"{result}(*)({parameters})", address)
    errno = ffi.errno
    answer = int(function(*(argument & _WORD for argument in arguments)))
    ffi.errno = errno
    return answer


def unary_function(address: int, result: str) -> Callable[[int], Any]:
    """The same for one that is called often, and that must leave `errno` as it was."""
    function = ffi.cast(f"{result}(*)(uintptr_t)", address)

    def call(argument: int) -> Any:
        errno, answer = ffi.errno, function(argument & _WORD)
        ffi.errno = errno
        return answer

    return call
