import contextlib
import ctypes
import inspect
import pickle
import re

import numpy as np
import pytest

from tests.conftest import why_no_gpu
from tests.loading.libraries import driver
from tests.support import IS_WINDOWS, compile_library, real_library, run_python

NO_DEVICE = ("cudaErrorInsufficientDriver", "cudaErrorNoDevice", "cudaErrorStubLibrary")


@pytest.fixture
def answers(rt):
    if IS_WINDOWS and rt.raw.cudaRuntimeGetVersion(rt.ffi.new("int *")):
        assert rt.CUDART_VERSION >= 13000
        pytest.skip("CUDA 13's runtime for Windows passes this to a driver, and there is none")


@pytest.fixture
def failure(rt):
    """The error of a call that fails with a GPU and without one."""
    with pytest.raises(rt.CudaRuntimeError) as caught:
        rt.cudaSetDevice(-1)
    return caught.value


def test_the_module_is_that_of_the_named_library(rt, version, answers):
    major, minor = version
    assert rt.cudaRuntimeGetVersion() == rt.CUDART_VERSION == 1000 * major + 10 * minor


def test_every_status_has_the_librarys_name(rt, answers):
    names = {status: rt.cudaGetErrorName(status) for status in rt.cudaError_t}
    assert len(names) > 100
    assert {status: name for status, name in names.items() if name != status.name} == {}


def test_a_status_is_described(rt, answers):
    assert rt.cudaGetErrorString(rt.cudaErrorMemoryAllocation) == "out of memory"
    assert rt.cudaGetErrorString(123456) == "unrecognized error code"


def test_a_struct_is_returned_by_value(rt, answers):
    kind = rt.cudaChannelFormatKindUnsigned
    expected = rt.cudaChannelFormatDesc(x=8, y=16, z=24, w=32, f=kind)
    assert rt.cudaCreateChannelDesc(8, 16, 24, 32, kind) == expected


def test_a_failure_carries_the_librarys_name_and_text(cuweld, rt, failure, answers):
    assert isinstance(failure, cuweld.CudaError)
    assert failure.function == "cudaSetDevice"
    assert failure.name == rt.cudaGetErrorName(failure.code)
    assert failure.name in (*NO_DEVICE, "cudaErrorInvalidDevice")
    assert rt.cudaGetErrorString(failure.code) in str(failure)


@pytest.mark.skipif(not IS_WINDOWS, reason="tests/loading has Linux's, on real drivers")
@pytest.mark.parametrize("which", ["12.9", "13.0", "13.5"])
def test_with_no_driver_or_an_old_one_a_runtime_for_windows_says_so(which, tmp_path):
    def complaint(its_driver):
        code = "from cuweld import runtime; runtime.cudaGetDeviceCount()"
        library = real_library("runtime", which)
        return run_python(code, check=False, runtime=library, driver=its_driver).stderr

    if why_no_gpu() != "there is no NVIDIA driver\n":
        pytest.skip("the runtime would take this machine's driver")
    assert "No NVIDIA driver is installed: nvcuda.dll" in complaint("")
    assert f"up to 11.8, which is too old for runtime {which[:2]}" in complaint(driver(11080))


def test_a_failure_pickles(failure):
    copy = pickle.loads(pickle.dumps(failure))
    assert (type(copy), copy.code, str(copy)) == (type(failure), failure.code, str(failure))


def test_raw_returns_the_status_and_the_last_error_is_an_answer(rt, failure):
    assert rt.raw.cudaSetDevice(-1) == failure.code
    assert rt.cudaPeekAtLastError() is rt.cudaError_t(failure.code)
    assert rt.cudaGetLastError() is rt.cudaError_t(failure.code)


def test_the_library_exports_every_function_that_is_bound(rt):
    for module in rt, rt.per_thread:
        functions = [name for name in dir(module) if name.startswith("cuda")]
        functions = [name for name in functions if hasattr(rt.raw, name)]
        assert len(functions) > 300
        of_linux = re.compile("EGL|EglFrame|VDPAU|NvSci")
        lacking = [*filter(of_linux.search, functions)] if IS_WINDOWS else []
        assert [name for name in functions if not module.available(name)] == lacking


def test_properties_go_to_the_symbol_and_struct_of_their_major(rt, release, version):
    suffix, size = {12: ("_v2", 1032), 13: ("", 1008)}[version[0]]
    symbol = ctypes.CDLL(str(real_library("runtime", release)))[f"cudaGetDeviceProperties{suffix}"]
    assert rt.address("cudaGetDeviceProperties") == ctypes.cast(symbol, ctypes.c_void_p).value
    assert len(bytes(rt.cudaDeviceProp())) == size


