"""Writes generated packages so that, whatever happens, each is whole: the old one or the new."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from .diagnostics import GenerationError
from .host import PRIVATE, copy_owner, exchange, locked, uninterrupted
from .written import has_banner, is_plain_file, last_written

Files: TypeAlias = Mapping[str, str]  # text by relative path

API = "api.txt"
RULES = "rules.txt"


def differences(folder: Path, files: Files) -> list[str]:
    """How a package on disk differs from a fresh one, a line for each file."""
    if not folder.is_dir():
        return [f"{folder} is missing"]
    lines = []
    for name in sorted({*files, *_ours(folder, files)}):
        if name not in files:
            lines.append(f"{folder / name} is no longer generated")
        elif not (folder / name).is_file():
            lines.append(f"{folder / name} is missing")
        elif (folder / name).read_bytes() != files[name].encode():
            lines.append(f"{folder / name} differs")
    return lines


def _ours(folder: Path, files: Files) -> set[str]:
    """What may be replaced or removed. Where the package does not say, nothing is removed."""
    if (written := last_written(folder)) is not None:
        return written
    return {name for name in files if is_plain_file(folder, name) and has_banner(folder / name)}


def write(out: Path, packages: Mapping[str, Files]) -> list[str]:
    """Brings `out/<name>` up to date for each package, and gives the names of those that changed.

    Every package is written beside its place before any takes that place.
    """
    try:
        out.mkdir(parents=True, exist_ok=True)
        with locked(out):
            return _replace(out, packages)
    except OSError as error:
        raise GenerationError(
            f"cannot write to {out}: {error.strerror or error}. The previous output is whole."
        ) from None


def _replace(out: Path, packages: Mapping[str, Files]) -> list[str]:
    folders = {name: (out / name).resolve() for name in packages}
    for name, folder in folders.items():
        _recover(folder)
        _refuse_foreign(folder, packages[name])
    changed = [name for name in packages if differences(folders[name], packages[name])]
    for name in changed:
        _refuse_clashes(folders[name], packages[name])
    try:
        for name in changed:
            _stage(folders[name], packages[name])
        with uninterrupted():
            for name in changed:
                _swap(folders[name])
    finally:
        for name in changed:
            _recover(folders[name])
    return changed


def is_taken(folder: Path) -> bool:
    """Whether a name is that of somebody's own module, or of bindings made from their spec."""
    if folder.with_suffix(".py").exists() or folder.is_file() or (folder / API).exists():
        return True
    return bool(listing(folder)) and not has_banner(folder / "__init__.py")


def _beside(folder: Path, purpose: str) -> Path:
    return folder.with_name(f".{folder.name}.cuweld-{purpose}")


def _recover(folder: Path) -> None:
    """Clears what a run leaves beside a package, even one that was killed."""
    aside, staged = _beside(folder, "old"), _beside(folder, "new")
    if aside.exists() and not folder.exists():
        aside.rename(folder)
    elif aside.exists() and staged.exists():  # so `folder` is neither the old nor the new
        raise GenerationError(
            f"an interrupted run left the package in {aside}, and {folder} has been made since. "
            "Delete one of them, once you have taken out any files of your own."
        )
    for leftover in filter(Path.exists, (aside, staged)):
        for each, _, _ in os.walk(leftover):
            with suppress(PermissionError):
                os.chmod(each, stat.S_IRWXU)  # or a read-only folder could not be emptied
        shutil.rmtree(leftover, ignore_errors=True)


def _refuse_foreign(folder: Path, files: Files) -> None:
    if not folder.exists():
        return
    if folder.is_dir():
        present = listing(folder)
        if not present or any(has_banner(folder / name) for name in present if name in files):
            return
    raise GenerationError(
        f"{folder} exists and cuweld did not generate it. Move it away, or choose another --out."
    )


def _refuse_clashes(folder: Path, files: Files) -> None:
    ours = _ours(folder, files)
    for name in sorted(files.keys() - ours):
        above = (folder / each for each in Path(name).parents[:-1])
        in_the_way = [path for path in above if path.is_symlink() or path.is_file()]
        for path in filter(os.path.lexists, [*in_the_way, folder / name]):
            raise GenerationError(
                f"the package needs the name {path}, and cuweld did not generate what is there. "
                "Move it away."
            )


def _stage(folder: Path, files: Files) -> None:
    """The user's files are linked, not copied, so each stays the very file that it was."""
    staged = _beside(folder, "new")
    ours = _ours(folder, files)
    folders: list[Path] = []
    for root, inner, others in os.walk(folder, onerror=_fail) if folder.exists() else ():
        here = Path(root).relative_to(folder)
        folders.append(here)
        (staged / here).mkdir(PRIVATE)
        _copy_access(folder / here, staged / here, stat.S_IRWXU)
        links = [name for name in inner if Path(root, name).is_symlink()]
        inner[:] = (name for name in inner if name != "__pycache__")
        for path in (here / name for name in (*others, *links)):
            if path.as_posix() not in ours:
                _link(folder / path, staged / path)
    for name, text in files.items():
        (staged / name).parent.mkdir(parents=True, exist_ok=True)
        (staged / name).write_bytes(text.encode())
        if name in ours:
            _copy_access(folder / name, staged / name)
            os.utime(staged / name)  # or bytecode and build tools would take it for the old one
    for here in folders:
        shutil.copymode(folder / here, staged / here)


def _fail(error: OSError) -> None:
    raise error


def _copy_access(source: Path, target: Path, further: int = 0) -> None:
    """The owner, the mode and access lists."""
    found = source.stat()
    copy_owner(found, target)
    shutil.copystat(source, target)
    target.chmod(stat.S_IMODE(found.st_mode) | further)


def _link(source: Path, target: Path) -> None:
    try:
        os.link(source, target, follow_symlinks=False)
    except (OSError, NotImplementedError):
        # Some file systems have no links, and none allows one to another user's file.
        shutil.copy2(source, target, follow_symlinks=False)


def _swap(folder: Path) -> None:
    staged = _beside(folder, "new")
    if folder.exists():
        if exchange(staged, folder):
            return
        folder.rename(_beside(folder, "old"))  # If we die here, the next run puts it back.
    staged.rename(folder)


def listing(folder: Path) -> set[str]:
    """A package's files and links, apart from what is built from them."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    names = (path.relative_to(folder) for path in paths)
    return {name.as_posix() for name in names if "__pycache__" not in name.parts}
