import importlib

import pytest

from tests.loading.libraries import library_in
from tests.support import ROOT, fresh_cuweld, real_library, run_python

SOURCE = 'extern "C" __global__ void packed(float *x) { *x = 1; }'
MAGIC = (0xBA55ED50).to_bytes(4, "little")


@pytest.fixture(scope="module")
def cuweld(backend, release, family_site):
    library = library_in(family_site(release), "nvfatbin")
    paths = {name: real_library(name, release) for name in ("nvrtc", "nvjitlink")}
    with fresh_cuweld(backend, nvfatbin=library, **paths) as package:
        yield package


@pytest.fixture(scope="module")
def fb(cuweld):
    return importlib.import_module("cuweld.nvfatbin")


@pytest.fixture
def packer(fb):
    handle = fb.nvFatbinCreate(["-compress=false"])
    yield handle
    fb.nvFatbinDestroy(handle)


@pytest.fixture
def cubin(nvrtc, compiled):
    return nvrtc.nvrtcGetCUBIN(compiled(SOURCE, "-arch=sm_90"))


def test_a_cubin_and_ptx_are_packed(fb, packer, nvrtc, compiled, cubin):
    fb.nvFatbinAddCubin(packer, cubin, None, "90", "the-cubin")
    ptx = nvrtc.nvrtcGetPTX(compiled(SOURCE, "-arch=compute_80"))
    fb.nvFatbinAddPTX(packer, ptx, None, "80", "the-ptx", "-O3")
    fatbin = fb.nvFatbinGet(packer)
    assert fatbin.startswith(MAGIC) and len(fatbin) == fb.nvFatbinSize(packer)
    assert all(part in fatbin for part in (cubin, b"the-cubin", b".entry packed", b"the-ptx"))


def test_packed_lto_ir_links(fb, packer, nvrtc, compiled, nvjitlink):
    lto = nvrtc.nvrtcGetLTOIR(compiled(SOURCE, "-arch=sm_90", "-dlto"))
    fb.nvFatbinAddLTOIR(packer, lto, None, "90")
    linker = nvjitlink.nvJitLinkCreate(["-arch=sm_90", "-lto"])
    nvjitlink.nvJitLinkAddData(linker, nvjitlink.NVJITLINK_INPUT_FATBIN, fb.nvFatbinGet(packer))
    nvjitlink.nvJitLinkComplete(linker)
    linked = nvjitlink.nvJitLinkGetLinkedCubin(linker)
    nvjitlink.nvJitLinkDestroy(linker)
    assert b".text.packed" in linked


def test_the_library_copies_code_and_names(fb, packer, cubin):
    """So the spec need not keep them."""
    code, arch, name = (fb.ffi.new("char[]", each) for each in (cubin, b"90", b"my-name"))
    handle = fb.ffi.cast("nvFatbinHandle", packer)
    assert fb.raw.nvFatbinAddCubin(handle, code, len(cubin), arch, name) == 0
    code[0 : len(cubin)], name[0:2] = bytes(len(cubin)), b"no"
    fatbin = fb.nvFatbinGet(packer)
    assert cubin in fatbin and b"my-name" in fatbin


def test_a_cubin_of_another_architecture_is_refused(fb, packer, cubin):
    with pytest.raises(fb.NvFatbinError, match="arch does not match") as raised:
        fb.nvFatbinAddCubin(packer, cubin, None, "80")
    assert raised.value.code == fb.NVFATBIN_ERROR_ELF_ARCH_MISMATCH


def test_a_size_is_checked_against_the_code(fb, packer, cubin):
    with pytest.raises(ValueError, match="'code'"):
        fb.nvFatbinAddCubin(packer, cubin, len(cubin) + 8, "90")


def test_options_may_be_left_out_but_not_wrong(fb):
    fb.nvFatbinDestroy(fb.nvFatbinCreate())
    with pytest.raises(fb.Error, match="UNRECOGNIZED_OPTION"):
        fb.nvFatbinCreate(["-no-such-option"])


def test_the_example_runs(backend, release, family_site):
    code = (ROOT / "examples/libraries/nvfatbin_pack.py").read_text()
    assert "Three images" in run_python(code, backend, path=[family_site(release)]).stdout
