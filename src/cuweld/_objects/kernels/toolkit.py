"""The files that were installed with NVRTC and nvJitLink."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from ..._loading import Loader
from ..._loading.places import import_folders, places
from ..._loading.products import split_soname
from ..._loading.search import paths_in

_NEEDED = ("cuda_fp16.h", "crt", "cuda/std")
_MARKS = (*_NEEDED, "curand_kernel.h")
_FOR_HEADERS = ("include", "include/cccl", "include/targets/x64", "include/targets/x64/cccl")


def library_of(facade: ModuleType) -> str:
    """The path of the library behind `cuweld.nvrtc` or `cuweld.nvjitlink`."""
    return _loader(facade).open().path


@functools.cache
def identity(facade: ModuleType) -> tuple[str | None, str, int, int]:
    """The library's version, which is too coarse by itself, and what tells its file apart."""
    path = os.path.realpath(library_of(facade))
    status = os.stat(path)
    return _loader(facade).version(), path, status.st_size, status.st_mtime_ns


def header_folders(library: Path) -> list[Path]:
    """CUDA's headers that were installed with this NVRTC, and then what they lack.

    PyTorch brings NVRTC and only some of the headers. A toolkit of the same major has the rest.
    """
    found = _headers_beside(library)
    for other in _other_copies(library):
        if all(any((folder / mark).exists() for folder in found) for mark in _NEEDED):
            break
        found += _headers_beside(other)
    return list(dict.fromkeys(found))


def _headers_beside(library: Path) -> list[Path]:
    folders = (root / below for root in _roots(library) for below in _FOR_HEADERS)
    return [each for each in folders if any((each / mark).exists() for mark in _MARKS)]


def _other_copies(library: Path) -> Iterator[Path]:
    stem, major = split_soname(library.name)
    for folder in (folder for _, folders in places() for folder in folders if folder and major):
        yield from map(Path, filter(os.path.exists, paths_in(folder, f"{stem}.so.{major}")))


def archive(library: Path, name: str) -> Path | None:
    """One of CUDA's static libraries, by either system's name: `libcudadevrt.a`."""
    stem = Path(name).stem.removeprefix("lib")
    name = f"{stem}.lib" if sys.platform == "win32" else f"lib{stem}.a"
    folders = [root / below for root in _roots(library) for below in ("lib", "lib/x64")]
    paths = (folder / name for folder in (library.resolve().parent, *folders))
    return next(filter(Path.is_file, paths), None)


def _loader(facade: ModuleType) -> Loader:
    loader: Loader = facade._facade.module("_library").LIBRARY.loader
    return loader


def _roots(library: Path) -> list[Path]:
    """Folders with an `include` or a `lib` of the same CUDA."""
    roots = []
    for root in (_root_of(library.resolve()), _root_of(library.absolute())):
        # Wheels may be spread over several folders of sys.path, and CUDA 12's have a folder each.
        is_wheel, is_shared = root.parent.name == "nvidia", root.name[2:].isdecimal()
        sites = [root.parent, *(Path(entry, "nvidia") for entry in import_folders() if is_wheel)]
        own = () if is_shared else ("cuda_runtime", "cuda_nvcc", "cuda_cccl", "curand")
        roots += [site / component for site in sites for component in (root.name, *own)]
        if root.name == "lib":  # Debian's /usr/lib/x86_64-linux-gnu
            roots.append(root.parent)
    return list(dict.fromkeys(roots))


def _root_of(library: Path) -> Path:
    """Above `lib` or `bin`. CUDA 13's DLLs lie one deeper, in `bin/x86_64` or `bin/x64`."""
    root = library.parent.parent
    return root.parent if root.name == "bin" else root
