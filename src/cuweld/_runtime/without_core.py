"""The tricks that stand in for the core's C functions, in an install that has no core."""

from __future__ import annotations

import ctypes
import gc
import os
import sys
from typing import Any

from .addresses import ffi, libc_symbol, make_immortal
from .cpython import python_api
from .ndarrays.dlpack import is_named

_CLOSURE_WORDS = 8  # some code, then the call's description, the handler and the handler's data
_TIME, _HARMLESS = ("_time64", "_getpid") if os.name == "nt" else ("time", "getpid")

_new_capsule = python_api(
    "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)


class Parcels:
    """The core's parcels.c, by polling. libc's time(p) only overwrites the eight bytes at p."""

    def __init__(self) -> None:
        self.RELEASE = self.RELEASE_LATER = libc_symbol(_TIME)
        self._parcels: dict[int, _Parcel] = {}
        self._names: dict[bytes, bytes] = {}  # a capsule does not copy its name
        make_immortal(self)  # shutting down must not free what C may yet write
        gc.callbacks.append(self._sweep_with_collector)

    def parcel(self, held: object, nbytes: int) -> int:
        made = _Parcel(held, (ctypes.c_uint64 * (nbytes // 8))())
        self._parcels[ctypes.addressof(made.words)] = made
        return ctypes.addressof(made.words)

    def capsule(self, address: int, name: bytes) -> object:
        made = self._parcels[address]
        made.name = self._names.setdefault(name, name)
        made.capsule = capsule = _new_capsule(address, made.name, None)
        made.untouched = made.words[0]
        return capsule

    def sweep(self) -> bool:
        for address, parcel in self._parcels.copy().items():
            if parcel.is_released():
                self._parcels.pop(address, None)
        return bool(self._parcels)

    def _sweep_with_collector(self, phase: str, info: dict[str, int]) -> None:
        if phase == "start" and info["generation"] == 2:
            self.sweep()


class _Parcel:
    def __init__(self, held: object, words: Any) -> None:
        self.held = held
        self.words = words
        # A block of one word is never filled in. A longer one is not watched until it has been.
        self.untouched = 0 if len(words) == 1 else None
        self.capsule: object = None
        self.name = b""

    def is_released(self) -> bool:
        # A consumer renames the capsule. One that only this object and getrefcount refer to, and
        # that still has its name, will never have a consumer.
        is_abandoned = sys.getrefcount(self.capsule) <= 2 and is_named(self.capsule, self.name)
        return bool(is_abandoned) or self.untouched not in (None, self.words[0])


def disarm(closure: Any) -> None:
    """Make a cffi callback do nothing.

    It is a libffi closure, which calls the handler whose address it stores. That lies before the
    handler's data, which is the one object that the callback refers to.
    """
    start = int(ffi.cast("uintptr_t", closure))
    data = [id(referent) for referent in gc.get_referents(closure)]
    for address in range(start + 8, start + 8 * _CLOSURE_WORDS, 8):
        if ctypes.c_void_p.from_address(address).value in data:
            ctypes.c_void_p.from_address(address - 8).value = libc_symbol(_HARMLESS)
            return
