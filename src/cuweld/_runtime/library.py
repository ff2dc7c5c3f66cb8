"""A generated package's shared library: its symbols, and the failures that it reports.

Every program imports this file, so it imports next to nothing.
"""

from __future__ import annotations

import os
import sys

from .._errors import CudaError, Error, StatusError, SymbolNotFound
from .._lazy import import_module
from .._loading import Loader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeAlias

    from .variables import Variable

    # The wrapper's topic (None if the function is in `raw` alone), its flat C type, the symbols to
    # try, those to try for `per_thread`, the release that introduced it, and whether it is
    # deprecated.
    Row: TypeAlias = tuple[str | None, str, tuple[str, ...], tuple[str, ...], str | None, bool]

SYSTEM = "Windows" if sys.platform == "win32" else "Linux"
_DETAIL_BYTES = 4096

# Each says whether a value that has only `__int__` is another binding's integer, and no handle.
integer_tests: list[Callable[[object], bool]] = []


class Rows:
    """Functions by name, from a line of text each. As objects they would slow every import."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._read: dict[str, Row] = {}

    def __iter__(self) -> Iterator[str]:
        return (line.partition("|")[0] for line in self._text.split("\n") if line)

    def __contains__(self, name: str) -> bool:
        return name in self._read or ("|" not in name and f"\n{name}|" in self._text)

    def __getitem__(self, name: str) -> Row:
        if name not in self._read:
            start = self._text.index(f"\n{name}|") + 1
            line = self._text[start : self._text.index("\n", start)]
            _, topic, flat_type, own, per_thread, deprecated, since = line.split("|", 6)
            symbols = tuple(own.split() or [name]), tuple(per_thread.split())
            self._read[name] = (topic or None, flat_type, *symbols, since or None, bool(deprecated))
        return self._read[name]


class Status:
    """A library's status convention."""

    def __init__(
        self,
        *,
        success: int,
        error: str,
        cuda: bool = False,
        enum: str | None = None,
        describe: str | None = None,
        describe_by_pointer: bool = False,
        clear: str | None = None,
        too_small: tuple[int, ...] = (),
        further_successes: tuple[int, ...] = (),
        detail: str | None = None,
        detail_fills: bool = False,
        struct: str | None = None,
        field: str = "",
    ) -> None:
        self.struct = struct
        self.field = field
        self.success = success
        self.successes = (success, *further_successes)
        self.detail = detail
        self.detail_fills = detail_fills
        self.error_name = error
        self.too_small = too_small
        self.enum = enum
        self.describe = describe
        self.describe_by_pointer = describe_by_pointer
        self.clear = clear
        self._base = CudaError if cuda else StatusError
        self._classes: dict[str, type[StatusError]] = {}

    def error_class(self, package: str) -> type[StatusError]:
        if package not in self._classes:
            members = {"__module__": package, "__doc__": f"A function of {package} failed."}
            self._classes.setdefault(package, type(self.error_name, (self._base,), members))
        return self._classes[package]


