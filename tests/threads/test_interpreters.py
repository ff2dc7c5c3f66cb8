"""Each sort of Python has its own core."""

import importlib.machinery
import shutil
import sysconfig
from pathlib import Path

import pytest

import cuweld
from tests.support import compile_library, run_python

pytestmark = pytest.mark.skipif(
    not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python always has a GIL"
)
OWN_SUFFIX, STABLE_SUFFIX = importlib.machinery.EXTENSION_SUFFIXES[:2]


def test_the_gil_stays_off(backend, monkeypatch):
    monkeypatch.delenv("PYTHON_GIL", raising=False)
    code = """
        import sys, cuweld
        from cuweld import driver, nvml, nvrtc13, runtime13
        cuweld.Device, cuweld.Kernel, cuweld.load, driver.cuLaunchHostFunc, driver.raw
        print(cuweld.backend(), "cuweld._core" in sys.modules, sys._is_gil_enabled())
    """
    ended = run_python(code, backend)
    assert (ended.stdout.split(), ended.stderr) == ([backend, "True", "False"], "")


@pytest.fixture(scope="module")
def both_cores(tmp_path_factory):
    """An install with a core of the stable ABI too, which ends any process that loads it."""
    run_python("", "native")  # builds the core
    site = tmp_path_factory.mktemp("site")
    own = Path(cuweld.__file__).parent
    (package := site / "cuweld").mkdir()
    for part in own.iterdir():
        if part.is_dir():
            (package / part.name).symlink_to(part)
        elif part.suffix == ".py" or part.name.endswith(OWN_SUFFIX):
            shutil.copy(part, package)
    fatal = "#include <stdlib.h>\nvoid *PyInit__core(void) { exit(3); }"
    shutil.copy(compile_library(fatal, release=None), package / f"_core{STABLE_SUFFIX}")
    return site


USE = "import cuweld; print(cuweld.backend(), cuweld.driver.CUmemLocation(id=3).id)"


def test_e2_it_uses_its_own_core_beside_one_for_a_gil(both_cores):
    assert run_python(USE, path=[both_cores]).stdout == "native 3\n"


def test_e2_it_uses_cffi_where_the_only_core_is_for_a_gil(both_cores, tmp_path):
    ignore = shutil.ignore_patterns(f"*{OWN_SUFFIX}")
    site = shutil.copytree(both_cores, tmp_path / "site", symlinks=True, ignore=ignore)
    assert run_python(USE, path=[site]).stdout == "cffi 3\n"
    refused = run_python(USE, "native", path=[site], check=False)
    assert "it was built for a Python that has a GIL" in refused.stderr
