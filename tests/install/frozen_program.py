"""What test_frozen.py freezes. Its argument is a file that lists the modules to look for."""

import importlib.util
import json
import sys
from pathlib import Path

import tally

import cuweld
from cuweld import driver, nvtx, runtime

CALLER = """
#include <cuda_fp16.h>
extern __device__ int answer();
__global__ void ask(__half *out) { *out = answer(); }
"""
CALLEE = "__device__ int answer() { return 42; }"


def link():
    parts = [cuweld.compile(each, relocatable=True, arch="sm_90") for each in (CALLER, CALLEE)]
    try:
        cuweld.link(parts, arch="sm_80")  # after which nvJitLink hangs in that process
    except cuweld.CompileError:
        return cuweld.link(parts, arch="sm_90").format


def copy():
    back = bytearray(3)
    cuweld.require_device().array(bytes([1, 2, 3])).copy_to(back)
    return list(back)


def first_functions():
    """One of each shipped module, which is made from modules that nothing imports by name."""
    for name in dir(cuweld):
        if library := getattr(getattr(cuweld, name), "__dict__", {}).get("_LIBRARY"):
            assert callable(getattr(getattr(cuweld, name), next(iter(library.functions))))
            yield name


driver.cuInit(0)
modules = Path(sys.argv[1]).read_text().split()
report = {
    "backend": cuweld.backend(),
    "missing": [name for name in modules if not importlib.util.find_spec(name)],
    "bound": sorted(first_functions()),
    "devices": driver.cuDeviceGetCount(),
    "copied": copy(),
    "runtime": runtime.cudaRuntimeGetVersion(),
    "nvtx": nvtx._LIBRARY.loader.open().path,
    "linked": link(),
    "own": tally.add(40, 2),
    "loaded": cuweld.load(sys.argv[2]).add(1, 2),
}
print(json.dumps(report))
