"""The stages in order: read the headers, bind them to a spec, and write the files."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from .bind import bind
from .declarations import Declarations
from .diagnostics import Diagnostic, GenerationError, Location
from .emit import emit
from .emit.overlay import overlaid
from .hidden import confirm_hidden
from .parse import read_headers
from .plan import Module
from .spec import Spec
from .spec.forms import form_of, systems_of, windows_places
from .systems import HOST, System


@dataclass(frozen=True)
class Package:
    name: str
    files: Mapping[str, str]
    notes: tuple[Diagnostic, ...]
    module: Module  # Linux's, where it has two forms


@contextmanager
def blaming(spec: Spec, key: str) -> Iterator[None]:
    """Puts a problem that has no place at a key of `[library]`, after the spec's own problems."""
    try:
        yield
    except GenerationError as error:
        place = spec.library.locate(key)
        placed = (Diagnostic(p.message, p.location or place) for p in error.problems)
        raise GenerationError(*spec.problems, *placed) from None


def read_history(spec: Spec, include: Sequence[Path]) -> str:
    """The text that `since` searches."""
    since = spec.library.since
    paths = (folder / since.header for folder in include) if since else ()
    return next((path.read_text("latin-1") for path in paths if os.path.isfile(path)), "")


def read_declarations(
    spec: Spec, include: Sequence[Path], system: System = HOST
) -> tuple[Declarations, Declarations]:
    """The headers as a program sees them, and as they are under `reveal`."""
    library = spec.library
    headers, defines = library.headers, library.defines
    variables = bool(spec.variables or spec.select.variables)
    public = revealed = read_headers(headers, include, defines, variables=variables, system=system)
    if library.hidden and system is HOST:
        confirm_hidden(public, library.hidden, headers, include, defines)
    if library.reveal:
        revealed = read_headers(headers, include, defines + library.reveal, system=system)
    return public, revealed


def bind_module(
    spec: Spec,
    include: Sequence[Path],
    release: str | None,
    *,
    strict: bool = False,
    system: System = HOST,
) -> Module:
    spec = form_of(spec, system)
    with blaming(spec, "headers"):
        public, revealed = read_declarations(spec, include, system)
    return bind(spec, public, revealed, read_history(spec, include), release, strict=strict)


def build(
    spec: Spec, include: Sequence[Path], release: str | None, *, command: str, strict: bool = False
) -> Package:
    """`command` goes in each file's banner."""
    system, *others = systems_of(spec)
    module = bind_module(spec, include, release, strict=strict, system=system)
    if not others:
        return Package(module.name, emit(module, command), module.notes, module)
    try:
        windows = bind_module(spec, include, release, strict=strict, system=System.WINDOWS)
    except GenerationError as error:
        raise GenerationError(*map(_on_windows, error.problems)) from None
    absent = _absent_from_both(spec, module, windows)
    if absent and not spec.library.many_releases:
        raise GenerationError(*absent)
    files = overlaid(emit(module, command, has_overlay=True), emit(windows, command))
    further = (_on_windows(note) for note in windows.notes if note not in module.notes)
    return Package(module.name, files, (*module.notes, *further), replace(module, absent=absent))


def _on_windows(problem: Diagnostic) -> Diagnostic:
    return replace(problem, message=f"for Windows, {problem.message}")


def _absent_from_both(spec: Spec, linux: Module, windows: Module) -> tuple[Diagnostic, ...]:
    """A spec may name what only one system's headers declare."""

    def gist(absence: Diagnostic) -> tuple[Location | None, str]:
        return absence.location, absence.message.partition(";")[0]  # less any suggestion

    there, own = set(map(gist, windows.absent)), windows_places(spec)
    return (
        *(absence for absence in linux.absent if gist(absence) in there),
        *(_on_windows(absence) for absence in windows.absent if absence.location in own),
    )
