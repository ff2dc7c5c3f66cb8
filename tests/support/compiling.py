"""C test libraries, compiled against the real headers."""

import hashlib
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from .importing import ROOT
from .wheels import NEWEST, include_dirs

EMULATOR = shlex.split(os.getenv("EMULATOR", ""))  # runs a program, under `make test-aarch64`
IS_SANITIZED = "libasan" in os.getenv("LD_PRELOAD", "")  # as under `make sanitize`
IS_WINDOWS = sys.platform == "win32"
_BUILT = ROOT / "build" / "test-libraries" / sysconfig.get_platform()  # whose cc it was
_FLAGS = ["-shared", "-O1", "-g", "-pthread", "-Wall", "-Wextra", "-Werror"]
_FLAGS += ["-static"] if IS_WINDOWS else ["-fPIC"]  # -static: with no DLL of mingw's own


def compile_library(sources, release=NEWEST, flags=(), name="libtest.so") -> Path:
    """Builds a shared library, or finds it built. CC and CFLAGS are honoured.

    Each source is a Path, or a str of C. `release=None` leaves CUDA's headers out. The library is
    built again when a source changes, or a header beside one or in an `-I` folder of `flags`.

    Give it CUDA's soname only in a child process: it would pass for the real one from then on.
    """
    sources = [sources] if isinstance(sources, str | Path) else list(sources)
    command = [*shlex.split(os.environ.get("CC", "cc")), *_FLAGS]
    command += shlex.split(os.environ.get("CFLAGS", ""))
    for folder in include_dirs(release) if release else ():
        command += ["-isystem", str(folder)]
    flags = [str(flag) for flag in flags]
    if IS_WINDOWS and name.endswith(".so"):
        name = f"{name.removesuffix('.so')}.dll"

    folders = {source.parent for source in sources if isinstance(source, Path)}
    folders |= {Path(flag[2:]) for flag in flags if flag.startswith("-I") and flag[2:]}
    headers = sorted(path for folder in folders for path in folder.rglob("*.h"))
    contents = [s.read_text("utf-8") if isinstance(s, Path) else s for s in [*sources, *headers]]
    digest = hashlib.sha256(repr((command, flags, contents)).encode()).hexdigest()
    library = _BUILT / digest[:16] / name
    if library.exists():
        return library

    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        for number, source in enumerate(sources):
            if isinstance(source, str):
                sources[number] = Path(scratch, f"source{number}.c")
                sources[number].write_text(source, "utf-8")
        output = Path(scratch, name)
        command += [*map(str, sources), *flags, "-o", str(output)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"{shlex.join(command)}\n{result.stderr}")
        output.replace(library)
    return library
