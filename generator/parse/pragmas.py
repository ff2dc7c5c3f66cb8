"""The pragmas that change a layout or a symbol."""

from __future__ import annotations

from .tokens import tokenize

_PACKINGS = {spelling: n for n in (0, 1, 2, 4, 8, 16) for spelling in (str(n), hex(n))}
_PACKINGS["_CRT_PACKING"] = 8  # around each header of Windows' C library


class Pragmas:
    def __init__(self) -> None:
        self.pack = 0  # the most that a field is aligned to; 0 for no limit
        self.symbols: dict[str, str] = {}
        self._saved: list[tuple[str | None, int]] = []
        self._pack_doubt: str | None = None
        self._order_doubt: str | None = None

    @property
    def doubt(self) -> str | None:
        """Why the layout of a struct that is defined now cannot be known."""
        return self._pack_doubt or self._order_doubt

    def read(self, line: str) -> None:
        match tokenize(line)[2:]:
            case ["pack", "(", *arguments, ")"]:
                self._pack(" ".join(arguments).split(" , ") if arguments else [], line)
            case ["pack", *_]:  # after a stray `;`, gcc obeys it and clang does not
                self._distrust(line)
            case ["redefine_extname", name, symbol, *_]:
                self.symbols[name] = symbol
            case ["scalar_storage_order", order, *_]:
                self._order_doubt = f"`{line}` is not supported" if order == "big" else None

    def _pack(self, arguments: list[str], line: str) -> None:
        match arguments:
            case []:
                self.pack = 0
            case [n] if n in _PACKINGS:
                self.pack = _PACKINGS[n]
            case ["push"]:
                self._saved.append((None, self.pack))
            case ["push", n] if n in _PACKINGS:
                self._saved.append((None, self.pack))
                self.pack = _PACKINGS[n]
            case ["push", label, n] if n in _PACKINGS and label.isidentifier():
                self._saved.append((label, self.pack))
                self.pack = _PACKINGS[n]
            case ["pop"]:
                self.pack = self._saved.pop()[1] if self._saved else self.pack
            case ["pop", label] if any(label == saved for saved, _ in self._saved):
                saved = None
                while saved != label:
                    saved, self.pack = self._saved.pop()
            case _:
                # Such as a macro for the number, which clang expands and gcc does not.
                self._distrust(line)

    def _distrust(self, line: str) -> None:
        self._pack_doubt = f"it follows `{line}`, which compilers read differently"
