"""What is done otherwise on Windows: finding code and imports, and passing structs."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import _cffi_backend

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


def with_structs_by_pointer(ffi: Any, function: Any) -> Callable[..., Any]:
    """A function of cffi's, with copies of our own for the structs that fit no register.

    cffi would pass one of three bytes as a number, and would not align a copy to 16 bytes.
    """

    def is_indirect(c_type: Any) -> bool:
        return c_type.kind == "struct" and ffi.sizeof(c_type) not in (1, 2, 4, 8)

    def pointer_to(c_type: Any) -> Any:
        return ffi.typeof(ffi.getctype(c_type, "*"))

    declared = ffi.typeof(function)
    has_hidden = is_indirect(declared.result)
    types = [declared.result] * has_hidden + list(declared.args)
    pointers = {at: pointer_to(each) for at, each in enumerate(types) if is_indirect(each)}
    if not pointers:
        return function  # type: ignore[no-any-return]
    taken = tuple(pointers.get(at, each) for at, each in enumerate(types))
    result = pointers[0] if has_hidden else declared.result
    lowered_type = _cffi_backend.new_function_type(taken, result, declared.ellipsis, declared.abi)
    lowered = ffi.cast(lowered_type, function)

    def call(*arguments: Any) -> Any:
        given: list[Any] = [[]] * has_hidden + list(arguments)
        if len(given) < len(types):
            return function(*arguments)  # which words the refusal
        rooms = {at: ffi.new("char[]", ffi.sizeof(types[at]) + 15) for at in pointers}
        for at, room in rooms.items():
            copy = ffi.cast(pointers[at], int(ffi.cast("uintptr_t", room)) + 15 & -16)
            copy[0], given[at] = given[at], copy
        answer = lowered(*given)
        return ffi.new(result, given[0][0])[0] if has_hidden else answer

    return call
