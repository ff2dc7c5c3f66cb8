"""The search for a library. Each runs in a new process, since a library cannot be unloaded."""

import sys
import threading

import pytest

from cuweld._errors import LibraryNotFound
from cuweld._loading import Loader
from cuweld._loading.system import system as own_system
from tests.loading.libraries import file_of, named, put, stand_in
from tests.support import IS_WINDOWS, compile_library, real_library, run_python

SONAME = file_of("libplace.so.1")
SYSTEMS_OWN = "ucrtbase.dll" if IS_WINDOWS else "libc.so.6"
IN_A_TOOLKIT = "bin" if IS_WINDOWS else "lib"
# In their order: the variable that leads to each place, and the folder there.
PLACES = {
    "variable": ("CUWELD_PLACE_LIBRARY", ""),
    "loaded": ("LOAD_FIRST", ""),
    "wheel": ("SITE", "nvidia/cu13/lib"),
    "conda": ("CONDA_PREFIX", "lib"),
    "system": ("LD_LIBRARY_PATH", ""),
    "home": ("CUDA_HOME", "lib64"),
}
if IS_WINDOWS:
    PLACES = {
        "variable": ("CUWELD_PLACE_LIBRARY", ""),
        "loaded": ("LOAD_FIRST", ""),
        "wheel": ("SITE", "nvidia/cu13/bin/x86_64"),
        "older wheel": ("SITE", "nvidia/place/bin"),
        "pytorch": ("SITE", "torch/lib"),
        "conda": ("CONDA_PREFIX", "Library/bin"),
        "toolkit": ("CUDA_PATH", "bin/x64"),
        "other toolkit": ("CUDA_PATH_V12_9", "bin"),
        "system": ("DLL_FOLDER", ""),
        "path": ("PATH", ""),
    }
FIND = f"""
import ctypes, os
from cuweld._loading import Loader
if "LOAD_FIRST" in os.environ:
    ctypes.CDLL(os.environ["LOAD_FIRST"])
if "DLL_FOLDER" in os.environ:
    os.add_dll_directory(os.environ["DLL_FOLDER"])
loader = Loader("place", ("{SONAME}",), None)
assert loader.path is None
assert ctypes.CFUNCTYPE(ctypes.c_int)(loader.find("answer"))() == 42
assert loader.find("question") == 0
print(loader.path)
"""


def library():
    return named("int answer(void) { return 42; }", SONAME, release=None)


@pytest.mark.parametrize("first", PLACES)
def test_the_first_place_that_has_the_library_wins(first, tmp_path):
    env, order = {}, list(PLACES)
    for place in order[order.index(first) :]:
        variable, folder = PLACES[place]
        file = put(library(), tmp_path / place / folder / SONAME)
        env[variable] = file if place in ("variable", "loaded") else tmp_path / place
    sites = [tmp_path / place for place in order if PLACES[place][0] == "SITE"]
    found = run_python(FIND, env=env, path=sites).stdout.strip()
    assert found == str(tmp_path / first / PLACES[first][1] / SONAME)


def test_a_broken_copy_is_passed_over(tmp_path):
    broken = put(library(), tmp_path / PLACES["wheel"][1] / SONAME)
    broken.write_bytes(library().read_bytes()[:5000])
    whole = put(library(), tmp_path / IN_A_TOOLKIT / SONAME)
    found = run_python(FIND, env={"CUDA_HOME": tmp_path}, path=[tmp_path]).stdout
    assert found.strip() == str(whole)


def test_each_system_takes_its_own_names(tmp_path):
    with pytest.raises(LibraryNotFound) as caught:
        Loader("absent", ("libabsent.so.1", "absent.dll"), None).open()
    assert str(caught.value).startswith("absent.dll was" if IS_WINDOWS else "libabsent.so.1 was")
    assert Loader("c", ("libc.so.6", "ucrtbase.dll"), None).find("malloc")


