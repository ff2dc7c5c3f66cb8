"""Builds the sdist, and from it the wheels to publish, and checks them all.

Every wheel is the pure one with a core added, so that one Linux machine builds them all, each
against the headers of the oldest Python that it serves.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import core_flags

ROOT = Path(__file__).resolve().parents[1]
GLIBC = (2, 17)
# What Windows and its Python bring.
WINDOWS_DLLS = re.compile(r"(kernel32|ucrtbase|api-ms-win-crt-.*|python3(14t)?)\.dll", re.I)


@dataclass(frozen=True)
class Target:
    machine: str  # x86_64, aarch64 or windows
    free_threaded: bool

    @property
    def name(self) -> str:
        return f"{self.machine}-free-threaded" if self.free_threaded else self.machine

    @property
    def is_windows(self) -> bool:
        return self.machine == "windows"

    @property
    def triple(self) -> str:
        return "x86_64-w64-mingw32" if self.is_windows else f"{self.machine}-linux-gnu"

    @property
    def compiler(self) -> str:
        return "gcc" if self.machine == platform.machine() else f"{self.triple}-gcc"

    @property
    def debian_packages(self) -> str:
        if self.machine == platform.machine():
            return "gcc"
        return {
            "x86_64": "gcc-x86-64-linux-gnu and libc6-dev-amd64-cross",
            "aarch64": "gcc-aarch64-linux-gnu and libc6-dev-arm64-cross",
            "windows": "gcc-mingw-w64-x86-64-win32",
        }[self.machine]

    @property
    def tags(self) -> list[str]:
        python = "cp314-cp314t" if self.free_threaded else f"{core_flags.STABLE_ABI}-abi3"
        if self.is_windows:
            return [f"{python}-win_amd64"]
        policies = ("manylinux2014", "manylinux_{}_{}".format(*GLIBC))
        return [f"{python}-{policy}_{self.machine}" for policy in policies]

    @property
    def core(self) -> str:
        if self.is_windows:
            return "_core.cp314t-win_amd64.pyd" if self.free_threaded else "_core.pyd"
        return f"_core.cpython-314t-{self.triple}.so" if self.free_threaded else "_core.abi3.so"

    def fetch_python(self) -> Path:
        subdir = {"x86_64": "linux-64", "aarch64": "linux-aarch64", "windows": "win-64"}
        version = "3.14t" if self.free_threaded else "3.11"
        return Path(run(ROOT / "tools/fetch-python", version, subdir[self.machine]).strip())


TARGETS = {
    target.name: target
    for machine in ("x86_64", "aarch64", "windows")
    for target in (Target(machine, False), Target(machine, True))
}


def run(*command: str | Path, cwd: Path = ROOT, **settings: str) -> str:
    done = subprocess.run(command, cwd=cwd, env=os.environ | settings, capture_output=True)
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace")
        sys.exit(f"{said}error: this failed: {' '.join(map(str, command))[:200]}")
    return done.stdout.decode()


def build_pure(scratch: Path, out: Path) -> tuple[Path, Path]:
    """Gives the unpacked sdist, and the pure wheel that is built from it."""
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", str(out)]
    shutil.rmtree(ROOT / "src/cuweld.egg-info", ignore_errors=True)  # which recalls old files
    run(*build, "--sdist")
    with tarfile.open(next(out.glob("*.tar.gz"))) as sdist:
        sdist.extractall(scratch / "sdist", filter="data")
    (source,) = (scratch / "sdist").iterdir()
    run(*build, "--wheel", source, CUWELD_PURE="1")
    return source, next(out.glob("*-py3-none-any.whl"))


def compile_core(target: Target, source: Path) -> Path:
    """It is kept in build/cores until a source, a flag or the compiler changes."""
    python = target.fetch_python()
    macros = core_flags.macros(free_threaded=target.free_threaded)
    options = ["-shared", "-s", "-DNDEBUG", "-fwrapv", *(f"-D{n}={value}" for n, value in macros)]
    options += ["-isystem", str(next(python.glob("include/**/Python.h")).parent)]
    if target.is_windows:
        command = [str(ROOT / "tools/windows/cc"), *core_flags.flags("mingw32"), "-DMS_WIN64"]
        options.append(str(python / ("python314t.dll" if target.free_threaded else "python3.dll")))
    else:
        command = [target.compiler, *core_flags.flags("unix"), "-fPIC"]
    folder = source / "src/cuweld/_core"
    command += [*sorted(path.name for path in folder.glob("*.c")), *options]

    texts = [path.read_bytes() for path in sorted(folder.iterdir())]
    inputs = repr((command, texts, run(target.compiler, "--version")))
    kept = ROOT / "build/cores" / target.name
    core = kept / hashlib.sha256(inputs.encode()).hexdigest()[:16] / target.core
    if not core.exists():
        shutil.rmtree(kept, ignore_errors=True)
        core.parent.mkdir(parents=True)
        run(*command, "-o", kept / target.core, cwd=folder)
        (kept / target.core).rename(core)
    return core


def build_wheel(target: Target, source: Path, pure: Path) -> None:
    core = compile_core(target, source)
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(pure) as archive:
        archive.extractall(folder)
        shutil.copy(core, Path(folder, "cuweld"))
        (about,) = Path(folder).glob("*.dist-info/WHEEL")
        text = about.read_text().replace("Root-Is-Purelib: true", "Root-Is-Purelib: false")
        tags = "".join(f"Tag: {tag}\n" for tag in target.tags)
        about.write_text(text.replace("Tag: py3-none-any\n", tags))
        run(sys.executable, "-m", "wheel", "pack", folder, "--dest-dir", pure.parent)
    if target.is_windows:
        check_dlls(target, core)
    else:
        check_manylinux(target, next(pure.parent.glob(f"*-{target.tags[0]}.*")))


def check_manylinux(target: Target, wheel: Path) -> None:
    report = json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel))
    found = re.fullmatch(rf"manylinux_(\d+)_(\d+)_{target.machine}", report["overall_tag"])
    if not found or (int(found[1]), int(found[2])) > GLIBC:
        sys.exit(f"error: auditwheel finds that {wheel.name} is only {report['overall_tag']}")


def check_dlls(target: Target, core: Path) -> None:
    needed = re.findall(r"DLL Name: (\S+)", run(f"{target.triple}-objdump", "-p", core))
    if others := [dll for dll in needed if not WINDOWS_DLLS.fullmatch(dll)]:
        sys.exit(f"error: {core.name} needs {', '.join(others)}, which Windows does not bring")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"any of {', '.join(TARGETS)}; by default, all")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the folder to write to")
    options = parser.parse_args()
    if unknown := [name for name in options.targets if name not in TARGETS]:
        parser.error(f"{unknown[0]} is none of {', '.join(TARGETS)}")
    targets = [TARGETS[name] for name in dict.fromkeys(options.targets or TARGETS)]
    for target in targets:
        if not shutil.which(target.compiler):
            sys.exit(
                f"error: the wheel for {target.name} needs {target.compiler}. Install "
                f"{target.debian_packages}, or build only this machine's wheel: `make wheel`."
            )

    # Nothing reaches the folder until all has passed.
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        built = Path(scratch, "built")
        source, pure = build_pure(Path(scratch), built)
        list(pool.map(partial(build_wheel, source=source, pure=pure), targets))
        files = sorted(built.iterdir())
        run(sys.executable, "-m", "twine", "check", "--strict", *files)
        options.out.mkdir(parents=True, exist_ok=True)
        for old in options.out.glob("cuweld-*"):
            old.unlink()
        for file in files:
            print(shutil.move(file, options.out))


if __name__ == "__main__":
    main()
