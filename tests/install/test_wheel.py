"""cuweld installed into new environments, outside the checkout."""

import email
import json
import re
import shutil
import sys
import tarfile
import zipfile
import zlib

import pytest
from uv import find_uv_bin

import cuweld
from tests.install.shell import install, shell
from tests.releases.publishing import HEADER, publish
from tests.support import ROOT, real_library
from tests.support.family import FAMILY, GENERATED

USE = """
import cuweld, sys
from cuweld import driver, nvml, nvrtc, runtime
assert cuweld.__file__.startswith(sys.prefix)
assert driver.CUDA_SUCCESS == nvml.NVML_SUCCESS == 0
program = nvrtc.nvrtcCreateProgram('extern "C" __global__ void k() {}', "k.cu", [], [])
nvrtc.nvrtcCompileProgram(program, [])
assert ".entry k" in nvrtc.nvrtcGetPTX(program)
assert not {"pycparser", "jinja2"} & set(sys.modules)
print(cuweld.backend(), runtime.cudaRuntimeGetVersion(), *nvrtc.nvrtcVersion())
"""
EXPECTED = {"12.9": "12090 12 9", "13.5": "13050 13 5"}


def use(bin, release):
    names = ("runtime", "nvrtc")
    libraries = {f"CUWELD_{name.upper()}_LIBRARY": real_library(name, release) for name in names}
    return shell(bin / "python", "-c", USE, cwd=bin, **libraries).strip()


def test_one_abi3_wheel_holds_every_module_and_the_core(wheel):
    assert "-cp311-abi3-" in wheel.name
    names = set(zipfile.ZipFile(wheel).namelist())
    assert "cuweld/py.typed" in names
    hidden = {f"cuweld/_{path.relative_to(ROOT)}" for path in ROOT.glob("specs/**/*.h")}
    native = {name for name in names if name.endswith((".so", ".c", ".h"))}
    assert native == {"cuweld/_core.abi3.so", *hidden}
    for module in (api.parent for api in ROOT.glob("generated/*/api.txt")):
        assert f"cuweld/{module.name}/api.txt" in names


