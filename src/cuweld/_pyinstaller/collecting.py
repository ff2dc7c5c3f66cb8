"""Names what PyInstaller cannot see: modules that are imported on first use, and libraries."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from types import CodeType
from typing import Any

from packaging.requirements import Requirement
from PyInstaller.utils.hooks import copy_metadata

from .._shipped import MAJORS, MODULES

_PACKAGE = Path(__file__).parents[1]
_DATA = ("_generator/emit/templates", "_specs")


def hook(api: Any) -> None:
    users = {
        name: code
        for name, code in _importers(api.module_graph).items()
        if name.partition(".")[0] != "cuweld"
    }
    words = {word for code in users.values() for word in _words(code)}

    api.add_imports("cuweld._core", *_modules("cuweld", _PACKAGE))
    api.add_datas([(str(_PACKAGE / each), f"cuweld/{each}") for each in _DATA])

    for name in users:
        if name.endswith("._library"):  # of a generated package
            folder = Path(api.module_graph.find_node(name).filename).parent
            package = name.removesuffix("._library")
            sonames = _sonames(folder / "_library.py")
            api.add_imports(*_modules(package, folder))
            api.add_binaries(list(_libraries_beside(package, folder, sonames)))
            words.update(soname.lower() for soname in sonames)

    # The library family is gigabytes, so only those come that the program names.
    named = [module for module in MODULES if any(module in word for word in words)]
    extras = [f"{start}cu{major}" for major in MAJORS for start in ("", *(f"{m}-" for m in named))]
    for wheel in _installed_for(extras):
        files = (file for file in wheel.files or () if file.parts[0] == "nvidia")
        api.add_datas([(str(f.locate()), str(f.parent)) for f in files if f.suffix != ".pyc"])
        api.add_datas(copy_metadata(wheel.name))  # whose name may be all that tells its major


def _importers(graph: Any) -> dict[str, CodeType]:
    """The code of each module that imports cuweld or a part of it."""
    found: dict[str, CodeType] = {}
    for module in ("cuweld", *(f"cuweld.{name}" for name in ("_abi1", "_abi2", *MODULES))):
        found |= graph.get_code_using(module)
    return found


def _words(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _words(constant)
        elif isinstance(constant, str) and " " not in constant:
            yield constant


def _modules(package: str, folder: Path) -> Iterator[str]:
    """By their files, since `_windows` is no package that an import could walk."""
    left_out = {"_pyinstaller", "__main__", *(() if sys.platform == "win32" else ["_windows"])}
    for parent, _, files in os.walk(folder, followlinks=True):
        for file in files:
            parts = Path(parent, file).relative_to(folder).with_suffix("").parts
            if file.endswith(".py") and left_out.isdisjoint(parts):
                yield ".".join((package, *parts)).removesuffix(".__init__")


def _sonames(table: Path) -> list[str]:
    """Read and not imported, as PyInstaller runs none of a program's code."""
    for_windows = table.parent / "_windows" / table.name
    if sys.platform == "win32" and for_windows.exists():
        table = for_windows
    return [
        soname
        for node in ast.walk(ast.parse(table.read_bytes()))
        if isinstance(node, ast.keyword) and node.arg == "sonames"
        for soname in ast.literal_eval(node.value)
    ]


def _libraries_beside(package: str, folder: Path, sonames: list[str]) -> Iterator[tuple[str, str]]:
    """Those that a spec names by a path from the package, each with its folder in the program."""
    for soname in sonames:
        inside = Path(os.path.normpath(Path(*package.split("."), soname)))
        is_relative = "/" in soname and not os.path.isabs(soname)
        if is_relative and inside.parts[0] != ".." and (folder / soname).is_file():
            yield os.path.normpath(folder / soname), str(inside.parent)


def _installed_for(extras: Iterable[str]) -> list[metadata.Distribution]:
    """NVIDIA's wheels that these extras of cuweld's stand for, as far as they are installed."""
    found: dict[str, metadata.Distribution] = {}
    wanted, seen = [("cuweld", extra) for extra in extras], set()
    while wanted:
        name, extra = each = wanted.pop()
        if each in seen:
            continue
        seen.add(each)
        try:
            wheel = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            continue
        if name.startswith("nvidia"):
            found[name] = wheel
        for needed in map(Requirement, wheel.requires or ()):
            if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                wanted += [(needed.name, its) for its in needed.extras or [""]]
    return list(found.values())
