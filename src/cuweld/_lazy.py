"""Names that load their module on first use."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any


def import_module(name: str) -> ModuleType:
    """`importlib.import_module`, without the time that importing importlib takes."""
    __import__(name)
    # It is gone if this waited for another thread's import, which then failed.
    return sys.modules.get(name) or import_module(name)


def lazy_exports(
    namespace: dict[str, Any], exports: dict[str, str], *, with_modules: bool = False
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A module's `__getattr__` and `__dir__`. `exports` maps cuweld's modules to their names.

    `Name=Other` offers a module's `Other` as `Name`. `with_modules` adds the generated modules.
    """

    def listed() -> list[str]:
        return [each.partition("=")[0] for names in exports.values() for each in names.split()]

    def __getattr__(name: str) -> object:
        for module, names in exports.items():
            for each in names.split() if name in names else ():
                if each.partition("=")[0] == name:
                    found = getattr(import_module(f"cuweld.{module}"), each.rpartition("=")[2])
                    return namespace.setdefault(name, found)
        if name == "__all__":
            return listed()
        # Trying the import spares every program the import of the list of modules.
        if with_modules and name.isidentifier() and not name.startswith("_"):
            try:
                return import_module(f"cuweld.{name}")
            except ModuleNotFoundError as error:
                if error.name != f"cuweld.{name}":
                    raise
        raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        from ._shipped import MODULES

        return [*listed(), *(MODULES if with_modules else ())]

    return __getattr__, __dir__
