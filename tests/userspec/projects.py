"""A user's folder: a header, a spec, and the package made of them."""

import itertools
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from cuweld._generator import output
from cuweld._generator.diagnostics import GenerationError
from cuweld._generator.jobs import Planner, generate_all
from cuweld._generator.loading import import_package
from tests.support import IS_WINDOWS, compile_library

EVERYTHING = '[select]\nfunctions = ["*"]\ntypes = ["*"]\nconstants = ["*"]\n'

_numbers = itertools.count()


def only_on_linux(reason):
    return pytest.mark.skipif(IS_WINDOWS, reason=reason)


def import_anew(package):
    return import_package(package, f"user{next(_numbers)}")


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.spec = folder / "api.toml"

    def write(self, header, spec=EVERYTHING, source=None, headers="api.h", load="libapi.so"):
        """`spec` goes on from the fourth line of `[library]`. `source` implements the header."""
        (self.folder / "api.h").write_text(header, "utf-8")
        if source is not None:
            flags = ["-w", "-Wno-psabi", "-Wno-packed-bitfield-compat", "-O0"]
            load = compile_library(header + source, release=None, flags=flags)
        load = load.as_posix() if isinstance(load, Path) else load
        library = f'[library]\nname = "api"\nheaders = ["{headers}"]\nload = ["{load}"]\n'
        self.spec.write_text(library + spec, "utf-8")
        return self

    def generate(self):
        (result,) = generate_all(Planner().named([self.spec], self.folder / "out"))
        self.notes = "\n".join(note.message for note in result.notes)
        output.write(self.folder / "out", {result.name: result.files})
        self.package = self.folder / "out" / result.name
        return self

    def module(self):
        return import_anew(self.generate().package)

    def errors(self):
        """Each one's line and message."""
        try:
            self.generate()
        except GenerationError as error:
            return [(p.location and p.location.line, p.message) for p in error.problems]
        return []


def has_run_wrappers(module):
    """The core leaves to them whatever it refuses, which would hide a wrong refusal."""
    return any(name.startswith(f"{module.__name__}._wrappers.") for name in sys.modules)


def touch_everything(module, excused=()):
    """Makes every class, function and C type, which are all lazy. Gives how many there are."""
    for name in dir(module):
        with suppress(*excused):
            getattr(module, name)
    types, structs, unions = module.ffi.list_types()
    for name in [*types, *(f"struct {s}" for s in structs), *(f"union {u}" for u in unions)]:
        module.ffi.typeof(f"{name} *")
    for name in dir(module.raw):
        module.ffi.typeof(getattr(module.raw, name).__doc__)
    return len(dir(module))
