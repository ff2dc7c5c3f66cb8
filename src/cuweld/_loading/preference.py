"""Which CUDA major to prefer for one of the library family, so that a process keeps to one."""

from __future__ import annotations

import os

from .._errors import LibraryNotFound
from .family import FAMILY, Member
from .places import import_folders, pytorch_major, wheel_folders
from .products import DRIVER, RUNTIME
from .search import already_loaded, has_file, search


def preferred_majors(member: Member) -> list[int]:
    """All of the member's, the best first."""
    supported, wheels = _driver_major(), wheel_folders(member.folders)
    pytorch = pytorch_major(import_folders())

    def merits(major: int) -> tuple[int, ...]:
        own = (path for folder in wheels for path in member.paths(folder, member.sonames[major]))
        return (
            supported is None or major <= supported,
            _is_loaded(major),
            major == pytorch,
            any(has_file(folder, RUNTIME.sonames(major)[0]) for folder in wheels),
            major in map(member.major_of, filter(os.path.exists, own)),
            major,
        )

    return sorted(member.sonames, key=merits, reverse=True)


def _driver_major() -> int | None:
    try:
        version = DRIVER.version(search(DRIVER.name, DRIVER.sonames(), None))
    except LibraryNotFound:
        return None
    return version[0] if version else None


def _is_loaded(major: int) -> bool:
    """Whether the process has that major's runtime, or one of its family."""
    if already_loaded(RUNTIME.sonames(major)[0]):
        return True
    copies = ((member, already_loaded(member.sonames[major])) for member in FAMILY)
    return any(copy and member.major_of(copy.path) == major for member, copy in copies)
