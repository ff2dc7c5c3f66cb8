"""A generated package's public names, each made when it is first used."""

from __future__ import annotations

import os
import sys

from .backends import FREE_THREADED, demanded_core
from .binding import Binding
from .library import SYSTEM, Library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# `from . import x` asks the package for `x` before it imports it.
_PARTS = ("_types", "_definitions", "_wrappers", "_native", "_ffi", "_library")


class _Types:
    """A package's `_types`, which takes long to import, for a plan that may need none."""

    def __init__(self, library: Library) -> None:
        self._library = library

    def __getattr__(self, name: str) -> Any:
        return getattr(self._library.part("_types"), name)


def checked_function(binding: Binding) -> Callable[..., Any]:
    """On the best back end that has it."""

    def reference() -> Callable[..., Any]:
        from .reference import wrapper_for

        return wrapper_for(binding)

    if (core := demanded_core()) is not None:
        plan = binding.library.part(f"_plans.{binding.topic}").PLANS[binding.variant](
            _Types(binding.library)
        )
        if (function := plan.in_core(core, binding, reference)) is not None:
            return function  # type: ignore[no-any-return]
    return reference()


def choose_form(namespace: dict[str, Any]) -> None:
    """On Windows, has a package take its modules from `_windows/` where that has them."""
    if SYSTEM == "Windows":
        folder = namespace["__path__"][-1]
        namespace["__path__"] = [os.path.join(folder, "_windows"), folder]


def add_common_folder(namespace: dict[str, Any]) -> None:
    """Has a folder in `_windows/` take the rest of its modules from its twin outside."""
    package, _, part = namespace["__name__"].rpartition(".")
    namespace["__path__"].append(os.path.join(sys.modules[package].__path__[-1], part))


def publish(namespace: dict[str, Any], name: str, value: object) -> object:
    """Of threads that race to make a module's name, all get the first one's."""
    value = namespace.setdefault(name, value)
    if FREE_THREADED:
        from .free_threading import uncounted

        uncounted(namespace)  # which each look-up of a name would count too
        uncounted(value)
    return value


def export(
    namespace: dict[str, Any],
    library: Library,
    *,
    per_thread: bool = False,
    function_for: Callable[[Binding], Callable[..., Any]] = checked_function,
) -> None:
    """Make `namespace`, a module's globals, offer every name of the package."""
    module = namespace["__name__"]
    library.function_for = function_for
    views = ("raw",) if per_thread else ("raw", "per_thread")

    def available(name: str) -> bool:
        """Whether the installed library has this function. Never raises."""
        return library.available(name, per_thread)

    def address(name: str) -> int:
        """The address of this function in the installed library."""
        return library.address(name, per_thread)

    def public_names() -> list[str]:
        functions = [n for n in (*library.functions, *library.aliases) if library.row(n)[0]]
        errors = () if library.status is None else ("Error", library.status.error_name)
        types = library.part("_types").__all__
        return sorted({*functions, *types, *errors, *views, "ffi", "available", "address"})

    def lookup(name: str) -> object:
        if library.binds(name):
            if library.row(name)[0] is None:
                raise AttributeError(
                    f"{module}.{name} has no checked form; it is bound as {module}.raw.{name}"
                )
            return function_for(Binding(library, name, per_thread))
        if name == "__all__":
            return public_names()
        if name == "ffi":
            return library.part("_ffi").ffi
        if name == "raw" and per_thread:
            return library.part("raw")._per_thread
        if name in views:
            return library.part(name)
        if library.status is not None and name in ("Error", library.status.error_name):
            return library.status.error_class(library.package)
        is_special = name[:2] == name[-2:] == "__" and name[-3:] != "___"
        if not is_special and name not in _PARTS:
            types = library.part("_types")
            if hasattr(types, name):
                return getattr(types, name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    def __getattr__(name: str) -> object:
        if name in library.variables:
            return library.variables[name].opened(library, name).get()
        return publish(namespace, name, lookup(name))

    def __dir__() -> list[str]:
        # Not in `__all__`: `import *` would copy them, and assigning to a copy does nothing.
        return [*public_names(), *library.variables]

    namespace.update(available=available, address=address, __getattr__=__getattr__, __dir__=__dir__)
    if library.variables:
        from .variables import guard_assignments

        guard_assignments(sys.modules[module], library)
