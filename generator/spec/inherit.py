"""`extends`: what a spec takes from a built-in one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from fnmatch import fnmatchcase
from typing import Any

from .choices import Choice, Entry, Inherited, Spec


def is_same_library(library: Mapping[str, Any], base: Spec) -> bool:
    """Otherwise it is another library, which only uses the base's types."""
    headers = library.get("headers", base.library.headers)
    return isinstance(headers, list | tuple) and base.library.headers[0] in headers


def library_defaults(base: Spec) -> dict[str, Any]:
    library = base.library
    own = ("name", "hidden", "many_releases", "windows", "location", "lines")
    defaults = {f.name: getattr(library, f.name) for f in fields(library) if f.name not in own}
    return {**defaults, "headers": library.headers[:1]}


def extend(spec: Spec, base: Spec, *, same_library: bool) -> Spec:
    """The base's entries choose nothing: they serve whatever the spec chooses."""
    entries = [*base.functions.values(), *base.structs.values(), *base.values.values()]
    choices = [*base.types.values(), *base.variants.values(), *base.fallbacks.values()]
    choices += [*base.forms.values(), *base.needs.values()]
    choices += [choice for entry in entries for choice in entry.parts.values()]
    choices += [rule.choice for rule in base.rules.values()]
    library = base.library
    names = {*_words([dict(choice.options) for choice in choices])}
    names.update(_words(list(library.status.too_small if library.status else ())))
    said: list[Entry | Choice] = [*entries, *choices]
    spec = replace(
        spec,
        types=_merged_options(base.types, spec.types),
        values=_merged_parts(base.values, spec.values),
        inherited=Inherited(
            functions=base.functions if same_library else {},
            rules={name: r for name, r in base.rules.items() if same_library or r.structs},
            structs=base.structs if same_library else _without_needs(base.structs),
            files=frozenset(each.location.file for each in said),
            names=frozenset(names),
        ),
    )
    if not same_library:
        return spec
    exclude = {
        pattern: choice
        for pattern, choice in base.exclude.items()
        if not any(fnmatchcase(name, pattern) for name in spec.functions)
    }
    return replace(
        spec,
        variants={**base.variants, **spec.variants},
        fallbacks={**base.fallbacks, **spec.fallbacks},
        forms={**base.forms, **spec.forms},
        needs={**base.needs, **spec.needs},
        exclude={**exclude, **spec.exclude},
    )


def _without_needs(structs: Mapping[str, Entry]) -> dict[str, Entry]:
    """They speak of the base's library."""

    def without(choice: Choice) -> Choice:
        return replace(choice, options={k: v for k, v in choice.options.items() if k != "needs"})

    return {
        name: replace(entry, parts={key: without(each) for key, each in entry.parts.items()})
        for name, entry in structs.items()
    }


def _merged_options(base: Mapping[str, Choice], own: Mapping[str, Choice]) -> dict[str, Choice]:
    merged = dict(base)
    for name, choice in own.items():
        merged[name] = replace(choice, options={**base.get(name, choice).options, **choice.options})
    return merged


def _merged_parts(base: Mapping[str, Entry], own: Mapping[str, Entry]) -> dict[str, Entry]:
    merged = dict(base)
    for name, entry in own.items():
        merged[name] = replace(entry, parts={**base.get(name, entry).parts, **entry.parts})
    return merged


def _words(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _words(item)