def test_a_missing_library_lists_the_places_and_the_cure(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    monkeypatch.delenv("CUWELD_RUNTIME_LIBRARY", raising=False)
    misnamed = tmp_path / IN_A_TOOLKIT / file_of("libcudart.so.99")
    put(stand_in(tmp_path / "libcudart.so.98"), misnamed)
    loader = Loader("runtime", ("libcudart.so.99",), "99.0")
    with pytest.raises(LibraryNotFound) as caught:
        loader.find("cudaMalloc")
    for words in ["wheels", "conda", "system loader", "CUDA 99 toolkit", "CUWELD_RUNTIME_LIBRARY"]:
        assert words in str(caught.value)
    assert f"{misnamed} is {file_of('libcudart.so.98')}" in str(caught.value)
    assert loader.version() is None


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "Is a directory"),
        (lambda path: path.write_text("INPUT(libplace.so.1)\n" * 9), "invalid ELF header|no DLL"),
        (lambda path: path.write_bytes(library().read_bytes()[:30]), "cut short"),
        (lambda path: path.write_bytes(library().read_bytes()[:5000]), "cut short"),
    ],
)
def test_a_bad_variable_is_final_until_it_is_mended(make, cause, tmp_path, monkeypatch):
    make(tmp_path / "bad.so")
    monkeypatch.setenv("CUWELD_PLACE_LIBRARY", str(tmp_path / "bad.so"))
    loader = Loader("place", (SYSTEMS_OWN,), None)
    with pytest.raises(LibraryNotFound, match=f"CUWELD_PLACE_LIBRARY names .*bad.so.*({cause})"):
        loader.find("malloc")
    monkeypatch.setenv("CUWELD_PLACE_LIBRARY", "")
    assert loader.find("malloc")


def test_another_of_cudas_libraries_is_refused(monkeypatch):
    monkeypatch.setenv("CUWELD_DRIVER_LIBRARY", str(real_library("runtime")))
    words = f"is {file_of('libcudart.so.13')}.* need {file_of('libcuda.so.1')}"
    with pytest.raises(LibraryNotFound, match=words):
        Loader("driver", ("libcuda.so.1",), "13.5").find("cuInit")


def test_a_runtime_with_no_soname_is_asked_its_major(monkeypatch):
    source = "int cudaRuntimeGetVersion(int *version) { *version = 12040; return 0; }"
    monkeypatch.setenv("CUWELD_RUNTIME_LIBRARY", str(compile_library(source, release=None)))
    assert Loader("runtime", ("libcudart.so.12",), "12.9").version() == "12.4"
    with pytest.raises(LibraryNotFound, match=r"runtime 12\.4.*CUDA 13\.5"):
        Loader("runtime", ("libcudart.so.13",), "13.5").find("cudaRuntimeGetVersion")


@pytest.mark.parametrize(
    ("system", "machine", "maxsize", "words"),
    [
        ("darwin", "x86_64", 2**63 - 1, "darwin"),
        ("linux", "ppc64le", 2**63 - 1, "ppc64le"),
        ("linux", "x86_64", 2**31 - 1, "32-bit"),
        ("win32", "ARM64", 2**63 - 1, "win32 on ARM64"),
    ],
)
def test_another_platform_is_named_at_the_first_use(system, machine, maxsize, words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(own_system, "machine", lambda: machine)
        patch.setattr(sys, "platform", system)
        patch.setattr(sys, "maxsize", maxsize)
        loader = Loader("driver", ("libcuda.so.1",), None)
        with pytest.raises(LibraryNotFound, match=f"made for 64-bit Linux.*{words}"):
            loader.find("malloc")


def test_threads_that_race_to_open_get_one_library(monkeypatch):
    monkeypatch.setenv("CUWELD_PLACE_LIBRARY", str(library()))
    loader, start, addresses = Loader("place", (SONAME,), None), threading.Barrier(16), []

    def find():
        start.wait()
        addresses.append(loader.find("answer"))

    threads = [threading.Thread(target=find) for _ in range(16)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert addresses == [loader.find("answer")] * 16
    assert addresses[0]


def test_the_search_imports_nothing_slow():
    code = """
        import sys
        before = set(sys.modules)
        from cuweld._loading import Loader
        Loader("c", ("libm.so.6", "ucrtbase.dll"), None).find("cos")
        print(*set(sys.modules) - before)
    """
    imported = set(run_python(code).stdout.split())
    assert "cuweld._loading.search" in imported
    assert not imported & {"typing", "re", "enum", "pathlib", "dataclasses", "ctypes.util", "glob"}
    assert not imported & {"ctypes", "struct"}


def test_the_search_imports_no_higher_layer():
    code = """
        import importlib, pkgutil, sys
        from cuweld import _loading
        for module in pkgutil.iter_modules(_loading.__path__, "cuweld._loading."):
            if ("linux" if sys.platform == "win32" else "windows") not in module.name:
                importlib.import_module(module.name)
        print(*sys.modules)
    """
    assert not {"cuweld._cuda", "cuweld._runtime"} & set(run_python(code).stdout.split())
