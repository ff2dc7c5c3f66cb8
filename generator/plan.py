"""A bound module: what each call and each struct means. It holds no Python or C source.

A step has a class of the same name in the run time. Steps refer to one another by `name`, which is
the parameter's keyword.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from typing import ClassVar, Literal, TypeAlias

from .declarations import Declarations, Prototype, Tagged
from .diagnostics import Diagnostic
from .systems import System

# A constant; a parameter or field, with dots for a nested one; another function's answer; or a
# sign of the run time's sizes.py and its operands.
Size: TypeAlias = (
    "int | str | Ask | tuple[str, Size] | tuple[str, Size, Size] | tuple[str, Size, Size, Size]"
)
# Whether an output is also read after a failure, or only then.
Diagnosis: TypeAlias = Literal[False, True, "only"]
Form: TypeAlias = Literal[
    "integer", "bool", "real", "enum", "handle",
    "device", "address", "memory", "string", "wide", "image", "pointee",
    "struct", "array", "list", "chars", "text", "span", "by_reference",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class ValueType:
    form: Form
    number: str = ""  # what it is in a register, if it fits one: "U32"
    classes: tuple[str, ...] = ()  # its class, then the other kinds that a handle takes
    kind: str = ""  # handles of one kind are twins
    nullable: bool = False
    flags: bool = False
    strict: bool = False  # an enum that refuses the members of others
    letter: bool = False  # an integer that is also given as one character
    ones: int | None = None  # what an unsigned integer reads as when it is all ones
    derived: str | None = None  # the definition that picks a pointee's class
    members: tuple[str, ...] = ()  # of an enum: the only ones that are meant
    conversions: tuple[str, ...] | None = None  # of a format: those that its arguments need
    node: tuple[int, int, int] | None = None  # of a linked list: its size, and where its parts are
    # Of memory:
    space: str = ""
    writes: bool = False
    dense: bool = False
    any_order: bool = False  # so `dense` only bars gaps
    # Of arrays:
    item: ValueType | None = None
    length: int = 0  # or the characters that C may read of a string
    drop: int | None = None
    # Of a struct of a pointer and a size:
    counter: str = ""  # the size, as `number`
    size_first: bool = False

    @property
    def is_scalar(self) -> bool:
        return self.form in ("integer", "bool", "real", "enum", "handle")

    @property
    def is_byte(self) -> bool:
        return (self.form, self.number) == ("integer", "U8")

    @property
    def is_signed(self) -> bool:
        return self.number.startswith("I")

    def holds(self, number: int) -> bool:
        bits = int(self.number[1:])
        return not (number + (self.is_signed << bits - 1)) >> bits

    def or_null(self) -> ValueType:
        """The same, taking None."""
        return replace(self, nullable=True)


@dataclass(frozen=True)
class Flat:
    """A row of numbers that goes by value as a struct does: runs of a C type, and their lengths."""

    tag: str
    runs: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Reach:
    """A pointer inside a struct, whose memory is sized from outside that struct."""

    pointer: str
    writes: bool = False


@dataclass(frozen=True)
class Ask:
    """A size that another function gives."""

    function: str
    arguments: tuple[str | int, ...]
    item: int | None = None  # which of its outputs, if it has several


@dataclass(frozen=True)
class Placed:
    """The handle that says on which device, and whether on any stream, a call's work runs."""

    handle: str
    kind: str
    setter: str | None = None  # of its stream, where the call queues work
    device_of: str | None = None  # the function that tells; else it is noted when it is made


@dataclass(frozen=True)
class Option:
    type: ValueType | None  # None for a log
    length: int | None = None  # the key that is told the size of a log or an array
    out: bool = False


@dataclass(frozen=True)
class Settable:
    """What one member of an enum sets: a value, memory, a callback or, with no type, its data."""

    type: ValueType | Definition | None
    other: int | None = None  # the member for a callback's data or the reverse, or for a length
    size: int = 0  # the bytes that memory must hold
    told: ValueType | None = None  # the type of that length
    nullable: bool = False  # of a callback


@dataclass(frozen=True)
class Table:
    """What a `void *` is for each member of an enum."""

    enum: ValueType
    entries: tuple[tuple[int, ValueType | Option | Settable], ...]
    of_options: bool


@dataclass(frozen=True)
class Derived:
    """The structs that start with `base`, by its first field: each from some library version on."""

    base: str
    entries: tuple[tuple[int, tuple[tuple[int, str], ...]], ...]


# A callback's arguments that are no plain values. They refer to one another by position.


@dataclass(frozen=True)
class Answer:
    """A pointer to a value that the callable returns."""

    type: ValueType


