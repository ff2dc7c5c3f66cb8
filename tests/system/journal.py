"""The library of docs/system-specs.md, bound by that page's spec."""

import shutil
from pathlib import Path

from cuweld._generator.cli import main
from tests.format1.demo import documented
from tests.support import compile_library

HERE = Path(__file__).parent
SPEC, SESSION = documented(["system-specs.md"])


def write(folder, spec=SPEC):
    """Gives the spec's path."""
    flags = ["-w", "-Wl,-Bsymbolic", f"-I{HERE / 'stand_ins'}"]
    library = compile_library(HERE / "journal.c", release=None, flags=flags)
    shutil.copy(HERE / "journal.h", folder)
    shutil.copytree(HERE / "stand_ins", folder / "stand_ins")
    (folder / "journal.toml").write_text(spec.replace("libjournal.so.1", library.as_posix()))
    return folder / "journal.toml"


def generate(folder):
    """Gives the package's folder."""
    assert main(["generate", str(write(folder)), "--out", str(folder), "--strict"]) == 0
    return folder / "journal"
