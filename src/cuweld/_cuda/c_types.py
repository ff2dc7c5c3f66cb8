"""The names of the C types that a kernel's parameters can be declared with."""

from __future__ import annotations

import struct
from typing import Any

from .._runtime.codecs import Scalar
from .._runtime.numbers import BY_DTYPE

_LONG = f"int{8 * struct.calcsize('l')}"  # device code has the host's, which on Windows is 32 bits
_WIDE = "long" if _LONG == "int64" else "long long"

# Each with the dtypes that it stands for. Whether char has a sign is left open.
NUMBERS = {
    "bool": ("bool",),
    "char": ("int8", "uint8"),
    "signed char": ("int8",),
    "unsigned char": ("uint8",),
    "short": ("int16",),
    "unsigned short": ("uint16",),
    "int": ("int32",),
    "unsigned int": ("uint32",),
    "long": (_LONG,),
    "unsigned long": (f"u{_LONG}",),
    "long long": ("int64",),
    "unsigned long long": ("uint64",),
    "float": ("float32",),
    "double": ("float64",),
    "__half": ("float16",),
    "__nv_bfloat16": ("bfloat16",),
    "__nv_fp8_e4m3": ("float8_e4m3fn",),
    "__nv_fp8_e5m2": ("float8_e5m2",),
    "__nv_fp8_e8m0": ("float8_e8m0fnu",),
}
# Structs of several small floats: their size, and the dtype of an array of them.
PACKED = {
    **{
        f"__nv_fp8x{count}_{form}": (count, NUMBERS[f"__nv_fp8_{form}"][0])
        for count in (2, 4)
        for form in ("e4m3", "e5m2", "e8m0")
    },
    "__nv_fp4_e2m1": (1, "float4_e2m1fn_x2"),
    "__nv_fp4x2_e2m1": (1, "float4_e2m1fn_x2"),
    "__nv_fp4x4_e2m1": (2, "float4_e2m1fn_x2"),
}
_ALIASES = {
    "unsigned": "unsigned int",
    "size_t": f"unsigned {_WIDE}",
    "ptrdiff_t": _WIDE,
    "half": "__half",
    "half2": "__half2",
    "nv_bfloat16": "__nv_bfloat16",
    "int8_t": "signed char",
    "uint8_t": "unsigned char",
    "int16_t": "short",
    "uint16_t": "unsigned short",
    "int32_t": "int",
    "uint32_t": "unsigned int",
    "int64_t": _WIDE,
    "uint64_t": f"unsigned {_WIDE}",
}


def parse(declaration: str) -> tuple[str, bool, bool]:
    """The type or what it points to, whether it is a pointer, and whether one to const."""
    words = declaration.replace("*", " * ").split()
    while words and words[-1] in ("const", "__restrict__") and "*" in words:
        words.pop()
    is_pointer = words[-1:] == ["*"]
    name = " ".join(word for word in words[: -1 if is_pointer else None] if word != "const")
    return _ALIASES.get(name, name), is_pointer, "const" in words and "*" not in name


def codec_for(name: str) -> Scalar[Any]:
    return BY_DTYPE[NUMBERS[name][0]]
