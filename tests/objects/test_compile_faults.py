"""Headers, architectures and the type probe, with the real NVRTC of both majors."""

import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.fake_driver.control import FakeDriver
from tests.loading.libraries import file_of
from tests.objects.helpers import signature
from tests.support import IS_WINDOWS, ROOT, family_include_dirs, fresh_cuweld, real_library


@pytest.fixture(scope="module", params=[("12.9", "cffi"), ("13.5", "native")], ids="-".join)
def choice(request):
    return request.param


@pytest.fixture(scope="module")
def _loaded(choice, tmp_path_factory):
    release, backend = choice
    fake = FakeDriver.fresh(tmp_path_factory.mktemp("driver"))
    libraries = {name: real_library(name, release) for name in ("nvrtc", "nvjitlink")}
    with fresh_cuweld(backend, driver=fake.path, **libraries) as package:
        yield package, fake


@pytest.mark.family("cublas")  # which brings CCCL's wheel
def test_c1_the_extra_brings_the_headers_that_kernels_include(cuweld, choice, monkeypatch):
    release = choice[0]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extra = {Requirement(r).name for r in project["optional-dependencies"][f"cu{release[:2]}"]}
    # Each is <package>/<version>/<machine>/nvidia/<component>/include: as if installed by itself.
    sites = [f.parents[2] for f in family_include_dirs("cublas", release) if f.parts[-6] in extra]
    source = "#include <mma.h>\n#include <cooperative_groups.h>\n#include <cuda/std/array>\n"
    with pytest.raises(cuweld.CompileError, match=rf"(?s)absent\.h.*cuweld\[cu{release[:2]}\]"):
        cuweld.compile("#include <absent.h>")
    monkeypatch.setattr(sys, "path", [*map(str, sites), *sys.path])
    assert cuweld.compile(source, arch="compute_90").format == "ptx"


def test_c1_a_toolkit_of_the_same_major_has_what_wheels_lack(cuweld, tmp_path, monkeypatch):
    from cuweld._objects.kernels.toolkit import header_folders

    wheel, toolkit = tmp_path / "nvidia/cu99", tmp_path / "toolkit"
    ours, theirs = ("bin/x86_64", "bin/x64") if IS_WINDOWS else ("lib", "lib64")
    for path in (wheel / "include/cuda_fp16.h", toolkit / "include/crt", toolkit / theirs):
        path.mkdir(parents=True)
    monkeypatch.setenv("CUDA_HOME", str(toolkit))
    library = wheel / ours / file_of("libnvrtc.so.99")
    (toolkit / theirs / file_of("libnvrtc.so.98")).touch()
    assert header_folders(library) == [wheel / "include"]
    (toolkit / theirs / library.name).touch()
    assert header_folders(library) == [wheel / "include", toolkit / "include"]


@pytest.mark.parametrize(
    ("arch", "options", "result", "form"),
    [
        ("sm_90", ["-arch=sm_90a"], "sm_90a", "cubin"),
        ("sm_90", ["-arch=sm_86", "--gpu-architecture", "compute_80"], "compute_80", "ptx"),
        ("compute_90", ["--gpu-architecture=sm_80"], "sm_80", "cubin"),
        (None, ["-arch", "sm_80", "-dlto"], "sm_80", "ltoir"),
    ],
)
def test_c2_an_option_wins_and_is_reported(cuweld, fake, arch, options, result, form):
    before = fake.calls()
    check = f"static_assert(__CUDA_ARCH__ == {result.rstrip('a')[-2:]}0);"
    program = cuweld.compile(check, arch=arch, options=options)
    assert (program.arch, program.format, program.log) == (result, form, "")
    assert fake.calls() == before


def test_c3_a_gpu_that_nvrtc_does_not_know(cuweld, monkeypatch):
    for gpu, arch in (("sm_150", "compute_121"), ("sm_95", "compute_90")):
        monkeypatch.setattr(cuweld.Device, "arch", gpu)
        program = cuweld.compile("")
        assert program.arch == arch and f".target sm_{arch[8:]}".encode() in program.image
    assert cuweld.link([cuweld.compile("", lto=True)]).arch == "compute_90"
    monkeypatch.setattr(cuweld.Device, "arch", "sm_35")
    with pytest.raises(cuweld.CompileError, match=r"the GPU is sm_35, and NVRTC .* and later"):
        cuweld.compile("")


@pytest.mark.parametrize(
    ("start", "options", "types"),
    [
        ("typedef unsigned short __half;", [], "unsigned short *, float, float, long"),
        ("struct __half { short x; };", ["-std=c++03"], "__half *, float, float, long"),
        (
            "#define __half short\n#define float double\n#define long int",
            [],
            "short *, double, double, int",
        ),
        ("#define const\n#define struct class\nclass __half;", [], "__half *, float, float, long"),
    ],
)
def test_c4_the_probe_breaks_no_valid_source(cuweld, gpu, fake, start, options, types):
    source = f"{start}\n__global__ void k(__half *, float, float, long) {{}} // \\"
    program = cuweld.compile(source, kernels=["k"], options=options)
    assert (signature(gpu, fake, program, "k"), program.log) == (types, "")


@pytest.mark.parametrize("dialect", ["c++17", "c++03"])
def test_c4_a_kernel_s_name_may_have_the_probe_s_words(cuweld, gpu, fake, dialect):
    source = """
    #define bool bool
    struct __half { short x; };
    typedef unsigned char __nv_fp8_e4m3;
    template <class T> __global__ void k(const T *, T) {}
    """
    types = {"k<__half>": "__half", "k<__nv_fp8_e4m3>": "unsigned char", "k<bool>": "bool"}
    program = cuweld.compile(source, kernels=types, options=[f"-std={dialect}"])
    for name, real in types.items():
        assert signature(gpu, fake, program, name) == f"const {real} *, {real}"


def test_c4_where_the_probe_cannot_work_there_is_a_warning(cuweld, gpu, fake):
    source = "#define float double\ntemplate <class T> __global__ void k(T) {}"
    with pytest.warns(RuntimeWarning, match="'k<float>'.*need a signature"):
        program = cuweld.compile(source, kernels=["k<float>"])
    assert program.symbols == {"k<float>": "_Z1kIdEvT_"}
    assert signature(gpu, fake, program, "k<float>") == "..."


def test_c4_one_kernel_without_types_leaves_the_others_theirs(cuweld, monkeypatch):
    from cuweld._objects.kernels.probe import expression as real

    monkeypatch.setattr(
        "cuweld._objects.kernels.probe.expression",
        lambda kernel, is_cpp03: real(kernel.replace("odd", "0"), is_cpp03),
    )
    source = "__global__ void odd(int) {} __global__ void even(int) {}"
    with pytest.warns(RuntimeWarning, match=r"types of \['odd'\]"):
        program = cuweld.compile(source, kernels=["odd", "even"], arch="compute_90")
    assert list(program.symbols) == ["odd", "even"] and list(program._parameters) == ["even"]
