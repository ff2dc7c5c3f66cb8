"""A generated package's types and constants, each made when it is first used."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from .._lazy import import_module
from . import codecs
from .library import SYSTEM


def export_types(
    namespace: dict[str, Any],
    *,
    constants: Mapping[str, object],
    enums: Mapping[str, tuple[str, bool, Mapping[str, int]]],
    aliases: Mapping[str, str],
    recipes: Mapping[str, Callable[[], object]],
    shared: Mapping[str, str] = MappingProxyType({}),
    strict_enums: bool = False,
    overridden: tuple[str, ...] = (),
    system: str = "Linux",
) -> None:
    """Make `namespace`, a module's globals, offer these. An enum is (base, flags, members)."""
    package = namespace["__package__"]
    owners = {member: name for name, (_, _, members) in enums.items() for member in members}
    for member in overridden:
        del owners[member]

    def make(name: str) -> object:
        if system != SYSTEM and not name.startswith("__"):
            from .systems import no_form

            raise no_form(package, system)
        if name in owners:
            return lookup(owners[name])(enums[owners[name]][2][name])
        if name in shared:
            return getattr(import_module(shared[name]), name)
        if name in enums:
            from .enums import define_enum

            base, flags, members = enums[name]
            codec = getattr(codecs, base)
            return define_enum(package, name, members, codec, flags=flags, strict=strict_enums)
        if name in recipes:
            return recipes[name]()
        if name in aliases:
            return lookup(aliases[name])
        if name in constants:
            return constants[name]
        if name == "__all__":
            names = (
                *constants,
                *enums,
                *owners,
                *aliases,
                *recipes,
                *(n for n in shared if n not in enums),
            )
            return [name for name in names if not name.startswith("_")]
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    def lookup(name: str) -> Any:
        # Where two threads make one class, both get the first.
        return namespace[name] if name in namespace else namespace.setdefault(name, make(name))

    namespace["__getattr__"] = lookup
