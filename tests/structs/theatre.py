"""The library of docs/struct-specs.md, bound by that page's spec."""

import shutil
from pathlib import Path

from tests.format1.demo import documented
from tests.support import compile_library

HERE = Path(__file__).parent
SPEC, SESSION = documented(["struct-specs.md"])


def write(folder, spec=SPEC):
    """Gives the spec's path."""
    library = compile_library(HERE / "stage.c", release=None, flags=["-w", "-Wl,-Bsymbolic"])
    shutil.copy(HERE / "stage.h", folder)
    (folder / "theatre.toml").write_text(spec.replace("libstage.so.1", library.as_posix()))
    return folder / "theatre.toml"
