"""The real NVRTC and nvJitLink, which need no GPU."""

import pickle

import pytest

from tests.fake_driver.control import FakeDriver
from tests.loading.libraries import site
from tests.objects.helpers import signature
from tests.support import IS_WINDOWS, NEWEST, fresh_cuweld, real_library

CALLER = """
extern __device__ float triple(float);
__device__ int calls;
namespace space {
template <class T> __global__ void apply(T *values, short n) { values[n] = triple(calls++); }
}
"""
CALLEE = "__device__ float triple(float x) { return 3 * x; }"
APPLY = "space::apply<double>"


@pytest.fixture(scope="module")
def _loaded(tmp_path_factory):
    fake = FakeDriver.fresh(tmp_path_factory.mktemp("driver"))
    libraries = {name: real_library(name) for name in ("nvrtc", "nvjitlink")}
    with fresh_cuweld("native", driver=fake.path, **libraries) as package:
        yield package, fake


@pytest.fixture(scope="module")
def parts(_loaded):
    """The caller and the callee, in each format."""
    build, names = _loaded[0].compile, {"kernels": [APPLY], "variables": ["calls"]}
    ways = {
        "ltoir": {"lto": True, "arch": "sm_90"},
        "cubin": {"relocatable": True, "arch": "sm_90"},
        "ptx": {"relocatable": True, "arch": "compute_80"},
    }
    return {form: (build(CALLER, **names, **w), build(CALLEE, **w)) for form, w in ways.items()}


@pytest.mark.parametrize("forms", [("ltoir", "ltoir"), ("cubin", "cubin"), ("ptx", "ltoir")])
def test_kernels_keep_their_names_and_types_through_a_link(cuweld, gpu, fake, parts, forms):
    caller, callee = parts[forms[0]][0], parts[forms[1]][1]
    assert (caller.format, callee.format) == forms
    program = pickle.loads(pickle.dumps(cuweld.link([caller, callee])))
    assert (program.format, program.arch, program.symbols) == ("cubin", "sm_90", caller.symbols)
    assert all(symbol.encode() in program.image for symbol in program.symbols.values())
    assert signature(gpu, fake, program, APPLY) == "double *, short"
    is_inlined = b"triple" not in program.image
    assert is_inlined == (forms == ("ltoir", "ltoir"))


def test_inputs_are_known_by_their_content(cuweld, parts, tmp_path):
    file = tmp_path / "library.bin"
    file.write_bytes(parts["ltoir"][1].image)
    assert cuweld.link([parts["ltoir"][0], str(file)]) == cuweld.link(iter(parts["ltoir"]))
    other = cuweld.compile("__device__ int other;", relocatable=True).image
    program = cuweld.link([parts["ptx"][0].image.decode(), file, memoryview(other)])
    assert all(name in program.image for name in (b"apply", b".text._Z6triplef", b"other"))


def test_an_archive_need_not_have_lto_ir(cuweld, parts):
    assert b".text._Z6triplef" in cuweld.link([*parts["cubin"], b"!<arch>\n"]).image


@pytest.mark.parametrize("name", ["libcudadevrt.a", "cudadevrt.lib"])
def test_cuda_s_archives_go_by_either_system_s_name(cuweld, name, tmp_path):
    from cuweld._objects.kernels.toolkit import archive

    paths = ("bin/x86_64", "lib/x64/cudadevrt.lib") if IS_WINDOWS else ("lib", "lib/libcudadevrt.a")
    folder, file = (tmp_path / path for path in paths)
    assert archive(folder / "library", name) is None
    file.parent.mkdir(parents=True)
    file.touch()
    assert archive(folder / "library", name) == file


@pytest.mark.skipif(not IS_WINDOWS, reason="tests/gpu links Linux's, which the cache lacks")
def test_a_kernel_that_launches_kernels_links_with_windows_archive_or_its_object(cuweld):
    source = "__global__ void child() {} __global__ void parent() { child<<<1, 1>>>(); }"
    parent = cuweld.compile(source, relocatable=True)
    with pytest.raises(cuweld.CompileError, match=r"cuda.*LaunchDevice"):
        cuweld.link([parent])
    archive = next(site("runtime", NEWEST).glob("nvidia/*/lib/x64/cudadevrt.lib")).read_bytes()
    member = archive[archive.index(b"`\n\x64\x86") + 2 :]
    for runtime in ("libcudadevrt.a", member):
        assert b"parent" in cuweld.link([parent, runtime]).image


