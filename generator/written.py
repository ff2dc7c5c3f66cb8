"""Which files in a package's folder its last generation wrote. All the others are the user's.

A banner does not tell, since a copy of a file has it too. The package's own table of functions
does: every other name has been the same in all versions of cuweld.
"""

from __future__ import annotations

import re
from pathlib import Path

OVERLAY = "_windows"  # the folder of what differs on Windows
_TABLE = "_library.py"
# Those that every package with a table has. A name that is given up moves to `_SOMETIMES`.
_ALWAYS = (
    *("__init__.py", "__init__.pyi", _TABLE, "_definitions.py", "_ffi.py", "api.txt"),
    *("_types.py", "_types.pyi", "per_thread.py", "per_thread.pyi", "raw.py", "raw.pyi"),
    "_wrappers/__init__.py",
)
_SOMETIMES = ("rules.txt", "_native.c", "_plans/__init__.py")
# A function's row, as text or, before there was a core, as a tuple.
_TOPIC = re.compile(r'^ +"\w+(?:\||": \(")(\w+)', re.MULTILINE)


def last_written(folder: Path) -> set[str] | None:
    """None if the package has no table to say."""
    if not has_banner(folder / _TABLE):
        return None
    names = _named_by_table(folder)
    if has_banner(folder / OVERLAY / _TABLE):
        # It holds only what differs, so a file of another name there could be the user's.
        overlaid = (f"{OVERLAY}/{name}" for name in _named_by_table(folder / OVERLAY))
        names.update(name for name in overlaid if has_banner(folder / name))
    return {name for name in names if is_plain_file(folder, name)}


def _named_by_table(folder: Path) -> set[str]:
    topics = _TOPIC.findall((folder / _TABLE).read_text("utf-8", "replace"))
    names = {*_ALWAYS, *(name for name in _SOMETIMES if has_banner(folder / name))}
    parts = ("_wrappers",) if "_native.c" in names else ("_wrappers", "_plans")
    names |= {f"{part}/{topic}.py" for part in parts for topic in topics}
    if "_native.c" in names:
        names.add("_native.abi3.so")  # which `--build` made of it
    return names


def is_plain_file(folder: Path, name: str) -> bool:
    """Generating makes no links, so a link is the user's, and so is what lies beyond it."""
    path = folder / name
    return path.is_file() and path.resolve() == folder.resolve() / name


def has_banner(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        banner = file.read(400).lower()
    return b"machine-generated" in banner and b"cuweld generate" in banner
