"""The search for one of the library family, which comes in two majors and needs other libraries."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property

from .._errors import LibraryNotFound
from .family import Member, member_of
from .places import LOADED, SYSTEM, neighbours
from .preference import preferred_majors
from .products import RUNTIME, as_soname, product_of
from .search import Search, already_loaded, has_file, open_if_possible
from .system import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .shared_library import SharedLibrary


class FamilySearch(Search):
    """With `major`, it is for a library of that CUDA major, and takes no other major's."""

    def __init__(
        self,
        member: Member,
        name: str,
        sonames: tuple[str, ...],
        release: str | None = None,
        *,
        major: int | None = None,
        beside: tuple[str, list[str]] | None = None,
    ) -> None:
        super().__init__(name, sonames, release, beside=beside)
        self._member = member
        self._major = major
        self.more_folders = member.folders

    @cached_property
    def _majors(self) -> list[int]:
        majors = [self._major] if self._major else preferred_majors(self._member)
        return [major for major in majors if self._member.sonames.get(major) in self.sonames]

    def candidates(self) -> list[tuple[str, str]]:
        member, majors = self._member, self._majors
        files = list(super().candidates())
        if self._major:
            return [each for each in files if member.major_of(each[1]) in (None, self._major)]
        if len(self.sonames) > 1 and self.sonames != member.load:
            return files  # A user's own order.

        def rank(candidate: tuple[str, str]) -> tuple[bool, int]:
            # Where the majors share a soname, only a wheel's is known. The rest keep their order.
            place, file = candidate
            major = member.major_of(file)
            return place != LOADED, majors.index(major) if major in majors else len(majors)

        return sorted(files, key=rank)

    def paths(self, folder: str, soname: str) -> list[str]:
        return self._member.paths(folder, soname)

    def before_opening(self, path: str, source: str) -> None:
        # Left to the system, LD_LIBRARY_PATH would win over the library's own neighbours.
        _preload_needed(path, source, self._member)

    def after_opening(self, library: SharedLibrary) -> None:
        if library.source == LOADED or (library.source == SYSTEM and system.HAS_RUN_PATHS):
            return  # Whatever found it will find the rest.
        major = _major_of(self._member, library.path)
        for stem in self._member.opens if major else ():
            _preload(f"{stem}.so.{major}", major, library.path, library.source)
        folder = os.path.dirname(library.path)
        with suppress(OSError):
            _open_parts(self._member, folder, sorted(os.listdir(folder)), library.source)

    def how_to_install(self) -> str:
        extra = self.extra()
        return f"Install cuweld's `{extra}` extra" if extra else "Install PyTorch, which brings it"

    def extra(self) -> str | None:
        """The one that installs the copy that would be preferred, if any does."""
        if not system.file_names(self._member.load[0], ""):
            return None  # On Windows there is none, or as for NVTX the wheel has only headers.
        major = self._majors[0] if self._majors else max(self._member.sonames)
        return f"{self._member.name}-cu{major}"


class UsersSearch(Search):
    """For any other library, on a system where it cannot say where NVIDIA's are."""

    def before_opening(self, path: str, source: str) -> None:
        _preload_needed(path, source)


def _preload_needed(path: str, source: str, member: Member | None = None) -> None:
    """Loads those of NVIDIA's libraries that a file is linked to. `member` is what the file is."""
    major = member.major_of(path) if member else None
    for soname in map(as_soname, system.read_needed(path)):
        if member is None or member_of(soname) is not member:  # as in a shim over the real one
            _preload(soname, major, path, source)


def _major_of(member: Member, path: str) -> int | None:
    """Where neither its name nor its wheel tells, that of the only runtime beside it."""
    folder = os.path.dirname(path)
    beside = [major for major in member.sonames if has_file(folder, RUNTIME.sonames(major)[0])]
    return member.major_of(path) or (beside[0] if len(beside) == 1 else None)


def _preload(soname: str, major: int | None, user: str, source: str) -> None:
    """Loads one of NVIDIA's libraries for the one at `user`, which fails by itself if it must."""
    member, product = member_of(soname), product_of(soname)
    beside = source, neighbours(os.path.dirname(user))
    if member:
        search: Search = FamilySearch(member, member.name, (soname,), major=major, beside=beside)
    elif product and product.in_toolkit:
        search = Search(product.name, (soname,), beside=beside)
    else:
        return
    with suppress(LibraryNotFound):
        search.run()


def _open_parts(member: Member, folder: str, sonames: list[str], source: str) -> None:
    """Those of these that are the member's own, each after the ones that it is linked to."""
    for soname in sonames:
        if member.has_part(soname) and not already_loaded(soname):
            path = os.path.join(folder, soname)
            with suppress(OSError):
                _open_parts(member, folder, system.read_needed(path), source)
            open_if_possible(path, source)
