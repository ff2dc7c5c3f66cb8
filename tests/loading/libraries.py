"""Drivers and installations of chosen versions, as this system lays them out."""

import re
import shutil
from pathlib import Path

from cuweld._loading.dlls import dll_of
from cuweld._loading.family import FAMILY
from cuweld._loading.products import split_soname
from tests.support import IS_WINDOWS, compile_library, real_library

# Code for a child process.
MAPPED = (
    "__import__('cuweld._loading.windows', fromlist='_').loaded_paths()"
    if IS_WINDOWS
    else "{line.split()[-1] for line in open('/proc/self/maps') if '.so' in line}"
)
LIBRARY_PATH = "PATH" if IS_WINDOWS else "LD_LIBRARY_PATH"
_OTHER_DLLS = {"libnvperf_host.so": "nvperf_host.dll", "libcupti.so.12": "cupti64_2025.2.1.dll"}


def file_of(soname):
    if not IS_WINDOWS:
        return soname
    other = re.sub(r"lib(\w+)\.so\.(\d+)", r"\g<1>64_\2.dll", soname).replace(".so", ".dll")
    return _OTHER_DLLS.get(soname) or dll_of(soname) or other


def named(source, soname, *flags, **more) -> Path:
    """A library that calls itself by this system's form of that name."""
    if IS_WINDOWS:
        return compile_library(source, flags=flags, name=file_of(soname), **more)
    return compile_library(source, flags=[f"-Wl,-soname,{soname}", *flags], **more)


def driver(version=13050, status=0, soname=None) -> Path:
    source = Path(__file__).with_name("driver.c")
    flags = [f"-DVERSION={version}", f"-DSTATUS={status}", "-Wno-deprecated-declarations"]
    return named(source, soname, *flags) if soname else compile_library(source, flags=flags)


def stand_in(path, *needs) -> str:
    """Puts a library at `path`, whose name is a soname, linked to these others or these flags."""
    source = "int answer(void) { return 42; }"
    if not IS_WINDOWS:
        return str(put(named(source, path.name, "-Wl,--no-as-needed", *needs, release=None), path))
    # A DLL is linked to another only if it uses something there.
    needs = [need for need in needs if not str(need).startswith("-")]
    source += f"void {_mark(file_of(path.name))}(void) {{}}"
    for mark in (_mark(Path(need).name) for need in needs):
        source += f"void {mark}(void); void use_{mark}(void) {{ {mark}(); }}"
    built = named(source, path.name, *needs, release=None)
    return str(put(built, path.with_name(built.name)))


def _mark(name):
    return "is_" + re.sub(r"\W", "_", name)


def wheel_folder(site, component) -> Path:
    """Where a wheel keeps its libraries."""
    below = ("bin/x86_64" if component == "cu13" else "bin") if IS_WINDOWS else "lib"
    return site / "nvidia" / component / below


def library_in(site, name) -> Path:
    """The file of one of the library family, among its wheels."""
    (member,) = (member for member in FAMILY if member.name == name)
    files = site.glob("nvidia/**/*.dll" if IS_WINDOWS else "nvidia/**/lib*.so*")
    stem = split_soname(member.load[0])[0]
    (library,) = (file for file in files if split_soname(file.name)[0] == stem)
    return library


def site(name, release) -> Path:
    """A folder that, on sys.path, is as if that wheel of NVIDIA's were installed."""
    return next(
        each.parent for each in real_library(name, release).parents if each.name == "nvidia"
    )


def put(library, path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(library, path)
