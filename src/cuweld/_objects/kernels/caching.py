"""When a stored compile may stand for a new one.

The key has all that NVRTC is given. The entry has a snapshot of the files that it could read.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..._errors import CompileError
from . import flags
from .files import Snapshot, State
from .includes import Includes, Uncacheable, Unit
from .store import Built, Store, key_of, warn_not_cached

Build = Callable[[Unit], Built]

# These read or write files other than headers.
_WITH_FILES = re.compile(
    r"(?:^|[\s=,])--?"
    r"(?:(?:use|create)[-_]pch|pch|time|fdevice-time-trace|Xcudafe|optf|options-file)"
    r"(?:[\s=,]|$)"
)
_WRITES_PATHS = ("--device-debug", "-G", "--generate-line-info", "-lineinfo")


def compiled(store: Store, request: object, unit: Unit, build: Build) -> Built:
    """`request` is all else that decides what `build` makes of the unit."""
    key = key_of("compile", request, unit)
    if built := _stored(store, key, unit):
        return built
    try:
        built, snapshot = _build_and_watch(unit, build)
    except (Uncacheable, OSError) as error:
        obstacle = str(error)
    else:
        if _is_untouched(snapshot):
            store.write(key, built, _notes(snapshot, unit))
        return built
    built = build(unit)
    warn_not_cached(obstacle)
    return built


def _stored(store: Store, key: str, unit: Unit) -> Built | None:
    if (entry := store.read(key)) is None:
        return None
    built, (present, absent, folder) = entry
    then = Snapshot({path: State(*state) for path, state in present.items()}, absent)
    try:
        now = then.again() if folder is None or folder == os.getcwd() else None
    except OSError:
        return None
    if now is not None and now != then:
        with suppress(OSError):  # it only spares the next hit from reading those files
            store.put(key, built, _notes(now, unit))
    return None if now is None else built


def _notes(snapshot: Snapshot, unit: Unit) -> object:
    """With the working folder, where the code or the log may have its name in them."""
    is_relative = not all(map(os.path.isabs, snapshot.present))
    is_local = is_relative or flags.given(unit.options, *_WRITES_PATHS)
    return [*snapshot, os.getcwd() if is_local else None]


def _build_and_watch(unit: Unit, build: Build) -> tuple[Built, Snapshot]:
    """The snapshot is from before the compile, so that an edit during it cannot go unseen."""
    if unwatched := list(filter(_WITH_FILES.search, unit.options)):
        raise Uncacheable(f"the option {unwatched[0]} works with files of its own")
    import tempfile  # slow to import, and no hit needs it

    includes = Includes(unit)
    with tempfile.TemporaryDirectory() as scratch:
        listing = Path(scratch, "listing")
        listed = unit._replace(options=[*unit.options, f"{flags.LISTING}{listing}"])
        while True:
            try:
                built = build(listed)
            except CompileError as error:
                if listing.exists() and "listing" not in error.log:
                    raise
                # The cause may be the option, which is undocumented, or a full disk.
                raise Uncacheable("this NVRTC does not say which headers it reads") from None
            if not includes.learn(listing.read_bytes()):
                return built, includes.snapshot()


def _is_untouched(before: Snapshot) -> bool:
    """By stamps too, since a header may have been changed and changed back."""
    with suppress(OSError):
        if now := before.again():
            return all(now.present[path].stamp == was.stamp for path, was in before.present.items())
    return False