@dataclass(frozen=True)
class Lent:
    """The same for a buffer, which is held until it is given back."""

    type: ValueType
    size: int  # the LentSize
    align: int = 1


@dataclass(frozen=True)
class LentSpan:
    """A Lent whose pointer and size are one struct."""

    type: ValueType
    align: int = 1


@dataclass(frozen=True)
class LentSize:
    type: ValueType


@dataclass(frozen=True)
class GivenBack:
    span: ValueType | None = None  # the struct that has the address


@dataclass(frozen=True)
class Picked:
    """A pointer to the value that the argument `by` picks."""

    by: int
    table: Definition


@dataclass(frozen=True)
class Buffer:
    """Memory that the callable gets a copy of. Its size names other arguments by position."""

    size: Size
    writes: bool = False


CallbackArgument: TypeAlias = (
    ValueType | Buffer | Answer | Lent | LentSpan | LentSize | GivenBack | Picked
)


@dataclass(frozen=True)
class CallbackType:
    arguments: tuple[CallbackArgument | None, ...]  # None for the user data
    result: ValueType | None
    on_error: int


@dataclass(frozen=True)
class DTypes:
    """For each value of a data-type argument, or for 0: its dtype, and those that stand for it."""

    entries: tuple[tuple[int, tuple[str, ...]], ...]


@dataclass(frozen=True)
class TypedConstant:
    type: ValueType
    value: int | float | str


@dataclass(frozen=True)
class Definition:
    """A name for something that the package makes once. Those with an underscore are private."""

    name: str
    value: Table | CallbackType | DTypes | Derived | TypedConstant


class Phase(IntEnum):
    """When a step does a part of its work. Within a phase, steps go in the parameters' order."""

    CONVERT = auto()  # needs only its own argument
    DEPEND = auto()  # needs another argument converted
    DERIVE = auto()  # counts that come from other arguments
    VALIDATE = auto()  # numbers that sizes are about to be computed from
    CHECK = auto()
    SIZE = auto()  # room for outputs
    ALLOCATE = auto()
    TELL = auto()  # parameters that give C that room


# The steps: one for each of C's parameters.


@dataclass(frozen=True)
class Step:
    name: str


@dataclass(frozen=True)
class Scalar(Step):
    type: ValueType
    blocks: tuple[int, ...] = ()  # values for which a function that keeps the GIL must not


@dataclass(frozen=True)
class Constant(Step):
    type: ValueType
    value: int


@dataclass(frozen=True)
class Pointer(Step):
    """Memory, a string or an image."""

    type: ValueType
    size: Size | None = None
    direction: str | None = None  # the parameter that says in which of `spaces` it must be
    spaces: tuple[tuple[int, str], ...] = ()
    narrow: ValueType | None = None  # a legacy address of under 64 bits


@dataclass(frozen=True)
class TypedArray(Step):
    """Memory with a dtype."""

    type: ValueType
    dtypes: Definition
    by: Size = 0  # the key in `dtypes`
    axes: tuple[tuple[Size, Size], ...] | None = None  # the count and the stride of each, in items
    takes_views: bool = False
    in_bytes: bool = False  # whether `axes` count those instead
    placed: Placed | None = None


@dataclass(frozen=True)
class TypedScalar(Step):
    """A pointer to a number, or a few, on the host or the device. It writes if `type` does."""

    type: ValueType
    dtypes: Definition
    by: Size = 0
    on_device: Size = 0
    items: Size = 1
    reads: bool = True
    placed: Placed | None = None


@dataclass(frozen=True)
class ByteCount(Step):
    type: ValueType
    of: tuple[str, ...]


@dataclass(frozen=True)
class In(Step):
    """A pointer to one value. With `writes`, its new value is returned."""

    type: ValueType
    nullable: bool = False
    writes: bool = False
    diagnostic: Diagnosis = False


@dataclass(frozen=True)
class Out(Step):
    type: ValueType
    diagnostic: Diagnosis = False


@dataclass(frozen=True)
class StructIn(Step):
    type: ValueType
    nullable: bool = False
    writes: bool = False
    versions: tuple[ValueType, ...] = ()  # other structs that C takes there


@dataclass(frozen=True)
class StructOut(Step):
    type: ValueType
    diagnostic: Diagnosis = False
    versions: tuple[ValueType, ...] = ()  # as for StructIn; the caller may then give the class


# What a call does with a struct that goes by reference. Only one that "borrows" it, and those
# that give it to C, take one that C does not have. One that "closes" it has a last callback.
Use: TypeAlias = Literal["reads", "changes", "borrows", "keeps", "makes", "closes", "releases"]