def test_a_location_by_value_reaches_the_library(rt, version):
    advise = rt.cudaMemAdvise if version >= (13,) else rt.cudaMemAdvise_v2
    with pytest.raises(rt.Error, match="cudaMemAdvise"):
        advise(0, 0, rt.cudaMemAdviseSetPreferredLocation, rt.cudaMemLocation())


def test_attributes_are_copied_to_the_first_node_in_every_major(rt):
    parameters = inspect.signature(rt.cudaGraphKernelNodeCopyAttributes).parameters
    assert list(parameters) == ["hDst", "hSrc"]


def test_a_macro_that_renames_a_member_is_that_member(rt):
    assert rt.cudaStreamAttributePriority is rt.cudaLaunchAttributePriority


def test_a_dimension_that_is_left_out_is_one(rt):
    assert bytes(rt.dim3(y=5)) == np.array([1, 5, 1], np.uint32).tobytes()


def test_default_dimensions_do_not_spill_into_other_members_of_a_union(rt):
    assert not any(bytes(rt.cudaGraphNodeParams()))


def test_a_pitched_copy_is_checked_to_the_end_of_its_last_row(rt):
    with pytest.raises(ValueError, match="dst"):
        rt.cudaMemcpy2D(bytearray(19), 8, bytes(12), 4, 4, 3, rt.cudaMemcpyHostToHost)


def test_host_memory_that_contradicts_the_kind_is_refused(rt):
    with pytest.raises(ValueError, match="src"):
        rt.cudaMemcpy(bytearray(4), bytes(4), 4, rt.cudaMemcpyDeviceToHost)


def volume_copy(rt, source, target):
    """From 2 slices of 3 rows of 8 bytes, starting at the second slice's second row."""
    return rt.cudaMemcpy3DParms(
        srcPtr={"ptr": source, "pitch": 8, "ysize": 3},
        srcPos={"y": 1, "z": 1},
        dstPtr={"ptr": target, "pitch": 4, "ysize": 2},
        extent={"width": 4, "height": 2, "depth": 2},
    )


def batch_copy(rt, source, target):
    pointer = rt.cudaMemcpyOperandTypePointer
    copy = rt.cudaMemcpy3DBatchOp(extent={"width": 4, "height": 2, "depth": 2})
    copy.src = {"type": pointer, "op": {"ptr": {"ptr": source, "rowLength": 8, "layerHeight": 3}}}
    copy.dst = {"type": pointer, "op": {"ptr": {"ptr": target}}}
    return copy


@pytest.mark.parametrize(("build", "needed"), [(volume_copy, 68), (batch_copy, 36)])
def test_a_3d_copy_is_checked_to_its_last_slice(rt, build, needed):
    def copy(source, target):
        with contextlib.suppress(rt.Error):  # it got as far as the library
            if build is volume_copy:
                rt.cudaMemcpy3D(build(rt, source, target))
            else:
                rt.cudaMemcpy3DBatchAsync([build(rt, source, target)], 0, None)

    copy(bytes(needed), bytearray(16))
    with pytest.raises(ValueError, match=rf"src.*holds {needed - 1} bytes.*needs {needed}"):
        copy(bytes(needed - 1), bytearray(16))
    with pytest.raises(ValueError, match=r"dst.*holds 15 bytes.*needs 16"):
        copy(bytes(needed), bytearray(15))
    with pytest.raises(TypeError, match=r"dst.*read-only"):
        copy(bytes(needed), bytes(16))


def test_a_3d_fill_is_checked_against_the_extent_beside_it(rt):
    target = rt.cudaPitchedPtr(ptr=bytearray(35), pitch=8, ysize=3)
    with pytest.raises(ValueError, match=r"pitchedDevPtr.*holds 35 bytes.*needs 36"):
        rt.cudaMemset3D(target, 0, rt.cudaExtent(width=4, height=2, depth=2))


def test_the_driver_is_never_asked_about_a_host_stub(backend, release):
    driver = compile_library(
        """
        int asked;
        void stub(void) {}
        int cuFuncGetParamInfo(void) { return ++asked, 400; }
        int cuKernelGetParamInfo(void) { return ++asked, 400; }
        """,
        release=None,
    )
    code = f"""
        import contextlib, ctypes
        from cuweld import runtime as rt

        driver = ctypes.CDLL({str(driver)!r})
        handle, node = ctypes.create_string_buffer(64), 1  # no device, so neither is read
        for kernel in driver.stub, handle:
            address = ctypes.cast(kernel, ctypes.c_void_p).value
            with contextlib.suppress(rt.Error):
                rt.cudaGraphKernelNodeSetParams(node, rt.cudaKernelNodeParams(func=address))
            print(ctypes.c_int.in_dll(driver, "asked").value > 0)
    """
    libraries = {"driver": driver, "runtime": real_library("runtime", release)}
    result = run_python(code, backend, env={"CUDA_VISIBLE_DEVICES": ""}, **libraries)
    assert result.stdout.split() == ["False", "True"]
