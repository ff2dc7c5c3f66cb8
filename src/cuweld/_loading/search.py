"""The search for a library that fits the bindings."""

from __future__ import annotations

import os
import sys

from .._errors import LibraryNotFound
from .places import LOADED, SYSTEM, driver_places, places, variable_for
from .products import DRIVER, NVRTC, RUNTIME, as_soname, dotted, product_of, split_soname
from .shared_library import SharedLibrary
from .system import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_PLATFORMS = (("linux", "x86_64"), ("linux", "aarch64"), ("win32", "x86_64"))


class _Misfit(OSError):
    """A library of another major version than the bindings'."""


def search(name: str, sonames: tuple[str, ...], release: str | None) -> SharedLibrary:
    return Search(name, sonames, release).run()


class Search:
    """`beside` is a place and its folders to try before the usual ones, for a library's library."""

    more_folders: tuple[str, ...] = ()  # as `places` takes them

    def __init__(
        self,
        name: str,
        sonames: tuple[str, ...],
        release: str | None = None,
        *,
        beside: tuple[str, list[str]] | None = None,
    ) -> None:
        self.sonames = sonames
        self._variable = variable_for(name)
        self._release = release
        self._beside = beside

    def run(self) -> SharedLibrary:
        check_platform(self.sonames[0])
        if reason := system.why_none(self.sonames[0]):
            raise LibraryNotFound(reason)
        path = os.environ.get(self._variable)
        library = self._open_named(path) if path else self._open_first()
        self.after_opening(library)
        return library

    def candidates(self) -> Iterable[tuple[str, str]]:
        """Each place and file to try, in order."""
        for place, folders in self._places():
            for soname in self.sonames:
                yield from ((place, path) for f in folders for path in self.paths(f, soname))

    def paths(self, folder: str, soname: str) -> list[str]:
        return paths_in(folder, soname)

    def before_opening(self, path: str, source: str) -> None:
        """Loads what the file is linked to, where the system loader cannot be left to."""

    def after_opening(self, library: SharedLibrary) -> None:
        """Loads what `library` will later ask the system loader for, which might not find it."""
        product = product_of(self.sonames[0])
        if product is NVRTC and (version := NVRTC.version(library)):
            folder = os.path.dirname(os.path.realpath(library.path))
            for builtins in paths_in(folder, f"libnvrtc-builtins.so.{dotted(version)}"):
                open_if_possible(builtins, library.source)
        elif product is RUNTIME and (driver := os.environ.get(variable_for(DRIVER.name))):
            open_if_possible(driver, library.source)

    def how_to_install(self) -> str:
        from .._shipped import MAJORS

        product, major = product_of(self.sonames[0]), split_soname(self.sonames[0])[1]
        if product is None:
            return "Install it"
        if not product.in_toolkit:
            return (
                "It comes with NVIDIA's GPU driver. Install that (in a container, pass the GPU in)"
            )
        if major in MAJORS:
            return f"Install cuweld's `cu{major}` extra or the CUDA {major} toolkit"
        return f"Install the CUDA {major} toolkit" if major else "Install the CUDA toolkit"

    def _title(self) -> str:
        return " or ".join(system.titles(self.sonames))

    def _places(self) -> Iterator[tuple[str, list[str]]]:
        if all(map(os.path.isabs, self.sonames)):
            yield SYSTEM, [""]  # A path is not searched for.
            return
        product = product_of(self.sonames[0])
        with_driver = product and not product.in_toolkit
        for place, folders in driver_places() if with_driver else places(self.more_folders):
            yield place, folders
            if place == LOADED and self._beside:
                yield self._beside

    def _open_named(self, path: str) -> SharedLibrary:
        variable = self._variable
        try:
            return self._open_file(system.full_path(path), variable)
        except _Misfit as misfit:
            made_from = f", made from CUDA {self._release}," if self._release else ""
            raise LibraryNotFound(
                f"{variable} names {path}, which is {misfit}, but these bindings{made_from} need "
                f"{self._title()}. Signatures and layouts differ between major versions: name the "
                "right library, or use the module for this one."
            ) from None
        except OSError as error:
            raise LibraryNotFound(
                f"{variable} names {path}, which cannot be loaded: {error.strerror or error}. "
                "Set it to the library's file, or unset it to let cuweld search."
            ) from None

    def _open_first(self) -> SharedLibrary:
        faults = []
        for place, file in self.candidates():
            try:
                if place == LOADED:
                    if library := already_loaded(file):
                        return library
                elif place == SYSTEM and not (os.path.isabs(file) and os.path.lexists(file)):
                    return _open_by_system(file, self.sonames)
                elif os.path.lexists(file):
                    return self._open_file(file, place)
            except _Misfit as misfit:
                faults.append(f"{file} is {misfit}")
            except OSError as error:
                if not system.is_absent(file, error):
                    reason = str(error.strerror or error).removeprefix(f"{file}: ")
                    faults.append(f"{file}: {reason}")
        passed_over = "".join(f"Passed over: {fault}.\n" for fault in faults)
        looked = "; ".join(
            f"{place} ({', '.join(folders)})" if any(folders) else place
            for place, folders in self._places()
        )
        raise LibraryNotFound(
            f"{self._title()} was not found. {self.how_to_install()}, "
            f"or set {self._variable} to its path.\n{passed_over}Looked in: {looked}."
        )

    def _open_file(self, path: str, source: str) -> SharedLibrary:
        sonames, own_name = self.sonames, system.read_soname(path)
        _refuse_other_soname(own_name, sonames)
        self.before_opening(path, source)
        library = SharedLibrary(path, source)
        product = product_of(sonames[0])
        if as_soname(own_name or "") not in sonames and product and product.in_toolkit:
            version = product.version(library)
            majors = {split_soname(soname)[1] for soname in sonames}
            if version and not majors & {version[0], None}:
                raise _Misfit(f"{product.title} {dotted(version)}")
        return library


