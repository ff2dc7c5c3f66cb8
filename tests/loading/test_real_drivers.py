"""A real driver of CUDA 12.2 and NVIDIA's real stub, which tools/fetch-drivers unpacks."""

import os
import platform

import pytest

from cuweld._generator.releases.cache import cache_folder
from tests.support import IS_WINDOWS, real_library, run_python

pytestmark = pytest.mark.skipif(IS_WINDOWS, reason="these drivers are Linux's")

# Given root's capabilities, a real driver makes device files and tries to load its kernel module.
UNPRIVILEGED = """
import ctypes
assert ctypes.CDLL(None).capset((ctypes.c_uint * 2)(0x20080522), (ctypes.c_uint * 6)()) == 0
"""

# Asks for every symbol, then calls each function that takes up to three zeros.
SWEEP = (
    UNPRIVILEGED
    + """
import cuweld
from cuweld import driver as cu

def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (cuweld.CudaError, cuweld.SymbolNotFound) as error:
        return error

names = [name for name in dir(cu.raw) if name.startswith("cu")]
present = [name for name in names if cu.available(name)]
assert all(map(cu.address, present))
outcomes = {}
for name in names:
    for zeros in range(4):
        try:
            outcomes[name] = outcome(getattr(cu, name), *[0] * zeros)
        except (TypeError, ValueError, AttributeError):
            continue
        assert isinstance(outcomes[name], cuweld.SymbolNotFound) == (name not in present), name
        break
assert len(outcomes) > 50, len(outcomes)
"""
)


@pytest.fixture
def fetched(request):
    def path(name):
        library = cache_folder() / "drivers" / platform.machine() / name / "libcuda.so.1"
        if not library.exists():
            refuse = pytest.fail if request.config.getoption("--require-drivers") else pytest.skip
            refuse(f"run tools/fetch-drivers {platform.machine()} first")
        if name == "old" and os.path.exists("/proc/driver/nvidia"):
            pytest.skip("this driver would meet another version's kernel module")
        return library

    return path


def test_an_old_driver_gives_what_it_has_and_names_what_it_lacks(backend, fetched):
    checks = """
assert cu.cuDriverGetVersion() == 12020
assert cu.cuGetErrorName(cu.CUDA_ERROR_NO_DEVICE) == "CUDA_ERROR_NO_DEVICE"
failure = outcome(cu.cuInit, 0)
assert failure.code == cu.CUDA_ERROR_NO_DEVICE and "no CUDA-capable device" in str(failure)
assert 400 < len(present) < len(names)
missing = str(outcome(cu.cuCtxCreate, None, 0, 0))
assert "12.5" in missing and "12.2" in missing and "cuCtxCreate_v3" in missing, missing
assert cu.address("cuEventElapsedTime") == cu.address("cuEventElapsedTime_v1")
"""
    run_python(SWEEP + checks, backend, driver=fetched("old"))


def test_the_stub_fails_every_call_and_is_named(backend, fetched):
    stub = fetched("stub")
    checks = f"""
assert {{outcomes[name].code for name in present if name in outcomes}} == {{34}}
assert outcomes["cuInit"].name == "CUDA_ERROR_STUB_LIBRARY"
assert "{stub} is the toolkit's stub" in str(outcomes["cuInit"])
"""
    run_python(SWEEP + checks, backend, driver=stub)


@pytest.mark.parametrize(
    ("driver", "release", "words"),
    [
        ("old", "13.5", "up to 12.2, which is too old for runtime 13.5"),
        ("old", "12.9", "cudaErrorNoDevice"),
        ("stub", "13.5", "libcuda.so.1 is the toolkit's stub"),
    ],
)
def test_the_real_runtime_explains_its_driver(backend, fetched, driver, release, words):
    code = UNPRIVILEGED + "from cuweld import runtime; runtime.cudaGetDeviceCount()"
    libraries = {"driver": fetched(driver), "runtime": real_library("runtime", release)}
    result = run_python(code, backend, check=False, **libraries)
    assert result.returncode == 1
    assert words in result.stderr.splitlines()[-1]
