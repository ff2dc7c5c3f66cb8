"""Bindings of one release against libraries of another."""

import ctypes
import importlib
import platform
from contextlib import contextmanager

import pytest

from tests.loading.libraries import driver, put, site
from tests.support import (
    EMULATOR,
    IS_WINDOWS,
    compile_library,
    fresh_cuweld,
    real_library,
    run_python,
)

SHIPPED = ["12.9", "13.5"]


@contextmanager
def on_driver(backend, library):
    """Yields cuweld, its driver module, and a function that tells what C last saw."""
    dll = ctypes.CDLL(str(library))

    def last_call():
        name = ctypes.c_char_p.in_dll(dll, "called").value.decode()
        return name, ctypes.c_ulonglong.in_dll(dll, "seen").value

    with fresh_cuweld(backend, driver=library) as cuweld:
        yield cuweld, importlib.import_module("cuweld.driver"), last_call


def test_code_for_the_older_cuctxcreate_has_its_variant_and_a_clear_error(backend):
    with on_driver(backend, driver()) as (_, cu, last_call):
        assert cu.cuCtxCreate_v2(4, 1) == 0x2000
        assert last_call() == ("cuCtxCreate_v2", 401)
        with pytest.raises(TypeError, match=r"cuCtxCreate.*\(ctxCreateParams.*flags.*dev"):
            cu.cuCtxCreate(4, 1)
        assert last_call()[0] == "cuCtxCreate_v2"


def test_a_newer_driver_is_called_by_the_symbols_that_match_our_signatures(backend):
    with on_driver(backend, driver(14000)) as (_, cu, last_call):
        for call, symbol in [
            (cu.cuCtxSynchronize, "cuCtxSynchronize"),
            (lambda: cu.cuDeviceGet(0), "cuDeviceGet"),
            (lambda: cu.cuCtxCreate(None, 0, 0), "cuCtxCreate_v4"),
        ]:
            call()
            assert last_call()[0] == symbol


def test_a_function_that_the_driver_lacks_fails_alone(backend):
    with on_driver(backend, driver(12020)) as (cuweld, cu, _):
        assert not cu.available("cuCtxCreate")
        with pytest.raises(cuweld.SymbolNotFound) as caught:
            cu.cuCtxCreate(None, 0, 0)
        for words in ["cuCtxCreate_v4", "12.5", "12.2", "cuCtxCreate_v2"]:
            assert words in str(caught.value)
        assert cu.cuCtxCreate_v2(0, 0) == 0x2000


@pytest.mark.parametrize(("version", "milliseconds"), [(12000, 1.5), (13050, 2.5)])
def test_a_declared_fallback_serves_only_where_it_must(backend, version, milliseconds):
    with on_driver(backend, driver(version)) as (_, cu, _):
        assert cu.available("cuEventElapsedTime")
        assert cu.cuEventElapsedTime(cu.CUevent(1), cu.CUevent(2)) == milliseconds


def test_each_variant_of_a_kernel_node_takes_its_own_struct(backend):
    with on_driver(backend, driver()) as (_, cu, last_call):
        graph, old = cu.CUgraph(1), cu.CUDA_KERNEL_NODE_PARAMS_v1(gridDimX=7)
        cu.cuGraphAddKernelNode(graph, [], cu.CUDA_KERNEL_NODE_PARAMS_v2(ctx=cu.CUcontext(9)))
        assert last_call() == ("cuGraphAddKernelNode_v2", 9)
        with pytest.raises(TypeError, match="nodeParams"):
            cu.cuGraphAddKernelNode(graph, [], old)
        cu.cuGraphAddKernelNode_v1(graph, [], old)
        assert last_call() == ("cuGraphAddKernelNode", 7)


@pytest.mark.parametrize(("ours", "theirs"), [SHIPPED, SHIPPED[::-1]])
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("runtime", "cudaRuntimeGetVersion"),
        ("nvrtc", "nvrtcVersion"),
        ("nvjitlink", "nvJitLinkVersion"),
    ],
)
def test_a_module_refuses_the_other_majors_library(backend, name, function, ours, theirs):
    with fresh_cuweld(backend, **{name: real_library(name, theirs)}) as cuweld:
        module = importlib.import_module(f"cuweld.{name}{ours[:2]}")
        words = rf"is \S+[._]{theirs[:2]}(0_0)?(\.dll)?,.*CUDA {ours}"
        with pytest.raises(cuweld.LibraryNotFound, match=words):
            getattr(module, function)()
        assert not module.available(function)


@pytest.mark.parametrize("release", SHIPPED)
def test_device_properties_have_the_right_fields_in_both_majors(backend, release):
    source = """
        #include <cuda_runtime_api.h>
        #include <string.h>
        cudaError_t cudaRuntimeGetVersion(int *version) { *version = CUDART_VERSION; return 0; }
        /* The header gives this its symbol: with _v2 in 12, without in 13. */
        cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
            memset(prop, 0, sizeof *prop);
            strcpy(prop->name, "Test GPU");
            prop->multiProcessorCount = 132 + device;
            prop->unifiedFunctionPointers = 77;
            return 0;
        }
    """
    with fresh_cuweld(backend, runtime=compile_library(source, release)):
        found = importlib.import_module("cuweld.runtime").cudaGetDeviceProperties(1)
        assert (found.name, found.multiProcessorCount) == ("Test GPU", 133)
        assert found.unifiedFunctionPointers == 77
        assert len(bytes(found)) == {"12.9": 1032, "13.5": 1008}[release]


