"""What the benchmarks run on: a GPU, or libraries that do nothing."""

from __future__ import annotations

import ctypes
import importlib.metadata
import multiprocessing
import os
import platform
import shlex
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from cuweld._generator.releases import Release, catalog
from cuweld._runtime.backends import FREE_THREADED

HERE = Path(__file__).parent
ROOT = HERE.parents[1]

_PACKAGES = (
    "cffi",
    "numpy",
    "cuda-bindings",
    "cuda-core",
    "cupy-cuda13x",
    "cupy-cuda12x",
    "nccl4py",
    "nvmath-python",
    "torch",
    "triton",
)


def has_gpu() -> bool:
    """Asked in a child, since a process can have only one libcuda.so.1."""
    code = "from cuweld import driver; driver.cuInit(0); driver.cuDeviceGet(0)"
    return subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def in_a_child(work: Callable[..., dict[str, Any]], *arguments: object) -> dict[str, Any]:
    """In a new process, which can have a libcuda.so.1 of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def describe(*, with_peers: bool = False, with_gpu: bool = False) -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    found = {
        "CPU": f"{models[0] if models else platform.machine()}, {os.cpu_count()} cores",
        "Python": platform.python_version() + ", free-threaded" * FREE_THREADED,
    }
    if with_gpu:
        found["GPU"] = _gpu_name()
    for package in _PACKAGES if with_peers else ():
        for installed in importlib.metadata.distributions(name=package):
            found.setdefault(package, installed.version)
    return found


class Machine:
    def __init__(self, scratch: Path, *, gpu: bool, include: list[Path]) -> None:
        self.scratch = scratch
        self.gpu = gpu
        self.include = include
        if not gpu:
            self._use_null_libraries()

    def _use_null_libraries(self) -> None:
        for name, soname in (("DRIVER", "libcuda.so.1"), ("RUNTIME", "libcudart.so.13")):
            library = self._compile("null_driver.c", soname, f"-Wl,-soname,{soname}")
            os.environ[f"CUWELD_{name}_LIBRARY"] = str(library)
            ctypes.CDLL(str(library))  # where the peers find it
        os.environ["LD_LIBRARY_PATH"] = str(self.scratch)  # where their child processes do
        # A real driver starts threads, after which libc's locks, and so the GIL, cost more.
        threading.Thread().start()

    def c_loops(self) -> ctypes.PyDLL:
        """from_c.c, calling into the very libraries that the bindings use."""
        from cuweld import driver, runtime

        for module, function in ((driver, "cuInit"), (runtime, "cudaGetDevice")):
            if module.available(function):
                ctypes.CDLL(_file_at(module.address(function)), os.RTLD_GLOBAL)
        folders = self.include or Release(catalog().shipped[-1]).include_dirs(
            ["cuda.h", "cuda_runtime_api.h"]
        )
        flags = [f"-I{folder}" for folder in (*folders, sysconfig.get_path("include"))]
        library = self._compile("from_c.c", "from_c.so", *flags)
        # Lazily, so that a function which is missing spoils only its own row.
        libc = ctypes.CDLL(None)
        libc.dlopen.restype = ctypes.c_void_p
        return ctypes.PyDLL(str(library), handle=libc.dlopen(bytes(library), os.RTLD_LAZY))

    def _compile(self, source: str, name: str, *flags: str) -> Path:
        compiler = shlex.split(os.environ.get("CC", "cc"))
        output = self.scratch / name
        subprocess.run(
            [*compiler, "-shared", "-fPIC", "-O2", *flags, HERE / source, "-o", output], check=True
        )
        return output


def _gpu_name() -> str:
    from cuweld import driver, nvml

    nvml.nvmlInit()
    driver.cuInit(0)
    name = driver.cuDeviceGetName(driver.cuDeviceGet(0))
    return f"{name}, driver {nvml.nvmlSystemGetDriverVersion()}"


def _file_at(address: int) -> str:
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, *_, file = line.split(maxsplit=5)
        start, end = (int(edge, 16) for edge in span.split("-"))
        if start <= address < end:
            return file
    raise LookupError(f"no file is mapped at {address:#x}")
