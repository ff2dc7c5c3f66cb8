"""Calls C functions of ints and pointers, for the search."""

from __future__ import annotations

# Every program's first call comes here, and `ctypes` takes four times as long to import.
import _ctypes


class Int(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "i"


class Pointer(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "P"


class Function(_ctypes.CFuncPtr):
    _flags_ = _ctypes.FUNCFLAG_CDECL
    _restype_ = Int


class PointerFunction(_ctypes.CFuncPtr):
    _flags_ = _ctypes.FUNCFLAG_CDECL
    _restype_ = Pointer


def call_for_ints(address: int, count: int, *inputs: int) -> tuple[int, list[int]]:
    """The status and outputs of a function of some ints and then `count` int pointers."""
    outputs = [Int() for _ in range(count)]
    status = Function(address)(*inputs, *map(_ctypes.byref, outputs))
    return status, [output.value for output in outputs]