def test_a_stub_is_named_with_its_path(backend):
    stub = driver(status=34)
    with on_driver(backend, stub) as (cuweld, cu, _), pytest.raises(cuweld.CudaError) as caught:
        cu.cuInit(0)
    assert caught.value.code == cu.CUDA_ERROR_STUB_LIBRARY
    assert f"{stub} is the toolkit's stub" in str(caught.value)


@pytest.mark.skipif(IS_WINDOWS, reason="test_windows.py has the system folder")
def test_a_driver_with_only_its_versioned_name_is_found(backend, tmp_path):
    put(driver(12080), tmp_path / "libcuda.so.1")
    code = "from cuweld import driver; print(driver.cuDriverGetVersion())"
    result = run_python(code, backend, env={"LD_LIBRARY_PATH": tmp_path}, driver="")
    assert result.stdout == "12080\n"


# 13.0 has no run path, so it does not find its builtins by itself.
@pytest.mark.parametrize("release", ["12.9", "13.0"])
def test_nvrtc_from_a_wheel_finds_its_builtins(backend, release):
    code = f"""
        from cuweld import nvrtc{release[:2]} as nvrtc
        program = nvrtc.nvrtcCreateProgram('extern "C" __global__ void k() {{}}', "k.cu", [], [])
        nvrtc.nvrtcCompileProgram(program, [])
        print(*nvrtc.nvrtcVersion(), ".entry k" in nvrtc.nvrtcGetPTX(program), sep=".")
    """
    result = run_python(code, backend, path=[site("nvrtc", release)], nvrtc="")
    assert result.stdout == f"{release}.True\n"


@pytest.mark.parametrize("release", ["12.0", "12.4", "13.0"])
def test_nvjitlink_works_on_a_library_older_than_its_header(backend, release):
    if (release, platform.machine()) == ("12.0", "aarch64"):
        pytest.skip("NVIDIA has no such wheel")
    code = """
        from cuweld import nvjitlink as link
        handle = link.nvJitLinkCreate(["-arch=sm_80"])
        ptx = b".version 7.0\\n.target sm_80\\n.address_size 64\\n.visible .entry k() { ret; }"
        link.nvJitLinkAddData(handle, link.NVJITLINK_INPUT_PTX, ptx, None, "k.ptx")
        link.nvJitLinkComplete(handle)
        assert link.nvJitLinkGetLinkedCubin(handle).startswith(b"\\x7fELF")
    """
    run_python(code, backend, nvjitlink=real_library("nvjitlink", release))


@pytest.mark.skipif(IS_WINDOWS, reason="Windows has no fork")
@pytest.mark.parametrize("started_by", ["cuweld", "ctypes"])
def test_a_forked_child_is_told_that_fork_is_the_cause(backend, started_by):
    if EMULATOR and started_by == "ctypes":
        pytest.skip("QEMU makes up /proc/self/stat, where the kernel tells of a fork")
    library = driver(soname="libcuda.so.1")
    start = {
        "cuweld": "from cuweld import driver; driver.cuInit(0)",
        "ctypes": f"import ctypes; ctypes.CDLL('{library}').cuInit(0)",
    }
    code = f"""
        import os
        {start[started_by]}
        if os.fork():
            os.wait()
        else:
            from cuweld import driver
            driver.cuDeviceGetCount()
    """
    result = run_python(code, backend, driver=library if started_by == "cuweld" else "")
    assert "CUDA_ERROR_NOT_INITIALIZED" in result.stderr
    assert "does not survive a fork" in result.stderr


@pytest.mark.skipif(IS_WINDOWS, reason="Windows has no fork")
def test_a_fork_before_cuda_was_loaded_is_not_blamed(backend):
    code = """
        import os
        if os.fork():
            os.wait()
        else:
            from cuweld import driver
            driver.cuDeviceGetCount()
    """
    assert "Call cuInit(0) first" in run_python(code, backend, driver=driver()).stderr


@pytest.mark.parametrize(("version", "ordinal"), [(13000, 0), (13040, 0x5A5A5A5A)])
def test_b7_a_field_that_the_runtime_does_not_know_is_zero(backend, version, ordinal):
    source = f"""
        #include <string.h>
        int cudaRuntimeGetVersion(int *version) {{ return *version = {version}, 0; }}
        int cudaPointerGetAttributes(char *found) {{ return memset(found + 24, 0x5a, 64), 0; }}
    """
    code = """
        from cuweld import runtime13 as rt
        print(rt.cudaPointerGetAttributes(8).localityDomainOrdinal)
    """
    result = run_python(code, backend, runtime=compile_library(source, release=None))
    assert int(result.stdout) == ordinal
