"""What only Windows has: its places, its faults, and a loader that likes the current folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import cuweld
from cuweld._errors import LibraryNotFound
from cuweld._loading import Loader
from cuweld._loading.cache_folder import cache_folder
from cuweld._loading.places import import_folders
from tests.loading.libraries import MAPPED, driver, put, stand_in, wheel_folder
from tests.support import IS_WINDOWS, real_library, run_python

pytestmark = pytest.mark.skipif(not IS_WINDOWS, reason="of Windows' loader")

OPEN = """
from cuweld import LibraryNotFound
from cuweld._loading import Loader
try:
    print(Loader("lure", ("lure.dll",), None).open().path)
except LibraryNotFound:
    print("none")
"""


def opened(*names, name="mine"):
    return Loader(name, tuple(map(str, names)), None).open()


@pytest.fixture
def lures(tmp_path, monkeypatch):
    """A current folder with the DLL wherever some place would have it."""
    for below in ("", "bin", "Library/bin", "nvidia/cu13/bin/x86_64", "torch/lib", "sub/torch/lib"):
        stand_in(tmp_path / below / "lure.dll")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("variable", ["PATH", "CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX"])
def test_no_variable_leads_to_the_current_folder(lures, variable, tmp_path, monkeypatch):
    here = [".", "", "bin", f"{tmp_path.drive}.", *([str(tmp_path)] if variable == "PATH" else [])]
    for value in here:
        monkeypatch.setenv(variable, f"{value};" if variable == "PATH" else value)
        with pytest.raises(LibraryNotFound, match=r"lure\.dll was not found"):
            opened("lure.dll")


def test_no_entry_of_sys_path_leads_to_the_current_folder(lures, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", ["", ".", "sub", str(tmp_path).upper(), *sys.path])
    with pytest.raises(LibraryNotFound, match=r"lure\.dll was not found"):
        opened("lure.dll")


def test_the_folder_that_cuweld_is_installed_in_may_be_the_current_one(monkeypatch):
    site = Path(cuweld.__file__).parents[1]
    monkeypatch.chdir(site)
    monkeypatch.setattr(sys, "path", [str(site)])
    assert import_folders() == [str(site)]


def test_running_a_module_does_not_lead_to_the_current_folder(lures, tmp_path):
    Path("opener.py").write_text(OPEN)
    assert subprocess.check_output([sys.executable, "-m", "opener"], text=True) == "none\n"
    os.chdir("bin")  # From anywhere else, the same folder is a site like any other.
    assert run_python(OPEN, path=[tmp_path]).stdout.startswith(str(tmp_path / "nvidia"))


@pytest.mark.parametrize("value", ["lure.dll", r".\lure.dll", r"bin\lure.dll", "Z:lure.dll"])
def test_a_relative_path_is_refused(lures, value, monkeypatch):
    with pytest.raises(LibraryNotFound):
        opened(value)
    monkeypatch.setenv("CUWELD_MINE_LIBRARY", value)
    with pytest.raises(LibraryNotFound, match="no full path"):
        opened("lure.dll")


def test_what_a_dll_needs_comes_from_its_own_folder_and_not_the_current(tmp_path, monkeypatch):
    deepest = stand_in(tmp_path / "current/deepest.dll")
    top = stand_in(tmp_path / "own/top.dll", stand_in(tmp_path / "own/middle.dll", deepest))
    monkeypatch.chdir(tmp_path / "current")
    with pytest.raises(LibraryNotFound, match=r"top\.dll: it needs deepest\.dll, which cannot be"):
        opened(top)
    with os.add_dll_directory(tmp_path / "own"), pytest.raises(LibraryNotFound):
        opened("top.dll")
    put(deepest, tmp_path / "own/deepest.dll")
    assert opened(top).address("answer")
    assert opened("deepest.dll").path == str(tmp_path / "own/deepest.dll")


def test_a_missing_run_time_of_microsofts_is_named(tmp_path):
    top = stand_in(tmp_path / "own/built.dll", stand_in(tmp_path / "MSVCP999.dll"))
    with pytest.raises(LibraryNotFound, match=r"MSVCP999\.dll.*Visual C\+\+ Redistributable"):
        opened(top)


def test_a_users_dll_gets_nvidias_from_the_wheels(tmp_path):
    blas = stand_in(wheel_folder(tmp_path, "cublas") / "libcublas.so.12")
    mine = stand_in(tmp_path / "mine/mine.dll", blas)
    code = f"""
        from cuweld._loading import Loader
        assert Loader("mine", ({mine!r},), None).find("answer")
        print(Loader("blas", ("CUBLAS64_12.DLL",), None).open().source)
    """
    assert run_python(code, path=[tmp_path]).stdout == "NVIDIA's wheels\n"


def test_cudnn_in_a_folder_that_the_program_added_gets_its_parts(tmp_path):
    part = stand_in(tmp_path / "libcudnn_graph.so.9")
    stand_in(tmp_path / "libcudnn.so.9")
    code = f"""
        import os
        from cuweld._loading import Loader
        os.add_dll_directory({str(tmp_path)!r})
        assert Loader("cudnn", ("libcudnn.so.9",), None).open().source == "the system loader"
        assert {part!r} in {MAPPED}
    """
    run_python(code)


def test_nvrtcs_builtins_are_its_own_and_not_the_current_folders(tmp_path, monkeypatch):
    stand_in(tmp_path / "libnvrtc-builtins.so.13.5")
    monkeypatch.chdir(tmp_path)
    code = "import cuweld; print(cuweld.compile('', arch='compute_90').format)"
    assert run_python(code, nvrtc=real_library("nvrtc")).stdout == "ptx\n"


def test_the_driver_comes_from_the_system_folder_alone(tmp_path):
    for folder in (wheel_folder(tmp_path, "cu13"), tmp_path / "bin"):
        put(driver(12000), folder / "nvcuda.dll")
    put(driver(12080), tmp_path / "System32/nvcuda.dll")
    code = f"""
        from cuweld import driver
        from cuweld._loading import windows
        assert windows.system_folder().lower().endswith("system32")
        windows.system_folder = lambda: {str(tmp_path / "System32")!r}
        print(driver.cuDriverGetVersion())
    """
    env = {"CUDA_PATH": tmp_path, "PATH": tmp_path / "bin"}
    assert run_python(code, env=env, path=[tmp_path], driver="").stdout == "12080\n"


@pytest.mark.parametrize(("machine", "words"), [(0x14C, "a 32-bit DLL"), (0xAA64, "for ARM64")])
def test_a_dll_for_another_processor_is_named(machine, words, tmp_path):
    path = Path(stand_in(tmp_path / "other.dll"))
    image = path.read_bytes().replace(b"PE\0\0\x64\x86", b"PE\0\0" + machine.to_bytes(2, "little"))
    path.write_bytes(image)
    with pytest.raises(LibraryNotFound, match=f"{words}, and this Python is for x86-64"):
        opened(path)


def test_a_damaged_dll_gives_an_error_or_its_names(tmp_path):
    from cuweld._loading import pe

    path = Path(stand_in(tmp_path / "whole.dll", stand_in(tmp_path / "needed.dll")))
    whole, refusals = path.read_bytes(), 0
    assert pe.read_soname(path) == "whole.dll" and "needed.dll" in pe.read_needed(path)
    for at in range(0, 800, 6):
        for damaged in (whole[:at], whole[:at] + b"\xff" * 4 + whole[at + 4 :]):
            path.write_bytes(damaged)
            try:
                pe.read_soname(path), pe.read_needed(path)
            except OSError:
                refusals += 1
    assert refusals > 800 // 6


def test_a_path_may_have_any_letters_and_no_suffix(tmp_path):
    path = put(stand_in(tmp_path / "plain.dll"), tmp_path / "Zoë 张" / "plain")
    assert opened(path).path == str(path)


@pytest.mark.parametrize(
    ("soname", "title"), [("libnccl.so.2", "NCCL"), ("libcufile.so.0", "cuFile")]
)
def test_what_nvidia_does_not_make_for_windows_says_so(soname, title):
    with pytest.raises(LibraryNotFound, match=f"{title} does not exist on Windows"):
        opened(soname)


def test_the_cache_is_in_the_users_local_data(monkeypatch):
    monkeypatch.delenv("CUWELD_CACHE", raising=False)
    monkeypatch.setenv("LOCALAPPDATA", r"C:\Users\me\AppData\Local")
    assert cache_folder() == Path(r"C:\Users\me\AppData\Local\cuweld")
