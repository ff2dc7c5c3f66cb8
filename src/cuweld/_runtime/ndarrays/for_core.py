"""Tells the core's arrays.c how to read the values of a type."""

from __future__ import annotations

import struct
import sys
from typing import Any

from ..free_threading import view_of
from . import dlpack, dtypes, libraries
from .description import Described

# `Array`, in arrays.h: the address, extent, dtype, device, and whether it is on one or read-only.
ADDRESS_FACT, OTHER_FACTS = struct.Struct("Q"), struct.Struct("qii??")

_DLPACK_CODES = b"".join(struct.pack("BBH", *dtype.dlpack) for dtype in dtypes.DTYPES)
_LAYOUT_CODES = {dtype.typestr: dtype.code for dtype in dtypes.BY_LAYOUT.values()}


class _CodesByDtype(dict[Any, int]):
    def __missing__(self, dtype: Any) -> int:
        found = dtypes.from_typestr(dtype.str, dtype)
        return self.setdefault(dtype, found.code) if found.is_named else found.code


def facts_of(array: Described) -> bytes:
    """What one of cuweld's own arrays keeps in its slot `_facts`."""
    device = -1 if array.device is None else array.device
    others = (array.extent, array.dtype.code, device, array.on_device, array.readonly)
    return ADDRESS_FACT.pack(array.address) + OTHER_FACTS.pack(*others)


def how_to_read(value: Any) -> tuple[Any, ...]:
    """A name in the core's forms.c, then the details that arrays.h lists for it."""
    cls, library = type(value), libraries.library_of(value)
    codes = (_DLPACK_CODES, _LAYOUT_CODES)
    if hasattr(cls, "_as_array_"):
        return "own array", *codes, cls._backlog_
    if hasattr(cls, "_strided_"):
        return ("strided",)
    if library is libraries.torch:
        exchange = dlpack.exchange_of(cls)
        if exchange is None or libraries.torch.is_emulated(cls):
            return ("other",)
        grad_mode = sys.modules["torch"].is_grad_enabled
        flags = libraries.torch.find_lazy_flags(value)
        return "tensor", *codes, exchange.capsule, grad_mode, *flags
    if library is libraries.cupy:
        return "cupy array", *codes, _CodesByDtype(), libraries.cupy.stream_source()
    if libraries.is_jax(value):
        return "jax array", *codes
    if hasattr(cls, "__dlpack_c_exchange_api__") or _has_buffer(value):
        return ("other",)
    if hasattr(cls, "__dlpack__"):
        return "dlpack array", *codes
    return ("device array", *codes) if hasattr(cls, "__cuda_array_interface__") else ("other",)


def _has_buffer(value: Any) -> bool:
    try:
        view_of(value).release()
    except (TypeError, ValueError, BufferError) as refusal:
        return not isinstance(refusal, TypeError)
    return True
