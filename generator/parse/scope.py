"""What has been declared so far, and the questions that types ask of it."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, TypeAlias, TypeVar

from ..declarations import (
    POINTER_SIZE,
    PRIMITIVE_SIZES,
    Array,
    Constant,
    CType,
    Declarations,
    Enum,
    Function,
    Named,
    Pointer,
    Primitive,
    Record,
    Skipped,
    Tagged,
    Typedef,
    Unsupported,
    Variable,
)
from .layout import Demands
from .limits import Unreadable
from .primitives import builtin_types
from .source import Line, Target
from .syntax import Syntax

# C keeps tags, macros and all other names apart.
Space: TypeAlias = Literal["tag", "name", "macro"]
Key: TypeAlias = tuple[Space, str]

_Type = TypeVar("_Type", bound=CType)


def with_const(ctype: _Type, const: bool) -> _Type:
    return replace(ctype, const=True) if const and not ctype.const else ctype


def resolve(ctype: CType, declarations: Declarations) -> CType:
    """The type that a typedef stands for, const if any step on the way is."""
    while isinstance(ctype, Named):
        ctype = with_const(declarations.typedefs[ctype.name].type, ctype.const)
    return ctype


def record_of(ctype: CType, declarations: Declarations) -> Record | None:
    """The struct or union that a type is, if it is one and is defined."""
    resolved = resolve(ctype, declarations)
    if isinstance(resolved, Tagged) and resolved.keyword != "enum":
        return declarations.records.get(resolved.tag)
    return None


def size_and_align(ctype: CType, declarations: Declarations) -> tuple[int, int]:
    """In bytes; a flexible array takes none. GenerationError for a type that has no size."""
    match ctype:
        case Named(name):
            typedef = declarations.typedefs[name]
            size, align = size_and_align(typedef.type, declarations)
            return size, typedef.align or align
        case Primitive(name) if name != "void":
            return PRIMITIVE_SIZES[name], PRIMITIVE_SIZES[name]
        case Pointer():
            return POINTER_SIZE, POINTER_SIZE
        case Array(item, length):
            size, align = size_and_align(item, declarations)
            return size * (length or 0), align
        case Unsupported(_, size, align):
            return size, align
        case Tagged("enum", tag) if tag in declarations.enums:
            return size_and_align(declarations.enums[tag].base, declarations)
        case Tagged(keyword, tag):
            if tag not in declarations.records:
                raise Unreadable(f"{keyword} {tag} has no definition that could be read")
            return declarations.records[tag].size, declarations.records[tag].align
    raise Unreadable("void and functions have no size")


class Scope:
    def __init__(self, target: Target, *, wants_variables: bool = False) -> None:
        self.target = target
        self.wants_variables = wants_variables
        self.variables: dict[str, Variable] = {}
        self.typedefs: dict[str, Typedef] = {}
        self.records: dict[str, Record] = {}
        self.enums: dict[str, Enum] = {}
        self.functions: dict[str, Function] = {}
        self.constants: dict[str, Constant] = {}
        self.initializers: dict[str, tuple[int | float, ...]] = {}
        self.renames: dict[str, tuple[str, Line]] = {}
        self.redirections: dict[str, str] = {}  # from symbol to symbol
        self.skipped: dict[Key, Skipped] = {}
        # A live view of the above, for `resolve` and `size_and_align`.
        self.view = Declarations(self.typedefs, self.records, self.enums, {}, {}, {}, {})
        self.enumerators: dict[str, tuple[int, str]] = {}  # value and type
        self.overridden: set[str] = set()  # members whose names macros give other meanings
        self.depths: dict[Key, int] = {}  # how many levels each typedef and record is made of
        self.demands: dict[str, Demands] = {}  # by record, on Windows
        self.builtins = builtin_types(target)
        self.type_names = set(self.builtins)  # with the typedefs, skipped or not
        self.syntax = Syntax(self.type_names)
        self._tags: dict[str, str] = {}
        self._taken: dict[str, int] = {}  # how many types wanted each name

    def name_of_tag(self, tag: str) -> str:
        """The tag itself, unless an untagged type took that name first."""
        if tag not in self._tags:
            self._tags[tag] = self.new_type_name(tag)
        return self._tags[tag]

    def new_type_name(self, name: str) -> str:
        while name in self._taken:
            self._taken[name] += 1
            name = f"{name}_{self._taken[name]}"
        self._taken[name] = 1
        return name

    def skip(self, key: Key, reason: str, line: Line) -> None:
        skipped = Skipped(name=key[1], reason=reason, location=line.location, system=line.system)
        self.skipped.setdefault(key, skipped)

    def require(self, key: Key) -> None:
        if key in self.skipped:
            raise Unreadable(needs(self.skipped[key]))


def needs(cause: Skipped) -> str:
    """The reason for skipping what depends on `cause`. It names the first cause alone."""
    if cause.reason.startswith("it needs "):
        return cause.reason
    return f"it needs {cause.name}, which was skipped: {cause.reason}"
