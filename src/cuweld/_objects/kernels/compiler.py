"""CUDA C++ compiled with NVRTC."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ... import nvrtc
from ..._errors import CompileError, CudaError
from . import architectures, caching, code_page, flags, probe, toolkit
from .includes import Unit
from .program import Program
from .store import Built, CacheLike, Store

_LTO = ("--dlink-time-opt", "-dlto")
_RELOCATABLE = ("--device-c", "-dc")


def compile(
    source: str,
    *,
    kernels: Iterable[str] = (),
    variables: Iterable[str] = (),
    arch: str | None = None,
    options: Iterable[str] = (),
    headers: Mapping[str, str] | None = None,
    name: str = "source.cu",
    lto: bool = False,
    relocatable: bool = False,
    cache: CacheLike = False,
) -> Program:
    """Compile CUDA C++.

    `kernels` and `variables` are C++ names, such as `ns::scale<float>`. Templates among them are
    instantiated, and the kernels' parameter types are recorded. `arch` is `sm_90` or the like for
    a CUBIN and `compute_90` for PTX; by default it is the first GPU's. `headers` maps include
    names to their text. With `lto` or `relocatable`, the result is an input for `cuweld.link`.
    `cache` keeps the result on disk: True for cuweld's own folder, or a folder.
    """
    headers = dict(headers or {})
    for what, text in (
        ("source", source),
        ("name", name),
        *(("a header", h) for h in headers.values()),
    ):
        if not isinstance(text, str):
            raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    kernels, variables = flags.strings("kernels", kernels), flags.strings("variables", variables)
    store = Store.chosen_by(cache)
    arch, options = _settle(arch, flags.strings("options", options), lto, relocatable)
    is_cpp03 = flags.take(options, "--std", "-std")[0][-1:] == ["c++03"]
    expressions = {kernel: kernel for kernel in kernels} | {each: f"&{each}" for each in variables}
    probes = {kernel: probe.expression(kernel, is_cpp03) for kernel in kernels}
    unit = Unit(source, name, headers, options)
    after = probe.source(expressions, is_cpp03) if probes else ""
    build = functools.partial(_build, [*expressions.values()], after, [*probes.values()])
    if store is None:
        image, log, lowered = build(unit)
    else:
        request = (toolkit.identity(nvrtc), build.args)
        image, log, lowered = caching.compiled(store, request, unit, build)
    symbols = {key: lowered[expression] for key, expression in expressions.items()}
    parameters = {key: probe.read(lowered[each]) for key, each in probes.items() if each in lowered}
    if untyped := [kernel for kernel in kernels if kernel not in parameters]:
        message = f"cuweld cannot tell the parameter types of {untyped}, which need a signature"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return Program(image, arch, log, symbols, parameters)


def _settle(
    arch: str | None, options: list[str], lto: bool, relocatable: bool
) -> tuple[str, list[str]]:
    """The architecture, and all of NVRTC's options. Old NVRTCs refuse one that is given twice."""
    asked, options = flags.take(options, *flags.ARCH)
    arch = asked[-1] if asked else architectures.default() if arch is None else arch
    architectures.number(arch)
    if lto and not flags.given(options, *_LTO):
        options.append("-dlto")
    elif relocatable and not flags.given(options, *_LTO, *_RELOCATABLE):
        options = [*flags.take(options, "--relocatable-device-code", "-rdc")[1], "-rdc=true"]
    return arch, [f"--gpu-architecture={arch}", *options, *(f"-I{f}" for f in _header_folders())]


@functools.cache
def _header_folders() -> list[Path]:
    return toolkit.header_folders(Path(toolkit.library_of(nvrtc)))


def _build(expressions: list[str], after: str, probes: list[str], unit: Unit) -> Built:
    """The probe never makes a program fail, and one kernel's never costs another its types."""
    probed = unit._replace(source=unit.source + after)

    def works(*chosen: str) -> bool:
        with suppress(CompileError):
            return bool(_run(probed, [*expressions, *chosen]))
        return False

    try:
        return _run(probed, [*expressions, *probes])
    except CompileError as error:
        if not probes or "cuweld" not in error.log:
            raise
    plain = _run(unit, expressions)
    working = list(filter(works, probes)) if len(probes) > 1 and works() else []
    return _run(probed, [*expressions, *working]) if working else plain


def _run(unit: Unit, expressions: list[str]) -> Built:
    headers = unit.headers
    program = nvrtc.nvrtcCreateProgram(unit.source, unit.name, [*headers.values()], [*headers])
    try:
        for expression in expressions:
            nvrtc.nvrtcAddNameExpression(program, expression)
        try:
            nvrtc.nvrtcCompileProgram(program, code_page.for_nvrtc(unit.options))
        except CudaError as error:
            raise _failure(nvrtc.nvrtcGetProgramLog(program).strip() or str(error)) from error
        lowered = {each: nvrtc.nvrtcGetLoweredName(program, each) for each in expressions}
        log = nvrtc.nvrtcGetProgramLog(program).strip()
        return Built(_image(program, unit.options), log, lowered)
    finally:
        with suppress(CudaError):
            nvrtc.nvrtcDestroyProgram(program)


def _image(program: nvrtc.nvrtcProgram, options: list[str]) -> bytes:
    if flags.given(options, *_LTO):
        image = nvrtc.nvrtcGetLTOIR(program)
    elif architectures.is_virtual(flags.take(options, *flags.ARCH)[0][0]):
        image = nvrtc.nvrtcGetPTX(program).encode()
    else:
        image = nvrtc.nvrtcGetCUBIN(program)
    if not image:
        raise ValueError(f"the options {options} produce no code that can be loaded")
    return image


def _failure(log: str) -> CompileError:
    error = CompileError(log)
    if "open source file" in log:
        folders = ", ".join(map(str, _header_folders())) or "nowhere"
        error.add_note(
            f"CUDA's own headers were looked for in: {folders}. They come with "
            f"`pip install cuweld[cu{nvrtc.nvrtcVersion()[0]}]` or the toolkit. "
            "For others, give an -I option or `headers`."
        )
        _header_folders.cache_clear()  # they may be installed before the next try
    if "Unresolved extern" in log:
        error.add_note(
            "To define it elsewhere, compile with lto=True or relocatable=True and link."
        )
    return error
