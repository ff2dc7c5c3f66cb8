"""From C++ to a launch, on the real NVRTC and headers of NVIDIA's wheels and a stand-in driver."""

import ctypes
import struct
import sys

import numpy as np
import pytest

from tests.fake_driver.control import FakeDriver
from tests.loading.libraries import site
from tests.support import IS_WINDOWS, NEWEST, fresh_cuweld, include_dirs

LONG = ctypes.sizeof(ctypes.c_long)
SOURCE = f"""
#include <cuda_fp16.h>
static_assert(sizeof(long) == {LONG}, "device code has the host's long");
template <class T> __global__ void scale(T *values, T by, const long *at, long add, size_t n) {{
    values[*at] = values[n] * by + T(float(add));
}}
"""
NAME = "scale<__half>"


@pytest.fixture(scope="module")
def _loaded(backend, tmp_path_factory):
    fake = FakeDriver.fresh(tmp_path_factory.mktemp("driver"))
    with pytest.MonkeyPatch.context() as patch, fresh_cuweld(backend, driver=fake.path) as package:
        if not IS_WINDOWS:  # where they are installed
            patch.setattr(sys, "path", [*map(str, _sites()), *sys.path])
        yield package, fake


def _sites():
    return [site("nvrtc", NEWEST), *(folder.parents[2] for folder in include_dirs())]


def test_a_kernel_is_compiled_typed_and_launched(cuweld, gpu, fake):
    program = cuweld.compile(SOURCE, kernels=[NAME])
    fake.declare_kernel(program.symbols[NAME], 8, 2, 8, LONG, 8)
    kernel = gpu.load(program).kernel(NAME)
    size_t = "unsigned long long" if IS_WINDOWS else "unsigned long"
    assert repr(kernel).endswith(f"(__half *, __half, const long *, long, {size_t})>")

    values, at = gpu.zeros(4, "float16"), gpu.zeros(1, f"int{8 * LONG}")
    for _ in range(2):  # the second is the core's
        kernel[1, 4](values, 1.5, at, -3, 2**40)
        numbers = ("Q", values.handle), ("e", 1.5), ("Q", at.handle), ("l", -3), ("Q", 2**40)
        for got, (code, number) in zip(fake.last_launch.arguments, numbers, strict=False):
            assert got.startswith(struct.pack(code, number))
    with pytest.raises(TypeError, match="const long"):
        kernel[1, 4](values, 1.5, gpu.zeros(1, "int64" if LONG == 4 else "int32"), 0, 0)
    with pytest.raises(OverflowError):
        kernel[1, 4](values, 1.5, at, 2 ** (8 * LONG - 1), 0)
    gpu.synchronize()


@pytest.mark.parametrize(
    ("kind", "size"),
    [
        *(("long", LONG), ("size_t", 8), ("int64_t", 8), (ctypes.c_int, 4), (ctypes.c_long, LONG)),
        *(
            (ctypes.c_size_t, 8),
            (np.int32, 4),
            (np.uint32, 4),
            (np.int64, 8),
            (np.dtype("L"), LONG),
        ),
    ],
)
def test_a_declared_integer_has_its_width_on_this_system(cuweld, cu, gpu, make_kernel, kind, size):
    arguments = cuweld.KernelArgs([kind], [1])
    gpu.make_current()
    cu.cuLaunchKernel(make_kernel(None, size), 1, 1, 1, 1, 1, 1, 0, None, arguments)
    with pytest.raises(TypeError, match=f"takes 2 bytes; got {size}"):
        cu.cuLaunchKernel(make_kernel(None, 2, name="short"), *[1] * 6, 0, None, arguments)
    gpu.synchronize()
