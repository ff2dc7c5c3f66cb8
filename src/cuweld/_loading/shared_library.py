"""An open shared library."""

from __future__ import annotations

import os

from .foreign import call_for_ints
from .system import system

# By handle: where a library was first found, and by which process. Later searches find it loaded.
_first_opened: dict[int, tuple[str, int]] = {}


class SharedLibrary:
    """Never closed: addresses in it may be anywhere in the process."""

    def __init__(self, file: str, source: str, *, only_if_loaded: bool = False) -> None:
        """Raises OSError with the system loader's reason."""
        self._handle = system.open_library(file, only_if_loaded=only_if_loaded)
        self.path = system.mapped_path(self._handle) or file
        self.source, self.opened_by = _first_opened.setdefault(self._handle, (source, os.getpid()))

    def address(self, symbol: str) -> int:
        return system.symbol_address(self._handle, symbol)

    def ask(self, symbol: str, count: int, *inputs: int) -> tuple[int, list[int]] | None:
        """The status and outputs of a function with `count` int outputs; None if it is missing."""
        address = self.address(symbol)
        return call_for_ints(address, count, *inputs) if address else None
