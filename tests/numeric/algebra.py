"""The library of docs/numeric-specs.md, bound by that page's spec."""

import shutil
from pathlib import Path

from cuweld._generator.cli import main
from tests.format1.demo import documented
from tests.support import compile_library

HERE = Path(__file__).parent
SPEC, SESSION = documented(["numeric-specs.md"])


def generate(folder, spec=SPEC):
    """Gives the package's folder."""
    library = compile_library(HERE / "algebra.c", release=None, flags=["-w", "-Wl,-Bsymbolic"])
    for header in HERE.glob("*.h"):
        shutil.copy(header, folder)
    (folder / "algebra.toml").write_text(spec.replace("libalgebra.so.1", library.as_posix()))
    assert main(["generate", str(folder / "algebra.toml"), "--out", str(folder), "--strict"]) == 0
    return folder / "algebra"
