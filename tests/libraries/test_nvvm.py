import importlib

import pytest

from tests.gpu.family.nvvm_cases import KERNEL, TRIPLE, compiled, program_of
from tests.loading.libraries import library_in
from tests.support import ROOT, fresh_cuweld, real_library, run_python


@pytest.fixture(scope="module")
def cuweld(backend, release, family_site):
    library = library_in(family_site(release), "nvvm")
    with fresh_cuweld(backend, nvvm=library, nvjitlink=real_library("nvjitlink", release)) as found:
        yield found


@pytest.fixture(scope="module")
def nvvm(cuweld):
    return importlib.import_module("cuweld.nvvm")


def test_ir_compiles_to_ptx_with_its_terminator(nvvm):
    ptx = compiled(nvvm, "-arch=compute_90")
    assert b".target sm_90" in ptx and b".entry apply" in ptx and b"0f40400000" in ptx
    assert ptx.index(b"\0") == len(ptx) - 1


def test_lto_ir_comes_whole_and_links(nvvm, nvjitlink):
    lto = compiled(nvvm, "-arch=compute_90", "-gen-lto")
    assert b"\0" in lto[:-1]
    linker = nvjitlink.nvJitLinkCreate(["-arch=sm_90", "-lto"])
    nvjitlink.nvJitLinkAddData(linker, nvjitlink.NVJITLINK_INPUT_LTOIR, lto)
    nvjitlink.nvJitLinkComplete(linker)
    cubin = nvjitlink.nvJitLinkGetLinkedCubin(linker)
    nvjitlink.nvJitLinkDestroy(linker)
    assert cubin.startswith(b"\x7fELF") and b".text.apply" in cubin


def test_libdevice_is_added_lazily_as_bitcode(nvvm, release, family_site):
    (libdevice,) = family_site(release).glob("nvidia/*/nvvm/libdevice/*.bc")
    with program_of(nvvm, KERNEL.replace("@change", "@__nv_sqrtf")) as program:
        nvvm.nvvmLazyAddModuleToProgram(program, libdevice.read_bytes())
        nvvm.nvvmVerifyProgram(program)
        nvvm.nvvmCompileProgram(program)
        ptx = nvvm.nvvmGetCompiledResult(program)
        assert nvvm.nvvmGetCompiledResultSize(program) == len(ptx)
    assert b"sqrt.rn.f32" in ptx and b"__nv_cosf" not in ptx


def test_wrong_ir_fails_and_leaves_a_log(nvvm):
    with program_of(nvvm) as program:
        nvvm.nvvmAddModuleToProgram(program, TRIPLE.replace("fmul", "times"), name="wrong.ll")
        with pytest.raises(nvvm.NvvmError) as raised:
            nvvm.nvvmCompileProgram(program)
        log = nvvm.nvvmGetProgramLog(program)
    assert raised.value.code == nvvm.NVVM_ERROR_COMPILATION
    assert log.startswith("wrong.ll") and "expected instruction opcode" in log


def test_a_wrong_option_is_refused(nvvm):
    with pytest.raises(nvvm.Error, match="NVVM_ERROR_INVALID_OPTION"):
        compiled(nvvm, "-no-such-option")


def test_a_size_is_checked_against_the_module(nvvm):
    with program_of(nvvm) as program, pytest.raises(ValueError, match="'buffer'"):
        nvvm.nvvmAddModuleToProgram(program, b"; nothing", 100)


def test_the_library_copies_a_module_and_its_name(nvvm):
    """So the spec need not keep them."""
    wrong = TRIPLE.replace("fmul", "times").encode()
    text, name = (nvvm.ffi.new("char[]", each) for each in (wrong, b"mine.ll"))
    with program_of(nvvm) as program:
        handle = nvvm.ffi.cast("nvvmProgram", program)
        assert nvvm.raw.nvvmAddModuleToProgram(handle, text, len(wrong), name) == 0
        text[0 : len(wrong)], name[0:4] = b";" * len(wrong), b"lost"
        with pytest.raises(nvvm.Error):
            nvvm.nvvmCompileProgram(program)
        log = nvvm.nvvmGetProgramLog(program)
    assert log.startswith("mine.ll") and "expected instruction opcode" in log


def test_versions(nvvm, version):
    assert nvvm.nvvmIRVersion()[:2] == (2, 0)
    assert nvvm.available("nvvmLLVMVersion") == (version[0] > 12)
    if nvvm.available("nvvmLLVMVersion"):
        assert nvvm.nvvmLLVMVersion("compute_90") == 7


def test_the_example_runs(backend, release, family_site):
    code = (ROOT / "examples/libraries/nvvm_ir_kernel.py").read_text()
    assert "bytes of PTX" in run_python(code, backend, path=[family_site(release)]).stdout
