"""The real NVRTC, which needs no GPU."""

import pickle
import struct

import pytest

from tests.fake_driver.control import FakeDriver
from tests.support import fresh_cuweld, include_dirs, real_library

SOURCE = """
#define T a macro of the program
typedef unsigned long long address;
enum class Mode : short { fast };
struct Pair { int small; double large; };
struct Opaque;
__device__ int counter;

extern "C" __global__ void plain(float a, const float *__restrict__ x, float *y, int n) {}
__global__ void nothing() {}
__global__ void mixed(char, double, short, const Pair, bool, Mode, address, float4) {}
__global__ void pointers(void *, const Opaque *, volatile int *, float **, const char *const) {}
namespace space {
__constant__ float table[4];
template <class U, int N> __global__ void scale(U *values, U by) { values[N] *= by * table[0]; }
}
"""
SIGNATURES = {
    "plain": "float, const float *, float *, int",
    "nothing": "",
    "mixed": "char, double, short, struct of 16 bytes, bool, short, unsigned long long, "
    "struct of 16 bytes",
    "pointers": "void *, const void *, int *, void *, const char *",
    "space::scale<double, 3>": "double *, double",
}


@pytest.fixture(scope="module", params=["12.9", "13.5"])
def release(request):
    return request.param


@pytest.fixture(scope="module")
def _loaded(release, backend, tmp_path_factory):
    fake = FakeDriver.fresh(tmp_path_factory.mktemp("driver"))
    nvrtc = real_library("nvrtc", release)
    with fresh_cuweld(backend, driver=fake.path, nvrtc=nvrtc) as package:
        yield package, fake


@pytest.fixture(scope="module")
def program(_loaded):
    variables = ["counter", "space::table"]
    return _loaded[0].compile(SOURCE, kernels=SIGNATURES, variables=variables, arch="sm_90")


def test_compiling_for_a_given_arch_touches_no_driver(cuweld, fake):
    before = fake.calls()
    assert b".target sm_80" in cuweld.compile(SOURCE, arch="compute_80").image
    assert fake.calls() == before


def test_the_arch_defaults_to_the_first_gpu_s(cuweld):
    program = cuweld.compile("")
    assert program.arch == "sm_90" and program.image.startswith(b"\x7fELF")


def test_cpp_names_are_resolved(cuweld, program):
    assert program.log == ""
    assert program.symbols["plain"] == "plain"
    assert program.symbols["space::scale<double, 3>"] == "_ZN5space5scaleIdLi3EEEvPT_S1_"
    assert program.symbols["space::table"] == "_ZN5space5tableE"


@pytest.mark.parametrize("name", SIGNATURES)
def test_kernels_know_their_parameter_types(gpu, fake, program, name):
    fake.declare_kernel(program.symbols[name])
    kernel = gpu.load(pickle.loads(pickle.dumps(program))).kernel(name)
    assert repr(kernel) == f"<cuweld.Kernel {name}({SIGNATURES[name]})>"


def test_a_compiled_kernel_checks_and_converts_its_arguments(gpu, fake, program):
    fake.declare_kernel("plain", 4, 8, 8, 4)
    kernel, x = gpu.load(program).kernel("plain"), gpu.empty(1, "float32")
    kernel.launch(1, 1, (2, x, x, 1))
    assert fake.last_launch.arguments[0].startswith(struct.pack("f", 2.0))
    with pytest.raises(OverflowError, match="argument 4"):
        kernel.launch(1, 1, (2, x, x, 2**31))


def test_half_types_are_recognised(cuweld, gpu, fake, release):
    source = """
    #include <cuda_fp16.h>
    #include <cuda_bf16.h>
    extern "C" __global__ void halves(half, const __nv_bfloat16 *) {}
    """
    options = [f"-I{folder}" for folder in include_dirs(release, ["cuda_runtime_api.h"])]
    fake.declare_kernel("halves")
    kernel = gpu.load(cuweld.compile(source, kernels=["halves"], options=options)).kernel("halves")
    assert "(__half, const __nv_bfloat16 *)" in repr(kernel)


