"""The bytes of arguments that go by value: numbers and structs."""

from __future__ import annotations

import ctypes
import functools
import numbers
import operator
from typing import Any

from ..._cuda import c_types
from ..._runtime import codecs
from ..._runtime.forms import is_numpy
from ..._runtime.free_threading import view_of
from ..._runtime.handles import Handle
from ..._runtime.ndarrays.dtypes import from_format
from ..._runtime.numbers import SmallReal
from ..._runtime.structs import Struct
from .parameters import Kind, Parameter


def pack(parameter: Parameter, value: Any, what: str = "") -> bytes:
    """The core asks this for any value that it cannot convert."""
    if parameter.kind is Kind.STRUCT:
        return _struct(parameter, value, what)
    codec = codec_of(parameter)
    if parameter.size == 1 and isinstance(codec, SmallReal) and _is_struct(value):
        return _struct(parameter, value, what)  # to C++ it is one
    if isinstance(value, Handle) and codec.high == codecs.U64.high:  # such as a texture object
        value = int(value)
    elif type(value) not in (int, float):
        value = _plain_number(value, what)
    if isinstance(value, float) and isinstance(codec, codecs.Integer):
        raise TypeError(f"{what} must be an integer, not float")
    try:
        return codec.packer.pack(codec.to_c(value, what))
    except OverflowError:
        raise OverflowError(f"{what} cannot hold {value}") from None


@functools.cache
def codec_of(number: Parameter) -> codecs.Scalar[Any]:
    first, *others = number.dtypes
    if first.kind in "fV":
        return c_types.codec_for(number.spelling)
    # A char takes the values of both signs.
    return _Char() if others else _integer(first.kind, first.itemsize)


def _integer(kind: str, size: int) -> codecs.Integer:
    code = {1: "B", 2: "H", 4: "I", 8: "Q"}[size]
    return codecs.Integer(code.lower() if kind == "i" else code, 1 if kind == "b" else None)


class _Char(codecs.Integer):
    def __init__(self) -> None:
        super().__init__("b", 255)

    def to_c(self, value: Any, where: str) -> int:
        return (super().to_c(value, where) + 128) % 256 - 128


def _plain_number(value: Any, what: str) -> int | float:
    if isinstance(value, ctypes._SimpleCData):
        value = value.value
    if isinstance(value, bytes) and len(value) == 1:
        return value[0]
    if type(value).__name__ in ("bool", "bool_"):  # NumPy's has no __index__
        return int(value)
    # Reading a one-element array would hide a mistake in the order, and wait for the GPU.
    if not (isinstance(value, Handle) or hasattr(type(value), "__dlpack__")):
        if _is_small_real(value):
            return float(value)
        if hasattr(value, "__index__"):
            return operator.index(value)
        if isinstance(value, numbers.Real):
            return float(value)
    raise TypeError(f"{what} must be a number, not {type(value).__name__}")


def _is_small_real(value: Any) -> bool:
    """A scalar of ml_dtypes."""
    return is_numpy(value, "generic") and value.dtype.name.startswith(("bfloat", "float"))


def _struct(parameter: Parameter, value: Any, what: str) -> bytes:
    if not _is_struct(value):
        raise TypeError(
            f"{what} must be a struct, a NumPy record or bytes, not {type(value).__name__}"
        )
    data = bytes(value if isinstance(value, Struct) else view_of(value))
    if len(data) != parameter.size:
        raise TypeError(f"{what} was given {len(data)} bytes")
    return data


def _is_struct(value: Any) -> bool:
    if isinstance(value, Struct | bytes | ctypes.Structure | ctypes.Union):
        return True
    if isinstance(value, numbers.Real):
        return False
    try:
        view = view_of(value)
    except (TypeError, ValueError, BufferError):
        return False
    dtype = from_format(view)
    return view.ndim == 0 and (not dtype.is_named or dtype.kind == "c")
