"""The arguments after a function's dots, and the settings that C keeps of them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from . import holdings
from .addresses import ffi
from .callbacks import Callback, CallbackType, c_data
from .codecs import U64, CodecOf, Integer, Reference, Scalar, codec_of, wrong_type
from .memory import check_extent
from .storage import Held
from .text import String
from .values import Table

NONNEGATIVE = range(2**63)

# Windows has a `long` of 32 bits, and neither `%m` nor the flag that groups thousands.
_PLAIN, _FLAGS, _NARROW, _WIDE = (
    ("%", "-+ #0", "h{0,2}|l|I32", "ll|I64|[jztI]")
    if os.name == "nt"
    else ("%m", "-+ #0'", "h{0,2}", "ll?|[jzt]")
)
_SHOWN = {"ld": "lld"} if os.name == "nt" else {}
_CONVERSION = re.compile(
    rf"%(?:[{_PLAIN}]|[{_FLAGS}]*(\*|[0-9]*)(?:\.(\*|[0-9]*))?"
    rf"(?:(?P<d>(?:{_NARROW})[diouxX]|c)|(?P<ld>(?:{_WIDE})[diouxX])"
    r"|(?P<f>l?[aefgAEFG])|(?P<s>s)|(?P<p>p))|(?P<unknown>.{0,3}))",
    re.DOTALL,
)


def promoted(c_type: str, value: Any) -> Any:
    """As C passes a value of that type through the dots."""
    if c_type.endswith("*"):
        return value
    if c_type in ("float", "double"):
        return ffi.cast("double", float(ffi.cast(c_type, value)))
    return ffi.cast("int" if ffi.sizeof(c_type) < ffi.sizeof("int") else c_type, int(value))


def promoting(function: Callable[..., Any], c_types: Sequence[str]) -> Callable[..., Any]:
    """The function, whose last arguments are of these types."""

    def call(*arguments: object) -> Any:
        named = len(arguments) - len(c_types)
        return function(*arguments[:named], *map(promoted, c_types, arguments[named:]))

    return call


class Format(String):
    """One that makes `printf` read just the arguments that it is given."""

    form = "reference"

    def __init__(self, *conversions: str) -> None:
        super().__init__()
        self._conversions = list(conversions)

    def hold(self, value: Any, where: str) -> Held:
        held, read = super().hold(value, where), []
        for found in _CONVERSION.finditer(held.source):
            if found.lastgroup == "unknown":
                raise ValueError(f"{where}: {found[0]!r} starts no conversion that can be checked")
            read += ["d"] * found.group(1, 2).count("*") + [*filter(None, [found.lastgroup])]
        if read != self._conversions:
            asks, has = (
                " ".join(f"%{_SHOWN.get(c, c)}" for c in each) for each in (read, self._conversions)
            )
            raise ValueError(
                f"{where}: reads {asks or 'nothing'}, and the arguments are for {has or 'nothing'}"
            )
        return held


class Settable:
    """What one member of an enum sets: a value, memory, a callback or, with no type, its data.

    `other` is the member for a callback's data or the reverse, or the one `told` memory's size.
    """

    def __init__(
        self,
        type: CodecOf[Any] | CallbackType | None,
        other: int | None = None,
        size: int = 0,
        told: Integer | None = None,
        nullable: bool = False,
    ) -> None:
        self.type = type
        self.other = other
        self.size = size
        self.told = told
        self.nullable = nullable


class _Kept(holdings.Holding):
    """What a handle has for one member. It never changes, so a duplicate can share it."""

    def __init__(self, owner: object = None, function: Any = None, data: object = None) -> None:
        super().__init__(())
        self.owner = owner
        self.function = function
        self.data = data


class Setting:
    """One change of a handle's settings, which may take two calls of C, or none.

    A callback's data goes to C only with the callback: a library's own default would take our
    token for something of its own, such as a `FILE *`.
    """

    def __init__(
        self, table: Table[Settable], member: int, kind: str, handle: int, where: str
    ) -> None:
        self._table = table
        self._member = member  # under which it is kept
        self._kind = kind
        self._handle = handle
        self._where = where
        self._calls: list[tuple[int, Any]] = []
        self._decisive = 0  # the call that gives C what is to be kept
        self._kept: _Kept | None = None
        self._held = Held(0)

    def _slot(self) -> tuple[str, int, object]:
        return self._kind, self._handle, (self._table.enum_name, self._member)

    def _before(self) -> _Kept:
        found = holdings.holding_in(*self._slot())
        return found if isinstance(found, _Kept) else _Kept()

    def _add(self, member: int, codec: Scalar[Any], raw: Any) -> None:
        if codec.form == "real":
            c_type = "float" if codec.code == "f" else "double"
        else:
            c_type = f"{'u' * codec.code.isupper()}int{8 * codec.size}_t"
        self._calls.append((member, promoted(c_type, raw)))

    def prepare(self, entry: Settable, value: Any) -> None:
        if entry.type is None:
            assert entry.other is not None
            told, self._member = self._member, entry.other
            self._add_data(told, self._before().function, value)
        elif isinstance(entry.type, CallbackType):
            self._add_callback(entry, entry.type, value)
        elif isinstance(codec := codec_of(entry.type), Reference):
            self._add_pointer(entry, codec.hold(value, self._where), value)
        else:
            assert isinstance(codec, Scalar)
            self._add(self._member, codec, codec.to_c(value, self._where))

    def _add_pointer(self, entry: Settable, held: Held, value: object) -> None:
        self._held = held
        self._kept = _Kept(held.owner) if held.address else None
        check_extent(held, entry.size, self._where)
        if entry.told is not None and entry.other is not None:
            if held.length is None and value is not None:
                raise wrong_type(self._where, "a buffer, whose size is known", value)
            self._add(entry.other, entry.told, entry.told.to_c(held.length or 0, self._where))
            self._decisive = 1  # C may read the memory at once
        self._add(self._member, U64, held.address)

    def _add_callback(self, entry: Settable, kind: CallbackType, function: Any) -> None:
        is_null = function is None and entry.nullable
        if entry.other is None:
            held = Held(0) if is_null else kind.without_data(function, self._where, locks=True)
            self._kept = _Kept(held.owner)
            self._add(self._member, U64, held.address)
            return
        self._add(self._member, U64, 0 if is_null else kind.address_for(function, self._where))
        self._add_data(entry.other, function, self._before().data)
        if is_null:
            self._add(entry.other, U64, 0)

    def _add_data(self, member: int, function: Any, data: object) -> None:
        callback = Callback(function, data, locks=True) if callable(function) else None
        if function is not None:
            self._add(member, U64, callback.number if callback else c_data(data, self._where))
        self._kept = _Kept(callback, function, data)

    def passing(
        self, function: Callable[..., Any], position: int, successes: Sequence[int | None]
    ) -> Callable[..., Any]:
        """The function, less the value. `position` is that of the member among its arguments."""

        def call(*arguments: object) -> Any:
            given, result = list(arguments), successes[0]
            before = self._before()  # C may use it until the last call has returned
            if not self._calls:
                holdings.hold(*self._slot(), self._kept)
            for index, (given[position], value) in enumerate(self._calls):
                if (result := function(*given, value)) not in successes:
                    break
                if index == self._decisive:
                    holdings.hold(*self._slot(), self._kept)
            del before
            return result

        return call

    def close(self) -> None:
        """A traceback must not keep the caller's buffer locked."""
        self._kept = self._held.owner = None
