"""C's conversions and operators on constants, with the results that gcc gives."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from ..declarations import PRIMITIVE_SIZES
from .limits import Unreadable
from .primitives import is_unsigned
from .source import Target

FLOATS = ("double", "float")
_RANKS = ("int", "long32", "long", "long long")
_Operator = Callable[[Any, Any], Any]
_COMPARISONS: dict[str, _Operator] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_ON_ANY: dict[str, _Operator] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_ON_FLOATS = _ON_ANY | {"/": operator.truediv}
_ON_INTEGERS = _ON_ANY | {
    "/": _quotient,
    "%": lambda left, right: left - right * _quotient(left, right),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
}


class Number(NamedTuple):
    # None where C leaves it undefined, which is no fault in a branch that is not taken.
    value: int | float | None
    type: str


def promoted(name: str) -> str:
    return "int" if PRIMITIVE_SIZES[name] < PRIMITIVE_SIZES["int"] else name


def common_type(left: str, right: str) -> str:
    """The usual arithmetic conversions."""
    for name in FLOATS:
        if name in (left, right):
            return name
    names = promoted(left), promoted(right)
    widest = _RANKS[max(_RANKS.index(name.removeprefix("unsigned ")) for name in names)]
    unsigned = any(
        name.startswith("unsigned") and PRIMITIVE_SIZES[name] == PRIMITIVE_SIZES[widest]
        for name in names
    )
    return f"unsigned {widest}" if unsigned else widest


def _to_float(value: int | float, name: str) -> float | None:
    if name == "float":
        if isinstance(value, int):
            value = _round_to_odd(value)
        try:
            value = struct.unpack("<f", struct.pack("<f", value))[0]
        except OverflowError:
            return None
    return float(value) if math.isfinite(value) else None


def _round_to_odd(value: int) -> int:
    """Cut to a double's precision in such a way that rounding on to a float rounds only once."""
    excess = max(value.bit_length() - 52, 0)
    return (value >> excess | bool(value & ((1 << excess) - 1))) << excess


class Arithmetic:
    def __init__(self, target: Target) -> None:
        self._target = target

    def convert(self, value: int | float | None, name: str) -> Number:
        if value is None:
            return Number(None, name)
        if name in FLOATS:
            return Number(_to_float(value, name), name)
        if name == "_Bool":
            return Number(int(value != 0), name)
        span = 1 << 8 * PRIMITIVE_SIZES[name]
        lowest = 0 if is_unsigned(name, self._target) else -span // 2
        wrapped = (int(value) - lowest) % span + lowest
        out_of_range = isinstance(value, float) and wrapped != int(value)
        return Number(None if out_of_range else wrapped, name)

    def unary(self, symbol: str, operand: Number) -> Number:
        value, name = operand.value, promoted(operand.type)
        if symbol == "~" and name in FLOATS:
            raise Unreadable("`~` needs an integer")
        if symbol == "!":
            return Number(None if value is None else int(not value), "int")
        if value is not None and symbol != "+":
            value = -value if symbol == "-" else ~int(value)
        return self.convert(value, name)

    def binary(self, symbol: str, left: Number, right: Number) -> Number:
        if symbol in ("&&", "||"):
            decided = left.value is None or bool(left.value) == (symbol == "||")
            return self.unary("!", self.unary("!", left if decided else right))
        name = common_type(left.type, right.type)
        operators = _ON_FLOATS if name in FLOATS else _ON_INTEGERS
        if symbol not in operators and symbol not in _COMPARISONS:
            raise Unreadable(f"`{symbol}` needs integers")
        if symbol in ("<<", ">>"):
            name, first, second = promoted(left.type), left.value, right.value
            if second is not None and not 0 <= second < 8 * PRIMITIVE_SIZES[name]:
                second = None
        else:
            first, second = (self.convert(side.value, name).value for side in (left, right))
        if symbol in _COMPARISONS:
            name, operators = "int", _COMPARISONS
        if first is None or second is None or (symbol in ("/", "%") and second == 0):
            return Number(None, name)
        return self.convert(operators[symbol](first, second), name)

    def choose(self, condition: Number, chosen: Number, other: Number) -> Number:
        value = None if condition.value is None else (chosen if condition.value else other).value
        return self.convert(value, common_type(chosen.type, other.type))
