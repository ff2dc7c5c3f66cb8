"""One core serves every Python from 3.11 on, whichever of them built it."""

import subprocess
import sys
import sysconfig

import pytest

from tests.fake_driver.control import fake_driver_library
from tests.install.shell import fetch_python, shell
from tests.support import ROOT
from tools import core_flags

CORE = ROOT / "src/cuweld/_core"
MACROS = [f"-D{name}={value}" for name, value in core_flags.macros(free_threaded=False)]

COUNT = """
import ctypes, os, sys, cuweld
from cuweld import driver as cu

def work():
    cu.cuInit(0)
    description = cu.CUDA_MEMCPY2D(Height=1)
    description.srcHost = None
    assert description == description and description != 0
    stream.synchronize()
    assert cu.cuStreamQuery(stream)
    kernel[1, 1]()

ctypes.CDLL(os.environ["CUWELD_DRIVER_LIBRARY"]).fake_declare_kernel(b"idle", 0, None)
gpu = cuweld.require_device()
gpu.make_current()
stream, kernel = gpu.stream(), gpu.load(".version 8.0\\n").kernel("idle")
def counts():
    for _ in range(1000):
        work()
    return [sys.getrefcount(each) for each in (None, True, False, NotImplemented)]
print(cuweld._core.__file__, *(after - before for before, after in zip(counts(), counts())))
"""


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="None is immortal from 3.12 on")
@pytest.mark.parametrize("builder", ["3.12", "3.13", "3.14"])
def test_a_core_from_later_headers_keeps_the_count_of_none(builder, tmp_path, pytestconfig):
    if builder != "3.12" and not pytestconfig.getoption("--long"):
        pytest.skip("only with --long")
    package = tmp_path / "cuweld"
    package.mkdir()
    for part in CORE.parent.iterdir():
        if not part.name.startswith("_core"):
            (package / part.name).symlink_to(part)
    core, headers = package / "_core.abi3.so", fetch_python(builder) / f"include/python{builder}"
    shell("cc", "-shared", "-fPIC", *MACROS, f"-I{headers}", *CORE.glob("*.c"), "-o", core)
    settings = {"CUWELD_BACKEND": "native", "CUWELD_DRIVER_LIBRARY": fake_driver_library()}
    used, *changes = shell(sys.executable, "-c", COUNT, cwd=tmp_path, **settings).split()
    assert used == str(core)
    assert all(abs(int(change)) < 500 for change in changes), changes


@pytest.mark.parametrize("name", ["NONE", "TRUE", "FALSE", "NOTIMPLEMENTED"])
def test_the_core_cannot_use_a_macro_whose_meaning_changed(name):
    source = f'#include "core.h"\nPyObject *f(void) {{ Py_RETURN_{name}; }}\n'
    command = ["cc", "-fsyntax-only", *MACROS, f"-I{CORE}", f"-I{sysconfig.get_path('include')}"]
    done = subprocess.run([*command, "-xc", "-"], input=source, capture_output=True, text=True)
    assert done.returncode and f"Py_RETURN_{name}" in done.stderr
