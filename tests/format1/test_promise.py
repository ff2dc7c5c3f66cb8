"""A spec of format 1, and a package generated from it, work with every later cuweld.

If a test here fails, mend cuweld. The stored files stand for those that users have committed.
"""

import shutil
import sysconfig

import pytest

from cuweld import _abi1
from cuweld._generator.cli import main
from cuweld._generator.compare.api import breaks
from cuweld._runtime.backends import FREE_THREADED
from tests.format1 import interface
from tests.format1.demo import HERE, run_session
from tests.support import compile_library

SESSION = (HERE / "session.txt").read_text()
# A free-threaded Python can neither build the accelerator nor load one that another has built.
FATAL_TO_IMPORT = "#include <stdlib.h>\nvoid *PyInit__native(void) { exit(3); }"


@pytest.mark.parametrize("has_core", [True, False], ids=["core", "no core"])
@pytest.mark.parametrize("accelerated", [True, False], ids=["its accelerator", "no accelerator"])
@pytest.mark.parametrize("asked", ["", "native", "cffi"])
def test_the_stored_package_still_works(asked, accelerated, has_core, tmp_path):
    shutil.copytree(HERE / "stored", tmp_path, dirs_exist_ok=True)
    if accelerated:
        flags = ["-w", "-O0", "-isystem", sysconfig.get_path("include")]
        source = FATAL_TO_IMPORT if FREE_THREADED else HERE / "stored/demo/_native.c"
        built = compile_library(source, release=None, flags=flags)
        shutil.copy(built, tmp_path / "demo/_native.abi3.so")
    before = "" if has_core else "sys.modules['cuweld._core'] = None"
    ran = run_session(SESSION, tmp_path, asked, exact_messages=True, stored=True, before=before)
    assert ran == SESSION.count(">>> ")


def test_the_stored_spec_still_means_the_same(backend, tmp_path):
    assert main(["generate", str(HERE / "demo.toml"), "--out", str(tmp_path), "--strict"]) == 0
    old, new = ((folder / "demo/api.txt").read_text() for folder in (HERE / "stored", tmp_path))
    assert breaks(old, new) == []
    assert run_session(SESSION, tmp_path, backend, exact_messages=False) == SESSION.count(">>> ")


def test_the_interface_of_generated_code_only_grows():
    lines = (HERE / "abi1.txt").read_text().splitlines()
    assert len(lines) > 100
    assert list(filter(None, map(interface.refusal, lines))) == []


@pytest.mark.parametrize(
    ("now", "is_refused"),
    [
        (lambda a, b=0, *, c=0: 0, False),
        (lambda a, b=0, more=0, *, c=0, d=0: 0, False),
        (lambda a, b, *, c=0: 0, True),
        (lambda b, a=0, *, c=0: 0, True),
        (lambda a, b=0: 0, True),
        (lambda a, b=0, *, c=0, d: 0, True),
    ],
)
def test_that_check_tells_growth_from_change(monkeypatch, now, is_refused):
    now.__module__ = "cuweld"
    monkeypatch.setattr(_abi1, "sample", now, raising=False)
    assert bool(interface.refusal("sample(a, b=None, *, c=None)")) == is_refused
    assert interface.refusal("no_sample") == "no_sample is gone"
