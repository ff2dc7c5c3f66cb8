"""Structs and unions: classes over aligned bytes that the instance owns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from .._lazy import import_module
from .backends import BeyondCore, chosen_core
from .codecs import Codec, Reference, wrong_type
from .free_threading import view_of
from .storage import LIVE, Block, Placed

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    from .sizes import Place

S = TypeVar("S", bound="Struct")

_pointer_codecs: dict[tuple[str, int], list[Codec[Any]]] = {}


class Member:
    """What a struct, and a walk through it, ask of a field. fields.py has the kinds.

    The core does the work of each `form` itself, from the field's `facts`, and hands the field
    whatever is unusual or wrong.
    """

    form = "plain"
    name: str
    where: str
    offset: int
    size: int
    codec: Codec[Any]
    active: bool  # whether it needs work when the struct is passed, or contains one that does
    is_tail = False
    overlaps = False

    if TYPE_CHECKING:

        def __set_name__(self, owner: type, name: str) -> None: ...
        def __set__(self, struct: Struct, value: Any) -> None: ...
        def at(self, struct: Struct) -> int: ...
        def raw(self, struct: Struct) -> int: ...
        def store(self, struct: Struct, value: int) -> None: ...
        def show(self, struct: Struct) -> str: ...
        def is_zero(self, struct: Struct) -> bool: ...
        def points(self, struct: Struct) -> bool: ...
        def fill_default(self, struct: Struct) -> None: ...
        def children(self, struct: Struct) -> Iterable[Struct]: ...
        def is_left_foreign(self, struct: Struct) -> bool: ...
        def is_punned(self, struct: Struct) -> bool: ...
        @cached_property
        def significant_bits(self) -> int: ...

    def shares_bytes(self, other: Member) -> bool:
        ends = min(self.offset + self.size, other.offset + other.size)
        return other is not self and max(self.offset, other.offset) < ends

    def reach(self, value: Any) -> int:
        """How long the struct must be for this field to hold `value`."""
        return self.offset + self.size

    def facts(self, cls: type[Struct]) -> tuple[int, ...]:
        return ()

    def chooses(self, struct: Struct) -> tuple[str, ...]:
        return ()

    def verify(self, struct: Struct, where: str, certain: bool) -> None:
        pass

    def adopt(self, struct: Struct) -> None:
        pass

    def grow(self, struct: Struct) -> bool:
        return False


class Struct(Placed):
    __slots__ = ()
    _size_: ClassVar[int]
    _align_: ClassVar[int]
    _fields_: ClassVar[Mapping[str, Member]]
    _codec_: ClassVar[StructCodec[Any]]
    _defaults_: ClassVar[bytes | None]
    _tail_: ClassVar[str | None]
    _active_: ClassVar[tuple[Member, ...]]

    if not TYPE_CHECKING:
        # Read-only: every struct has these same slots, so Python would allow a change of class.
        __class__ = property(type)

    def __init_subclass__(cls) -> None:
        # One that overrode a field, or had two layouts, would pass checks that its bytes fail.
        if base := next((base for base in cls.__mro__[1:] if "_size_" in vars(base)), None):
            raise TypeError(f"{base.__name__} is a C struct, and cannot be subclassed")

    def __init__(self, /, **fields: Any) -> None:
        if hasattr(self, "_address"):
            raise TypeError(f"a {type(self).__name__} is initialised once: C may have its address")
        nbytes = self._size_
        if self._tail_ is not None and self._tail_ in fields:
            nbytes = max(nbytes, self._fields_[self._tail_].reach(fields[self._tail_]))
        self._place(Block(nbytes, self._align_), 0, nbytes)
        if self._defaults_ is not None:
            self._block.view[: self._size_] = self._defaults_
        for name, value in fields.items():
            if name not in self._fields_:
                raise AttributeError(f"{type(self).__name__} has no field {name!r}", name=name)
            self._fields_[name].__set__(self, value)

    @classmethod
    def _at(cls, block: Block, offset: int, nbytes: int | None = None) -> Self:
        return cls.__new__(cls)._place(block, offset, cls._size_ if nbytes is None else nbytes)

    def _view(self) -> memoryview:
        return self._block.view[self._offset : self._offset + self._nbytes]

    @classmethod
    def from_bytes(cls, data: ReadableBuffer) -> Self:
        """A copy of these bytes. Any pointer in them is a bare address."""
        raw = bytes(view_of(data))
        if len(raw) < cls._size_ or (len(raw) > cls._size_ and cls._tail_ is None):
            raise ValueError(f"{cls.__name__} is {cls._size_} bytes long; got {len(raw)}")
        block = Block(len(raw), cls._align_)
        block.view[:] = raw
        block.foreign = True
        return cls._at(block, 0, len(raw))

    def __bytes__(self) -> bytes:
        return bytes(self._view())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Struct) or not self._codec_.takes(other):
            return NotImplemented
        ours, theirs = self._view(), other._view()
        if len(ours) != len(theirs):
            return False
        # C leaves anything in padding.
        differing = int.from_bytes(ours, "little") ^ int.from_bytes(theirs, "little")
        return not differing & significant_bits(type(self))

    def __repr__(self) -> str:
        shown = (f"{n}={f.show(self)}" for n, f in self._fields_.items() if not f.is_zero(self))
        return f"{type(self).__name__}({', '.join(shown)})"

    def __copy__(self) -> Self:
        block = Block(self._nbytes, self._align_)
        block.copy(0, self._block, self._offset, self._nbytes)
        made = self._at(block, 0, self._nbytes)
        if self._block in LIVE:
            adopt(made)
        return made

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        made: Self = import_module("cuweld._runtime.copying").deep_copy(self, memo)
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        for name, field in self._fields_.items():
            if field.points(self):
                raise TypeError(
                    f"cannot pickle {type(self).__name__}: {name} holds a pointer or a handle, "
                    "which means nothing in another process"
                )
        return type(self).from_bytes, (bytes(self),)


class StructCodec(Codec[S]):
    form = "struct"

    def __init__(self, cls: type[S]) -> None:
        self.cls = cls
        self.size = cls._size_
        self.align = cls._align_

    def check(self, value: object, where: str) -> S:
        """A twin is given as a view of its bytes, of this class."""
        if type(value) is self.cls and hasattr(value, "_address"):
            return value
        if not (
            isinstance(value, Struct) and self.is_namesake(value) and hasattr(value, "_address")
        ):
            raise wrong_type(where, self.cls.__name__, value)
        if differs := self._difference(value):
            ours, theirs = (f"{c.__module__}.{c.__name__}" for c in (self.cls, type(value)))
            raise TypeError(f"{where}: expected {ours}, got {theirs}, and {differs}")
        return self.cls._at(value._block, value._offset, value._nbytes)

    def is_namesake(self, value: object) -> bool:
        """Whether it is this struct, in whichever package."""
        return isinstance(value, Struct) and type(value).__name__ == self.cls.__name__

    def takes(self, value: object) -> bool:
        return type(value) is self.cls or (self.is_namesake(value) and not self._difference(value))

    def _difference(self, value: object) -> str | None:
        from .twins import difference

        classes: tuple[Any, Any] = self.cls, type(value)
        return difference(*classes)

    def from_padded(self, data: bytes) -> S:
        return self.cls.from_bytes(data.ljust(self.size, b"\0"))

    def member_at(self, path: str) -> tuple[int, Member]:
        """A nested field, and its offset in this struct."""
        name, _, rest = path.partition(".")
        member = self.cls._fields_[name]
        if not rest:
            return member.offset, member
        assert isinstance(member.codec, StructCodec)
        offset, inner = member.codec.member_at(rest)
        return member.offset + offset, inner

    def place_of(self, path: str) -> Place:
        offset, member = self.member_at(path)
        if member.form == "bits":
            raise BeyondCore
        return offset, getattr(member.codec, "signed_size", 8)

    def read(self, block: Block, offset: int) -> S:
        return self.cls._at(block, offset)

    def write(self, block: Block, offset: int, value: Any, where: str) -> None:
        struct = self.check(value, where)
        block.copy(offset, struct._block, struct._offset, self.size)

    def adopt(self, block: Block, offset: int) -> None:
        adopt(self.read(block, offset))

    def grow(self, block: Block, offset: int) -> bool:
        return grow(self.read(block, offset))

    def points(self, block: Block, offset: int) -> bool:
        struct = self.read(block, offset)
        return any(field.points(struct) for field in self.cls._fields_.values())


def significant_bits(cls: type[Struct]) -> int:
    """A mask of the struct's bytes, as a little-endian integer, that leaves out its padding."""
    mask = 0
    for field in cls._fields_.values():
        mask |= field.significant_bits << 8 * field.offset
    return mask


