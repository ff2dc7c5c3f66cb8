"""Device code linked with nvJitLink."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from ... import nvjitlink
from ..._errors import CompileError
from . import architectures, flags, images, link_process, toolkit
from .link_job import Input
from .parameters import Parameter
from .program import Code, Program, image_of, path_of
from .store import Built, CacheLike, Store, key_of

_MAY_HAVE_LTO = {"ltoir", "fatbin", "object", "library"}


def link(
    inputs: Iterable[Code],
    *,
    arch: str | None = None,
    options: Iterable[str] = (),
    lto: bool = True,
    cache: CacheLike = False,
) -> Program:
    """Link device code into a program that can be loaded.

    An input is a `Program`, a path, or the bytes of PTX, a relocatable CUBIN, LTO-IR, a fatbin, an
    object or an archive. The Programs' kernels and variables keep their names and types. `arch` is
    by default the newest of the Programs', or else the first GPU's. Link-time optimisation is done
    wherever there is LTO-IR, unless `lto` is False. `options` are nvJitLink's, and `cache` is
    as in `compile`.
    """
    if isinstance(inputs, str | bytes | bytearray | memoryview) or not isinstance(inputs, Iterable):
        raise TypeError(f"inputs must be a list, not {type(inputs).__name__}")
    codes, store = list(inputs), Store.chosen_by(cache)
    if not codes:
        raise ValueError("inputs is empty")
    pieces = [_read(code, f"inputs[{place}]") for place, code in enumerate(codes)]
    programs = [code for code in codes if isinstance(code, Program)]
    symbols, parameters = _names(programs)
    asked, options = flags.take(flags.strings("options", options), "-arch")
    arch = asked[-1] if asked else _default_arch(programs) if arch is None else arch
    architectures.number(arch)  # nvJitLink ends the process over some that are malformed
    if is_virtual := architectures.is_virtual(arch):
        options.append("-ptx")
    lto = bool(lto) or "-lto" in options or "-ptx" in options
    options = [f"-arch={arch}", *(option for option in options if option != "-lto")]
    if is_virtual and any(form not in _MAY_HAVE_LTO for _, form, _ in pieces):
        raise ValueError(f"{arch} asks for PTX, which only inputs compiled with lto=True can give")

    if store is None:
        built = _link(pieces, options, lto)
    else:
        contents = [(name, hashlib.sha256(image).hexdigest()) for name, _, image in pieces]
        key = key_of("link", toolkit.identity(nvjitlink), contents, options, lto)
        if entry := store.read(key):
            built = entry[0]
        else:
            store.write(key, built := _link(pieces, options, lto))
    return Program(built.image, arch, built.log, symbols, parameters)


def _read(code: Code, name: str) -> Input:
    if not isinstance(code, Program) and (path := path_of(code)):
        name = str(path)
        if name == path.name and path.suffix in (".a", ".lib") and not path.exists():
            code = toolkit.archive(Path(toolkit.library_of(nvjitlink)), name) or path
    image = image_of(code, name)
    if (form := images.format_of(image)) is None:
        raise ValueError(f"{name} is not PTX, a CUBIN, LTO-IR, a fatbin, an object or an archive")
    if form == "cubin" and not images.is_relocatable(image):  # which nvJitLink would leave out
        raise ValueError(
            f"{name} is a finished program, which cannot be linked. "
            "Compile it with lto=True or relocatable=True, or with nvcc's -rdc=true."
        )
    return (name, form, image.rstrip(b"\0") + b"\0" if form == "ptx" else image)


def _names(programs: list[Program]) -> tuple[dict[str, str], dict[str, tuple[Parameter, ...]]]:
    symbols: dict[str, str] = {}
    parameters: dict[str, tuple[Parameter, ...]] = {}
    for program in programs:
        for name, symbol in program._symbols.items():
            types = program._parameters.get(name)
            is_same = types is None or parameters.setdefault(name, types) == types
            if symbols.setdefault(name, symbol) != symbol or not is_same:
                raise ValueError(f"two of the inputs give the name {name!r} to different things")
    return symbols, parameters


def _default_arch(programs: list[Program]) -> str:
    # Code for `compute_90a` runs on nothing but `sm_90a`.
    archs = (re.sub(r"compute_(\d+a)", r"sm_\1", program.arch) for program in programs)
    if real := [arch for arch in archs if not architectures.is_virtual(arch)]:
        return max(real, key=lambda arch: (architectures.number(arch), arch.endswith("a"), arch))
    return architectures.default() if programs else architectures.of_first_gpu()


def _link(pieces: list[Input], options: list[str], lto: bool) -> Built:
    formats = {form for _, form, _ in pieces}
    tries_lto = lto and not formats.isdisjoint(_MAY_HAVE_LTO)
    image, log = link_process.run(pieces, [*options, "-lto"] if tries_lto else options)
    # NVVM fails if no container had LTO-IR. Each release words that differently, but in one line.
    if image is None and tries_lto and "ltoir" not in formats and "nvvmCompileProgram" in log:
        details = log if "\n" in log else ""
        image, log = link_process.run(pieces, options)
        log = f"{details}\n{log}".strip()
    # With -lto that is only a warning, and the variable reads as zero.
    if image is not None and "Unresolved extern variable" not in log:
        return Built(image, log, {})
    error = CompileError(log)
    if "bad input" in log:
        error.add_note(
            f"An input has to be whole, fit the link's {options[0]}, and come from no newer "
            f"CUDA than {toolkit.library_of(nvjitlink)}."
        )
    raise error
