"""Places the fields of a struct or union as gcc does on 64-bit Linux."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..declarations import CType, Field
from .source import Target


class Demands(NamedTuple):
    """The most alignment that is asked for anywhere in a type. MSVC lets no packing lower it."""

    by_any: int = 0
    by_declspec: int = 0  # which only MSVC reads, so its way is meant


@dataclass(frozen=True)
class Member:
    name: str | None
    type: CType
    size: int
    align: int  # of its type
    width: int | None  # of a bit-field
    requested: int  # the alignment that an attribute or `_Alignas` asks for, or 0
    packed: bool
    demands: Demands


def round_up(value: int, step: int) -> int:
    return -(-value // step) * step


def _place(member: Member, free: int, pack: int, target: Target) -> tuple[int, int]:
    """The member's first bit, at or after `free`, and the alignment that it gives the record."""

    def capped(align: int) -> int:
        return min(align, pack) if pack else align

    if member.width is None:
        align = capped(max(1 if member.packed else member.align, member.requested))
        return round_up(free, 8 * align), align
    if member.width == 0:  # no packing applies to it
        align = max(member.align, member.requested)
        return round_up(free, 8 * align), align if target.arm else 1
    start = round_up(free, 8 * capped(member.requested)) if member.requested else free
    unit = 8 * member.size
    if not member.packed and not pack and start % unit + member.width > unit:
        start = round_up(start, unit)
    align = capped(max(1 if member.packed and not pack else member.align, member.requested))
    return start, align if member.name or target.arm else 1


def lay_out(
    members: list[Member], *, union: bool, pack: int, requested: int, target: Target
) -> tuple[tuple[Field, ...], int, int]:
    """The fields, the size and the alignment. `pack` is that of `#pragma pack`, or 0."""
    fields = []
    end, record_align = 0, max(requested, 1)
    for member in members:
        start, align = _place(member, 0 if union else end, pack, target)
        record_align = max(record_align, align)
        end = max(end, start + (8 * member.size if member.width is None else member.width))
        if member.width is None:
            fields.append(Field(member.name, member.type, start // 8))
        elif member.name:
            fields.append(Field(member.name, member.type, start // 8, (start % 8, member.width)))
    return tuple(fields), round_up(end, 8 * record_align) // 8, record_align
