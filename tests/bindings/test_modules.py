import inspect
import pickle
import types
import warnings

import pytest

from tests.support import run_python


def test_the_back_end_is_the_one_asked_for(cuweld, cu, backend):
    assert cuweld.backend() == backend
    assert isinstance(cu.cuInit, types.BuiltinFunctionType) == (backend == "native")


def test_an_unknown_back_end_is_refused():
    result = run_python("import cuweld; cuweld.backend()", "fast", check=False)
    assert "CUWELD_BACKEND is 'fast'" in result.stderr


def test_a_missing_core_means_cffi_unless_native_is_forced():
    code = "import sys, cuweld; sys.modules['cuweld._core'] = None; print(cuweld.backend())"
    assert run_python(code, env={"CUWELD_BACKEND": ""}).stdout == "cffi\n"
    assert "cannot be imported" in run_python(code, "native", check=False).stderr


def test_importing_opens_no_library_and_no_call_loads_the_generator(backend, stand_in_path):
    code = f"""
        import sys
        from cuweld.driver import cuDriverGetVersion, CUstream, CUDA_MEMCPY2D, CUDA_SUCCESS, raw
        raw.cuInit

        def is_open(path={str(stand_in_path)!r}):
            if sys.platform == "win32":
                import ctypes
                return bool(ctypes.windll.kernel32.GetModuleHandleW(path))
            return path in open("/proc/self/maps").read()

        print(is_open())
        print(cuDriverGetVersion(), {{"pycparser", "jinja2", "numpy"}} & set(sys.modules))
        print(is_open())
    """
    assert run_python(code, backend, driver=stand_in_path).stdout == "False\n13050 set()\nTrue\n"


def test_every_listed_name_exists(cuweld):
    for module in (cuweld.driver, cuweld.driver.per_thread, cuweld.runtime12, cuweld.nvml):
        assert len([getattr(module, name) for name in module.__all__]) > 1000


def test_a_misspelt_name_is_an_attribute_error(cu):
    for module in (cu, cu.raw, cu.per_thread):
        with pytest.raises(AttributeError, match="cuMemAloc"):
            _ = module.cuMemAloc


def test_a_function_has_its_name_signature_and_documentation(cu):
    function = cu.cuMemcpyHtoD
    assert (function.__module__, function.__name__) == ("cuweld.driver", "cuMemcpyHtoD")
    assert pickle.loads(pickle.dumps(function)) is function
    parameters = inspect.signature(function).parameters
    assert list(parameters) == ["dstDevice", "srcHost", "ByteCount"]
    assert parameters["ByteCount"].default is None
    for fact in ("const void *srcHost", "cuMemcpyHtoD_v2_ptds", "release 3.2", "docs.nvidia.com"):
        assert fact in function.__doc__
    assert "keep that memory alive" in cu.cuMemcpyHtoDAsync.__doc__


def test_arguments_go_by_keyword_in_any_order(cu, c):
    cu.cuGraphAddDependencies(to=[2], from_=[1], hGraph=9)
    assert c.seen[:3] == [1, 1, 2]
    cu.cuEventRecord(hStream=5, hEvent=4)
    assert c.seen[:2] == [4, 5]
    c.refuses(TypeError, "multiple values", cu.cuEventRecord, 4, hEvent=4)
    c.refuses(TypeError, r"signature is cuEventRecord\(hEvent, hStream\)", cu.cuEventRecord, 4)


def test_per_thread_calls_the_per_thread_symbol_and_shares_types(cu, c):
    cu.per_thread.cuMemcpyHtoD(1, b"x")
    assert c.seen[3] == 1
    cu.cuMemcpyHtoD(1, b"x")
    assert c.seen[3] == 0
    cu.per_thread.raw.cuMemcpyHtoD(1, b"x", 1)
    assert c.seen[3] == 1
    assert cu.per_thread.CUstream is cu.CUstream
    assert cu.per_thread.address("cuMemcpyHtoD") == cu.address("cuMemcpyHtoD_v2_ptds")
    assert cu.per_thread.address("cuInit") == cu.address("cuInit")


def test_available_never_raises(cuweld, cu):
    answers = [cu.available(name) for name in ("cuMemAlloc", "cuMemAlloc_v1", "nothing", None)]
    assert answers == [True, False, False, False]
    with pytest.raises(cuweld.SymbolNotFound, match="cuMemAlloc_v2"):
        cu.address("cuMemAlloc_v1")


def test_raw_returns_the_status(cu, c):
    pointer = cu.ffi.new("CUdeviceptr *")
    assert (cu.raw.cuMemAlloc(pointer, 3), pointer[0]) == (0, 0x7000)
    c.status.value = 2
    assert cu.raw.cuMemAlloc(pointer, 3) == 2


def test_a_struct_with_an_anonymous_union_goes_by_value(cu, c):
    cu.cuMemAdvise(16, 32, 3, cu.CUmemLocation(type=1, id=7))
    assert c.seen[:5] == [16, 32, 3, 1, 7]
    location = cu.ffi.new("CUmemLocation *", {"type": 2, "id": 8})
    assert cu.raw.cuMemAdvise(16, 32, 3, location[0]) == 0
    assert c.seen[3:5] == [2, 8]


def test_a_deprecated_function_warns_once_at_the_callers_line(cu, c):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        cu.cuCtxDetach(1)
        cu.cuCtxDetach(1)
    assert [(w.category, w.filename) for w in caught] == [(DeprecationWarning, __file__)]


def test_a_failure_raises_the_modules_error_which_pickles(cuweld, cu, c):
    c.status.value = 2
    with pytest.raises(cu.DriverError) as caught:
        cu.cuMemAlloc(1)
    error = pickle.loads(pickle.dumps(caught.value))
    assert type(error) is cu.Error
    assert isinstance(error, cuweld.CudaError)
    assert error.code is cu.CUDA_ERROR_OUT_OF_MEMORY
    assert (error.name, error.function) == ("CUDA_ERROR_OUT_OF_MEMORY", "cuMemAlloc")
    assert str(error) == "cuMemAlloc failed with CUDA_ERROR_OUT_OF_MEMORY (2): no room"


def test_a_query_is_false_for_not_ready_alone(cu, c):
    assert cu.cuStreamQuery(None) is True
    c.status.value = cu.CUDA_ERROR_NOT_READY
    assert cu.cuStreamQuery(None) is False
    c.status.value = cu.CUDA_ERROR_ILLEGAL_ADDRESS
    with pytest.raises(cu.Error, match="ILLEGAL_ADDRESS"):
        cu.cuStreamQuery(None)


def test_diagnostics_come_with_the_error(cu):
    with pytest.raises(cu.Error) as caught:
        cu.cuGraphExecUpdate(1, 2)
    result = caught.value.outputs["resultInfo"].result
    assert result is cu.CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED
