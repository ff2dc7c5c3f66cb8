"""C types to Python's. Whatever is asked for here ends up in the package."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from ..declarations import (
    PRIMITIVE_SIZES,
    Array,
    CType,
    Declarations,
    Enum,
    Named,
    Pointer,
    Primitive,
    Prototype,
    Record,
    Tagged,
    Unsupported,
)
from ..plan import (
    CallbackType,
    Definition,
    Derived,
    DTypes,
    EnumClass,
    HandleClass,
    Table,
    ValueType,
)
from ..spec import Spec
from ..spelling import MOST_BYTES, spell
from . import by_reference, spans, value_types
from .headers import Headers
from .names import RESERVED_IN_MODULE, family, unused
from .report import Misfit, Report, Unbindable
from .value_types import ADDRESS, DEVICE, STRING
from .versions import Versions

_OF_HANDLES = (
    *("kind", "nullable", "stream", "event"),
    *("placed", "set_stream", "device_of", "operand", "group_start", "progress"),
)
_BY_WORD = {
    "device": DEVICE,
    "address": ADDRESS,
    "string": STRING,
    "bool": value_types.boolean("U8"),
}


def number_of(primitive: Primitive) -> str:
    """What a primitive is in a register."""
    bits = 8 * PRIMITIVE_SIZES[primitive.name]
    if primitive.name in ("float", "double"):
        return f"F{bits}"
    return f"{'U' if primitive.name.startswith(('unsigned', '_Bool')) else 'I'}{bits}"


class Types:
    def __init__(self, spec: Spec, headers: Headers, report: Report) -> None:
        self.headers = headers
        self.report = report
        self.versions = Versions(spec, headers, report)
        self.handles: dict[str, HandleClass] = {}
        self.enums: dict[str, EnumClass] = {}
        self.records: dict[str, Record] = {}  # by class
        self.definitions: dict[str, Definition] = {}
        self.needed: set[Named | Tagged] = set()
        # Options belong to a typedef where its base is a mere number, and else to the type itself.
        self._options: dict[CType, Mapping[str, Any]] = {}
        self._strict_enums = spec.library.strict_enums
        self._grouped: list[CType] = []
        self._own_class: dict[str, str] = {}
        self._voids: dict[str, Mapping[str, Any]] = {}  # `typedef void T`, where `T *` is a handle
        self._hidden: set[str] = set()  # structs that count as undefined
        self.by_reference = by_reference.ByReference(spec, headers, report)
        for name, choice in spec.types.items():
            if (ctype := headers.find_type(name)) is None:
                report.absent(headers.no_such_type(name), choice.location)
            elif choice.options.keys() <= {"dtype", "initializer", "derived"}:
                pass  # which dtypes.py, structs.py and tables.py read
            elif choice.options.keys() & (by_reference.OPTIONS | spans.OPTIONS):
                pass  # which those modules read
            elif problem := self._declare(ctype, choice.options):
                report.error(f"{name}: {problem}", choice.location)
        self._spans = spans.find_spans(spec, headers, report, self.stored)

    def _declare(self, ctype: CType, options: Mapping[str, Any]) -> str | None:
        canonical = self.headers.canonical(ctype)
        is_number = (
            isinstance(canonical, Primitive)
            and canonical.name != "void"
            and number_of(canonical)[0] != "F"
        )
        if options.get("device") and not (is_number and number_of(canonical)[1:] == "64"):  # type: ignore[arg-type]
            return "only a 64-bit integer can be a device address"
        is_struct = isinstance(canonical, Tagged) and canonical.keyword != "enum"
        is_void = self.headers.is_primitive(canonical, "void")
        is_word = is_number or is_void or isinstance(canonical, Pointer)
        can_be_handle = isinstance(ctype, Named) and is_word
        if options.get("handle") and not (is_struct or can_be_handle):
            return (
                "only a struct, or a typedef of an integer, a pointer or void, can be made a handle"
            )
        is_handle = options.get("handle") or self._opaque(Pointer(ctype) if is_struct else ctype)
        if not is_handle and (key := next((key for key in _OF_HANDLES if key in options), None)):
            return f"{key!r} is for handles; add `handle = true`"
        if ("group_start" in options) != ("group_end" in options):
            return "'group_start' and 'group_end' go together"
        if "group_start" in options:
            self._grouped.append(Pointer(ctype) if is_struct or is_void else ctype)
        if options.keys() & {"flags", "directions"} and self.enum_of(ctype) is None:
            return "'flags' and 'directions' are for enums"
        if isinstance(ctype, Named) and is_void and options.get("handle"):
            self._voids[ctype.name] = options
        elif isinstance(canonical, Tagged) and is_struct:
            self._options[Pointer(canonical)] = options
            if options.get("handle"):
                self._hidden.add(canonical.tag)
        elif (
            isinstance(ctype, Named)
            and (options.get("handle") or options.get("device"))
            and not self._opaque(ctype)
        ):
            self._options[ctype] = options
            for name in self.headers.typedef_chain(ctype):
                if family(name) == family(ctype.name):
                    self._own_class[name] = ctype.name
        else:
            self._options[canonical] = options
        return None

    def options(self, ctype: CType) -> Mapping[str, Any]:
        for name in self.headers.typedef_chain(ctype):
            if name in self._own_class:
                return self._options[Named(self._own_class[name])]
        if void := self._void(self.headers.pointee(ctype)):
            return self._voids[void]
        return self._options.get(self.headers.canonical(ctype), {})

    def _void(self, ctype: CType | None) -> str | None:
        """The name of the handle that points to such a type."""
        names = () if ctype is None else self.headers.typedef_chain(ctype)
        return next((name for name in names if name in self._voids), None)

    def grouped(self) -> Iterator[tuple[str, Mapping[str, Any]]]:
        """The kind and the options of each handle whose calls can be grouped."""
        for ctype in self._grouped:
            yield self.stored(ctype).kind, self.options(ctype)

    def enum_of(self, ctype: CType) -> Enum | None:
        resolved = self.headers.resolve(ctype)
        is_enum = isinstance(resolved, Tagged) and resolved.keyword == "enum"
        return self.headers.all.enums.get(resolved.tag) if is_enum else None  # type: ignore[union-attr]

    def _opaque(self, ctype: CType) -> Tagged | None:
        """The undefined struct that the type points to."""
        target = self.headers.pointee(ctype)
        resolved = None if target is None else self.headers.canonical(target)
        if not isinstance(resolved, Tagged) or resolved.keyword == "enum":
            return None
        is_defined = resolved.tag in self.headers.all.records and resolved.tag not in self._hidden
        return None if is_defined else resolved

    def class_name(self, tagged: Tagged) -> str:
        headers = self.headers
        if typedefs := headers.typedefs_of(tagged):
            return headers.python_name(typedefs[0])
        if tagged.tag in headers.untagged_names:
            return unused(f"{tagged.keyword}_{tagged.tag}", headers.names)
        return headers.python_name(tagged.tag)

    def need(self, ctype: CType) -> None:
        """Have `module.ffi` declare the type, and the package define the classes in it."""
        pending = [ctype]  # a chain of structs that point to one another can be of any length
        while pending:
            match ctype := pending.pop():
                case Pointer(inner) | Array(inner):
                    pending.append(inner)
                case Prototype(result, parameters):
                    pending += (result, *(parameter.type for parameter in parameters))
                case Named() | Tagged() if replace(ctype, const=False) not in self.needed:
                    self.needed.add(replace(ctype, const=False))
                    if isinstance(ctype, Named):
                        pending.append(self.headers.all.typedefs[ctype.name].type)
                    elif record := self.headers.record(ctype):
                        pending += (field.type for field in record.fields)

    def opaque_tags(self) -> tuple[Tagged, ...]:
        tags = (c for c in self.needed if isinstance(c, Tagged) and c.keyword != "enum")
        return tuple(sorted((c for c in tags if not self.headers.record(c)), key=repr))

    def c_types(self) -> Declarations:
        everything = self.headers.all
        tags = {ctype.tag for ctype in self.needed if isinstance(ctype, Tagged)}
        return Declarations(
            typedefs={n: t for n, t in everything.typedefs.items() if Named(n) in self.needed},
            records={n: record for n, record in everything.records.items() if n in tags},
            enums={n: enum for n, enum in everything.enums.items() if n in tags},
            functions={},
            constants={},
            renames={},
            skipped={},
        )

    def _number(self, primitive: Primitive) -> str:
        """Plain char has the sign that it has in the header's constants."""
        is_byte = primitive.name == "char" and self.headers.public.unsigned_char
        return "U8" if is_byte else number_of(primitive)

    def value(self, ctype: CType) -> ValueType | None:
        """None for a pointer that needs a role."""
        self.need(ctype)
        resolved = self.headers.resolve(ctype)
        for name in self.headers.typedef_chain(ctype):
            if (owner := self._own_class.get(name)) is not None:
                options = self._options[Named(owner)]
                number = self._number(resolved) if isinstance(resolved, Primitive) else "U64"
                return (
                    DEVICE if options.get("device") else self._handle(owner, owner, number, options)
                )
        match resolved:
            case Primitive("void") | Prototype() | Unsupported():
                raise Unbindable(f"{spell(ctype)} has no Python form")
            case Primitive("_Bool"):
                return _BY_WORD["bool"]
            case Primitive():
                return value_types.number(self._number(resolved))
            case Tagged():
                return self._tagged(resolved)
            case Pointer(target):
                if void := self._void(target):
                    return self._handle(void, void, "U64", self._voids[void])
                if tagged := self._opaque(resolved):
                    name = next(iter(self.headers.typedefs_of(resolved)), self.class_name(tagged))
                    return self._handle(name, tagged.tag, "U64", self.options(resolved))
                if self.by_reference.of(target):
                    return self._by_reference(target)
                is_text = (
                    self.headers.is_primitive(target, "char") and self.headers.resolve(target).const
                )
                return STRING if is_text else None
            case Array(item, length):
                return self.array(self.stored(item), length or 0, binary=self.is_bytes(item))
        raise AssertionError(resolved)

    def _by_reference(self, ctype: CType) -> ValueType:
        """A pointer to the struct. Its class needs those of its bases."""
        kept, names = self.by_reference.of(ctype), []
        assert kept is not None
        for each in self.by_reference.line(kept.record):
            tagged = Tagged("struct", each.record.name)
            names.append(self.class_name(tagged))
            self.records.setdefault(names[-1], each.record)
            self.need(next(map(Named, self.headers.typedefs_of(tagged)), tagged))
        kind = f"struct {names[-1]}"
        return ValueType(form="by_reference", number="U64", classes=(names[0],), kind=kind)

    def span(self, ctype: CType) -> ValueType | None:
        """If it is a struct of a pointer and a size."""
        record = self.headers.record(ctype) if self._spans else None
        return None if record is None else self._spans.get(record.name)

    def explains(self, record: Record) -> bool:
        """Whether `[types]` has said enough of the struct's pointers."""
        return record.name in self._spans or any(self.by_reference.line(record))

    def is_bytes(self, item: CType) -> bool:
        return self.headers.is_primitive(item, "char", "unsigned char")

    def stored(self, ctype: CType) -> ValueType:
        """A value in a struct, where a pointer with no role is an address and may be null."""
        value = self.value(ctype) or ADDRESS
        is_pointer = value.form in ("handle", "device", "address", "string", "by_reference")
        return value.or_null() if is_pointer else value

    def array(self, item: ValueType, length: int, *, binary: bool = False) -> ValueType:
        if binary:
            return ValueType(form="chars", length=length)
        return ValueType(form="array", item=item, length=length, classes=item.classes)

    def _tagged(self, tagged: Tagged) -> ValueType:
        name = self.class_name(tagged)
        for typedef in self.headers.typedefs_of(tagged)[:1]:  # so `ffi` knows the class's name
            self.need(Named(typedef))
        if tagged.tag in self._hidden:
            raise Unbindable(f"the spec makes {spell(tagged)} a handle, which hides its contents")
        if record := self.headers.record(tagged):
            if record.size > MOST_BYTES:
                raise Unbindable(f"{spell(tagged)} takes 2 GiB or more")
            if self.by_reference.of(tagged):
                self._by_reference(tagged)
                raise Unbindable(f"the spec says that {name} goes by reference, never as a copy")
            self.records.setdefault(name, record)
            return ValueType(form="struct", classes=(name,))
        if (enum := self.enum_of(tagged)) is None:
            raise Unbindable(f"{spell(tagged)} is never defined")
        flags, number = bool(self.options(tagged).get("flags")), number_of(enum.base)
        if name not in self.enums:
            members = tuple((self.headers.python_name(n), value) for n, value in enum.members)
            self.enums[name] = EnumClass(name=name, base=number, flags=flags, members=members)
        strict = self._strict_enums
        return ValueType(form="enum", number=number, classes=(name,), flags=flags, strict=strict)

    def _handle(self, name: str, kind: str, number: str, options: Mapping[str, Any]) -> ValueType:
        name, kind = self.headers.python_name(name), options.get("kind", kind)
        self.handles[name] = HandleClass(
            name=name,
            kind=kind,
            base=number,
            stream=bool(options.get("stream")),
            event=bool(options.get("event")),
        )
        value = ValueType(form="handle", number=number, classes=(name,), kind=kind)
        return value.or_null() if options.get("nullable") else value

    def integers(self, names: Iterable[int | str]) -> tuple[int, ...]:
        """These constants' values, or those of them that this release has."""
        return tuple(
            self.headers.integer(name)
            for name in names
            if isinstance(name, int)
            or name in self.headers.integers
            or not self.report.may_lack(name)
        )

    def knows(self, word: str) -> bool:
        return word in _BY_WORD or self.headers.find_type(word) is not None

    def named(self, word: str) -> ValueType:
        """The type that a spec names with `as`, or in a table of values."""
        if word in _BY_WORD:
            return _BY_WORD[word]
        if (ctype := self.headers.find_type(word)) is None:
            raise Misfit(self.headers.no_such_type(word))
        is_behind_handle = self._void(ctype) or self._opaque(Pointer(ctype))
        return self.value(Pointer(ctype) if is_behind_handle else ctype) or ADDRESS

    def widened(self, handle: ValueType, names: list[str]) -> ValueType:
        """A handle that also takes these kinds, or those of them that this release has."""
        others = [self.named(n) for n in names if self.knows(n) or not self.report.may_lack(n)]
        if any(value.form != "handle" for value in (handle, *others)):
            raise Misfit("'also' is for a handle, and names other handles")
        return replace(handle, classes=(*handle.classes, *(other.classes[0] for other in others)))

    def define(self, stem: str, value: Table | CallbackType | DTypes | Derived) -> Definition:
        """A private object of the package. Equal ones share a name."""
        for definition in self.definitions.values():
            if definition.value == value:
                return definition
        names = (f"_{stem.strip('_')}{number if number > 1 else ''}" for number in count(1))
        taken = (self.definitions, self.headers.names, RESERVED_IN_MODULE)
        name = next(name for name in names if not any(name in each for each in taken))
        return self.definitions.setdefault(name, Definition(name, value))
