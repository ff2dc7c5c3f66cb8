import functools
import gc
import subprocess
import sys
from pathlib import Path

import pytest

from cuweld._generator.diagnostics import GenerationError
from cuweld._generator.releases import catalog
from tests.recording_calls import Recorder
from tests.support import BACKENDS, EMULATOR, IS_WINDOWS, NEWEST, ROOT

GPU_TESTS = Path(__file__).parent / "gpu"

# Not through cuweld, or a bug in it would skip the tests that should find the bug.
PROBE = """
import ctypes, os, sys
usual = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
try:
    driver = ctypes.CDLL(os.environ.get("CUWELD_DRIVER_LIBRARY") or usual)
except OSError:
    sys.exit("there is no NVIDIA driver")
if status := driver.cuInit(0):
    sys.exit(f"cuInit gives {status}")
"""


@functools.cache
def why_no_gpu():
    return subprocess.run([sys.executable, "-c", PROBE], capture_output=True, text=True).stderr


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail if there is no GPU")
    parser.addoption(
        "--require-drivers", action="store_true", help="fail if tools/fetch-drivers has not run"
    )
    parser.addoption(
        "--libraries",
        default="",
        metavar="NAMES",
        help="also run the tests that need the headers of these of the library family, or of all",
    )
    parser.addoption(
        "--require-libraries", action="store_true", help="fail if tools/fetch-libraries has not run"
    )
    parser.addoption("--long", action="store_true", help="run the tests that can at full size")
    parser.addoption("--seeds", metavar="FIRST[-LAST]", help="those that tests/fuzz runs")
    parser.addoption(
        "--stress-seconds", type=float, default=2, help="how long the threads of a stress test run"
    )
    parser.addoption("--record-calls", metavar="FILE", help="list what the GPU tests call")


def libraries_left_out(config):
    family = catalog().family
    try:
        chosen = family.choose(config.getoption("--libraries"))
    except GenerationError as error:
        raise pytest.UsageError(f"--libraries: {error}") from None
    return [name for name in family.libraries if name not in chosen]


def pytest_configure(config):
    libraries_left_out(config)  # to refuse a wrong name at once
    if path := config.getoption("--record-calls"):
        config.pluginmanager.register(Recorder(path))


@pytest.hookimpl(tryfirst=True)  # before -m selects by marker
def pytest_collection_modifyitems(config, items):
    if config.getoption("--require-gpu") and why_no_gpu():
        raise pytest.UsageError(f"--require-gpu: {why_no_gpu().strip()}")
    _leave_out_libraries(config, items)
    for item in items:
        if item.path.is_relative_to(GPU_TESTS):
            item.add_marker(pytest.mark.gpu)
        if item.get_closest_marker("gpu") and why_no_gpu():
            item.add_marker(pytest.mark.skip(reason=f"needs a GPU: {why_no_gpu().strip()}"))


def _leave_out_libraries(config, items):
    """A `family` marker that names no library needs all of them."""
    left_out = set(libraries_left_out(config))
    kept, dropped = [], []
    for item in items:
        needs = (left_out & set(mark.args or left_out) for mark in item.iter_markers("family"))
        (dropped if any(needs) else kept).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


def pytest_terminal_summary(terminalreporter, config):
    if names := ", ".join(libraries_left_out(config)):
        terminalreporter.write_line(
            f"Left out: tests that need the headers of {names}. Add them with LIBRARIES=all."
        )


@pytest.fixture(scope="session")
def family_site(pytestconfig):
    """Gives the folder that, on sys.path, is as if a release's library family were installed."""

    def site(release=NEWEST):
        if EMULATOR:
            pytest.skip("tools/fetch-libraries gives those of the machine that emulates")
        folder = ROOT / "build" / "libraries" / (f"windows-{release}" if IS_WINDOWS else release)
        if not folder.is_dir():
            required = release == NEWEST and pytestconfig.getoption("--require-libraries")
            command = f"tools/fetch-libraries {'--windows ' if IS_WINDOWS else ''}{release}"
            (pytest.fail if required else pytest.skip)(f"run {command} first")
        return folder

    return site


@pytest.fixture(scope="module", autouse=True)
def _each_file_starts_alike():
    """Earlier files leave a large heap, which every collection would otherwise look through."""
    gc.freeze()
    before = sys.modules.get("cuweld")
    yield
    assert sys.modules.get("cuweld") is before, "another copy of cuweld was left in its place"


@pytest.fixture(scope="module", params=BACKENDS)
def backend(request):
    return request.param
