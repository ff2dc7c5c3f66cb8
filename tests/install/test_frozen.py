"""A program that PyInstaller freezes, with no options."""

import json
import os
import platform
import shutil
import sys
from pathlib import Path

import pytest

from cuweld._generator.releases import Release, catalog
from cuweld._generator.releases.cache import CachedWheel
from tests.fake_driver.control import fake_driver_library
from tests.install.shell import shell
from tests.support import NEWEST, ROOT, compile_library

SPEC = """
[library]
name = "tally"
headers = ["tally.h"]
include = ["."]
load = ["%s"]

[functions]
add = {}
"""


def nvidias_wheels():
    """Folders that, on sys.path, are as if these were installed."""
    known, release = catalog(), Release(NEWEST)
    pins = [
        (known.wheels[name].package(release.major), known.pins[NEWEST][name])
        for name in ("runtime", "crt", "nvrtc", "nvjitlink")
    ]
    pins += [release.family_pin(known.family.libraries[name][0]) for name in ("nvtx", "nvfatbin")]
    for wheel in (CachedWheel(*pin, platform.machine()) for pin in pins):
        wheel.unpack("*")
        yield wheel.folder


@pytest.fixture(scope="module")
def frozen(installed, tmp_path_factory):
    """The program's folder, with nothing left of its project."""
    project, folder = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("frozen")
    library = compile_library("int add(int a, int b) { return a + b; }", release=None)
    for place, name in ((project, "./libtally.so"), (folder, library)):
        (place / "tally.h").write_text("int add(int a, int b);\n")
        (place / "tally.toml").write_text(SPEC % name)
    shutil.copy(library, project / "libtally.so")
    shell(installed / "cuweld", "generate", "tally.toml", "--out", ".", cwd=project)
    shutil.copy(Path(__file__).with_name("frozen_program.py"), project / "program.py")

    (site,) = installed.parent.glob("lib/*/site-packages")
    path = os.pathsep.join(map(str, [site, *nvidias_wheels()]))
    shell(sys.executable, "-m", "PyInstaller", "program.py", cwd=project, PYTHONPATH=path)
    shutil.move(project / "dist/program", folder)
    shutil.rmtree(project)

    files = (file.relative_to(site).with_suffix("") for file in site.glob("cuweld/**/*.py"))
    unused = {"_pyinstaller", "_windows", "__main__", "__init__"}
    names = (".".join(file.parts) for file in files if unused.isdisjoint(file.parts))
    (folder / "modules.txt").write_text("\n".join(names))
    yield folder
    shutil.rmtree(folder)  # hundreds of megabytes


def test_it_calls_our_modules_and_its_own_and_compiles_and_links(frozen, backend, tmp_path):
    settings = {"CUWELD_DRIVER_LIBRARY": fake_driver_library(), "CUWELD_CACHE": tmp_path}
    command = ["timeout", "120", "program/program", "modules.txt", "tally.toml"]
    assert json.loads(shell(*command, cwd=frozen, CUWELD_BACKEND=backend, **settings)) == {
        "backend": backend,
        "missing": [],
        "bound": sorted(api.parent.name for api in ROOT.glob("generated/*/api.txt")),
        "devices": 3,
        "copied": [1, 2, 3],
        "runtime": 13050,
        "nvtx": str(next(frozen.glob("program/_internal/nvidia/*/lib/libnvtx*"))),
        "linked": "cubin",
        "own": 42,
        "loaded": 3,
    }


def test_it_carries_nothing_large_that_it_does_not_use(frozen):
    assert list(frozen.rglob("libnvrtc.so*"))
    assert not [*frozen.rglob("libnvfatbin*"), *frozen.rglob("numpy")]