def test_the_link_s_architecture(cuweld, parts):
    program = cuweld.link(parts["ltoir"], arch="compute_90")
    assert (program.format, program.arch) == ("ptx", "compute_90")
    assert cuweld.link(parts["ptx"]).arch == "sm_90"  # the GPU's
    assert cuweld.link(parts["ltoir"], arch="sm_90", options=["-arch=sm_100"]).arch == "sm_100"
    special = cuweld.compile(CALLEE, arch="sm_90a", lto=True)
    assert cuweld.link([parts["ltoir"][0], special]).arch == "sm_90a"


@pytest.mark.parametrize("form", ["ltoir", "cubin"])
def test_a_failed_link_raises_with_the_log(cuweld, parts, form):
    caller, callee = parts[form]
    for inputs in ([caller], [caller, callee, callee]):
        with pytest.raises(cuweld.CompileError) as raised:
            cuweld.link(inputs)
        assert "_Z6triplef" in raised.value.log


def test_what_nvjitlink_would_pass_over_is_refused(cuweld, gpu, parts):
    caller = parts["cubin"][0]
    with pytest.raises(ValueError, match=r"inputs\[1\] is a finished program.*relocatable=True"):
        cuweld.link([caller, cuweld.compile(CALLEE)])
    source = "extern __device__ int absent[4]; __global__ void k(int *x) { *x = absent[1]; }"
    with pytest.raises(cuweld.CompileError, match="absent"):
        cuweld.link([cuweld.compile(source, lto=True)])
    with pytest.raises(ValueError, match="uses absent, which it lacks"):
        gpu.load(cuweld.compile(source, relocatable=True, arch="compute_90"))


def test_a_refused_cubin_does_not_hang_the_next_link(cuweld, parts):
    with pytest.raises(cuweld.CompileError, match="arch=sm_80"):
        cuweld.link(parts["cubin"], arch="sm_80")
    assert cuweld.link(parts["ltoir"]).format == "cubin"


def test_templates_may_be_in_several_inputs_but_a_name_means_one_thing(cuweld):
    source = "template <class T> __global__ void k(T) {}\ntypedef %s real;"
    one, other = (
        cuweld.compile(source % real, kernels=["k<real>"], lto=True) for real in ("float", "double")
    )
    assert cuweld.link([one, one]).symbols == one.symbols
    with pytest.raises(ValueError, match="'k<real>' to different things"):
        cuweld.link([one, other])


def test_bad_links(cuweld, parts, tmp_path):
    for error, message, inputs, more in [
        (TypeError, "must be a list", parts["cubin"][0], {}),
        (TypeError, r"inputs\[0\] must be a Program", [3], {}),
        (ValueError, "empty", [], {}),
        (ValueError, "is not PTX", [b"int main() {}"], {}),
        (FileNotFoundError, "absent", [tmp_path / "absent.ltoir"], {}),
        (ValueError, "lto=True", parts["cubin"], {"arch": "compute_90"}),
        (cuweld.CompileError, "arch must be", parts["ltoir"], {"arch": "sm_1"}),
        (cuweld.CompileError, "-wrong", parts["ltoir"], {"options": ["-wrong"]}),
        (cuweld.CompileError, "LTO", parts["ltoir"], {"lto": False}),
    ]:
        with pytest.raises(error, match=message):
            cuweld.link(inputs, **more)


def test_unlinked_code_is_not_loaded(cuweld, gpu, parts):
    for code in (parts["ltoir"][1], parts["ltoir"][1].image):
        with pytest.raises(ValueError, match=r"LTO-IR.*cuweld\.link"):
            gpu.load(code)
    with pytest.raises(ValueError, match=r"uses _Z6triplef, which it lacks.*cuweld\.link"):
        gpu.load(parts["cubin"][0])
    with pytest.raises(cuweld.CompileError, match="lto=True or relocatable=True"):
        cuweld.compile(CALLER, kernels=[APPLY])
    whole = 'extern __shared__ int s[]; __global__ void k() { printf("%d", *s); free(malloc(1)); }'
    gpu.load(cuweld.compile(whole, options=["-rdc=true"]))


def test_links_are_cached_by_content(cuweld, parts, tmp_path, monkeypatch):
    caller, file = parts["ltoir"][0], tmp_path / "callee"
    file.write_bytes(parts["ltoir"][1].image)
    first = cuweld.link([caller, file], cache=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("cuweld._objects.kernels.link_process.run", None)
        assert cuweld.link([caller, file], cache=tmp_path) == first
    assert cuweld.link([caller, file], options=["-verbose"], cache=tmp_path).log != first.log
    file.write_bytes(cuweld.compile(CALLEE.replace("3", "5"), lto=True).image)
    assert cuweld.link([caller, file], cache=tmp_path).image != first.image