def test_a8_small_floats_are_recognised_by_name(cuweld, gpu, fake, release):
    source = """
    #include <cuda_fp8.h>
    #include <cuda_fp4.h>
    namespace other { struct __nv_fp8_e5m2 {}; }
    extern "C" __global__ void small(const __nv_fp8_e4m3 *, __nv_fp8_e5m2, __nv_fp8x4_e4m3 *,
                                     __nv_fp4x2_e2m1 *, __nv_fp8x2_e5m2, other::__nv_fp8_e5m2 *) {}
    """
    options = [f"-I{folder}" for folder in include_dirs(release, ["cuda_runtime_api.h"])]
    fake.declare_kernel("small")
    kernel = gpu.load(cuweld.compile(source, kernels=["small"], options=options)).kernel("small")
    assert repr(kernel).partition("(")[2] == (
        "const __nv_fp8_e4m3 *, __nv_fp8_e5m2, __nv_fp8x4_e4m3 *, __nv_fp4x2_e2m1 *, "
        "struct of 2 bytes, void *)>"
    )


def test_a_program_may_give_those_names_to_types_of_its_own(cuweld, gpu, fake):
    source = """
    typedef unsigned char __nv_fp8_e4m3;
    extern "C" __global__ void own(__nv_fp8_e4m3 *) {}
    """
    fake.declare_kernel("own")
    assert "(unsigned char *)" in repr(
        gpu.load(cuweld.compile(source, kernels=["own"])).kernel("own")
    )


def test_a_program_that_an_earlier_release_pickled_still_loads(gpu, fake, program):
    now = pickle.dumps(program, protocol=2)
    then = now.replace(b"_objects.kernels.parameters", b"_objects.parameters")
    fake.declare_kernel("plain")
    assert then != now
    assert SIGNATURES["plain"] in repr(gpu.load(pickle.loads(then)).kernel("plain"))


def test_headers_options_and_warnings(cuweld):
    source = '#include "width.h"\n__device__ void f() { int unused[WIDTH * HEIGHT]; }'
    program = cuweld.compile(source, headers={"width.h": "#define WIDTH 2"}, options=["-DHEIGHT=3"])
    assert "unused" in program.log


def test_an_error_carries_the_log_with_the_program_s_own_lines(cuweld):
    with pytest.raises(cuweld.CompileError) as raised:
        cuweld.compile("\n__global__ void k() { oops; }", kernels=["k"], name="mine.cu")
    error = pickle.loads(pickle.dumps(raised.value))
    assert 'mine.cu(2): error: identifier "oops" is undefined' in error.log == str(error)


def test_a_missing_kernel_is_reported_without_the_probe(cuweld):
    with pytest.raises(cuweld.CompileError, match="absent") as raised:
        cuweld.compile(SOURCE, kernels=["absent"])
    assert "cuweld" not in raised.value.log


def test_bad_requests(cuweld):
    with pytest.raises(cuweld.CompileError, match="arch"):
        cuweld.compile(SOURCE, arch="sm_1")
    with pytest.raises(TypeError, match="kernels must be a list"):
        cuweld.compile(SOURCE, kernels="plain")


@pytest.mark.parametrize(
    ("library", "headers"),
    [
        ("cu13/lib", "cu13/include"),
        ("cuda_nvrtc/lib", "cuda_runtime/include"),
        ("lib/x86_64-linux-gnu", "include"),
        ("cu13/bin/x86_64", "cu13/include"),
        ("cuda_nvrtc/bin", "cuda_runtime/include"),
        ("Library/bin/x64", "Library/include"),
    ],
)
def test_cuda_s_headers_are_found_beside_nvrtc(cuweld, tmp_path, library, headers):
    from cuweld._objects.kernels.toolkit import header_folders

    assert header_folders(tmp_path / library / "libnvrtc.so") == []
    (tmp_path / headers).mkdir(parents=True)
    (tmp_path / headers / "cuda_fp16.h").touch()
    assert header_folders(tmp_path / library / "libnvrtc.so") == [tmp_path / headers]
