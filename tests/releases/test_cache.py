"""Fetching header wheels, with real pip and a folder of small wheels for its index."""

import ensurepip
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from cuweld._generator.diagnostics import GenerationError
from cuweld._generator.releases import Release, index
from tests.releases.publishing import HEADER, publish


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    folder = tmp_path / "index"
    folder.mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("CUWELD_CACHE", str(tmp_path / "cache"))
    return folder


@pytest.fixture
def pinned(wheels):
    publish(wheels, "nvidia-cuda-crt", "13.5.79", "crt/host_defines.h")
    return publish(wheels, "nvidia-cuda-runtime", "13.5.76")


def header(release="13.5"):
    return Release(release).include_dirs(["cuda.h"])[0] / "cuda.h"


def spoil(path):
    path.write_bytes(path.read_bytes().replace(b"14010", b"14011"))


def test_a_pinned_release_ignores_newer_wheels_and_is_fetched_once(wheels, pinned, capsys):
    publish(wheels, "nvidia-cuda-runtime", "13.5.99", text="newer")
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda _: header().read_text(), range(4)))
    assert texts == [HEADER] * 4
    assert capsys.readouterr().err.count("Fetching nvidia-cuda-runtime 13.5.76") == 1


def test_a_release_that_is_not_pinned_takes_its_newest_wheels_then_works_offline(wheels):
    for version in ["14.1.9", "14.1.10", "14.10.1"]:
        publish(wheels, "nvidia-cuda-runtime", version, text=version)
    publish(wheels, "nvidia-cuda-crt", "14.1.3", "crt/host_defines.h")
    assert header("14.1").read_text() == "14.1.10"
    shutil.rmtree(wheels)
    assert header("14.1").read_text() == "14.1.10"


def test_a_release_that_does_not_exist_lists_those_that_do(wheels):
    for package, version in [("-cu11", "11.8.89"), ("-cu12", "12.6.77"), ("-cu12", "12.8.90")]:
        publish(wheels, f"nvidia-cuda-runtime{package}", version)
    for version in ["0.0.1", "13.0.96"]:
        publish(wheels, "nvidia-cuda-runtime", version)
    with pytest.raises(GenerationError, match=r"12\.7\. .*: 11\.8, 12\.6, 12\.8, 13\.0$"):
        header("12.7")


@pytest.mark.parametrize("number", ["", "13", "13.5.1", "latest", "13.05", "../13.5"])
def test_a_malformed_release_shows_the_form(number):
    with pytest.raises(GenerationError, match="a major and a minor version, such as"):
        Release(number)


def test_an_index_out_of_reach_names_the_wheel_and_the_way_round(wheels):
    with pytest.raises(GenerationError, match=r"(?s)download nvidia-cuda-runtime.*--include"):
        header()


def test_a_damaged_cache_mends_itself(pinned, tmp_path, capsys):
    spoil(header())
    capsys.readouterr()
    assert header().read_text() == HEADER
    assert "Fetching" not in capsys.readouterr().err

    spoil(header())
    spoil(next(tmp_path.glob("cache/wheels/nvidia-cuda-runtime/*/*/wheel.zip")))
    assert header().read_text() == HEADER
    assert "Fetching nvidia-cuda-runtime" in capsys.readouterr().err


@pytest.mark.parametrize("damage", [spoil, lambda path: path.write_bytes(path.read_bytes()[:99])])
def test_a_broken_download_is_fetched_again(damage, pinned, monkeypatch):
    whole, download = pinned.read_bytes(), index.download

    def break_once(*arguments, afresh):
        pinned.write_bytes(whole)
        if not afresh:
            damage(pinned)
        return download(*arguments, afresh=afresh)

    monkeypatch.setattr(index, "download", break_once)
    assert header().read_text() == HEADER


def test_a_download_that_stays_broken_is_not_kept(pinned, tmp_path):
    spoil(pinned)
    with pytest.raises(GenerationError, match=r"nvidia-cuda-runtime 13\.5\.76 is damaged"):
        header()
    assert [path for path in (tmp_path / "cache").rglob("*") if path.is_file()] == []


def test_a_cache_that_cannot_be_written_names_the_variable(pinned, monkeypatch):
    monkeypatch.setenv("CUWELD_CACHE", str(pinned))
    with pytest.raises(GenerationError, match="Set CUWELD_CACHE"):
        header()


@pytest.mark.parametrize("where", ["variable", "configuration"])
def test_a_constraint_on_installs_does_not_stop_a_fetch(where, pinned, tmp_path, monkeypatch):
    """NVIDIA's containers pin the wheels that they come with."""
    (tmp_path / "pins.txt").write_text("nvidia-cuda-runtime==13.0.96\n")
    if where == "variable":
        monkeypatch.setenv("PIP_CONSTRAINT", str(tmp_path / "pins.txt"))
    else:
        (tmp_path / "pip.conf").write_text(f"[global]\nconstraint = {tmp_path / 'pins.txt'}\n")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert header().read_text() == HEADER


@pytest.fixture
def without_pip(tmp_path, monkeypatch):
    """As with Debian's Python when neither python3-pip nor python3-venv is installed."""
    monkeypatch.setitem(sys.modules, "pip", None)
    monkeypatch.setattr(index, "sysconfig", SimpleNamespace(get_path=lambda name: tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("UV", raising=False)


def test_uv_gets_a_pip_where_there_is_none(pinned, without_pip, wheels, tmp_path, monkeypatch):
    import uv  # not at the top: other folders take their fixtures from here, also on Windows

    (tmp_path / "uv").symlink_to(uv.find_uv_bin())
    for name in ("realpath", "dirname"):  # which its scripts run
        (tmp_path / name).symlink_to(shutil.which(name, path=os.defpath))
    shutil.copy(next(Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl")), wheels)
    settings = {"OFFLINE": 1, "FIND_LINKS": wheels, "PYTHON": sys.executable}
    settings |= {"CACHE_DIR": tmp_path / "uv-cache", "TOOL_DIR": tmp_path / "uv-tools"}
    for name, value in settings.items():
        monkeypatch.setenv(f"UV_{name}", str(value))
    assert header().read_text() == HEADER


def test_with_neither_pip_nor_uv_the_error_says_so(pinned, without_pip):
    with pytest.raises(GenerationError, match=r"neither pip nor uv is installed.*--include"):
        header()


def test_the_index_that_uv_is_given_serves_too(wheels, tmp_path, monkeypatch):
    folder = tmp_path / "simple/nvidia-cuda-runtime"
    folder.mkdir(parents=True)
    wheel = publish(folder, "nvidia-cuda-runtime", "14.1.9")
    (folder / "index.html").write_text(f'<!DOCTYPE html><a href="{wheel.name}">{wheel.name}</a>')
    monkeypatch.delenv("PIP_NO_INDEX")
    for name in ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_DEFAULT_INDEX", folder.parent.as_uri())
    assert index.versions("nvidia-cuda-runtime") == ["14.1.9"]
