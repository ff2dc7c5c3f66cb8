"""What a spec says. docs/specs.md describes each key."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..diagnostics import Diagnostic, Location

MAJOR = "{major}"


def with_major(text: str, release: str | None) -> str:
    return text.replace(MAJOR, release.partition(".")[0]) if release else text


@dataclass(frozen=True)
class Choice:
    """What is said of one parameter, field, type or enum member."""

    value: str | None  # a role, a type or a name, according to the table
    location: Location
    options: Mapping[str, Any] = field(default_factory=dict)
    rule: str | None = None  # the name of the one that said it


@dataclass(frozen=True)
class Rule:
    """What is said of every parameter, or field, that matches. No patterns match anything."""

    choice: Choice
    functions: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    structs: tuple[str, ...] = ()  # with these, it is for fields
    fields: tuple[str, ...] = ()

    @property
    def location(self) -> Location:
        return self.choice.location


@dataclass(frozen=True)
class Entry:
    """What is said of the parts of one function, struct or table of values."""

    parts: Mapping[str, Choice]
    location: Location


@dataclass(frozen=True, kw_only=True)
class StatusChoices:
    type: str | None = None
    success: int | str = 0
    failure: int | str | None = None  # in place of `success`
    null: bool = False
    errno: bool = False
    further_successes: tuple[int | str, ...] = ()
    location: Location
    field: str | None = None
    error: str = "Error"
    cuda: bool = False
    describe: str | None = None
    detail: str | None = None
    clear: str | None = None
    too_small: tuple[int | str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class SinceChoices:
    header: str
    pattern: str


@dataclass(frozen=True, kw_only=True)
class LibraryChoices:
    name: str
    headers: tuple[str, ...]
    load: tuple[str, ...]
    location: Location
    defines: tuple[str, ...] = ()
    status: StatusChoices | None = None
    docs: str | None = None
    reveal: tuple[str, ...] = ()
    per_thread: tuple[str, ...] = ()
    older_symbols: tuple[str, ...] = ()
    since: SinceChoices | None = None
    keep_gil: tuple[str, ...] = ()
    borrows: tuple[str, ...] = ()
    unloads: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # as absolute paths, which are also the last of `headers`
    include: tuple[str, ...] = ()  # as absolute paths
    version: str | None = None
    errno: bool = True
    shares: Mapping[str, list[str]] = field(default_factory=dict)
    strict_enums: bool = False
    many_releases: bool = False
    windows: bool | tuple[str, ...] | None = None  # whether it has that form, or its DLLs
    cuda: str | None = None
    wheels: tuple[str, ...] = ()
    lines: Mapping[str, Location] = field(default_factory=dict)  # by key

    @property
    def stem(self) -> str:
        """The name without the major version."""
        return self.name.replace(MAJOR, "")

    def locate(self, key: str) -> Location:
        return self.lines.get(key, self.location)


@dataclass(frozen=True, kw_only=True)
class Patterns:
    functions: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    constants: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    lines: Mapping[str, Location] = field(default_factory=dict)  # by key


@dataclass(frozen=True, kw_only=True)
class Inherited:
    """From the spec that `extends` names. The headers may lack anything that it mentions."""

    functions: Mapping[str, Entry] = field(default_factory=dict)
    rules: Mapping[str, Rule] = field(default_factory=dict)
    structs: Mapping[str, Entry] = field(default_factory=dict)
    files: frozenset[str] = field(default=frozenset(), repr=False)
    names: frozenset[str] = field(default=frozenset(), repr=False)  # those in its options


@dataclass(frozen=True, kw_only=True)
class Spec:
    path: Path
    library: LibraryChoices
    select: Patterns
    functions: Mapping[str, Entry]
    rules: Mapping[str, Rule]
    structs: Mapping[str, Entry]
    values: Mapping[str, Entry]
    variables: Mapping[str, Choice]
    types: Mapping[str, Choice]
    variants: Mapping[str, Choice]
    fallbacks: Mapping[str, Choice]
    forms: Mapping[str, Choice]
    needs: Mapping[str, Choice]
    exclude: Mapping[str, Choice]
    windows: Mapping[str, Mapping[str, Entry | Choice]]  # by table, what differs there
    inherited: Inherited
    problems: tuple[Diagnostic, ...]  # of what was left out for its shape
