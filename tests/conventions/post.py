"""The library of docs/c-specs.md, bound by that page's spec."""

import shutil
from pathlib import Path

from cuweld._generator.cli import main
from tests.format1.demo import documented
from tests.support import compile_library

HERE = Path(__file__).parent
SPEC, SESSION = documented(["c-specs.md"])


def generate(folder):
    """Gives the package's folder."""
    library = compile_library(HERE / "post.c", release=None, flags=["-w", "-Wl,-Bsymbolic"])
    shutil.copy(HERE / "post.h", folder)
    (folder / "post.toml").write_text(SPEC.replace("libpost.so.1", library.as_posix()))
    assert main(["generate", str(folder / "post.toml"), "--out", str(folder), "--strict"]) == 0
    return folder / "post"