class Library:
    product: str  # whose releases `since` counts
    function_for: Callable[[Any], Callable[..., Any]]  # makes a Binding's function

    def __init__(
        self,
        package: str,
        *,
        name: str,
        sonames: tuple[str, ...],
        release: str | None,
        status: Status | None,
        functions: Rows | dict[str, Row],
        aliases: dict[str, str],
        keeps_errno: bool = True,
        version: str | None = None,
        needs: dict[str, int | str] | None = None,
        variables: dict[str, Variable] | None = None,
        system: str = "Linux",
    ) -> None:
        self.variables = variables or {}
        self.keeps_errno = keeps_errno
        self._version_symbol = version
        self._version = 0
        self._needs = needs or {}
        self._helpers: dict[tuple[str, str], Callable[[int], Any]] = {}
        self.package = package
        self.loader = Loader(name, tuple(_placed(package, each) for each in sonames), release)
        if system != SYSTEM:
            from .systems import RefusingLoader

            self.loader = RefusingLoader(self.loader, package, system)
        self.status = status
        self.functions = functions
        self.aliases = aliases

    def part(self, name: str) -> Any:
        """One of the package's own modules."""
        return import_module(f"{self.package}.{name}")

    def binds(self, name: str) -> bool:
        return name in self.functions or name in self.aliases

    def row(self, name: str) -> Row:
        return self.functions[self.aliases.get(name, name)]

    def symbols(self, name: str, per_thread: bool) -> tuple[str, ...]:
        if self.binds(name):
            _, _, default, threaded, _, _ = self.row(name)
            return (per_thread and threaded) or default
        if name in self.variables:
            return (self.variables[name].symbol,)
        known = any(name in row[2] or name in row[3] for row in map(self.row, self.functions))
        return (name,) if known else ()

    def find(self, name: str, per_thread: bool = False) -> int:
        """The function's or the variable's address, or 0."""
        if name in self.variables:
            return self.variables[name].find(self)
        for symbol in self.symbols(name, per_thread):
            if (address := self.loader.find(symbol)) and self.has(self._needs.get(symbol, 0)):
                return address
        return 0

    def has(self, mark: int | str) -> bool:
        """Whether the library is of at least that version, or has that symbol."""
        if isinstance(mark, str):
            return bool(self.loader.find(mark))
        if mark and not self._version and (ask := self.loader.find(self._version_symbol or "")):
            from .addresses import call_address
            from .storage import Block

            answer = Block(8)
            call_address(ask, "int", answer.address)
            self._version = answer.pointer(0)
        return self._version >= mark

    def address(self, name: str, per_thread: bool = False) -> int:
        if not isinstance(name, str):
            raise TypeError(f"address() takes a function's name, not {type(name).__name__}")
        if address := self.find(name, per_thread):
            return address
        raise SymbolNotFound(self._why_missing(name, per_thread))

    def cffi_function(self, c_type: str, address: int) -> Callable[..., Any]:
        ffi = self.part("_ffi").ffi
        function: Callable[..., Any] = ffi.cast(c_type, address)
        if os.name != "nt":
            return function
        from .windows import with_structs_by_pointer

        return with_structs_by_pointer(ffi, function)

    def helper(self, symbol: str, result: str) -> Callable[[int], Any]:
        """A function of one integer or pointer, which need not be among those that are bound."""
        if (symbol, result) not in self._helpers:
            from .addresses import libc_symbol, unary_function

            is_libc = symbol == "free"
            address = libc_symbol(symbol, self.loader.path) if is_libc else self.loader.find(symbol)
            if not address:
                raise SymbolNotFound(f"{self.loader.path} has no symbol {symbol}.")
            self._helpers[symbol, result] = unary_function(address, result)
        return self._helpers[symbol, result]

    def available(self, name: str, per_thread: bool = False) -> bool:
        try:
            return isinstance(name, str) and bool(self.find(name, per_thread))
        except Error:
            return False

    def _why_missing(self, name: str, per_thread: bool) -> str:
        symbols = self.symbols(name, per_thread)
        if not symbols:
            return f"{self.package} has no function {name!r}"
        message = f"{name}: {self.loader.path} has no symbol {symbols[0]}."
        if symbols[0] in self._needs and self.loader.find(symbols[0]):
            mark = self._needs[symbols[0]]
            later = f"those that have {mark}" if isinstance(mark, str) else f"version {mark} on"
            message = (
                f"{name}: {self.loader.path} has an older {symbols[0]}, with other layouts. "
                f"These bindings fit {later}."
            )
        elif self.binds(name) and (since := self.row(name)[4]):
            message += f" It needs {self.product} {since} or later."
        if found := self.loader.version():
            message += f" That library is from {self.product} {found}."
        family = _family(name)
        others = [n for n in self.functions if _family(n) == family and self.find(n, per_thread)]
        if others:
            message += f" It has other variants, with their own signatures: {', '.join(others)}."
        return message

    def failure(self, function: str, code: int, outputs: dict[str, object] | None) -> StatusError:
        from .addresses import call_address

        status = self.status
        assert status is not None
        detail = self._detail(status)  # before another call can replace it
        if status.clear and (clear := self.find(status.clear)):
            call_address(clear, "int")
        name, others = f"status {int(code)}", getattr(code, "others", {})
        code, outputs = int(code), {**others, **(outputs or {})}
        if status.enum:
            enum = getattr(self.part("_types"), status.enum)
            # An enum's status comes unsigned on both systems, and is an int on Windows.
            member = enum(code - (1 << 32) if code > enum._codec_.high else code)
            code, name = member, member.name
        told = (f"{key} is {getattr(each, 'name', each)}" for key, each in others.items() if each)
        parts = self._words(status, code), *told, detail, self.explain(int(code))
        description = ". ".join(filter(None, parts))
        return status.error_class(self.package)(code, name, function, description, outputs)

    def other_failure(
        self,
        function: str,
        code: int,
        name: str,
        describe: str | None,
        outputs: dict[str, object] | None,
    ) -> StatusError:
        """Of a result that is not the convention's status. `describe` is a symbol."""
        from .addresses import read_string

        status = self.status
        detail = self._detail(status) if status else ""
        words = describe and read_string(self.helper(describe, "uintptr_t")(code))
        error = status.error_class(self.package) if status else StatusError
        return error(code, name, function, ". ".join(filter(None, (words, detail))), outputs)

    def _detail(self, status: Status) -> str:
        from .addresses import call_address, read_string
        from .storage import Block

        if not status.detail or not (detail := self.find(status.detail)):
            return ""
        if status.detail_fills:
            room = Block(_DETAIL_BYTES + 1)  # so it ends, whatever C writes
            call_address(detail, "int", room.address, _DETAIL_BYTES)
            text = read_string(room.address)
        else:
            text = read_string(call_address(detail, "uintptr_t", 0))
        # It may be left over from an earlier failure, so it is not given as this one's cause.
        return f"{status.detail} says: {text.strip()}" if text and text.strip() else ""

    def _words(self, status: Status, code: int) -> str:
        from .addresses import call_address, read_string
        from .storage import Block

        if not status.describe or not (describe := self.find(status.describe)):
            return ""
        if not status.describe_by_pointer:
            return read_string(call_address(describe, "uintptr_t", code)) or ""
        text = Block(8)
        if call_address(describe, "int", code, text.address) != status.success:
            return ""
        return read_string(text.pointer(0)) or ""

    def explain(self, code: int) -> str:
        """What the set-up has to do with a failing status, or nothing."""
        raise NotImplementedError

    def current_device(self) -> int | None:
        raise NotImplementedError

    def element(self, handle: int) -> dict[str, int]:
        """What each `element_` function of a struct's sizes gives for it."""
        raise NotImplementedError

    def is_device_memory(self, address: int) -> bool:
        """Whether only one device reaches it."""
        raise NotImplementedError

    @property
    def scope_class(self) -> Any:
        """The Scope of its calls."""
        raise NotImplementedError


def _placed(package: str, soname: str) -> str:
    """A relative path starts at the package, never at the working directory."""
    if not os.path.dirname(soname):
        return soname
    folder = os.path.realpath(sys.modules[package].__path__[-1])
    return os.path.normpath(os.path.join(folder, soname))


def _family(name: str) -> str:
    stem, _, version = name.rpartition("_v")
    return stem if version.isdigit() else name
