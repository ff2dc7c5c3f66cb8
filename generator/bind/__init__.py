"""Declarations and a spec's choices to plans. Everything is decided here."""

from __future__ import annotations

from dataclasses import replace

from ..declarations import Declarations
from ..diagnostics import Diagnostic, GenerationError
from ..plan import Module
from ..spec import Spec
from ..spec.choices import MAJOR, with_major
from .accounting import account_for
from .functions import Functions
from .headers import Headers
from .report import Report
from .rules import Rules
from .selection import (
    overridden_members,
    overriding_constants,
    select_constants,
    select_types,
    shared_classes,
    type_aliases,
)
from .status import bind_status
from .structs import Structs
from .types import Types
from .variables import bind_variables
from .variants import find_variants


def bind(
    spec: Spec,
    public: Declarations,
    revealed: Declarations,
    history: str,
    release: str | None,
    *,
    strict: bool,
) -> Module:
    """`revealed` is the headers under `reveal`, and `history` the text that `since` searches."""
    library = spec.library
    report = Report(spec, strict=strict)
    headers = Headers(public, revealed, ("Error", library.status.error) if library.status else ())
    types = Types(spec, headers, report)
    rules = Rules(spec, report)
    structs = Structs(spec, types, rules)
    older_symbols = [_with_major(spec, form, release) for form in library.older_symbols]
    variants = find_variants(spec, headers, history, older_symbols, report)
    status = bind_status(library.status, types, variants)
    binder = Functions(spec, types, structs, rules, status)
    functions = binder.bind(variants)
    variables = bind_variables(spec, types, structs.tables)
    constants = select_constants(spec, types)
    select_types(spec, types)
    classes = structs.classes()
    constants |= overriding_constants(spec, types)
    rule_matches = rules.conclude()
    aliases, builtins = type_aliases(types)
    module = Module(
        name=_with_major(spec, library.name, release),
        library=library.stem,
        system=public.system,
        sonames=tuple(_with_major(spec, soname, release) for soname in library.load),
        release=release,
        status=status,
        keeps_errno=library.errno,
        version=types.versions.function(),
        needs=types.versions.of_symbols(variants),
        functions=functions,
        variables=variables,
        handles=tuple(types.handles[name] for name in sorted(types.handles)),
        enums=tuple(types.enums[name] for name in sorted(types.enums)),
        structs=classes,
        constants=dict(sorted(constants.items())),
        overridden=overridden_members(types),
        definitions=tuple(types.definitions[name] for name in sorted(types.definitions)),
        shared=shared_classes(spec, types),
        strict_enums=library.strict_enums,
        type_aliases=aliases,
        builtin_aliases=builtins,
        flat_structs=tuple(sorted(binder.flat_structs, key=lambda flat: flat.tag)),
        c_types=types.c_types(),
        opaque_tags=types.opaque_tags(),
        rule_matches=rule_matches,
        notes=(),
        absent=tuple(report.absences),
    )
    account_for(module, spec, headers, report)
    report.raise_errors()
    return replace(module, notes=tuple(report.notes))


def _with_major(spec: Spec, text: str, release: str | None) -> str:
    if release is None and MAJOR in text:
        message = f"{text!r} needs a release for {{major}}; give one with --cuda"
        raise GenerationError(Diagnostic(message, spec.library.location))
    return with_major(text, release)
