"""Which systems a spec is for, and what it says for each."""

from __future__ import annotations

from dataclasses import replace

from ..diagnostics import Location
from ..systems import HOST, System
from .choices import Entry, Spec


def systems_of(spec: Spec) -> tuple[System, ...]:
    """A spec that does not say is for the machine that reads it."""
    asked = spec.library.windows
    return (HOST,) if asked is None else tuple(System) if asked else (System.LINUX,)


def form_of(spec: Spec, system: System) -> Spec:
    if system is System.LINUX:
        return spec
    library = spec.library
    load = library.windows if isinstance(library.windows, tuple) else library.load
    tables = {name: {**getattr(spec, name), **own} for name, own in spec.windows.items()}
    return replace(spec, library=replace(library, load=load), **tables)  # type: ignore[arg-type]


def windows_places(spec: Spec) -> set[Location]:
    """Those of everything under `[windows]`."""
    said = [each for table in spec.windows.values() for each in table.values()]
    said += [part for each in said if isinstance(each, Entry) for part in each.parts.values()]
    return {each.location for each in said}