def check_platform(soname: str) -> None:
    machine, bits = system.machine(), sys.maxsize.bit_length() + 1
    if (sys.platform, machine) not in _PLATFORMS or bits != 64:
        raise LibraryNotFound(
            f"the bindings for {soname} were made for 64-bit Linux on x86-64 or aarch64, or "
            f"Windows on x86-64, and this is {bits}-bit Python for {sys.platform} on {machine}"
        )


def paths_in(folder: str, soname: str) -> list[str]:
    """Those that a copy in this folder may have."""
    return [os.path.join(folder, name) for name in system.file_names(soname, folder)]


def has_file(folder: str, soname: str) -> bool:
    return any(map(os.path.exists, paths_in(folder, soname)))


def already_loaded(soname: str) -> SharedLibrary | None:
    for name in system.file_names(soname, ""):
        try:
            return SharedLibrary(name, LOADED, only_if_loaded=True)
        except OSError:
            continue
    return None


def open_if_possible(path: str, source: str) -> None:
    try:
        path = system.full_path(path)
        system.read_soname(path)
        SharedLibrary(path, source)
    except OSError:
        return  # The search of the library that needs it may yet succeed, and reports it if not.


def _open_by_system(soname: str, sonames: tuple[str, ...]) -> SharedLibrary:
    library = SharedLibrary(soname, SYSTEM)
    if os.path.isfile(library.path):
        _refuse_other_soname(system.read_soname(library.path), sonames)
    return library


def _refuse_other_soname(own_name: str | None, sonames: tuple[str, ...]) -> None:
    """A library with some unrelated name passes: it may be a tracer or a test double."""
    if own_name is None:
        return
    stem, major = split_soname(own_name)
    wanted = [number for name, number in map(split_soname, sonames) if name == stem]
    other_major = bool(wanted) and major is not None and not {major, None} & set(wanted)
    other_product = not wanted and product_of(own_name) and product_of(sonames[0])
    if other_major or other_product:
        raise _Misfit(own_name)
