import importlib
import platform

import pytest

from tests.recording_calls import watch
from tests.support import compile_library, fresh_cuweld
from tests.support.family import FAMILY
from tools import coverage_table


@pytest.mark.skipif(platform.machine() == "aarch64", reason="fewer functions are native there")
def test_the_page_is_fresh():
    assert coverage_table.PAGE.read_text() == coverage_table.page(), "run tools/coverage_table.py"


@pytest.mark.parametrize("module", coverage_table.modules())
def test_every_function_is_checked_and_few_are_unsafe(module):
    coverage = coverage_table.measure(module)
    assert coverage.checked == coverage.bound
    assert len(coverage.unsafe) <= (0.01 if module in FAMILY else 0.02) * len(coverage.bound)
    assert coverage.native


def test_only_calls_that_reach_c_are_recorded():
    source = "int nvmlInit_v2(void) { return 0; } int nvmlInitWithFlags(void) { return 0; }"
    called = set()
    with fresh_cuweld("cffi", nvml=compile_library(source, release=None)) as cuweld:
        watch(called)
        nvml = importlib.import_module("cuweld.nvml")
        nvml.nvmlInit()
        with pytest.raises(TypeError):
            nvml.nvmlInitWithFlags(0.5)
        with pytest.raises(cuweld.SymbolNotFound):
            nvml.nvmlShutdown()
    assert called == {"cuweld.nvml.nvmlInit_v2"}
