"""The package index, reached through pip so that its mirrors, proxies and certificates apply."""

from __future__ import annotations

import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from ..diagnostics import GenerationError

_WITHOUT_NETWORK = "or pass --include with a folder of the headers, which needs no network"


def versions(package: str) -> list[str]:
    """Every final version of a package that the index has."""
    result = _pip("index", "versions", package, *_platform_options("x86_64"))
    listed = re.search(r"^Available versions: (.*)$", result.stdout, re.MULTILINE)
    if listed is None:
        raise _failure(f"list the versions of {package}", result)
    return listed[1].split(", ")


def download(package: str, version: str, machine: str, folder: Path, *, afresh: bool) -> Path:
    """Puts one wheel in an empty folder. `afresh` passes by pip's own cache."""
    options = ["--no-deps", "--dest", str(folder), *_platform_options(machine)]
    if afresh:
        options.append("--no-cache-dir")
    result = _pip("download", f"{package}=={version}", *options, progress=sys.stderr.isatty())
    wheel = next(folder.glob("*.whl"), None)
    if result.returncode or wheel is None:
        raise _failure(f"download {package} {version}", result)
    return wheel


def _platform_options(machine: str) -> list[str]:
    options = ["--only-binary=:all:"]
    if (sys.platform, platform.machine()) != ("linux", machine):
        tags = ["manylinux2014", *(f"manylinux_2_{glibc}" for glibc in range(17, 50))]
        options += [f"--platform={tag}_{machine}" for tag in tags]
    return options


def _find_pip() -> list[str]:
    """An environment that uv made has none, but its Python may carry one, and uv can get one."""
    if not hasattr(sys, "frozen"):  # or sys.executable is the program itself
        if importlib.util.find_spec("pip"):
            return [sys.executable, "-m", "pip"]
        for wheel in Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl"):
            return [sys.executable, str(wheel / "pip")]
    if program := shutil.which("pip3") or shutil.which("pip"):
        return [program]
    if uv := os.environ.get("UV") or shutil.which("uv"):
        return [uv, "tool", "run", "--quiet", "pip"]
    raise GenerationError(
        "the headers are fetched through pip, and neither pip nor uv is installed. "
        f"Install one, {_WITHOUT_NETWORK}."
    )


def _environment() -> dict[str, str]:
    """Nothing is installed, so pins for installs do not apply. Only a value overrides pip.conf."""
    settings = {"PIP_QUIET": "0", "PIP_REQUIRE_VIRTUALENV": "0"}
    settings |= {"PIP_CONSTRAINT": os.devnull, "PIP_REQUIREMENT": os.devnull}
    uv_index = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
    return {**({"PIP_INDEX_URL": uv_index} if uv_index else {}), **os.environ, **settings}


def _pip(*arguments: str, progress: bool = False) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*_find_pip(), "--disable-pip-version-check", "--no-input", *arguments],
        stdout=sys.stderr if progress else subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        env=_environment(),
    )


def _failure(task: str, result: subprocess.CompletedProcess[str]) -> GenerationError:
    said = "".join(f"  {line[:300]}\n" for line in result.stderr.strip().splitlines()[-3:])
    return GenerationError(
        f"pip could not {task}:\n{said}Check the network and pip's index, {_WITHOUT_NETWORK}."
    )
