"""Plain words for the statuses that come from a broken set-up or a fault, not from a wrong call."""

from __future__ import annotations

import os
import sys

from .._errors import LibraryNotFound
from .._loading import Loader
from .._loading.places import LOADED, variable_for
from .._loading.products import DRIVER, NVML, RUNTIME, STUB_STATUS, dotted, product_of
from .._loading.search import search
from .._loading.shared_library import SharedLibrary
from .._loading.system import system

# The driver and the runtime agree on these numbers.
_NOT_INITIALIZED = 3
_INSUFFICIENT_DRIVER = 35
_NEEDS_NEWER_DRIVER = 36
_NO_DEVICE = 100
_UNSUPPORTED_PTX = 222
_TIMED_OUT = 702
_NOT_SUPPORTED = 801
_DRIVER_MISMATCH = 803
# After one of these, such as an illegal address or a failed assertion, every call returns it.
FAULTS = frozenset((214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911))

_NVML_DRIVER_NOT_LOADED = 9
_NVML_DRIVER_MISMATCH = 18

_PF_FORKNOEXEC = 0x40

_IS_WINDOWS = sys.platform == "win32"
_WATCHDOG = " By default Windows ends a kernel that holds up a display's GPU for two seconds."
_MISMATCH = (
    "{} does not match NVIDIA's kernel module. After a driver update, restart the machine; "
    "otherwise take the stray copy off the library path."
)


def explain(loader: Loader, code: int) -> str:
    """What the set-up has to do with a failing status, or nothing."""
    if loader.path is None:
        return ""
    library, product = loader.open(), product_of(loader.sonames[0])
    if product is NVML:
        return _explain_nvml(library, code)
    if product not in (DRIVER, RUNTIME):
        return ""
    if code in FAULTS:
        return (
            "An earlier fault on the GPU has ended CUDA in this process, so every later call "
            "fails too. CUDA_LAUNCH_BLOCKING=1 raises it at the launch that caused it."
        ) + (_WATCHDOG if _IS_WINDOWS and code == _TIMED_OUT else "")
    if _IS_WINDOWS and product is RUNTIME and code == _NOT_SUPPORTED:
        # CUDA 13.0's runtime says this of everything, its version too, if no driver serves it.
        code = code if RUNTIME.version(library) else _INSUFFICIENT_DRIVER
    if code == _NOT_INITIALIZED:
        if _inherited(library):
            return (
                "This process is a fork of one that had loaded CUDA, and CUDA does not survive a "
                "fork after cuInit. Start workers with multiprocessing's 'spawn' method."
            )
        return "Call cuInit(0) first." if product is DRIVER else ""
    if code == _NO_DEVICE:
        return no_device()
    too_old = (_INSUFFICIENT_DRIVER, _NEEDS_NEWER_DRIVER, _UNSUPPORTED_PTX)
    if code not in (STUB_STATUS, _DRIVER_MISMATCH, *too_old):
        return ""

    driver = library if product is DRIVER else installed_driver()
    if driver is None:
        return f"No NVIDIA driver is installed: {_driver_file()} was not found."
    if code == STUB_STATUS or DRIVER.is_stub(driver):
        return stub(driver)
    if code == _DRIVER_MISMATCH:
        return _MISMATCH.format(driver.path)
    if product is RUNTIME and code == _INSUFFICIENT_DRIVER:
        return driver_too_old(driver, library)
    version = DRIVER.version(driver)
    return f"The driver supports CUDA up to {dotted(version)}." if version else ""


def installed_driver() -> SharedLibrary | None:
    try:
        return search(DRIVER.name, DRIVER.sonames(), None)
    except LibraryNotFound:
        return None


def _driver_file() -> str:
    return system.titles(DRIVER.sonames())[0]


def stub(driver: SharedLibrary) -> str:
    return (
        f"{driver.path} is the toolkit's stub, which is only for linking. Take its folder off the "
        f"library path, or set {variable_for(DRIVER.name)} to the real driver's {_driver_file()}."
    )


def no_device() -> str:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None:
        return f"CUDA_VISIBLE_DEVICES is {visible!r}, which may hide every GPU."
    if _IS_WINDOWS or os.path.exists("/dev/dxg"):  # as in WSL, there is neither of the files below
        return ""
    if not os.path.exists("/proc/driver/nvidia"):
        return "NVIDIA's kernel module is not loaded, or this machine has no NVIDIA GPU."
    if not os.path.exists("/dev/nvidiactl"):
        return "/dev/nvidiactl is missing. If this is a container, it was given no GPU."
    return ""


def driver_too_old(driver: SharedLibrary, runtime: SharedLibrary) -> str:
    """Nothing if the driver will do. Within a major, an older driver serves a newer runtime."""
    supported, needed = DRIVER.version(driver), RUNTIME.major(runtime)
    if not supported or not needed or supported[0] >= needed:
        return ""
    return (
        f"The driver ({driver.path}) supports CUDA up to {dotted(supported)}, which is too old "
        f"for runtime {RUNTIME.version_text(runtime)} ({runtime.path}). Update the driver, or use "
        f"a CUDA {supported[0]} runtime."
    )


def _explain_nvml(library: SharedLibrary, code: int) -> str:
    if code == _NVML_DRIVER_MISMATCH:
        return _MISMATCH.format(library.path)
    if code == _NVML_DRIVER_NOT_LOADED and "stubs" in os.path.realpath(library.path).split("/"):
        return f"{library.path} is the toolkit's stub, which is only for linking."
    return ""


def _inherited(library: SharedLibrary) -> bool:
    """Whether the library was loaded before a fork that made this process."""
    if library.opened_by != os.getpid():
        return True
    if library.source != LOADED or _IS_WINDOWS:
        return False
    # Other code loaded it, perhaps before we were imported. The kernel knows of the fork.
    try:
        with open("/proc/self/stat") as stat:
            flags = int(stat.read().rpartition(")")[2].split()[6])
    except OSError:
        return False
    return bool(flags & _PF_FORKNOEXEC)