def walk(
    root: Struct, visit: Callable[[Block], None] | None = None
) -> Iterator[tuple[Struct, Member, bool]]:
    """Each active field in or behind a struct, and whether it is certainly in use.

    A union's member is certain only where a tag chose it: `chosen` is the path that it gave.
    The other members are then left out, since their pointers would be the chosen one's.
    `visit` is given each struct's block before that is read.
    """
    seen = set()
    pending: list[tuple[Struct, bool, tuple[str, ...]]] = [(root, True, ())]
    while pending:
        struct, certain, chosen = pending.pop()
        if (place := (type(struct), struct._address)) in seen:  # pointers may form a ring
            continue
        seen.add(place)
        if visit is not None and struct._active_:
            visit(struct._block)
        for field in struct._active_:
            chosen = field.chooses(struct) or chosen
        member = struct._fields_.get(chosen[0]) if chosen else None
        for field in struct._active_:
            if member is not None and field.shares_bytes(member):
                continue
            picked = field is member
            sure = certain and (picked or not field.overlaps)
            yield struct, field, sure
            pending += [
                (child, sure, chosen[1:] if picked else ()) for child in field.children(struct)
            ]


def verify(struct: Struct, where: str = "") -> None:
    """Before C reads it: raise if its sizes, lengths or kernel arguments do not fit."""
    for holder, field, certain in walk(struct):
        if certain and field.is_punned(holder):
            raise ValueError(f"{where}: {field.where}: was written through another union member")
        field.verify(holder, f"{where}: {field.where}", certain)


