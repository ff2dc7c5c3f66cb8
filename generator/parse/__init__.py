"""Headers to declarations: preprocess, split into statements, parse each, then evaluate macros."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..declarations import Declarations
from ..systems import HOST, System
from .assembly import redirect
from .closure import close
from .macros import read_macros
from .preprocess import Preprocessor
from .reader import Reader
from .scope import Scope, record_of, resolve, size_and_align
from .source import Source
from .statements import split_statements

__all__ = ["read_headers", "record_of", "resolve", "size_and_align"]


def read_headers(
    headers: Sequence[str],
    include: Sequence[Path],
    defines: Sequence[str] = (),
    *,
    variables: bool = False,
    system: System = HOST,
) -> Declarations:
    """Read `headers`: absolute paths, or names to find in `include`, then in system folders.

    Of what libc declares, only the types that those headers use are kept. `variables` are
    skipped unless asked for, since they would keep more.
    """
    preprocessor = Preprocessor(headers, include, defines, system)
    source = Source(preprocessor.run(), headers, system)
    scope = Scope(source.target, wants_variables=variables)
    reader = Reader(scope)
    for statement in split_statements(source.lines):
        reader.read(statement)
    redirect(scope)
    read_macros(source.macros, preprocessor, scope)
    return close(scope)
