"""The shipped modules agree with the C compiler, and the checks notice when one does not."""

import importlib
import re
import shutil
import sys

import pytest

from tests.abi import checks
from tests.abi.libraries import SHIPPED
from tests.support import IS_WINDOWS, ROOT
from tests.support.family import GENERATED, WITH_HEADERS, release_of

needs_aarch64_gcc = pytest.mark.skipif(
    IS_WINDOWS or not shutil.which(checks.AARCH64_GCC), reason="install gcc-aarch64-linux-gnu"
)
AARCH64 = pytest.param(checks.check_aarch64_layouts, marks=needs_aarch64_gcc)


@pytest.mark.parametrize("check", [*checks.CHECKS, AARCH64])
@pytest.mark.parametrize("name", SHIPPED)
def test_module_agrees_with_gcc(name, check):
    assert check(importlib.import_module(f"cuweld.{name}"), SHIPPED[name]) == []


@pytest.mark.parametrize("check", [*checks.CHECKS, AARCH64])
@pytest.mark.parametrize("name", WITH_HEADERS)
def test_family_module_agrees_with_gcc(name, check):
    if IS_WINDOWS and name in ("nccl", "cufile"):
        pytest.skip("Windows has no such library")
    assert check(importlib.import_module(f"cuweld.{name}"), release_of(name)) == []


def test_every_generated_module_is_checked():
    generated = {path.parent.name for path in ROOT.glob("generated/*/api.txt")}
    assert generated == {*SHIPPED, *GENERATED}


@pytest.fixture
def altered_driver(tmp_path, monkeypatch):
    """Imports a copy of the driver's package, with a pattern replaced once in one file."""

    def alter(file, pattern, replacement):
        package = tmp_path / "altered" / "driver"
        shutil.copytree(ROOT / "generated/driver", package, ignore=shutil.ignore_patterns("*.so"))
        path = package / "_windows" / file if IS_WINDOWS else package / file
        text, count = re.subn(pattern, replacement, path.read_text(), count=1)
        assert count == 1
        path.write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        return importlib.import_module("altered.driver")

    yield alter
    for name in [name for name in sys.modules if name.partition(".")[0] == "altered"]:
        del sys.modules[name]


SYMBOLS, TYPES = "_library.py", "_definitions.py"
# The check, the file, what to replace there and with what, and a word of the complaint.
FAULTS = {
    "lost function": (checks.check_functions, SYMBOLS, r'.*"cuInit\|.*', "", "cuInit"),
    "legacy symbol": (
        checks.check_functions,
        SYMBOLS,
        r'("cuMemAlloc_v2\|.*?\)\|)\|',
        r"\1cuMemAlloc|",
        "cuMemAlloc",
    ),
    "shared stream": (
        checks.check_functions,
        SYMBOLS,
        r"\bcuLaunchKernel_ptsz\b",
        "",
        "cuLaunchKernel",
    ),
    "lost type": (checks.check_types, TYPES, r'.*"CUipcMemHandle_v1": .*', "", "CUipcMemHandle_v1"),
    "offset": (checks.check_layouts, TYPES, r'("srcY": _abi.Field\()8', r"\g<1>12", "srcY"),
    "alignment": (
        checks.check_layouts,
        TYPES,
        r'(?s)("CUtensorMap",.*?128\D+)128',
        r"\g<1>64",
        "CUtensorMap",
    ),
    "ffi field": (checks.check_layouts, "_ffi.py", "srcY", "srcQ", "srcY"),
    "enum member": (
        checks.check_values,
        TYPES,
        r'(?<="CUDA_ERROR_NOT_READY": )600',
        "6",
        "NOT_READY",
    ),
    "macro": (checks.check_values, TYPES, r'(?<="CU_IPC_HANDLE_SIZE": )64', "32", "CU_IPC_HANDLE"),
    "lost macro": (checks.check_values, TYPES, r'.*"CU_IPC_HANDLE_SIZE": .*', "", "CU_IPC_HANDLE"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found(altered_driver, fault):
    check, *change, word = FAULTS[fault]
    complaints = check(altered_driver(*change), SHIPPED["driver"])
    assert any(word in complaint for complaint in complaints)


@needs_aarch64_gcc
def test_the_cross_compiler_finds_a_planted_offset(altered_driver):
    _, *change, word = FAULTS["offset"]
    complaints = checks.check_aarch64_layouts(altered_driver(*change), SHIPPED["driver"])
    assert complaints
    assert all(word in complaint for complaint in complaints)
