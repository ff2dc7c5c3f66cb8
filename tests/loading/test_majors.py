"""Which major `cuweld.runtime`, `cuweld.nvrtc` and `cuweld.nvjitlink` stand for."""

import pytest

from tests.loading.libraries import MAPPED, driver, put, site
from tests.support import real_library, run_python

# By its header's number, since CUDA 13's runtime for Windows tells nothing without a driver.
VERSION = """
from cuweld import runtime
assert runtime.available("cudaMalloc")
print(runtime.CUDART_VERSION // 1000)
"""
ASKED = "from cuweld import runtime; print(runtime.cudaRuntimeGetVersion())"
# Whatever toolkit this machine has must not take part.
ONLY_WHEELS = """
import os, sys, _cffi_backend
from cuweld._loading import places, search
search.places = lambda more: [*places.places(more)][:2]
sys.path[:] = [p for p in sys.path if p in os.environ["PYTHONPATH"] or "-packages" not in p]
"""


def both():
    return [site("runtime", "12.9"), site("runtime", "13.5")]


@pytest.mark.parametrize(
    ("supported", "chosen"), [(13000, 13), (14000, 13), (12020, 12), (11080, 13)]
)
def test_the_newest_that_the_driver_supports_is_chosen(supported, chosen):
    result = run_python(VERSION, path=both(), driver=driver(supported), runtime="")
    assert int(result.stdout) == chosen


def test_the_only_one_installed_is_chosen():
    result = run_python(ONLY_WHEELS + ASKED, path=both()[:1], driver=driver(), runtime="")
    assert int(result.stdout) == 12090


def test_one_that_is_already_loaded_comes_before_a_newer():
    load = f"import ctypes; ctypes.CDLL(r'{real_library('runtime', '12.4')}')\n"
    result = run_python(load + ASKED, path=both(), driver=driver(), runtime="")
    assert int(result.stdout) == 12040


def test_the_variable_comes_before_one_that_is_loaded(tmp_path):
    put(real_library("runtime", "12.9"), tmp_path / "renamed.so")
    load = f"import ctypes; ctypes.CDLL(r'{real_library('runtime', '13.5')}')\n"
    assert int(run_python(load + ASKED, runtime=tmp_path / "renamed.so").stdout) == 12090


def test_with_none_installed_the_newest_gives_its_constants(tmp_path):
    code = """
        import cuweld
        from cuweld import nvjitlink, nvrtc, runtime
        assert runtime.CUDART_VERSION == 13050
        assert nvrtc.NVRTC_SUCCESS == nvjitlink.NVJITLINK_SUCCESS == 0
        try:
            runtime.cudaGetDeviceCount()
        except cuweld.LibraryNotFound as error:
            print(error)
    """
    missing = dict.fromkeys(["runtime", "nvrtc", "nvjitlink"], tmp_path / "missing.so")
    assert "missing.so" in run_python(code, **missing).stdout


def test_importing_and_probing_for_special_names_choose_nothing():
    code = f"""
        import os, sys
        from cuweld import nvjitlink, nvrtc, runtime
        assert not hasattr(runtime, "__wrapped__")
        names = [os.path.basename(path).removeprefix("lib") for path in {MAPPED}]
        assert names and not [name for name in names if name.startswith(("cuda", "nv"))]
        assert not [name for name in sys.modules if name.endswith(("12", "13")) and "cuw" in name]
    """
    run_python(code, path=both())


def test_every_way_of_importing_reaches_the_chosen_module(backend):
    code = """
        import cuweld.runtime.raw
        from cuweld import runtime, runtime12
        from cuweld.runtime import *
        from cuweld.runtime import per_thread
        from cuweld.runtime.per_thread import cudaMemcpy as per_thread_copy
        assert runtime.raw is runtime12.raw and per_thread is runtime12.per_thread
        assert runtime.ffi is runtime12.ffi and runtime.Error is runtime12.Error
        assert per_thread_copy is runtime12.per_thread.cudaMemcpy is not cudaMemcpy
        assert cudaRuntimeGetVersion() == 12090
        assert "cudaThreadExit" in dir(runtime) and not hasattr(runtime, "cudaNothing")
    """
    run_python(code, backend, runtime=real_library("runtime", "12.9"))
