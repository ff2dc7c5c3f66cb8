"""The cffi out-of-line module: the package's C types, laid out as the C compiler does."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Iterator
from dataclasses import replace

import cffi
from cffi.commontypes import COMMON_TYPES
from cffi.model import PrimitiveType

from ..declarations import (
    Array,
    CType,
    Declarations,
    Enum,
    Field,
    Named,
    Pointer,
    Primitive,
    Prototype,
    Record,
    Tagged,
    Unsupported,
)
from ..parse import record_of, resolve, size_and_align
from ..plan import Flat, Function, Module
from ..spelling import MOST_BYTES, for_cffi, spell
from .locals import unused

_CONVENTIONS = re.compile(r"\b(WINAPI|__stdcall|__cdecl)\b")  # cffi rewrites these anywhere


def ffi_module(module: Module) -> str:
    types = module.c_types
    layout = _Layout(types)
    plain = [
        *(_enum(enum, types) for enum in types.enums.values()),
        *_typedefs(types),
        *(f"{spell(for_cffi(tagged, types))};" for tagged in module.opaque_tags),
        *map(_declaration, module.flat_structs),
    ]
    packed: list[str] = []
    for record in types.records.values():
        name = spell(for_cffi(Tagged(record.keyword, record.name), types))
        if record.size > MOST_BYTES:
            plain.append(f"{name};")
            continue
        is_packed = layout.is_packed(record)
        text = f"{name} {{ {layout.body(record, is_packed)} }};"
        (packed if is_packed else plain).append(text)
    ffi = cffi.FFI()
    ffi.cdef(_disguised("\n".join(plain)))
    if packed:
        ffi.cdef(_disguised("\n".join(packed)), packed=True)
    ffi.set_source("_ffi", None, compiler_verbose=False)
    code = io.StringIO()
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + 8 * len(types.records))  # cffi follows pointers by recursion
    try:
        ffi.emit_python_code(code)  # type: ignore[arg-type]
    finally:
        sys.setrecursionlimit(limit)
    # One type a line, so that a regeneration's diff can be read.
    return (
        code.getvalue()
        .partition("\n")[2]
        .replace("),(b'", "),\n        (b'")
        .replace(",b'\\x", ",\n        b'\\x")
    )


def raw_type(function: Function, module: Module) -> str:
    return _disguised(spell(for_cffi(Pointer(function.raw_prototype), module.c_types)))


def stand_ins(function: Function, module: Module) -> dict[int, tuple[str, str]]:
    """By position, with -1 for the result: a struct that cffi cannot pass, and its flat one."""
    real, raw = (
        {**dict(enumerate(p.type for p in each.parameters)), -1: each.result}
        for each in (function.prototype, function.raw_prototype)
    )
    return {
        position: (_disguised(spell(for_cffi(ctype, module.c_types))), spell(raw[position]))
        for position, ctype in real.items()
        if ctype != raw[position]
    }


def _disguised(text: str) -> str:
    return _CONVENTIONS.sub(r"\1_", text)


def _enum(enum: Enum, types: Declarations) -> str:
    """cffi takes a member such as `FILE` for its own type of that name."""

    def spelled(member: str) -> str:
        if member not in COMMON_TYPES:
            return member
        others = (name for each in types.enums.values() for name, _ in each.members)
        return unused(member, {*others, *types.typedefs})

    members = ", ".join(f"{spelled(name)} = {value}" for name, value in enum.members)
    if enum.base.name == "int" and all(value >= 0 for _, value in enum.members):
        members += (
            f", cuweld_signed_{enum.name} = -1"  # or cffi would make it unsigned, as gcc does
        )
    return f"enum {enum.name} {{ {members} }};"


def _declaration(flat: Flat) -> str:
    members = (f"{name} m{index}[{count}];" for index, (name, count) in enumerate(flat.runs))
    return f"struct {flat.tag} {{ {' '.join(members)} }};"


def _typedefs(types: Declarations) -> Iterator[str]:
    """Each after those that it uses. cffi knows libc's, but a header may have its own `ssize_t`."""
    own = {name for name, typedef in types.typedefs.items() if not typedef.system}
    done = set(PrimitiveType.ALL_PRIMITIVE_TYPES) - own

    def visit(ctype: CType) -> Iterator[str]:
        match ctype:
            case Pointer(inner) | Array(inner):
                yield from visit(inner)
            case Prototype(result, parameters):
                for inner in (result, *(parameter.type for parameter in parameters)):
                    yield from visit(inner)
            case Named(name) if name not in done:
                done.add(name)
                yield from visit(types.typedefs[name].type)
                yield f"typedef {spell(for_cffi(types.typedefs[name].type, types), name)};"

    for name in types.typedefs:
        yield from visit(Named(name))


