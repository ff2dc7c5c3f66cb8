"""What can be told from the bytes of compiled code."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

_MAGIC = {
    b"\xedCN\x7f": "ltoir",
    b"BC\xc0\xde": "ltoir",
    b"\xde\xc0\x17\x0b": "ltoir",
    b"\x50\xed\x55\xba": "fatbin",
    b"!<ar": "library",
    b"\x00\x00\xff\xff": "object",  # Windows' large form
}
_COFF_X86_64 = b"\x64\x86"
_ELF, _EM_CUDA, _ET_REL = b"\x7fELF", b"\xbe\x00", b"\x01\x00"
_SHT_SYMTAB, _STB_GLOBAL, _STO_SHARED = 2, 1, 0x40
_PTX_EXTERN = re.compile(rb"\n\.extern \.(?:global|const) [^;\[]*?([\w$]+)[;\[]")
# The driver defines these, as it loads the code.
_OF_THE_DRIVER = re.compile(r"vprintf$|malloc$|free$|__|\.|cuda[A-Z]|cnp[A-Z]")


def format_of(image: bytes) -> str | None:
    """nvJitLink's name for it, in lower case. An `object` or a `library` is the host's."""
    if image.startswith(_ELF):
        return "cubin" if image[18:20] == _EM_CUDA else "object"
    if image.startswith(_COFF_X86_64):
        return "object"
    return _MAGIC.get(image[:4]) or ("ptx" if re.search(rb"\.version\s+\d", image) else None)


def is_relocatable(image: bytes) -> bool:
    """Whether it is a CUBIN that can be linked."""
    return format_of(image) == "cubin" and image[16:18] == _ET_REL


def unresolved(image: bytes) -> list[str]:
    """What code needs from a link. Of PTX only variables, which the driver would set to zero."""
    if format_of(image) == "ptx":
        names = [name.decode() for name in _PTX_EXTERN.findall(image)]
    else:
        names = [*_undefined_symbols(image)] if is_relocatable(image) else []
    return [name for name in names if not _OF_THE_DRIVER.match(name)]


def _undefined_symbols(image: bytes) -> Iterator[str]:
    """Less dynamic shared memory, which never has a definition."""
    try:
        (start,), (count,) = (
            struct.unpack_from(f, image, at) for f, at in (("<Q", 40), ("<H", 60))
        )
        sections = [
            struct.unpack_from("<4xI16xQQI20x", image, start + 64 * n) for n in range(count)
        ]
        for kind, offset, size, names in sections:
            table = image[offset : offset + size] if kind == _SHT_SYMTAB else b""
            for name, info, other, section in struct.iter_unpack("<IBBH16x", table):
                if not section and info >> 4 == _STB_GLOBAL and other & 0xE0 != _STO_SHARED:
                    first = sections[names][1] + name
                    yield image[first : image.index(0, first)].decode()
    except (struct.error, IndexError, ValueError, OverflowError):
        raise ValueError("the CUBIN is cut short or damaged") from None