def adopt(struct: Struct) -> None:
    """After C wrote it: copy what it points to in the library's memory."""
    for holder, field, certain in walk(struct):
        if certain:
            field.adopt(holder)
        if field.is_left_foreign(holder):
            holder._block.foreign = True


def grow(struct: Struct) -> bool:
    """Make the room that C asked for in the struct's arrays. True if the call must be repeated."""
    if grew := any([field.grow(holder) for holder, field, certain in walk(struct) if certain]):
        verify(struct)  # which tells C the room of the other arrays again
    return grew


def define_struct(
    module: str, name: str, size: int, align: int, fields: Mapping[str, Member]
) -> type[Struct]:
    core = chosen_core()
    cls: type[Struct] = (
        core.struct_class(Struct) if core else type(name, (Struct,), {"__slots__": ()})
    )
    cls.__name__ = cls.__qualname__ = name
    cls.__module__, cls._size_, cls._align_ = module, size, align
    for keyword, field in fields.items():
        field.__set_name__(cls, keyword)
        if isinstance(field.codec.innermost, Reference):
            field.codec = _shared_codec(field)
        setattr(cls, keyword, field)
    cls._fields_ = fields
    cls._codec_ = StructCodec(cls)
    cls._active_ = tuple(field for field in fields.values() if field.active)
    cls._tail_ = next((field.name for field in fields.values() if field.is_tail), None)
    for field in cls._active_:
        field.overlaps = any(field.shares_bytes(other) for other in fields.values())
    blank = cls._at(Block(size, align), 0)
    for field in fields.values():
        field.fill_default(blank)
    cls._defaults_ = bytes(blank) if any(blank._view()) else None
    if core is not None:
        core.lay_out(cls, [_for_core(cls, field) for field in fields.values()])
    return cls


def _shared_codec(field: Member) -> Codec[Any]:
    """A pointer's codec marks which union member set it, so the fields of twins must have one."""
    known = _pointer_codecs.setdefault((field.where, field.offset), [])
    known.append(field.codec)
    if known[0] is field.codec:
        return field.codec
    from .twins import are_alike

    return next((codec for codec in known if are_alike(codec, field.codec)), field.codec)


def _for_core(cls: type[Struct], field: Member) -> tuple[Member, str, tuple[int, ...]]:
    try:
        return field, field.form, field.facts(cls)
    except BeyondCore:
        return field, "other", ()


def fresh_items(codec: Codec[Any], count: int, least: int = 0) -> Block:
    """Room for C to fill, of at least so many bytes, with each struct's version fields set."""
    block = Block(max(count * codec.size, least), max(codec.align, 16))
    if isinstance(item := codec.innermost, StructCodec) and item.cls._defaults_ is not None:
        block.store(0, item.cls._defaults_ * (count * codec.size // item.size))
    return block