class _Layout:
    """cffi knows no alignment attribute, so padding is spelled out wherever it would go wrong.

    Bit-fields become padding too: they are reached through the struct's class.
    """

    def __init__(self, types: Declarations) -> None:
        self._types = types
        self._aligns: dict[str, int] = {}

    def _record(self, ctype: CType) -> Record | None:
        return record_of(ctype, self._types)

    def _align(self, ctype: CType) -> int:
        """As cffi will have it."""
        resolved = resolve(ctype, self._types)
        if isinstance(resolved, Array):
            return self._align(resolved.item)
        if (record := self._record(resolved)) is None:
            return (
                1 if isinstance(resolved, Unsupported) else size_and_align(resolved, self._types)[0]
            )
        if record.name not in self._aligns:
            self._aligns[record.name] = 1 if self.is_packed(record) else self._natural_align(record)
        return self._aligns[record.name]

    def _natural_align(self, record: Record) -> int:
        return max((self._align(f.type) for f in self._kept(record)), default=1)

    def is_packed(self, record: Record) -> bool:
        for field in self._kept(record):
            nested = self._record(field.type) if field.name is None else None
            if field.offset % self._align(field.type) or (nested and self.is_packed(nested)):
                return True
        natural = self._natural_align(record)
        return record.size % natural != 0 or record.align == 1 < natural

    def _kept(self, record: Record) -> list[Field]:
        """cffi gives an empty struct a size, so those are left out."""

        def is_empty(ctype: CType) -> bool:
            if isinstance(resolved := resolve(ctype, self._types), Array):
                return is_empty(resolved.item)
            return (nested := self._record(resolved)) is not None and nested.size == 0

        return [f for f in record.fields if f.bits is None and not is_empty(f.type)]

    def _untied(self, ctype: CType, record: Record) -> CType:
        """With `void *` for a pointer to a function that leads back to the field's own record.

        cffi aborts if it meets a function's type while it is still working that type out.
        """
        match resolved := resolve(ctype, self._types):
            case Pointer(target):
                untied = self._untied(target, record)
                return ctype if untied is target else replace(resolved, target=untied)
            case Array(item):
                untied = self._untied(item, record)
                return ctype if untied is item else replace(resolved, item=untied)
            case Prototype() if self._leads_to(resolved, record):
                return Primitive("void")
        return ctype

    def _leads_to(self, ctype: CType, record: Record) -> bool:
        pending, seen = [ctype], set()
        while pending and record.name not in seen:
            match ctype := resolve(pending.pop(), self._types):
                case Pointer(inner) | Array(inner):
                    pending.append(inner)
                case Prototype(result, parameters):
                    pending += (result, *(parameter.type for parameter in parameters))
                case Tagged(_, tag) if tag not in seen and (other := self._record(ctype)):
                    seen.add(tag)
                    pending += (field.type for field in other.fields)
        return record.name in seen

    def body(self, record: Record, packed: bool, prefix: str = "_cuweld_pad") -> str:
        members: list[str] = []
        end = 0
        for field in self._kept(record):
            align = 1 if packed else self._align(field.type)
            if field.offset > end + -end % align:
                members.append(f"char {prefix}{len(members)}[{field.offset - end}];")
            end = max(end, field.offset + size_and_align(field.type, self._types)[0])
            untied = self._untied(field.type, record)
            ctype = for_cffi(untied, self._types)
            if field.name is None and (nested := self._record(ctype)):
                inner = self.body(nested, packed, f"{prefix}{len(members)}_")
                members.append(f"{nested.keyword} {{ {inner} }};")
                continue
            array = resolve(untied, self._types)
            if isinstance(array, Array) and array.length is None and end < record.size:
                ctype = Array(for_cffi(array.item, self._types), 0)  # padding may follow
            members.append(f"{spell(ctype, field.name or '')};")
        if record.size > end + -end % (1 if packed else self._natural_align(record)):
            length = record.size if record.keyword == "union" else record.size - end
            members.append(f"char {prefix}{len(members)}[{length}];")
        return " ".join(members)
