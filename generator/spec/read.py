"""Reading a spec and its parts, and refusing what has the wrong shape."""

from __future__ import annotations

import keyword
import os
import re
from collections.abc import Mapping
from glob import glob
from pathlib import Path
from typing import Any

from ..diagnostics import MOST_PROBLEMS, Diagnostic, GenerationError, nearest, too_many
from ..releases import shipped_specs
from .choices import (
    MAJOR,
    Choice,
    Entry,
    Inherited,
    LibraryChoices,
    Patterns,
    Rule,
    SinceChoices,
    Spec,
    StatusChoices,
)
from .document import MOST_BYTES, Document
from .expressions import Expressions
from .inherit import extend, is_same_library, library_defaults
from .shapes import (
    FLAG,
    NAMES,
    NUMBER,
    NUMBERS,
    TABLE,
    TEXT,
    TEXTS,
    Shape,
    misfits,
    not_empty,
    one_or_more,
    text_like,
    texts_like,
)

FORMAT = 1

# For each table of entries, the key that holds the main value when a choice is written as a table.
_ENTRY_TABLES = {"functions": "role", "structs": "role", "values": "type"}
_TEXT_TABLES = ("variants", "fallbacks", "forms", "exclude", "expressions")
_PART = dict.fromkeys((*_ENTRY_TABLES, *_TEXT_TABLES, "types", "rules", "needs"), TABLE)
_PART["variables"] = TABLE
_WINDOWS = dict.fromkeys((*_ENTRY_TABLES, "types", "variables", "exclude"), TABLE)
_FILES = texts_like(r"[^\0-\x1f]{1,4096}", "names of files")
_SOME_FILES = not_empty(_FILES, "a list of one or more names of files")
_MACROS = texts_like(r"[A-Za-z_]\w*(\([\w ,.]*\))?(=[^\0\r\n]*)?", '"NAME" or "NAME=value"')
_MODULE = text_like(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", "a module's name")
_TOP = {
    "format": NUMBER,
    "extends": TEXT,
    "parts": _FILES,
    "library": TABLE,
    "select": TABLE,
    "windows": TABLE,
    **_PART,
}
_LIBRARY = {
    **dict.fromkeys(("name", "docs", "version"), TEXT),
    **dict.fromkeys(("headers", "load", "hidden", "include"), _SOME_FILES),
    "shares": Shape(
        "a table from modules' names to lists of patterns",
        lambda value: (
            TABLE.fits(value)
            and all(map(_MODULE.fits, value))
            and all(map(TEXTS.fits, value.values()))
        ),
    ),
    **dict.fromkeys(("defines", "reveal"), _MACROS),
    **dict.fromkeys(("keep_gil", "borrows", "unloads", "older_symbols"), TEXTS),
    "windows": Shape(
        "true, false, or the names of its DLLs",
        lambda value: FLAG.fits(value) or _SOME_FILES.fits(value) or _SOME_FILES.fits([value]),
    ),
    "per_thread": texts_like(r"\w+", "suffixes"),
    "cuda": text_like(r"[1-9]\d{0,3}\.(0|[1-9]\d{0,3})", 'a release in quotes, such as "12.6"'),
    "wheels": texts_like(r"[A-Za-z0-9][\w.-]*==\d[\w.]*", '"package==version"'),
    **dict.fromkeys(("status", "since"), TABLE),
    **dict.fromkeys(("many_releases", "strict_enums", "errno"), FLAG),
}
# Binding without one of these would give errors that mislead.
_VITAL = ("headers", "hidden", "include", "load", "defines", "reveal", "status", "cuda", "wheels")
_STATUS = {
    **dict.fromkeys(("type", "field", "error", "describe", "detail", "clear"), TEXT),
    "success": one_or_more(NUMBER, NUMBER.description),
    "failure": NUMBER,
    **dict.fromkeys(("cuda", "null", "errno"), FLAG),
    "too_small": NUMBERS,
}
_SINCE = dict.fromkeys(("header", "pattern"), TEXT)
_SELECT = dict.fromkeys(("functions", "types", "constants", "variables"), TEXTS)
_TYPE = {
    **dict.fromkeys(("handle", "nullable", "stream", "event", "device", "flags"), FLAG),
    **dict.fromkeys(("placed", "operand"), FLAG),
    **dict.fromkeys(("kind", "initializer", "set_stream", "device_of"), TEXT),
    **dict.fromkeys(("group_start", "progress", "derived"), TEXT),
    **dict.fromkeys(("base", "data", "pointer", "size"), TEXT),
    "by_reference": FLAG,
    "writable": TEXTS,
    "group_end": NAMES,
    "dtype": NAMES,
    **dict.fromkeys(("directions", "dtypes"), TABLE),
}
_PATTERNS = not_empty(TEXTS, "a list of one or more strings")
_RULE = {
    **dict.fromkeys(("functions", "parameters", "types", "structs", "fields"), _PATTERNS),
    "role": TEXT,
}
_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,99}")


