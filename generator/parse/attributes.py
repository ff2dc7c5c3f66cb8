"""Says which type or declarator each GNU attribute of a statement belongs to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..systems import System
from .limits import Unreadable
from .statements import Attribute, Statement
from .tokens import TAG_KEYWORDS

LAYOUT = frozenset({"aligned", "packed", "mode", "vector_size"})
_MEANINGFUL = LAYOUT | {"asm", "deprecated"}
# Each changes a layout, a symbol or the way of calling, in a way that we do not follow.
_UNSUPPORTED = frozenset(
    {"scalar_storage_order", "copy", "overloadable", "weakref"}
    | {"vectorcall", "regcall", "swiftcall", "preserve_none", "aarch64_vector_pcs"}
    | {"ext_vector_type", "neon_vector_type", "neon_polyvector_type", "matrix_type"}
    | {"address_space", "pass_object_size", "randomize_layout", "hardbool"}
)
_UNSUPPORTED_ON = {
    System.LINUX: _UNSUPPORTED | {"ms_abi", "ms_struct"},
    System.WINDOWS: _UNSUPPORTED | {"sysv_abi", "gcc_struct", "thread"},
}
_EVERY_DECLARATOR = -1


@dataclass
class _Place:
    """A position in the statement, or in the body of a struct."""

    brace: int  # the body's opening brace
    start: int  # the first token of the declaration
    declarator: int = 0
    parentheses: int = 0


class Attributes:
    def __init__(self, statement: Statement, system: System) -> None:
        self._tokens = statement.tokens
        self._of_bodies: dict[int, list[Attribute]] = defaultdict(list)
        self._of_declarators: dict[tuple[int, int], list[Attribute]] = defaultdict(list)
        self._places: list[tuple[int, int]] = []  # each token's declaration and declarator
        self._problem: str | None = None
        self.declspec_bodies: set[int] = set()  # the braces of those with `__declspec(align)`
        pending = defaultdict(list)
        for attribute in statement.attributes:
            name = attribute.name.strip("[]")
            if name in _UNSUPPORTED_ON[system] or (name in LAYOUT and name != attribute.name):
                self._problem = f"the attribute {attribute.name} is not supported"
            elif name == "align" and system is System.WINDOWS:
                pending[attribute.position].append(self._from_declspec(attribute))
            elif attribute.name in _MEANINGFUL:
                pending[attribute.position].append(attribute)
        if pending:
            self._assign(pending)

    def check(self) -> None:
        if self._problem:
            raise Unreadable(self._problem)

    def of_body(self, brace: int) -> Sequence[Attribute]:
        return self._of_bodies.get(brace, ())

    def of_declarator(self, token: int) -> Sequence[Attribute]:
        if not self._places:
            return ()
        start, declarator = self._places[token]
        shared = self._of_declarators.get((start, _EVERY_DECLARATOR), ())
        return [*self._of_declarators.get((start, declarator), ()), *shared]

    def _from_declspec(self, attribute: Attribute) -> Attribute:
        """Only MSVC obeys it. It means `aligned` after a tag's keyword, or before a plain field."""
        before, after = self._tokens[: attribute.position], self._tokens[attribute.position :]
        if before[-1:] and before[-1] in TAG_KEYWORDS and "{" in after[:2]:
            self.declspec_bodies.add(attribute.position + after.index("{"))
        elif (
            before.count("{") == before.count("}") or before[-1] == "}" or after[0] in TAG_KEYWORDS
        ):
            self._problem = "__declspec(align) is not supported in this place"
        return replace(attribute, name="aligned")

    def _assign(self, pending: dict[int, list[Attribute]]) -> None:
        stack = [_Place(-1, 0)]
        closed = -1
        for index, token in enumerate(self._tokens):
            place = stack[-1]
            for attribute in pending.get(index, ()):
                self._assign_one(attribute, place, closed)
            self._places.append((place.start, place.declarator))
            if token == "{":
                stack.append(_Place(index, index + 1))
            elif token == "}":
                closed = stack.pop().brace
            elif token == ";":
                stack[-1] = _Place(place.brace, index + 1)
            elif token in ("(", "[", ")", "]"):
                place.parentheses += 1 if token in "([" else -1
            elif token == "," and not place.parentheses:
                place.declarator += 1

    def _assign_one(self, attribute: Attribute, place: _Place, closed: int) -> None:
        index = attribute.position
        before = self._tokens[index - 1] if index else ""
        after = self._tokens[index : index + 2]
        if before == "}":
            self._of_bodies[closed].append(attribute)
        elif before in TAG_KEYWORDS:
            if "{" in after:
                self._of_bodies[index + after.index("{")].append(attribute)
        elif attribute.name in LAYOUT and (place.parentheses or self._follows_star(index)):
            self._problem = f"the attribute {attribute.name} is not supported inside a declarator"
        elif not place.parentheses:
            leading = place.declarator == 0 and after[0] not in (",", ";", "=")
            declarator = _EVERY_DECLARATOR if leading else place.declarator
            self._of_declarators[place.start, declarator].append(attribute)

    def _follows_star(self, index: int) -> bool:
        while index and self._tokens[index - 1] in ("const", "volatile"):
            index -= 1
        return index > 0 and self._tokens[index - 1] == "*"
