"""Reads the bodies of the structs, unions and enums in one statement."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from pycparser import c_ast

from ..declarations import Array, CType, Enum, Field, Primitive, Record, Tagged
from . import limits
from .arithmetic import promoted
from .attributes import LAYOUT, Attributes
from .declarators import TypeReader, has_body, name_node, tag_use
from .layout import Demands, Member, lay_out
from .limits import Unreadable
from .primitives import integer_of, is_integer, with_mode
from .scope import Scope, record_of, resolve, size_and_align
from .statements import Attribute, Statement
from .syntax import Node, position
from .windows_layout import demands_of, lay_out_for_windows, record_demands


def _fits(low: int, high: int, size: int, unsigned: bool) -> bool:
    span = 1 << 8 * size
    return low >= 0 and high < span if unsigned else -span // 2 <= low and high < span // 2


def _is_packed(attributes: Sequence[Attribute]) -> bool:
    return any(attribute.name == "packed" for attribute in attributes)


class Definitions:
    def __init__(self, scope: Scope, statement: Statement) -> None:
        self._scope = scope
        self._statement = statement
        self._defined: dict[int, Tagged] = {}  # by brace: `struct {...} a, b` has one body
        self.attributes = Attributes(statement, scope.target.system)
        self.types = TypeReader(scope, self.define)

    def define(self, node: Node, name: str) -> Tagged:
        """Read a body. The type is called `name` if it has no tag."""
        brace = self._statement.tokens.index("{", position(node))
        if brace not in self._defined:
            scope = self._scope
            name = scope.name_of_tag(node.name) if node.name else scope.new_type_name(name)
            if name in scope.records or name in scope.enums:
                scope.skip(("tag", name), "it is defined twice", self._statement.lines[brace])
            scope.require(("tag", name))
            if isinstance(node, c_ast.Enum):
                scope.enums[name] = self._enum(node, name, brace)
            else:
                scope.records[name] = self._record(node, name, brace)
            self._defined[brace] = tag_use(node, name)
        return self._defined[brace]

    def _record(self, node: Node, name: str, brace: int) -> Record:
        if self._statement.doubt:
            raise Unreadable(self._statement.doubt)
        attributes = self.attributes.of_body(brace)
        members = list(self._members(node, name, _is_packed(attributes)))
        union = isinstance(node, c_ast.Union)
        target, requested = self._scope.target, self.types.type_alignment(attributes) or 0
        place = lay_out_for_windows if target.windows else partial(lay_out, target=target)
        pack = self._statement.packs[brace]
        fields, size, align = place(members, union=union, pack=pack, requested=requested)
        self._check(fields, size)
        if target.windows:
            own, is_declspec = align if requested else 0, brace in self.attributes.declspec_bodies
            self._scope.demands[name] = record_demands(members, own, is_declspec)
        self._scope.depths["tag", name] = self.types.checked_depth(*(f.type for f in fields))
        line = self._statement.lines[position(node)]
        return Record(
            name=name,
            location=line.location,
            system=line.system,
            keyword="union" if union else "struct",
            tagged=name == node.name,
            fields=fields,
            size=size,
            align=align,
            has_unnamed_bits=any(m.width is not None and not m.name for m in members),
        )

    def _check(self, fields: Sequence[Field], size: int) -> None:
        if size > limits.OBJECT_BYTES:
            raise Unreadable(f"{size} bytes are more than an object can have")
        names = list(self._field_names(fields))
        if len(set(names)) < len(names):
            raise Unreadable("two of its fields have the same name")
        for field in fields[:-1]:
            ctype = resolve(field.type, self._scope.view)
            if isinstance(ctype, Array) and ctype.length is None:
                raise Unreadable(f"its flexible array {field.name} is not its last field")

    def _field_names(self, fields: Sequence[Field]) -> Iterator[str]:
        for field in fields:
            if field.name:
                yield field.name
            elif nested := record_of(field.type, self._scope.view):
                yield from self._field_names(nested.fields)

    def _members(self, record: Node, parent: str, packed: bool) -> Iterator[Member]:
        anonymous = 0
        for node in record.decls:
            if node.name or node.bitsize is not None:
                yield self._member(node, f"{parent}_{node.name or 'padding'}", packed)
            elif self._scope.target.windows and self._names_a_record(node.type):
                raise Unreadable("a struct with a name, as an anonymous member, is not supported")
            elif not has_body(node.type):
                continue  # it declares nothing
            elif isinstance(node.type, c_ast.Enum) or node.type.name:
                self.define_alone(node.type)
            else:
                yield self._member(node, f"{parent}_anon{anonymous}", packed)
                anonymous += 1

    def _names_a_record(self, node: Node) -> bool:
        """Alone in a struct, that declares nothing on Linux, and a member on Windows."""
        if isinstance(node, c_ast.IdentifierType):
            return node.names[0] in self._scope.type_names
        return not isinstance(node, c_ast.Enum) and bool(node.name)

    def define_alone(self, node: Node) -> None:
        """Read a body that no declarator follows."""
        if isinstance(node, c_ast.Enum):
            self.define(node, f"{node.values.enumerators[0].name}_enum")
        elif node.name:
            self.define(node, node.name)

    def _member(self, node: Node, type_name: str, packed: bool) -> Member:
        anchor = name_node(node) if node.name or node.bitsize is None else node.bitsize
        attributes = self.attributes.of_declarator(position(anchor))
        if not node.name and node.bitsize is None and LAYOUT & {a.name for a in attributes}:
            raise Unreadable("compilers differ over an attribute before an anonymous member")
        ctype = self.types.with_attributes(self.types.read(node, type_name), attributes)
        size, align = size_and_align(ctype, self._scope.view)
        requests = [*self.types.alignments(attributes), *map(self.types.alignas, node.align or ())]
        return Member(
            name=node.name,
            type=ctype,
            size=size,
            align=align,
            width=None if node.bitsize is None else self._width(node, ctype, size, align),
            requested=max(requests, default=0),
            packed=packed or _is_packed(attributes),
            demands=demands_of(ctype, self._scope) if self._scope.target.windows else Demands(),
        )

    def _width(self, node: Node, ctype: CType, size: int, align: int) -> int:
        base = resolve(ctype, self._scope.view)
        is_enum = isinstance(base, Tagged) and base.keyword == "enum"
        label = f"its bit-field {node.name}" if node.name else "an unnamed bit-field"
        if not (is_enum or is_integer(base)) or align != size:
            raise Unreadable(f"{label} is not of a plain integer type")
        width = self.types.evaluator.integer(node.bitsize)
        most = 1 if isinstance(base, Primitive) and base.name == "_Bool" else 8 * size
        if not (1 if node.name else 0) <= width <= most:
            raise Unreadable(f"{label} cannot have {width} bits")
        return width

    def _enum(self, node: Node, name: str, brace: int) -> Enum:
        known = self._scope.enumerators
        members: dict[str, int] = {}
        try:
            self._enumerate(node, members)
            base = self._enum_base(list(members.values()), self.attributes.of_body(brace))
        except Unreadable:
            for member in members:
                del known[member]
            raise
        for member, value in members.items():
            if known[member][1] != "int":
                known[member] = value, base.name
        line = self._statement.lines[position(node)]
        return Enum(
            name=name,
            location=line.location,
            system=line.system,
            tagged=name == node.name,
            members=tuple(members.items()),
            base=base,
        )

    def _enumerate(self, node: Node, members: dict[str, int]) -> None:
        known = self._scope.enumerators
        value, kind = -1, "int"
        for member in node.values.enumerators:
            if member.name in known or member.name in self._scope.functions:
                raise Unreadable(f"{member.name} is defined twice")
            if member.value is not None:
                number, kind = self.types.evaluator.constant(member.value)
                if not isinstance(number, int):
                    raise Unreadable(f"{member.name} is not an integer")
                value = number
            else:
                value += 1
                size = size_and_align(Primitive(kind), self._scope.view)[0]
                if not _fits(value, value, size, kind.startswith("unsigned")):
                    raise Unreadable(f"{member.name} overflows the type of the member before it")
            kind = "int" if _fits(value, value, 4, False) else promoted(kind)
            members[member.name] = value
            known[member.name] = value, kind

    def _enum_base(self, values: Sequence[int], attributes: Sequence[Attribute]) -> Primitive:
        low, high = min(values), max(values)
        unsigned = low >= 0
        sizes = [1, 2, 4, 8] if _is_packed(attributes) else [4, 8]
        for attribute in attributes:
            if attribute.name == "mode":
                changed = with_mode(Primitive("int"), attribute.arguments, self._scope.target)
                sizes = [size_and_align(changed, self._scope.view)[0]]
            elif attribute.name in ("aligned", "vector_size"):
                raise Unreadable(f"compilers differ over the attribute {attribute.name} on an enum")
        target = self._scope.target
        if target.windows:
            # To MSVC every enum is an int. A larger member has the same bits, and keeps its value.
            if sizes != [4, 8] or not _fits(low, high, 4, unsigned):
                raise Unreadable("Windows' compilers differ over an enum that is not 32 bits wide")
            return integer_of(4, not _fits(low, high, 4, False), target)
        for size in sizes:
            if size <= 8 and _fits(low, high, size, unsigned):
                return integer_of(size, unsigned, target)
        raise Unreadable("no integer type of the enum's size holds all its values")
