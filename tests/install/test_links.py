"""The links that make generator/, specs/ and generated/ part of a checkout's package."""

import os
import shutil
import subprocess
import sys

import pytest

from cuweld._generator import checkout as linking
from tests.install.shell import shell

LINK = [sys.executable, "-S", "-m", "generator.checkout"]  # -S: with nothing installed


@pytest.fixture
def clone(repository, tmp_path):
    shell("git", "clone", "--quiet", repository, tmp_path)
    return tmp_path


def links(clone):
    return {path.name for path in (clone / "src/cuweld").iterdir() if path.is_symlink()}


def test_git_tracks_no_symlink(checkout):
    entries = shell("git", "ls-files", "--stage", cwd=checkout).splitlines()
    assert [entry for entry in entries if entry.startswith("120000")] == []


def test_links_follow_what_is_generated(clone):
    shell(*LINK, cwd=clone)
    before = links(clone)
    assert {"_generator", "_specs", "driver", "runtime"} <= before
    assert shell("git", "status", "--porcelain", cwd=clone) == ""
    (clone / "generated/nvml").rename(clone / "generated/other")
    shell(*LINK, cwd=clone)
    assert links(clone) == before - {"nvml"} | {"other"}


def test_a_link_replaces_leftover_bytecode_but_nobodys_files(clone):
    (clone / "src/cuweld/driver/__pycache__").mkdir(parents=True)
    (clone / "src/cuweld/nvml").mkdir()
    (clone / "src/cuweld/nvml/mine.py").touch()
    result = subprocess.run(LINK, cwd=clone, capture_output=True, text=True)
    assert result.returncode == 1
    assert "src/cuweld/nvml is in the way" in result.stderr
    assert "driver" in links(clone)
    assert (clone / "src/cuweld/nvml/mine.py").exists()


def test_cuweld_imports_and_says_what_to_do_before_anything_is_generated(clone):
    shutil.rmtree(clone / "generated")
    shell(*LINK, cwd=clone)
    code = "import cuweld; assert 'driver' not in dir(cuweld) and not hasattr(cuweld, 'driver')"
    shell(sys.executable, "-c", code, PYTHONPATH=clone / "src")
    shown = shell(sys.executable, "-m", "cuweld", "info", PYTHONPATH=clone / "src")
    assert "Run `make generate`" in shown


def test_where_links_cannot_be_made_the_error_gives_the_way_round(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(22, "A required privilege is not held by the client")

    monkeypatch.setattr(linking, "PACKAGE", tmp_path)
    monkeypatch.setattr(os, "symlink", refuse)
    with pytest.raises(SystemExit, match=r"privilege is not held.*Install without -e"):
        linking.link()
