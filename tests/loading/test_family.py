"""Which copy of one of the library family is loaded, and with what. Each case is a new process."""

import os
import re

import pytest

from cuweld._generator.releases import catalog
from cuweld._loading.family import FAMILY
from tests.loading.libraries import LIBRARY_PATH, MAPPED, driver, file_of, stand_in, wheel_folder
from tests.support import IS_WINDOWS, NEWEST, run_python

MEMBERS = {member.name: member for member in FAMILY}
if IS_WINDOWS:  # for which no wheel has them
    del MEMBERS["cufile"], MEMBERS["nccl"], MEMBERS["nvtx"]
# Whatever toolkit this machine has must not take part. On Windows the third place is PyTorch's.
ONLY_WHEELS = """
import ctypes, os, sys
from cuweld._loading import Loader, places, search
search.places = lambda more: [*places.places(more)][: 3 if sys.platform == 'win32' else 2]
sys.path[:] = [p for p in sys.path if p in os.environ["PYTHONPATH"] or "-packages" not in p]
"""
OPEN = """
for path in {first!r}:
    ctypes.CDLL(path)
print(Loader({name!r}, {sonames!r}, None).open().path)
for path in {then!r}:
    ctypes.CDLL(path)
print(*{mapped}, sep='|')
"""


def load(name, *path, first=(), then=(), sonames=None, supported=13000, **settings):
    """The copy that was taken, and every library in the process."""
    first, then = [*map(str, first)], [*map(str, then)]
    sonames = sonames or MEMBERS[name].load
    code = OPEN.format(name=name, sonames=sonames, first=first, then=then, mapped=MAPPED)
    result = run_python(
        ONLY_WHEELS + code, path=path, driver=driver(supported), check=False, **settings
    )
    if result.returncode:
        raise LookupError(result.stderr)
    taken, mapped = result.stdout.splitlines()
    return taken, mapped.split("|")


def install(site, component, soname, major, *needs):
    """As NVIDIA's wheels do it, but with no run path."""
    if major == 12 or component in ("nccl", "cudnn"):
        (site / f"nvidia_{component}_cu{major}-1.0.dist-info").mkdir(parents=True, exist_ok=True)
    else:
        component = f"cu{major}"
    return stand_in(wheel_folder(site, component) / soname, *needs)


@pytest.fixture(
    params=[*filter(MEMBERS.get, ["cublas", "cufft", "cupti", "curand", "nccl", "nvvm"])]
)
def name(request):
    return request.param


@pytest.fixture
def sites(tmp_path):
    return tmp_path / "12", tmp_path / "13"


@pytest.fixture
def copies(name, tmp_path):
    sonames = MEMBERS[name].sonames
    copies = {m: install(tmp_path / str(m), name, sonames[m], m) for m in sonames}
    if name == "nvvm":  # CUDA 12's is in the compiler's wheel, and not under its soname.
        site = tmp_path / "12"
        (site / "nvidia_cuda_nvcc_cu12-1.0.dist-info").mkdir()
        below = "bin/nvvm64_40_0.dll" if IS_WINDOWS else "lib64/libnvvm.so"
        os.renames(copies[12], moved := site / "nvidia/cuda_nvcc/nvvm" / below)
        copies[12] = str(moved)
    return copies


def pytorch(site, cuda):
    (site / "torch").mkdir(parents=True, exist_ok=True)
    (site / "torch/version.py").write_text(f"debug = False\ncuda: Optional[str] = {cuda!r}\n")


@pytest.mark.parametrize(("supported", "major"), [(13000, 13), (14000, 13), (12020, 12)])
def test_the_newest_that_the_driver_can_run_is_chosen(name, copies, sites, supported, major):
    assert load(name, *sites, supported=supported)[0] == copies[major]


def test_the_only_one_installed_is_chosen(name, copies, sites):
    assert load(name, sites[0])[0] == copies[12]
    assert load(name, sites[1], supported=12020)[0] == copies[13]


def test_one_that_is_already_loaded_comes_first(name, copies, sites, tmp_path):
    theirs = stand_in(tmp_path / "torch/lib" / MEMBERS[name].sonames[12])
    taken, mapped = load(name, *sites, first=[theirs])
    assert taken == theirs and not {*copies.values()} & {*mapped}


@pytest.mark.parametrize("loaded", ["libcudart.so.12", "libcusolver.so.11"])
def test_the_major_of_what_is_loaded_is_kept_to(name, copies, sites, tmp_path, loaded):
    pytorch(sites[0], "13.0")
    assert load(name, *sites, first=[stand_in(tmp_path / loaded)])[0] == copies[12]


@pytest.mark.parametrize(
    ("cuda", "supported", "major"), [("12.8", 13000, 12), (None, 13000, 13), ("13.0", 12020, 12)]
)
def test_pytorchs_major_is_chosen_before_it_is_imported(
    name, copies, sites, cuda, supported, major
):
    pytorch(sites[0], cuda)
    assert load(name, *sites, supported=supported)[0] == copies[major]


