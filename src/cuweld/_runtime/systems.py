"""A package that has no form for the system that it finds itself on."""

from __future__ import annotations

from .._errors import LibraryNotFound
from .._loading import Loader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


def no_form(package: str, system: str) -> LibraryNotFound:
    """`system` is the one that it was generated for."""
    other = "Windows" if system == "Linux" else "Linux"
    return LibraryNotFound(
        f"{package} was generated for {system} alone, and its types would be wrong on {other}. "
        'If the library exists on both, say `windows = "NAME.dll"` under [library] in its spec, '
        "and generate it again."
    )


class RefusingLoader(Loader):
    def __init__(self, loader: Loader, package: str, system: str) -> None:
        super().__init__(loader.name, loader.sonames, loader.release)
        self._form = package, system

    def open(self) -> NoReturn:
        raise no_form(*self._form)