@dataclass(frozen=True)
class StructByReference(Step):
    type: ValueType
    use: Use
    nullable: bool = False


@dataclass(frozen=True)
class HeldCallback(Step):
    """One in a slot of a struct by reference. With no slot, C has the struct until it fires."""

    type: Definition
    holder: str
    slot: str | None
    data: str | None = None
    nullable: bool = False


@dataclass(frozen=True)
class Cursor(Step):
    """A pointer that each call moves to the next struct in the memory `over`."""

    type: ValueType
    over: str
    size: str
    until: tuple[int, ...]
    diagnostic: ClassVar[Diagnosis] = True  # so that a bad struct loses none before it


@dataclass(frozen=True)
class ByValue(Step):
    type: ValueType
    flat: Flat
    reach: Reach | None = None
    size: Size | None = None
    dtype: str | None = None  # of the number that the struct is


@dataclass(frozen=True)
class ArrayIn(Step):
    type: ValueType  # of an item
    nullable: bool = False
    writes: bool = False
    length: Size | None = None
    sizes: str | None = None  # the parallel array of the items' byte counts
    returned: bool = False  # C changes the items, and their new values are an output


@dataclass(frozen=True)
class Length(Step):
    type: ValueType
    of: tuple[str, ...]


@dataclass(frozen=True)
class Count(Step):
    """A pointer that tells C the room in some outputs, and through which C says what it needs."""

    type: ValueType
    room: Size = 0
    spare: bool = False  # one more item than C asks for, which shows a list that grew
    explicit: bool = False  # the caller gives the room


@dataclass(frozen=True)
class Used(Step):
    """A pointer through which C says how many items of some outputs it has filled."""

    type: ValueType


@dataclass(frozen=True)
class Room(Step):
    """Tells C, by value, the room in an output."""

    type: ValueType
    room: Size


@dataclass(frozen=True)
class ArrayOut(Step):
    type: ValueType  # of an item, or the one struct
    gives: Literal["list", "text", "bytes", "struct", "one"]  # "one" is a list only if it must be
    room: Size = 0
    count: str | None = None  # the Count that sizes it, in place of `room`
    owned: bool = False
    drop: int | None = None
    diagnostic: Diagnosis = False
    used: str | None = None


@dataclass(frozen=True)
class ValueIn(Step):
    by: str
    table: Definition
    union: ValueType | None = None
    direct: tuple[int, ...] = ()  # the members whose value goes in as the pointer itself


@dataclass(frozen=True)
class Setting(Step):
    """The one argument after the dots. The handle `key` holds it until it is replaced."""

    by: str
    table: Definition
    kind: str = "forever"
    key: str | None = None


@dataclass(frozen=True)
class ValueOut(Step):
    by: str
    table: Definition
    room: int


@dataclass(frozen=True)
class ValuesOut(Step):
    by: str
    table: Definition


@dataclass(frozen=True)
class ItemsIn(Step):
    """An array whose items' type an enum chooses."""

    by: str
    table: Definition
    length: Size | None = None


@dataclass(frozen=True)
class ItemsOut(Step):
    by: str
    table: Definition
    room: Size
    used: str | None = None
    prefilled: bool = False  # the caller may give the items that C starts from


@dataclass(frozen=True)
class Options(Step):
    type: ValueType  # of a key
    table: Definition


@dataclass(frozen=True)
class Told(Step):
    """Tells C something about the step `of`."""

    of: str
    what: Literal["size", "sizes", "count", "values"]
    type: ValueType | None = None
    by_pointer: bool = False


@dataclass(frozen=True)
class Callback(Step):
    type: Definition
    data: str | None = None
    nullable: bool = False
    locks: bool = False  # whether C may call it under a lock that other functions take


@dataclass(frozen=True)
class UserData(Step):
    pass


@dataclass(frozen=True)
class KernelParams(Step):
    kernel: str | None = None  # None where that is no handle, and so cannot be asked about
    extra: str | None = None


@dataclass(frozen=True)
class LaunchExtra(Step):
    pass


# What a call keeps alive, or lets go. Things are kept under a kind of handle and a value.


@dataclass(frozen=True)
class Keep:
    name: str
    kind: str = "forever"
    key: str | None = None  # a parameter, or with a dot a struct's field
    callbacks: bool = False  # only the callables in a struct


@dataclass(frozen=True)
class KeepUntilFired:
    name: str


@dataclass(frozen=True)
class Release:
    kind: str
    key: str


@dataclass(frozen=True)
class Update:
    kind: str
    key: str


@dataclass(frozen=True)
class UnloadsKernels:
    pass


