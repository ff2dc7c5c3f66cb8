"""Places the fields of a struct or union as both MSVC and mingw's gcc do on 64-bit Windows."""

from __future__ import annotations

from ..declarations import Array, CType, Field, Named
from .layout import Demands, Member, round_up
from .limits import Unreadable
from .scope import Scope, record_of, size_and_align


def demands_of(ctype: CType, scope: Scope) -> Demands:
    match ctype:
        case Array(item):
            return demands_of(item, scope)
        case Named(name):
            typedef = scope.typedefs[name]
            if typedef.align and typedef.align < size_and_align(typedef.type, scope.view)[1]:
                raise Unreadable(f"Windows' compilers differ over the alignment of {name}")
            inner = demands_of(typedef.type, scope)
            return inner._replace(by_any=typedef.align or inner.by_any)
    record = record_of(ctype, scope.view)
    return scope.demands[record.name] if record else Demands()


def record_demands(members: list[Member], own: int, is_declspec: bool) -> Demands:
    """`own` is its alignment, if it asks for any."""
    return Demands(
        max(own, *(max(member.demands.by_any, member.requested) for member in members)),
        max(own if is_declspec else 0, *(member.demands.by_declspec for member in members)),
    )


def _alignment(member: Member, pack: int) -> int:
    natural = max(1 if member.packed else member.align, member.requested)
    align = max(min(natural, pack or natural), member.demands.by_declspec)
    if max(member.demands.by_any, member.requested) > align:
        raise Unreadable("Windows' compilers differ over packing what asks for an alignment")
    return align


def _refuse_disputed(members: list[Member], *, union: bool, pack: int) -> None:
    """A DLL does not say which compiler built it."""
    bits = [member for member in members if member.width is not None]
    for is_disputed, what in (
        (not any(member.size and member.width != 0 for member in members), "a struct with no data"),
        (bits and union, "a bit-field in a union"),
        (bits and any(member.packed for member in members), "bit-fields beside `packed`"),
        (any(member.requested for member in bits), "an aligned bit-field"),
        (any(member.width == 0 and 0 < pack < member.align for member in bits), "a packed `: 0`"),
    ):
        if is_disputed:
            raise Unreadable(f"Windows' compilers differ over {what}")


def lay_out_for_windows(
    members: list[Member], *, union: bool, pack: int, requested: int
) -> tuple[tuple[Field, ...], int, int]:
    """As `lay_out`. Bit-fields share a unit of their type only while that type's size stays."""
    _refuse_disputed(members, union=union, pack=pack)
    fields = []
    end, record_align = 0, max(requested, 1)
    unit = room = 0  # the bytes of the open unit of bit-fields, and its free bits
    for member in members:
        width = member.width
        if width == 0 and not unit:
            continue
        if not width or member.size != unit or width > room:
            align = _alignment(member, pack)
            record_align = max(record_align, align)
            start = 0 if union else round_up(end, align)
            end = max(end, start + (0 if width == 0 else member.size))
            unit, room = (member.size, 8 * member.size) if width else (0, 0)
        if width is None:
            fields.append(Field(member.name, member.type, start))
        elif width:
            first = 8 * end - room
            room -= width
            if member.name:
                fields.append(Field(member.name, member.type, first // 8, (first % 8, width)))
    return tuple(fields), round_up(end, record_align), record_align