def test_the_installed_runtimes_major_is_chosen(name, copies, sites):
    install(sites[0], "cuda_runtime", "libcudart.so.12", 12)
    assert load(name, *sites)[0] == copies[12]


def test_a_users_own_order_is_kept(tmp_path):
    older = install(tmp_path, "cublas", "libcublas.so.12", 12)
    install(tmp_path, "cublas", "libcublas.so.13", 13)
    assert load("blas", tmp_path, sonames=("libcublas.so.12", "libcublas.so.13"))[0] == older


@pytest.mark.parametrize(("supported", "major"), [(13000, 13), (12020, 12)])
def test_a_missing_one_names_its_extra(name, supported, major):
    with pytest.raises(LookupError, match=f"LibraryNotFound.*cuweld's `{name}-cu{major}` extra"):
        load(name, supported=supported)


def test_what_it_is_linked_to_is_found_in_any_wheel_of_its_major(tmp_path):
    sites = [tmp_path / folder for folder in "abcd"]
    linker = install(sites[3], "nvjitlink", "libnvJitLink.so.12", 12)
    sparse = install(sites[2], "cusparse", "libcusparse.so.12", 12, linker)
    newer = install(sites[1], "cusparse", "libcusparse.so.12", 13)
    solver = install(sites[0], "cusolver", "libcusolver.so.11", 12, sparse)
    _, mapped = load("cusolver", *sites)
    assert {linker, sparse, solver} <= {*mapped} and newer not in mapped

    os.remove(sparse)
    words = "it needs cusparse64_12.dll" if IS_WINDOWS else "libcusparse.so.12: cannot open"
    with pytest.raises(LookupError, match=f"Passed over: .*{words}"):
        load("cusolver", *sites)


def test_a_named_library_gets_its_own_neighbours(tmp_path):
    beside = stand_in(tmp_path / "mine/libcublasLt.so.13")
    named = stand_in(tmp_path / "mine/libcublas.so.13", beside)
    other = install(tmp_path, "cublas", "libcublasLt.so.13", 13)
    taken, mapped = load("cublas", tmp_path, cublas=named)
    assert taken == named and beside in mapped and other not in mapped


def test_a_named_library_gets_the_wheels_beside_its_own_which_are_not_on_the_path(tmp_path):
    linker = install(tmp_path, "nvjitlink", "libnvJitLink.so.12", 12)
    sparse = install(tmp_path, "cusparse", "libcusparse.so.12", 12, linker)
    assert linker in load("cusparse", cusparse=sparse)[1]


def test_a_named_shim_may_be_linked_to_the_real_library(tmp_path):
    real = stand_in(tmp_path / "real" / "libcurand.so.10")
    shim = stand_in(
        tmp_path / ("real" if IS_WINDOWS else "") / "libshim.so",
        real,
        f"-Wl,-rpath,{tmp_path / 'real'}",
    )
    taken, mapped = load("curand", curand=shim)
    assert taken == shim and real in mapped


def test_cudnn_gets_its_own_parts_whatever_is_on_the_library_path(tmp_path):
    graph = install(tmp_path, "cudnn", "libcudnn_graph.so.9", 12)
    wanted = {
        graph,
        install(tmp_path, "cudnn", "libcudnn_adv.so.9", 12, graph),
        install(tmp_path, "cudnn", "libcudnn.so.9", 12),
        install(tmp_path, "cublas", "libcublasLt.so.12", 12),
        install(tmp_path, "cuda_nvrtc", "libnvrtc.so.12", 12),
    }
    stray = stand_in(tmp_path / "stray/libcudnn_graph.so.9")
    _, mapped = load("cudnn", tmp_path, env={LIBRARY_PATH: tmp_path / "stray"})
    assert wanted <= {*mapped} and stray not in mapped


def test_cupti_gets_the_library_of_metrics_that_it_opens_later(tmp_path):
    metrics = install(tmp_path, "cuda_cupti", "libnvperf_host.so", 12)
    unrelated = install(tmp_path, "cuda_cupti", "libcheckpoint.so", 12)
    install(tmp_path, "cuda_cupti", "libcupti.so.12", 12)
    _, mapped = load("cupti", tmp_path)
    assert metrics in mapped and unrelated not in mapped


def test_nvtx_is_found_under_its_former_name(tmp_path):
    former = install(tmp_path, "nvtx", "libnvToolsExt.so.1", 12)
    sonames = "libnvtx3interop.so.1", "libnvToolsExt.so.1"
    assert load("nvtx", tmp_path, sonames=sonames)[0] == former
    if not IS_WINDOWS:  # which has only the former
        present = install(tmp_path, "nvtx", "libnvtx3interop.so.1", 12)
        assert load("nvtx", tmp_path)[0] == present


