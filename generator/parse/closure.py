"""The last step: skip whatever leads to something skipped, and drop the unused parts of libc."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeVar

from ..declarations import (
    Array,
    Constant,
    CType,
    Declaration,
    Declarations,
    Function,
    Named,
    Pointer,
    Prototype,
    Record,
    Skipped,
    Tagged,
    Typedef,
    Variable,
)
from .scope import Key, Scope, Space, needs

_Declared = TypeVar("_Declared", bound=Declaration)


def _leaves(ctype: CType) -> Iterator[Named | Tagged]:
    match ctype:
        case Named() | Tagged():
            yield ctype
        case Pointer(inner) | Array(inner):
            yield from _leaves(inner)
        case Prototype(result, parameters):
            for part in (result, *(parameter.type for parameter in parameters)):
                yield from _leaves(part)


def _uses(declaration: Declaration) -> list[Named | Tagged]:
    match declaration:
        case Typedef(type=ctype) | Function(prototype=ctype) | Variable(type=ctype):
            return list(_leaves(ctype))
        case Constant(cast=cast) if cast:
            return list(_leaves(cast))
        case Record(fields=fields):
            return [leaf for field in fields for leaf in _leaves(field.type)]
    return []


def _key(use: Named | Tagged) -> Key:
    return ("name", use.name) if isinstance(use, Named) else ("tag", use.tag)


class _Graph:
    def __init__(self, scope: Scope) -> None:
        tables: list[tuple[Space, Mapping[str, Declaration]]] = [
            ("name", scope.typedefs),
            ("tag", scope.records),
            ("tag", scope.enums),
            ("name", scope.functions),
            ("name", scope.variables),
            ("macro", scope.constants),
        ]
        self.nodes: dict[Key, Declaration] = {
            (space, name): each for space, table in tables for name, each in table.items()
        }
        self.skipped = scope.skipped
        self._uses = {key: _uses(each) for key, each in self.nodes.items()}
        self._keywords: dict[str, str] = dict.fromkeys(scope.enums, "enum")
        self._keywords |= {tag: record.keyword for tag, record in scope.records.items()}

    def _misuse(self, use: Named | Tagged) -> str | None:
        """A tag has the keyword of its definition, or else of its first use."""
        if isinstance(use, Named):
            return None
        if use.keyword == "enum" and _key(use) not in self.nodes:
            return f"enum {use.tag} is never defined"
        keyword = self._keywords.setdefault(use.tag, use.keyword)
        return None if keyword == use.keyword else f"{keyword} {use.tag} is used as {use.keyword}"

    def _skip(self, key: Key, reason: str) -> None:
        each = self.nodes[key]
        self.skipped[key] = Skipped(
            name=each.name, location=each.location, system=each.system, reason=reason
        )

    def spread_skips(self) -> None:
        """A pointer may be declared long before the struct that turns out to be unreadable."""
        users: dict[Key, list[Key]] = defaultdict(list)
        for key, uses in self._uses.items():
            for use in uses:
                used = _key(use)
                users[used].append(key)
                problem = self._misuse(use)
                if problem and key not in self.skipped and used not in self.skipped:
                    self._skip(key, problem)
        queue = list(self.skipped)
        for cause in queue:
            for user in users[cause]:
                if user not in self.skipped:
                    self._skip(user, needs(self.skipped[cause]))
                    queue.append(user)

    def reachable(self, roots: list[Key]) -> set[Key]:
        queue = [key for key in roots if key not in self.skipped]
        found = set(queue)
        for key in queue:
            for used in map(_key, self._uses.get(key, ())):
                if used not in found:
                    found.add(used)
                    queue.append(used)
        return found


def close(scope: Scope) -> Declarations:
    graph = _Graph(scope)
    graph.spread_skips()
    renames = {}
    for name, (target, line) in scope.renames.items():
        if cause := scope.skipped.get(("name", target)):
            scope.skip(("name" if name in scope.functions else "macro", name), needs(cause), line)
        else:
            renames[name] = target
    own = [key for key, each in graph.nodes.items() if not each.system]
    kept = graph.reachable([*own, *(("name", target) for target in renames.values())])

    def keep(space: Space, table: Mapping[str, _Declared]) -> dict[str, _Declared]:
        return {name: each for name, each in table.items() if (space, name) in kept}

    skipped: dict[str, Skipped] = {}
    for each in scope.skipped.values():
        if not each.system:
            skipped.setdefault(each.name, each)
    return Declarations(
        typedefs=keep("name", scope.typedefs),
        records=keep("tag", scope.records),
        enums=keep("tag", scope.enums),
        functions=keep("name", scope.functions),
        constants=keep("macro", scope.constants),
        variables=keep("name", scope.variables),
        renames=renames,
        skipped=skipped,
        initializers=scope.initializers,
        overridden=frozenset(scope.overridden),
        system=scope.target.system,
        unsigned_char=scope.target.unsigned_char,
    )
