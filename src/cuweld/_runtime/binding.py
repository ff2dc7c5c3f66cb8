"""One public function: what both back ends ask of it outside the call itself."""

from __future__ import annotations

import sys

from .._errors import Error
from .library import Library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .._errors import StatusError


class Binding:
    def __init__(self, library: Library, name: str, per_thread: bool) -> None:
        self.library = library
        self.name = name
        self.per_thread = per_thread
        self.module = f"{library.package}.per_thread" if per_thread else library.package
        self.variant = library.aliases.get(name, name)
        self.topic, self._flat_type, _, _, _, self.must_warn = library.row(name)
        self._asked: dict[str, Callable[..., Any]] = {}
        # The symbol is looked for only once the arguments have passed their checks.
        self.lib = type(sys)(library.package)  # a module, whose functions CPython finds soonest
        setattr(self.lib, self.variant, self._first_cffi_call)

    def warn(self) -> None:
        """Say once, at the line of our caller's caller, that the function is deprecated."""
        import warnings

        warnings.warn(f"{self.name} is deprecated", DeprecationWarning, stacklevel=3)
        self.must_warn = False

    def address(self) -> int:
        return self.library.address(self.name, self.per_thread)

    def first_call(self) -> int:
        """The core's way to `address`."""
        if self.must_warn:
            self.warn()
        return self.address()

    def _first_cffi_call(self, *arguments: object) -> Any:
        function = self.library.cffi_function(self._flat_type, self.address())
        setattr(self.lib, self.variant, function)
        return function(*arguments)

    def asked(self, function: str) -> Callable[..., Any]:
        """One that this function calls for a size. It does not warn: the program never named it."""
        if function not in self._asked:
            binding = Binding(self.library, function, self.per_thread)
            binding.must_warn = False
            self._asked[function] = self.library.function_for(binding)
        return self._asked[function]

    def ask(self, function: str, *arguments: object, item: int | None = None) -> int:
        answer = self.asked(function)(*arguments)
        return int(answer if item is None else answer[item])

    def still_growing(self, attempts: int) -> Error:
        return Error(f"{self.name}: its output still grew after {attempts} calls")

    def scope(self) -> Any:
        return self.library.scope_class(self)

    def failure(self, code: int, outputs: dict[str, object] | None = None) -> StatusError:
        return self.library.failure(self.name, code, outputs)
