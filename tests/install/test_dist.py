"""What `make dist` left in dist/. `--long` also runs each wheel on its own platform."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from uv import find_uv_bin

import cuweld
from tests.install.shell import fetch_python, require, shell
from tests.support import ROOT

DIST = ROOT / "dist"
PIP = [sys.executable, "-m", "pip", "--quiet"]
X86, ARM = (f"manylinux2014_{each}.manylinux_2_17_{each}" for each in ("x86_64", "aarch64"))
PURE = "py3-none-any"

# Python, its platform, and the wheel that pip should take.
CHOICES = [
    ("3.11", "manylinux2014_x86_64", f"cp311-abi3-{X86}"),
    ("3.14", "manylinux_2_17_aarch64", f"cp311-abi3-{ARM}"),
    ("3.13", "win_amd64", "cp311-abi3-win_amd64"),
    ("3.14t", "manylinux_2_17_x86_64", f"cp314-cp314t-{X86}"),
    ("3.14t", "manylinux2014_aarch64", f"cp314-cp314t-{ARM}"),
    ("3.14t", "win_amd64", "cp314-cp314t-win_amd64"),
    ("3.12", "musllinux_1_2_x86_64", PURE),
    ("3.12", "macosx_14_0_arm64", PURE),
]


@pytest.fixture(scope="module")
def dist():
    if not (DIST / f"cuweld-{cuweld.__version__}.tar.gz").exists():
        pytest.skip("run `make dist` first")
    return DIST


@pytest.fixture
def long(pytestconfig):
    if not pytestconfig.getoption("--long"):
        pytest.skip("only with --long")


def like(version, *platforms):
    """Options that make pip choose as it would there."""
    options = [f"--python-version={version.rstrip('t')}", f"--abi=cp{version.replace('.', '')}"]
    return [*options, "--only-binary=:all:", *(f"--platform={each}" for each in platforms)]


def test_a_missing_cross_compiler_is_named_before_anything_is_built(tmp_path):
    command = [sys.executable, ROOT / "tools/dist.py", "--out", tmp_path, "windows"]
    done = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1 and not os.listdir(tmp_path)
    assert "needs x86_64-w64-mingw32-gcc. Install gcc-mingw-w64-x86-64-win32" in done.stderr


def test_the_wheels_differ_only_in_their_core(dist):
    def contents(wheel):
        with zipfile.ZipFile(wheel) as archive:
            files = archive.infolist()
        return {(f.filename, f.CRC) for f in files if not f.filename.endswith(("RECORD", "WHEEL"))}

    (pure,) = dist.glob(f"*{PURE}.whl")
    for wheel in set(dist.glob("*.whl")) - {pure}:
        ((core, _),) = contents(wheel) ^ contents(pure)
        assert core.startswith("cuweld/_core.")


@pytest.mark.parametrize(("version", "platform", "tag"), CHOICES)
def test_pip_takes_the_right_wheel(dist, version, platform, tag, tmp_path):
    from_dist = ["--no-index", "--find-links", dist, "--no-deps", "--dest", tmp_path]
    shell(*PIP, "download", *like(version, platform), *from_dist, "cuweld")
    assert os.listdir(tmp_path) == [f"cuweld-{cuweld.__version__}-{tag}.whl"]


@pytest.mark.parametrize("platform", ["x86_64-pc-windows-msvc", "aarch64-manylinux_2_28"])
def test_every_extra_resolves(dist, long, platform, tmp_path):
    """By uv, since pip judges markers by the machine that it runs on."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (pure,) = dist.glob(f"*{PURE}.whl")
    (tmp_path / "wanted.txt").write_text(f"{pure}[{','.join(project['optional-dependencies'])}]")
    options = ["--python-platform", platform, "--only-binary", ":all:", "--no-annotate"]
    pins = shell(find_uv_bin(), "pip", "compile", *options, tmp_path / "wanted.txt")
    assert "nvidia-cudnn-cu13==" in pins
    assert ("nvidia-nccl-cu13==" in pins) == ("linux" in platform)


RUN = """
import json, os, sys
sys.path[:0] = ["site", "needs"]
os.environ["CUWELD_DRIVER_LIBRARY"] = os.path.abspath("driver.dll")
assert os.name == "nt" or os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.17"
import cuweld
from cuweld import driver as cu
copy = cu.CUDA_MEMCPY2D(Height=7)
has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()
print(json.dumps([cuweld.backend(), has_gil, cu.cuDeviceGet(40), copy.Height]))
"""
DRIVER = "int cuDeviceGet(int *device, int ordinal) { *device = ordinal + 2; return 0; }"


def oldest_glibc(platform):
    """The folder of glibc 2.17, which the wheels' tag promises to run on."""
    prefix = ROOT / "build" / f"glibc-{platform}"
    if not prefix.exists():
        create = ["micromamba", "create", "--quiet", "--yes", "--no-deps", "--prefix", prefix]
        channel = ["--override-channels", "--channel", "conda-forge"]
        shell(*create, *channel, f"sysroot_{platform}=2.17")
    return next(prefix.glob("*/sysroot"))


@pytest.mark.parametrize("version", ["3.11", "3.14t"])
@pytest.mark.parametrize("platform", ["linux-64", "linux-aarch64", "win-64"])
def test_each_wheel_is_taken_and_runs_where_it_is_for(dist, long, version, platform, tmp_path):
    prefix, settings = fetch_python(version, platform), {}
    if platform == "win-64":
        require("wine")
        tag, compiler = "win_amd64", ROOT / "tools/windows/cc"
        python = ["wine", prefix / "python.exe"]
        settings = {"WINEPREFIX": ROOT / "build/wine", "WINEDEBUG": "-all"}
        settings["WINEDLLOVERRIDES"] = "winedbg.exe,mscoree,mshtml="
    else:
        machine = "aarch64" if platform == "linux-aarch64" else "x86_64"
        require(f"qemu-{machine}")
        tag, compiler = f"manylinux2014_{machine}", f"{machine}-linux-gnu-gcc"
        system = ["-L", oldest_glibc(platform), "-E", "LD_LIBRARY_PATH=/lib64"]
        python = [f"qemu-{machine}", *system, prefix / "bin/python"]
        settings = {"QEMU_CPU": "neoverse-n1"} if machine == "aarch64" else {}

    shell(*PIP, "install", "--target", tmp_path / "needs", *like(version, tag), "cffi", "pip")
    shutil.copytree(dist, tmp_path / "dist")
    (tmp_path / "driver.c").write_text(DRIVER)
    (tmp_path / "run.py").write_text(RUN)
    shell(compiler, "-shared", "-fPIC", "driver.c", "-o", "driver.dll", cwd=tmp_path)
    options = ["--no-index", "--no-deps", "--no-compile", "--find-links=dist", "--target=site"]
    shell(
        *python, "needs/pip", "--isolated", "install", *options, "cuweld", cwd=tmp_path, **settings
    )
    said = shell(*python, "run.py", cwd=tmp_path, **settings)
    assert json.loads(said) == ["native", not version.endswith("t"), 42, 7]
