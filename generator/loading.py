"""`cuweld.load`: generate a spec's package into the cache, and import it."""

from __future__ import annotations

import functools
import hashlib
import importlib.util
import os
import platform
import shutil
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import TypeAlias

import cffi
import pycparser

from . import output
from .diagnostics import GenerationError
from .host import locked
from .jobs import Job, Planner
from .parse.preprocess import Preprocessor
from .pipeline import blaming, build, read_history
from .releases.cache import cache_folder
from .spec.forms import systems_of

StrPath: TypeAlias = str | os.PathLike[str]

_importing = threading.RLock()


def load(
    spec: StrPath, *, cuda: str | None = None, include: StrPath | Iterable[StrPath] = ()
) -> ModuleType:
    """The bindings that a spec describes. `cuda` and `include` are as for `cuweld generate`.

    They are generated once, and again when the spec, a header or cuweld changes.
    """
    folders = [include] if isinstance(include, str | os.PathLike) else include
    planner = Planner(cuda, [Path(folder).absolute() for folder in folders])
    (job,) = planner.named([Path(spec).absolute()])
    key = _key(job)
    name = f"cuweld_{job.module}_{key[:16]}"
    entry = cache_folder() / "loaded" / key
    if name not in sys.modules:
        try:
            entry.mkdir(parents=True, exist_ok=True)
            with locked(entry):
                _fill(entry, job)
        except OSError as error:
            raise GenerationError(
                f"cannot keep the bindings in {entry}: {error.strerror or error}. "
                "Set CUWELD_CACHE to a folder that is writable and has room."
            ) from None
    return import_package(entry / "package", name)


def import_package(folder: Path, name: str) -> ModuleType:
    """Under any name, and with no change to `sys.path`."""
    with _importing:
        if name not in sys.modules:
            found = importlib.util.spec_from_file_location(name, folder / "__init__.py")
            assert found is not None and found.loader is not None
            sys.modules[name] = importlib.util.module_from_spec(found)
            try:
                found.loader.exec_module(sys.modules[name])
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def _key(job: Job) -> str:
    """The preprocessor's output stands for the headers: it shows all that they include."""
    library = job.spec.library
    with blaming(job.spec, "headers"):
        texts = [
            Preprocessor(library.headers, job.include, defines, system).run()
            for system in systems_of(job.spec)
            for defines in dict.fromkeys([library.defines, library.defines + library.reveal])
        ]
    said = (_own_digest(), job, texts, read_history(job.spec, job.include))
    return hashlib.sha256(ascii(said).encode()).hexdigest()[:32]


@functools.cache
def _own_digest() -> str:
    versions = f"{cffi.__version__} {pycparser.__version__} {platform.machine()}"
    return f"{_digest(Path(__file__).parent)} {versions}"


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in sorted(output.listing(folder)):
        digest.update(ascii((name, (folder / name).read_bytes())).encode())
    return digest.hexdigest()


def _fill(entry: Path, job: Job) -> None:
    """The seal is written last, so a package that is partial or damaged is made again."""
    package, seal = entry / "package", entry / "seal"
    if not seal.is_file() or seal.read_bytes() != _digest(package).encode():
        files = build(job.spec, job.include, job.release, command=job.command).files
        if _key(job) != entry.name:
            raise GenerationError("a header changed while it was being read; load the spec again")
        shutil.rmtree(package, ignore_errors=True)
        for name, text in files.items():
            (package / name).parent.mkdir(parents=True, exist_ok=True)
            (package / name).write_bytes(text.encode())
        seal.write_text(_digest(package))