def read_spec(path: Path, *, forgiving: bool = False) -> Spec:
    """If `forgiving`, problems that need not stop binding wait in the spec, to join binding's."""
    spec = _Reader().read(Document(path))
    if spec.problems and not forgiving:
        raise GenerationError(*spec.problems)
    return spec


class _Reader:
    def __init__(self) -> None:
        self.problems: list[Diagnostic] = []
        self.tables: dict[str, dict[str, Any]] = {name: {} for name in _PART}
        self.windows: dict[str, dict[str, Any]] = {name: {} for name in _WINDOWS}

    def read(self, document: Document) -> Spec:
        if NUMBER.fits(version := document.tables.get("format")) and version != FORMAT:
            message = f"this cuweld reads specs of format {FORMAT}, not {version!r}; upgrade cuweld"
            raise GenerationError(Diagnostic(message, document.locate("format")))
        top = self.table(document, (), document.tables, _TOP, required=("library",))
        base = self.base(document, top["extends"]) if "extends" in top else None
        same_library = base is not None and is_same_library(top.get("library", {}), base)
        library = None
        if "library" in top and (base or "extends" not in document.tables):
            defaults = library_defaults(base) if base and same_library else {}
            library = self.library(document, top["library"], defaults)
        select = self.table(document, ("select",), top.get("select", {}), _SELECT)
        self.collect(document, top, self.tables)
        windows = self.table(document, ("windows",), top.get("windows", {}), _WINDOWS)
        self.collect(document, windows, self.windows, "windows")
        if windows and library and not library.windows:
            self.complain(document, ("windows",), "[windows] needs 'windows' under [library]")
        self.parts(document, top.get("parts", ()))
        self.put_expressions_in_place()
        if library is None:
            raise GenerationError(*self.problems)
        spec = Spec(
            path=document.path,
            library=library,
            select=Patterns(**select, lines={k: document.locate("select", k) for k in select}),
            problems=tuple(self.problems),
            windows=self.windows,
            inherited=Inherited(),
            **self.tables,
        )
        return extend(spec, base, same_library=same_library) if base else spec

    def put_expressions_in_place(self) -> None:
        expressions = Expressions()
        for head, choice in self.tables.pop("expressions").items():
            if problem := expressions.define(head, choice.value):
                self.problems.append(Diagnostic(problem, choice.location))
        kinds = ("functions", "rules", "structs")
        for table in (each.get(kind, {}) for each in (self.tables, self.windows) for kind in kinds):
            table.update({name: expressions.in_place(said) for name, said in table.items()})

    def base(self, document: Document, name: str) -> Spec | None:
        paths = {path.stem: path for path in shipped_specs()}
        if name in paths:
            return read_spec(paths[name])
        hint = nearest(name, paths) or f"; there are {', '.join(paths)}"
        self.complain(document, ("extends",), f"there is no built-in spec {name!r}{hint}")
        return None

    def parts(self, document: Document, patterns: tuple[str, ...]) -> None:
        room = MOST_BYTES - document.size
        paths: dict[Path, None] = {}
        for pattern in dict.fromkeys(patterns):
            found = sorted(glob(pattern, root_dir=document.path.parent))
            if not found:
                self.complain(document, ("parts",), f"no file beside the spec matches {pattern!r}")
            paths.update(dict.fromkeys(document.path.parent / name for name in found))
        paths.pop(document.path, None)
        for path in paths:
            try:
                part = Document(path, room)
            except GenerationError as error:
                raise GenerationError(*self.problems, *error.problems) from None
            room -= part.size
            self.collect(part, self.table(part, (), part.tables, _PART), self.tables)

    def complain(self, document: Document, keys: tuple[str, ...], message: str) -> None:
        self.problems.append(Diagnostic(message, document.locate(*keys)))
        if len(self.problems) >= MOST_PROBLEMS:
            raise too_many(self.problems)

    def table(
        self,
        document: Document,
        keys: tuple[str, ...],
        table: Mapping[str, Any],
        shapes: Mapping[str, Shape],
        required: tuple[str, ...] = (),
    ) -> dict[str, Any]:
        """The table less its misfits, which are reported, with tuples for lists."""
        what = f"[{'.'.join(keys)}]" if keys else "the spec"
        refused = set()
        for key, message in misfits(table, shapes, what):
            refused.add(key)
            self.complain(document, (*keys, key), message)
        for key in required:
            if key not in table and not any(nearest(other, [key]) for other in refused):
                self.complain(document, keys, f"{what} needs {key!r}")
        return {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in table.items()
            if key not in refused
        }

    def library(
        self, document: Document, table: Mapping[str, Any], defaults: Mapping[str, Any]
    ) -> LibraryChoices | None:
        """None if the headers cannot be read as the spec means them to be."""
        at = ("library",)
        required = tuple(key for key in ("name", "headers", "load") if key not in defaults)
        library = self.table(document, at, table, _LIBRARY, required)
        for key, read in (("status", self.status), ("since", self.since)):
            if key in library:
                library[key] = read(document, library[key])
        if "name" in library:
            name = library["name"].replace(MAJOR, "0")
            if not self.identifier(document, (*at, "name"), name):
                return None
        lines = {key: document.locate(*at, key) for key in library}
        vital = (*required, *(key for key in _VITAL if key in table))
        if any(library.get(key) is None for key in vital):
            return None
        for key in library.keys() & {"hidden", "include"}:
            beside = (document.path.parent / name for name in library[key])
            library[key] = tuple(map(os.path.abspath, beside))
        for folder in library.get("include", ()):
            if not os.path.isdir(folder):
                self.complain(document, (*at, "include"), f"{folder} is not a folder")
                return None
        if isinstance(library.get("windows"), str):
            library["windows"] = (library["windows"],)
        library = {**defaults, **library}
        if "hidden" in library:
            library["headers"] += library["hidden"]
        return LibraryChoices(**library, location=document.locate(*at), lines=lines)

    def status(self, document: Document, table: Mapping[str, Any]) -> StatusChoices | None:
        at = ("library", "status")
        if table.get("failure") == "null":
            self.complain(document, (*at, "failure"), "for every null result, say `null = true`")
            return None
        required: tuple[str, ...] = ("type", "failure" if "failure" in table else "success")
        if table.get("null") and not table.keys() - {"null", "errno", "error", "detail", "clear"}:
            required = ()
        status = self.table(document, at, table, _STATUS, required)
        self.identifier(document, (*at, "error"), status.get("error", "Error"))
        for key in sorted(table.keys() & {"success", "field", "too_small"}):
            if "failure" in table:
                self.complain(document, (*at, key), f"{key!r} does not go with 'failure'")
                return None
        if not status.keys() >= {*required}:
            return None
        if isinstance(successes := status.get("success"), tuple):
            status |= {"success": successes[0], "further_successes": successes[1:]}
        return StatusChoices(**status, location=document.locate(*at))

    def since(self, document: Document, table: Mapping[str, Any]) -> SinceChoices | None:
        at = ("library", "since")
        since = self.table(document, at, table, _SINCE, tuple(_SINCE))
        if since.keys() != _SINCE.keys():
            return None
        try:
            if re.compile(since["pattern"]).groupindex.keys() >= {"name", "version"}:
                return SinceChoices(**since)
            cause = "it needs the groups 'name' and 'version'"
        except (re.error, OverflowError, RecursionError) as error:
            cause = str(error)
        self.complain(document, (*at, "pattern"), f"the pattern cannot be used: {cause}")
        return None

    def identifier(self, document: Document, keys: tuple[str, ...], name: str) -> bool:
        if not _IDENTIFIER.fullmatch(name):
            message = f"{name!r} must be a letter, then up to 99 letters, digits or underscores"
            self.complain(document, keys, message)
        elif keyword.iskeyword(name):
            self.complain(document, keys, f"{name!r} is a keyword of Python; choose another name")
        else:
            return True
        return False

    def collect(
        self, document: Document, top: Mapping[str, Any], into: dict[str, dict[str, Any]], *at: str
    ) -> None:
        for table, collected in into.items():
            for name, value in top.get(table, {}).items():
                keys = (*at, table, name)
                if name in collected:
                    self.complain(
                        document, keys, f"{name!r} is already at {collected[name].location}"
                    )
                elif (item := self.item(document, keys, value)) is not None:
                    collected[name] = item

    def item(
        self, document: Document, keys: tuple[str, ...], value: Any
    ) -> Entry | Choice | Rule | None:
        table, name = keys[-2:]
        if table == "variables":
            return self.choice(document, keys, value, "role")
        shape = TEXT if table in _TEXT_TABLES else NUMBER if table == "needs" else TABLE
        location = document.locate(*keys)
        if not shape.fits(value):
            self.complain(document, keys, f"{name!r} in [{table}] must be {shape.description}")
            return None
        if table in _TEXT_TABLES:
            return Choice(value, location)
        if table == "needs":
            return Choice(None, location, {"needs": value})
        if table == "types":
            return Choice(None, location, self.table(document, keys, value, _TYPE))
        if table == "rules":
            return self.rule(document, keys, value)
        main = _ENTRY_TABLES[table]
        parts = {
            part: self.choice(document, (*keys, part), said, main) for part, said in value.items()
        }
        return Entry({part: choice for part, choice in parts.items() if choice}, location)

    def rule(
        self, document: Document, keys: tuple[str, ...], table: Mapping[str, Any]
    ) -> Rule | None:
        name, before = keys[1], len(self.problems)
        own = self.table(document, keys, {k: v for k, v in table.items() if k in _RULE}, _RULE)
        options = {key: value for key, value in table.items() if key not in _RULE}
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            self.complain(document, keys, f"a rule's name is letters, digits, _ and -: {name!r}")
        part, foreign = "parameters", {"fields"}
        if "structs" in table:
            part, foreign = "fields", {"functions", "parameters"}
        if table.keys() & foreign:
            pairs = "'functions' and 'parameters', or 'structs' and 'fields'"
            self.complain(document, keys, f"the rule {name!r} takes {pairs}")
        elif not table.keys() & {part, "types"}:
            self.complain(document, keys, f"the rule {name!r} needs {part!r} or 'types'")
        if "role" not in table and not options:
            self.complain(document, keys, f"the rule {name!r} needs a 'role' or an option")
        for key in ("aka", "position"):
            if key in options:
                self.complain(document, (*keys, key), f"{key!r} belongs under [functions]")
        choice = Choice(own.pop("role", None), document.locate(*keys), options, name)
        return Rule(choice, **own) if len(self.problems) == before else None

    def choice(
        self, document: Document, keys: tuple[str, ...], said: Any, main: str
    ) -> Choice | None:
        options = {main: said} if isinstance(said, str) else said
        if not isinstance(options, dict) or not isinstance(options.get(main, ""), str):
            self.complain(
                document, keys, f"{keys[-1]!r} must be a {main}'s name, or a table with {main!r}"
            )
            return None
        others = {key: value for key, value in options.items() if key != main}
        return Choice(options.get(main), document.locate(*keys), others)