@dataclass(frozen=True)
class Hold:
    """As Keep, but in a slot, which a later call can fill with another thing."""

    name: str
    kind: str
    key: str
    slot: str  # its name, or that of the parameter whose value it is
    by_value: bool = False
    counted: bool = False  # it goes over what the slot has, and each Drop takes one off


@dataclass(frozen=True)
class InSlot:
    """Checks what a descriptor holds in one slot, as if it were the argument `array`."""

    kind: str
    key: str
    slot: int | str
    array: TypedArray


@dataclass(frozen=True)
class Drop:
    kind: str
    key: str
    slot: str  # the parameter whose value it is


@dataclass(frozen=True)
class Place:
    """Notes where a handle works: on the current device, or on the host."""

    kind: str
    key: str
    on_host: bool = False
    is_new: bool = True


@dataclass(frozen=True)
class SetStream:
    kind: str
    key: str


@dataclass(frozen=True)
class Operands:
    """Checks the arrays that some descriptors hold as if the call were given them."""

    placed: Placed
    descriptors: tuple[tuple[str, str], ...]  # each one's name and kind


@dataclass(frozen=True)
class Group:
    """Between its start and its end, the calls on a kind of handle are only noted."""

    kind: str
    starts: bool


@dataclass(frozen=True)
class Defer:
    """Holds memory for as long as the call's work may not have been queued."""

    kind: str
    key: str
    names: tuple[str, ...]


@dataclass(frozen=True)
class Late:
    """An output that C writes only when it does the call's work."""

    name: str
    kind: str
    key: str
    progress: str | None = None  # the function that gives the status of that work


@dataclass(frozen=True)
class Free:
    """Frees an output, or the result, once it has been copied."""

    name: str | None
    symbol: str
    always: bool = False  # it is read after a failure too
    by: str | None = None  # only if this parameter is one of `members`
    members: tuple[int, ...] = ()


@dataclass(frozen=True)
class Duplicate:
    """The result is a handle that also keeps whatever the handle `key` does."""

    kind: str
    key: str


Lifetime: TypeAlias = (
    Keep | KeepUntilFired | Release | Update | UnloadsKernels | Free | Duplicate
    | Hold | Drop | Place | SetStream | Operands | InSlot | Group | Defer | Late
)  # fmt: skip


@dataclass(frozen=True)
class Raises:
    """A status, which is raised if it is a failure. With `unless`, a bool is returned."""

    type: ValueType
    unless: int | None = None
    returned: bool = False  # to tell several successes apart
    flat: Flat | None = None  # of the struct that the status is a field of


@dataclass(frozen=True)
class Returns:
    type: ValueType
    flat: Flat | None = None
    length: Size | None = None  # of the bytes that it points to, which are returned instead


@dataclass(frozen=True)
class Nonnegative:
    """A number that is returned, unless it is negative: then it is a status, or `errno` has one."""

    type: ValueType
    negated: bool = False
    errno: int | None = None


@dataclass(frozen=True)
class Predicate:
    """The library's function that tells a failure, and the width of its answer."""

    symbol: str
    bits: int


@dataclass(frozen=True)
class Judged:
    """A result that is returned unless it means a failure."""

    type: ValueType
    failure: str | int | Predicate  # "null", "negative", "nonzero", or the one value
    errno: bool = False
    is_status: bool = False  # so the library's convention words the failure
    describe: str | None = None  # else this symbol may
    returned: bool = True
    length: Size | None = None  # as for Returns


Result: TypeAlias = Raises | Returns | Nonnegative | Judged | None


@dataclass(frozen=True)
class Argument:
    name: str
    nullable: bool = False
    optional: bool = False  # defaults to None


@dataclass(frozen=True, kw_only=True)
class Plan:
    arguments: tuple[Argument, ...]
    steps: tuple[Step, ...]
    result: Result
    naturals: tuple[str, ...]  # parameters that sizes are made of, and that could be negative
    divisors: tuple[str, ...]
    lifetimes: tuple[Lifetime, ...]
    holds_gil: bool
    remarks: tuple[str, ...]  # for the docstring
    named: int | None = None  # of a variadic function: how many steps come before the dots

    @property
    def outputs(self) -> tuple[Step, ...]:
        """The steps whose values are returned, after the result's."""
        return tuple(step for step in self._giving() if getattr(step, "diagnostic", 0) != "only")

    @property
    def diagnostics(self) -> tuple[Step, ...]:
        """The steps whose values go with a failure."""
        giving = self._giving() if isinstance(self.result, Raises | Judged) else ()
        return tuple(step for step in giving if getattr(step, "diagnostic", False))

    def _giving(self) -> list[Step]:
        def gives(step: Step) -> bool:
            match step:
                case In(writes=writes) | TypedScalar(type=ValueType(writes=writes)):
                    return writes
                case ArrayIn(returned=returned):
                    return returned
                case StructByReference(use=use):
                    return use == "makes"
            kinds = Out | StructOut | ArrayOut | ValueOut | ValuesOut | ItemsOut | Cursor
            return isinstance(step, kinds)

        return list(filter(gives, self.steps))