@pytest.mark.skipif(not IS_WINDOWS, reason="only there does PyTorch bring its own copies")
def test_pytorchs_copies_are_taken_for_its_major_before_it_is_imported(tmp_path):
    pytorch(tmp_path, "12.8")
    install(tmp_path, "cusparse", "libcusparse.so.12", 13)
    sonames = "libcusparse.so.12", "libnvJitLink.so.12"
    theirs = [stand_in(tmp_path / "torch/lib" / soname) for soname in sonames]
    taken, mapped = load("cusparse", tmp_path)
    assert taken == theirs[0] and theirs[1] in mapped


def test_the_runtime_beside_a_copy_tells_the_major_of_what_it_opens(tmp_path):
    sonames = "libcudnn.so.9", "libcublasLt.so.12", "libcudart.so.12"
    cudnn, blas, _ = (stand_in(tmp_path / soname) for soname in sonames)
    assert blas in load("cudnn", cudnn=cudnn)[1]


@pytest.mark.parametrize("variable", ["CUDA_HOME", "CONDA_PREFIX"])
@pytest.mark.parametrize(
    ("member", "below"),
    [
        ("nvvm", f"nvvm/{'bin/x64' if IS_WINDOWS else 'lib64'}/libnvvm.so.4"),
        ("cupti", "extras/CUPTI/lib64/libcupti.so.13"),
    ],
)
def test_a_toolkits_own_folders_are_searched(member, below, variable, tmp_path):
    copy = stand_in(tmp_path / below)
    code = f"""
        from cuweld._loading import Loader, places, search
        toolkits = "conda", "CUDA_HOME", "CUDA_PATH"
        search.places = lambda more: [p for p in places.places(more) if p[0] in toolkits]
        print(Loader({member!r}, {MEMBERS[member].load!r}, None).open().path)
    """
    settings = {"CUDA_HOME": "", "CONDA_PREFIX": "", variable: tmp_path}
    assert run_python(code, env=settings, driver=driver()).stdout == f"{copy}\n"


def behind_cupti(*path, first=(), supported=13000, **settings):
    code = (
        ONLY_WHEELS
        + f"""
for path in {[*map(str, first)]!r}:
    ctypes.CDLL(path)
from cuweld import cupti
print(cupti.raw.__name__.split(".")[1])
"""
    )
    return run_python(code, path=path, driver=driver(supported), **settings).stdout.strip()


def test_cuptis_facade_stands_for_the_copy_that_the_family_would_take(sites):
    assert behind_cupti(*sites) == "cupti13"  # with none, so that its types can be used
    older = install(sites[0], "cuda_cupti", "libcupti.so.12", 12)
    assert behind_cupti(*sites) == "cupti12"
    newer = install(sites[1], "cuda_cupti", "libcupti.so.13", 13)
    assert behind_cupti(*sites) == "cupti13"
    assert behind_cupti(*sites, supported=12020) == "cupti12"
    assert behind_cupti(*sites, first=[older]) == "cupti12"
    os.rename(older, renamed := sites[0] / "libcupti.so")
    assert behind_cupti(*sites, first=[newer], cupti=renamed) == "cupti12"


def test_a_numbered_cupti_refuses_the_other_majors_library(tmp_path):
    older = stand_in(tmp_path / "libcupti.so.12")
    needed = "CUDA 13's cupti64_*.dll" if IS_WINDOWS else "libcupti.so.13"
    words = f"which is {file_of('libcupti.so.12')}, but .* {re.escape(needed)}"
    with pytest.raises(LookupError, match=words):
        load("cupti", sonames=("libcupti.so.13",), cupti=older)


@pytest.mark.parametrize("release", catalog().shipped)
@pytest.mark.parametrize("member", MEMBERS)
def test_a_real_one_takes_nothing_from_the_library_path(member, release, family_site, tmp_path):
    site = family_site(release).resolve()
    for library in site.glob("nvidia/**/*.dll" if IS_WINDOWS else "nvidia/*/lib/lib*.so.*"):
        (tmp_path / library.name).write_text("not a library")
    taken, mapped = load(member, site, env={LIBRARY_PATH: tmp_path})
    assert os.path.realpath(taken) in mapped and os.path.realpath(taken).startswith(str(site))


@pytest.mark.skipif(IS_WINDOWS, reason="a DLL has no run path, and any loaded copy serves it")
def test_a_program_that_is_linked_to_the_same_wheels_later_shares_them(family_site, tmp_path):
    site, sonames = family_site(NEWEST).resolve(), ["libcusolver.so.12", "libcublas.so.13"]
    folder = site / "nvidia/cu13/lib"
    needs = [f"-Wl,-rpath,{folder}", *(folder / soname for soname in sonames)]
    _, mapped = load("cusolver", site, then=[stand_in(tmp_path / "libtorch_cuda.so", *needs)])
    names = [os.path.basename(path) for path in mapped]
    assert [names.count(soname) for soname in (*sonames, "libcusparse.so.12")] == [1, 1, 1]