def test_a_checkouts_links_change_neither_the_wheel_nor_the_sdist(repository, wheel, tmp_path):
    def contents(folder):
        (built,), (sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
        with zipfile.ZipFile(built) as binary, tarfile.open(sdist) as source:
            names = [*binary.namelist(), *source.getnames()]
        return sorted(name for name in names if not name.endswith(".so"))

    shell("git", "clone", "--quiet", repository, tmp_path)
    shell(sys.executable, "-m", "generator.checkout", cwd=tmp_path)
    build = [sys.executable, "-m", "build", "--no-isolation", "--sdist", "--wheel"]
    shell(*build, cwd=tmp_path, CC="no-such-compiler")
    assert contents(tmp_path / "dist") == contents(wheel.parent)


def test_an_editable_install_links_the_parts_and_leaves_git_clean(repository, tmp_path):
    clone = tmp_path / "clone"
    shell("git", "clone", "--quiet", repository, clone)
    bin = install(tmp_path / "venv", f"--editable={clone}")
    code = "import cuweld; print(cuweld.backend(), cuweld.runtime.cudaSuccess.name)"
    assert shell(bin / "python", "-c", code, cwd=bin) == "native cudaSuccess\n"
    assert (clone / "src/cuweld/runtime").resolve() == clone / "generated/runtime"
    assert shell("git", "status", "--porcelain", cwd=clone) == ""


@pytest.mark.parametrize("release", EXPECTED)
def test_one_install_serves_both_majors(installed, release):
    assert use(installed, release) == f"native {EXPECTED[release]}"


def test_an_install_generates_what_is_committed(installed, tmp_path):
    """Of the family, whose packages `make lint` checks, it only has the same specs."""
    for name in {*FAMILY, *GENERATED}:
        shutil.copytree(ROOT / "generated" / name, tmp_path / "out" / name)
    shell(installed / "cuweld", "generate", "--out", "out", cwd=tmp_path)
    shell("diff", "-rq", "-x", "*.so", "-x", "__pycache__", tmp_path / "out", ROOT / "generated")
    shell(
        "diff", "-rq", *installed.parent.glob("lib/*/site-packages/cuweld/_specs"), ROOT / "specs"
    )


def test_type_checkers_see_the_newest_major_in_an_install(installed, tmp_path):
    (tmp_path / "use.py").write_text(
        "import cuweld\n"
        "from cuweld import runtime\n"
        "devices: int = cuweld.driver.cuDeviceGetCount()\n"
        "count: int = runtime.cudaGetDeviceCount()\n"
        "runtime.raw.cudaGetLastError()\n"
        "runtime.per_thread.cudaStreamSynchronize(None)\n"
        "runtime.cudaThreadExit()  # type: ignore[attr-defined]\n"
    )
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", installed / "python"]
    shell(*mypy, "use.py", cwd=tmp_path)


def call_a_library_of_ones_own(bin, folder):
    shutil.copy(ROOT / "examples/own_specs/zlib_round_trip.toml", folder / "mine.toml")
    shell(bin / "cuweld", "generate", "mine.toml", "--out", ".", cwd=folder)
    code = "import cuweld, libz; print(cuweld.backend(), libz.crc32(0, b'welded'))"
    assert shell(bin / "python", "-c", code, cwd=folder) == f"native {zlib.crc32(b'welded')}\n"


def test_an_install_by_pip_generates_a_users_spec_and_calls_it(installed, tmp_path):
    call_a_library_of_ones_own(installed, tmp_path)


def test_an_install_from_a_git_url_does_too(repository, tmp_path):
    bin = install(tmp_path / "venv", f"git+file://{repository}")
    assert use(bin, "13.5") == f"native {EXPECTED['13.5']}"
    call_a_library_of_ones_own(bin, tmp_path)


def test_an_install_by_uv_does_too_and_fetches_headers_with_no_pip(wheel, tmp_path):
    bin, index = tmp_path / "venv/bin", tmp_path / "index"
    uv = [find_uv_bin(), "--quiet", "--no-config"]
    shell(*uv, "venv", "--python", sys.executable, bin.parent)
    pins = ["--constraint", ROOT / "requirements-dev.txt"]
    shell(*uv, "pip", "install", "--python", bin / "python", *pins, wheel)
    call_a_library_of_ones_own(bin, tmp_path)

    index.mkdir()
    publish(index, "nvidia-cuda-crt", "14.1.0", "crt/host_defines.h")
    publish(index, "nvidia-cuda-runtime", "14.1.0")
    code = (
        "import importlib.util; assert not importlib.util.find_spec('pip')\n"
        "from cuweld._generator.releases import Release\n"
        "print((Release('14.1').include_dirs(['cuda.h'])[0] / 'cuda.h').read_text(), end='')"
    )
    settings = {"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": index, "CUWELD_CACHE": tmp_path / "cache"}
    assert shell(bin / "python", "-c", code, cwd=bin, PATH=bin, UV="", **settings) == HEADER


def test_the_version_has_one_source(installed, wheel):
    assert wheel.name.startswith(f"cuweld-{cuweld.__version__}-")
    assert shell(installed / "cuweld", "--version") == f"cuweld {cuweld.__version__}\n"


def test_the_description_for_an_index_needs_no_checkout(wheel):
    with zipfile.ZipFile(wheel) as archive:
        about = archive.read(f"cuweld-{cuweld.__version__}.dist-info/METADATA").decode()
    description = email.message_from_string(about).get_payload()
    assert 'pip install "cuweld[cu13]"' in description
    assert not re.findall(r"\]\((?!https:)[\w./#-]+\)|install \"?\.|in a clone", description)


def test_an_install_without_a_compiler_works_and_says_that_it_is_slower(wheel, tmp_path):
    (sdist,) = wheel.parent.glob("*.tar.gz")
    bin = install(tmp_path, sdist, CC="no-such-compiler")
    assert use(bin, "13.5") == f"cffi {EXPECTED['13.5']}"
    report = json.loads(shell(bin / "cuweld", "info", "--json"))
    assert any("slower back end" in problem for problem in report["problems"])
