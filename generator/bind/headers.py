"""Questions about what the headers declare."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..declarations import (
    PRIMITIVE_SIZES,
    Array,
    CType,
    Declarations,
    Field,
    Named,
    Parameter,
    Pointer,
    Primitive,
    Prototype,
    Record,
    Tagged,
    primitive_of,
)
from ..diagnostics import nearest
from ..parse import record_of, resolve
from .names import RESERVED_IN_MODULE, RESERVED_IN_STRUCT, family, renamings
from .report import Misfit


class Headers:
    """The public declarations, and the legacy types that only `reveal` shows."""

    def __init__(self, public: Declarations, revealed: Declarations, errors: Iterable[str]) -> None:
        """`errors` has the names of the module's exception class."""
        self.public = public
        self.revealed = revealed
        self.all = replace(
            public,
            typedefs={**public.typedefs, **revealed.typedefs, **public.typedefs},
            records={**public.records, **revealed.records, **public.records},
            enums={**public.enums, **revealed.enums, **public.enums},
        )
        members = {name: value for enum in self.all.enums.values() for name, value in enum.members}
        self.integers = {
            **{c.name: c.value for c in public.constants.values() if isinstance(c.value, int)},
            **{name: value for name, value in members.items() if name not in public.overridden},
        }
        self._typedefs_of: dict[CType, list[str]] = defaultdict(list)
        for name in self.all.typedefs:
            self._typedefs_of[self.canonical(Named(name))].append(name)
        # Tags have a namespace of their own in C.
        self.untagged_names = {
            *self.all.typedefs,
            *members,
            *public.constants,
            *public.functions,
            *public.variables,
            *revealed.functions,
            *public.renames,
        }
        self.names = {*self.untagged_names, *self.all.records, *self.all.enums}
        self._reserved = {*RESERVED_IN_MODULE, *errors}
        self.renamed = renamings(self.names, self._reserved)

    def python_name(self, name: str) -> str:
        """What the module calls something of the headers'."""
        if name not in self.names:  # the tag of an opaque struct, or a name that the spec made
            self.names.add(name)
            if renamings([name], self._reserved):
                taken = {*self._reserved, *self.renamed.values()}
                self.renamed[name] = renamings([name], taken | self.names)[name]
        return self.renamed.get(name, name)

    def fields_of(self, record: Record, start: int = 0) -> Iterator[Field]:
        """With those of its anonymous members."""
        for field in record.fields:
            if field.name is not None:
                yield replace(field, offset=start + field.offset)
            elif nested := self.record(field.type):
                yield from self.fields_of(nested, start + field.offset)

    def keywords_of(self, record: Record) -> dict[str, str]:
        """What its class calls each field."""
        names = {field.name: field.name for field in self.fields_of(record) if field.name}
        return names | renamings(names, RESERVED_IN_STRUCT)

    def follow(self, ctype: CType, names: Iterable[str]) -> tuple[list[str], CType]:
        """The attributes that lead to a nested field, and its type."""
        path = []
        for name in names:
            record = self.record(ctype)
            fields = {f.name or "": f.type for f in self.fields_of(record)} if record else {}
            if record is None or name not in fields:
                raise Misfit(f"there is no field {name!r}{nearest(name, fields)}")
            path.append(self.keywords_of(record)[name])
            ctype = fields[name]
        return path, ctype

    def resolve(self, ctype: CType) -> CType:
        return resolve(ctype, self.all)

    def canonical(self, ctype: CType) -> CType:
        """The type without typedefs, `const` or parameters' names, for comparing."""
        match resolved := self.resolve(ctype):
            case Pointer(target):
                return Pointer(self.canonical(target))
            case Array(item, length):
                return Array(self.canonical(item), length)
            case Prototype(result, parameters, variadic):
                unnamed = tuple(Parameter("", self.canonical(p.type)) for p in parameters)
                return Prototype(self.canonical(result), unnamed, variadic)
        return replace(resolved, const=False) if resolved.const else resolved

    def typedefs_of(self, ctype: CType) -> list[str]:
        """The type's own name first: the earliest public one, less its version if it can be."""
        names = self._typedefs_of.get(self.canonical(ctype), [])
        names = sorted(names, key=lambda name: name.startswith("_"))
        return sorted(names, key=lambda name: name != family(names[0]))

    def typedef_chain(self, ctype: CType) -> Iterator[str]:
        while isinstance(ctype, Named):
            yield ctype.name
            ctype = self.all.typedefs[ctype.name].type

    def pointee(self, ctype: CType) -> CType | None:
        resolved = self.resolve(ctype)
        return resolved.target if isinstance(resolved, Pointer) else None

    def record(self, ctype: CType) -> Record | None:
        return record_of(ctype, self.all)

    def is_primitive(self, ctype: CType | None, *names: str) -> bool:
        resolved = None if ctype is None else self.resolve(ctype)
        return isinstance(resolved, Primitive) and resolved.name.removesuffix("32") in names

    def is_function(self, ctype: CType | None) -> bool:
        return ctype is not None and isinstance(self.resolve(ctype), Prototype)

    def find_type(self, name: str) -> CType | None:
        """A type by its primitive name, typedef or tag."""
        name = self.public.renames.get(name, name)
        if name in PRIMITIVE_SIZES:
            return primitive_of(name, self.public.system)
        if name in self.all.typedefs:
            return Named(name)
        if name in self.all.records:
            return Tagged(self.all.records[name].keyword, name)
        return Tagged("enum", name) if name in self.all.enums else None

    def no_such_type(self, name: str) -> str:
        known = (*self.all.typedefs, *self.all.records, *self.all.enums)
        return f"the headers have no type {name!r}{nearest(name, known)}"

    def integer(self, value: int | str) -> int:
        if isinstance(value, int):
            return value
        if value not in self.integers:
            raise Misfit(f"the headers have no constant {value!r}{nearest(value, self.integers)}")
        return self.integers[value]