@dataclass(frozen=True, kw_only=True)
class Function:
    """One variant."""

    name: str  # exact: `name_v2`
    aliases: tuple[str, ...]  # the bare names that mean it
    symbols: tuple[str, ...]  # its own, then those to fall back to
    per_thread_symbols: tuple[str, ...]  # empty where `per_thread` calls the same
    declared_name: str
    prototype: Prototype
    raw_prototype: Prototype  # with stand-ins for the structs that cffi cannot pass
    since: str | None
    deprecated: bool
    docs: str | None
    topic: str
    plan: Plan | None  # None if it is in `raw` alone


@dataclass(frozen=True, kw_only=True)
class HandleClass:
    name: str
    kind: str
    base: str  # as ValueType.number
    stream: bool
    event: bool


@dataclass(frozen=True, kw_only=True)
class EnumClass:
    name: str
    base: str
    flags: bool
    members: tuple[tuple[str, int], ...]


FieldRole: TypeAlias = Literal[
    "Field", "BitField", "BoundedField", "LengthField", "TagField", "TailField", "NewerField",
    "VersionedField", "SpanField", "ClosureField",
    "MemoryField", "ReachField", "ValueField", "ArrayField", "OwnedArrayField", "OutArrayField",
    "CallbackField", "UserDataField", "KernelArgsField", "LaunchExtraField",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class StructField:
    name: str
    offset: int
    role: FieldRole
    type: ValueType | Definition | None  # of the field, or of the items that it points to
    options: Mapping[str, object]  # numbers, sizes, and the names of other fields


@dataclass(frozen=True, kw_only=True)
class Referred:
    """Of a struct that goes by reference. Its fields are named as its class has them."""

    kind: str
    base: str | None
    first_member: str | None  # that is the base; or else the base's fields are among its own
    data: str | None
    writable: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class StructClass:
    name: str
    size: int
    align: int
    fields: tuple[StructField, ...]
    referred: Referred | None = None


@dataclass(frozen=True, kw_only=True)
class Variable:
    name: str
    symbol: str
    const: bool
    field: StructField  # what it would be as a struct's only one


@dataclass(frozen=True, kw_only=True)
class Status:
    success: int
    error: str
    cuda: bool
    enum: str | None
    describe: str | None
    describe_by_pointer: bool
    clear: str | None
    too_small: tuple[int, ...]
    further_successes: tuple[int, ...]
    detail: str | None
    detail_fills: bool  # whether it writes to a buffer
    struct: str | None  # the class that has the status as its `field`
    field: str | None

    @property
    def successes(self) -> tuple[int, ...]:
        return self.success, *self.further_successes


@dataclass(frozen=True)
class RuleMatch:
    rule: str
    function: str
    parameter: str  # as C declares it
    holds: bool  # or else an entry, or a rule of the extending spec, has overruled it


@dataclass(frozen=True, kw_only=True)
class Module:
    name: str
    library: str  # the name without the major version
    system: System
    sonames: tuple[str, ...]
    release: str | None
    status: Status | None
    keeps_errno: bool
    version: str | None  # the symbol that writes the library's version
    needs: Mapping[str, int | str]  # by symbol: the version, or another symbol, that it counts from
    functions: tuple[Function, ...]
    variables: tuple[Variable, ...]
    handles: tuple[HandleClass, ...]
    enums: tuple[EnumClass, ...]
    structs: tuple[StructClass, ...]
    constants: Mapping[str, int | float | str]
    overridden: tuple[str, ...]  # members that only their enum offers, since macros have the names
    definitions: tuple[Definition, ...]
    shared: Mapping[str, str]  # the classes that are another module's, and that module
    strict_enums: bool
    type_aliases: Mapping[str, str]  # to a class of the package
    builtin_aliases: Mapping[str, ValueType]  # to a number, or to the shared device pointer class
    flat_structs: tuple[Flat, ...]
    c_types: Declarations  # those that the functions and the selection need
    opaque_tags: tuple[Tagged, ...]  # the structs among them that are never defined
    rule_matches: tuple[RuleMatch, ...]
    notes: tuple[Diagnostic, ...]
    absent: tuple[Diagnostic, ...]  # what a spec for many releases or systems names in vain
