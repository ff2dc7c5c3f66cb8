"""The values and types of C's literals."""

from __future__ import annotations

import re

from ..declarations import PRIMITIVE_SIZES, primitive_of
from ..systems import System
from .limits import Unreadable

_ESCAPE = re.compile(rb"\\([0-7]{1,3}|x[0-9a-fA-F]+|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL)
_CONTROLS = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))
_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]{0,19})(u?l{0,2}|l{1,2}u)")
_FLOAT = re.compile(r"(0x[0-9a-f.]+p[-+]?\d+|[\d.]+(?:e[-+]?\d+)?)(f?)")
_INTEGER_TYPES = ("int", "long", "long long")


def _escaped(match: re.Match[bytes]) -> bytes:
    code = match[1]
    try:
        if code[0] in b"01234567":
            return bytes([int(code, 8)])
        if len(code) == 1:
            return bytes([_CONTROLS.get(code[0], code[0])])
        number = int(code[1:], 16)
        return bytes([number]) if code.startswith(b"x") else chr(number).encode()
    except (ValueError, OverflowError):
        raise Unreadable(f"the escape \\{code.decode()} is out of range") from None


def unescape(body: str) -> bytes:
    return _ESCAPE.sub(_escaped, body.encode("utf-8", "surrogateescape"))


def quoted_bytes(literal: str) -> bytes:
    """What stands between the quotes of a string or a character constant."""
    literal = literal.removeprefix("u8")
    if literal[0] not in "\"'":
        raise Unreadable("wide characters are not supported")
    return unescape(literal[1:-1])


def integer(literal: str, system: System) -> tuple[int, str]:
    """A literal's value, and the first type that its base and suffix allow and that holds it."""
    if match := _INTEGER.fullmatch(literal.lower()):
        digits, suffix = match.groups()
        value = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
        for spelling in _INTEGER_TYPES[suffix.count("l") :]:
            name = primitive_of(spelling, system).name
            bits = 8 * PRIMITIVE_SIZES[name]
            if "u" not in suffix and value < 1 << (bits - 1):
                return value, name
            if ("u" in suffix or digits[0] == "0") and value < 1 << bits:
                return value, f"unsigned {name}"
    raise Unreadable(f"{literal[:40]} is not an integer of a standard type")


def floating(literal: str) -> tuple[float, str]:
    match = _FLOAT.fullmatch(literal.lower())
    if not match:
        raise Unreadable(f"{literal[:40]} is neither a float nor a double")
    try:
        value = float.fromhex(match[1]) if "x" in match[1] else float(match[1])
    except OverflowError:
        raise Unreadable(f"{literal[:40]} is out of range") from None
    return value, "float" if match[2] else "double"
