"""What a header declares: the parser's output and the binder's input."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from .diagnostics import Location
from .systems import System

# Each of these types is aligned to its size. Windows' `long` goes by a name of its own.
PRIMITIVE_SIZES = {
    "_Bool": 1,
    "char": 1,
    "signed char": 1,
    "unsigned char": 1,
    "short": 2,
    "unsigned short": 2,
    "int": 4,
    "unsigned int": 4,
    "long32": 4,
    "unsigned long32": 4,
    "long": 8,
    "unsigned long": 8,
    "long long": 8,
    "unsigned long long": 8,
    "float": 4,
    "double": 8,
}
POINTER_SIZE = 8


@dataclass(frozen=True)
class Primitive:
    name: str  # "void", or a key of PRIMITIVE_SIZES
    const: bool = False


def primitive_of(name: str, system: System) -> Primitive:
    """The type that C spells so there."""
    is_narrow = system is System.WINDOWS and name in ("long", "unsigned long")
    return Primitive(f"{name}32" if is_narrow else name)


@dataclass(frozen=True)
class Named:
    """A use of a typedef."""

    name: str
    const: bool = False


@dataclass(frozen=True)
class Tagged:
    """A use of a struct, union or enum. A struct with no Record is opaque."""

    keyword: Literal["struct", "union", "enum"]
    tag: str
    const: bool = False


@dataclass(frozen=True)
class Pointer:
    target: CType
    const: bool = False


@dataclass(frozen=True)
class Array:
    item: CType
    length: int | None  # None for a flexible tail
    const: bool = False


@dataclass(frozen=True)
class Parameter:
    name: str  # `arg0`, `arg1`, ... where the header gives none
    type: CType  # arrays and functions have decayed to pointers
    # An array's length, if it is above 1: a number, or an expression of earlier parameters.
    bound: int | str | None = field(default=None, compare=False)
    is_array: bool = field(default=False, compare=False)  # as it is written, with or without one


@dataclass(frozen=True)
class Prototype:
    result: CType
    parameters: tuple[Parameter, ...]
    variadic: bool = False
    const: bool = False


@dataclass(frozen=True)
class Unsupported:
    """A type that takes up room but has no Python form, such as `long double`."""

    spelling: str
    size: int
    align: int
    const: bool = False


CType: TypeAlias = Primitive | Named | Tagged | Pointer | Array | Prototype | Unsupported


@dataclass(frozen=True, kw_only=True)
class Declaration:
    name: str
    location: Location = field(compare=False)
    # From libc or the compiler, and not a header that was asked for. No pattern selects these.
    system: bool = False


@dataclass(frozen=True, kw_only=True)
class Typedef(Declaration):
    type: CType
    align: int | None = None  # from an `aligned` attribute; it replaces the type's own alignment


@dataclass(frozen=True)
class Field:
    name: str | None  # None for an anonymous struct or union; unnamed bit-fields are left out
    type: CType
    offset: int  # in bytes; for a bit-field, of the byte that holds its first bit
    bits: tuple[int, int] | None = None  # a bit-field's first bit in that byte (0-7), and width


@dataclass(frozen=True, kw_only=True)
class Record(Declaration):
    """A struct or union, laid out as the C compiler lays it out.

    `name` is the tag. A type with no tag takes the name of its first typedef, or `<parent>_<field>`
    (`<parent>_anon<n>` for the parent's nth anonymous member), so a name is the same whichever
    macros were defined.
    """

    keyword: Literal["struct", "union"]
    tagged: bool  # whether C can spell it as `struct <name>`
    fields: tuple[Field, ...]
    size: int
    align: int
    has_unnamed_bits: bool = False


@dataclass(frozen=True, kw_only=True)
class Enum(Declaration):
    """Named as a Record is; one with neither tag nor typedef is `<first member>_enum`."""

    tagged: bool
    members: tuple[tuple[str, int], ...]
    base: Primitive  # the integer type that the compiler gives it


@dataclass(frozen=True, kw_only=True)
class Function(Declaration):
    prototype: Prototype
    # What a call links to: the name, its asm label, or the function to which an inline body
    # passes all its arguments unchanged. None for any other inline or static function.
    # `name@version` is that version of it.
    symbol: str | None
    deprecated: bool = False


@dataclass(frozen=True, kw_only=True)
class Variable(Declaration):
    type: CType
    symbol: str  # as a function's


@dataclass(frozen=True, kw_only=True)
class Constant(Declaration):
    """An object-like macro that expands to a constant."""

    value: int | float | str
    cast: CType | None = None  # the pointer type, for one such as `((handle_t)0x1)`
    member: str | None = None  # the enum member, for one that is just another name for it


@dataclass(frozen=True, kw_only=True)
class Skipped(Declaration):
    """A declaration or macro that could not be read."""

    reason: str


@dataclass(frozen=True)
class Declarations:
    """One reading of some headers. Each mapping is by name, in the headers' order."""

    typedefs: Mapping[str, Typedef]
    records: Mapping[str, Record]
    enums: Mapping[str, Enum]
    functions: Mapping[str, Function]
    constants: Mapping[str, Constant]
    renames: Mapping[str, str]  # macros that expand, in full, to a function's or typedef's name
    skipped: Mapping[str, Skipped]
    # Macros that expand to numbers between braces.
    initializers: Mapping[str, tuple[int | float, ...]] = field(default_factory=dict)
    variables: Mapping[str, Variable] = field(default_factory=dict)
    overridden: frozenset[str] = frozenset()  # enum members whose names macros give other meanings
    system: System = System.LINUX
    unsigned_char: bool = False  # whether plain char has no sign, as on aarch64
