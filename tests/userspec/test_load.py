"""`cuweld.load`, and where a package finds its library."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import cuweld
from cuweld._generator import loading
from tests.support import ROOT, compile_library, run_python
from tests.userspec.projects import only_on_linux

HEADER = '#include "inner.h"\nint tally(int *count);\n'
SOURCE = "int tally(int *count) { *count = 7; return 1; }"
SPEC = '[select]\nconstants = ["*"]\n[functions]\ntally = { count = "out" }\n'


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CUWELD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CUWELD_BACKEND", "cffi")
    monkeypatch.setenv("CFLAGS", "-O0")
    return tmp_path / "cache" / "loaded"


@pytest.fixture
def spec(project, cache):
    (project.folder / "lib").mkdir()
    shutil.copy(compile_library(SOURCE, release=None), project.folder / "lib/libapi.so")
    (project.folder / "inner.h").write_text("#define SIZE 1\n")
    return project.write(HEADER, SPEC, load="lib/libapi.so").spec


def test_racing_processes_all_get_the_one_package(spec, cache, backend):
    code = f"import cuweld; f = cuweld.load({str(spec)!r}).tally; print(f(), type(f).__name__)"
    run_python("", backend)
    with ThreadPoolExecutor(3) as pool:
        outputs = set(pool.map(lambda _: run_python(code, backend).stdout, range(3)))
    assert outputs == {f"(1, 7) {type(len).__name__ if backend == 'native' else 'function'}\n"}
    assert len(list(cache.iterdir())) == 1


def test_a_package_is_made_again_only_when_an_input_changes(spec, cache, monkeypatch):
    first = loading.load(spec)
    assert (first.SIZE, loading.load(str(spec))) == (1, first)
    spec.with_name("inner.h").write_text("#define SIZE 2\n")
    assert loading.load(spec).SIZE == 2
    spec.write_text(spec.read_text().replace('"out"', '"inout"'))
    assert loading.load(spec).tally(0) == (1, 7)
    monkeypatch.setattr(loading, "_own_digest", lambda: "a later cuweld")
    loading.load(spec)
    assert len(list(cache.iterdir())) == 4
    assert (first.SIZE, first.tally()) == (1, (1, 7))


def test_a_header_that_newly_hides_another_is_noticed(spec, project):
    folder = project.folder / "lib"
    assert loading.load(spec, include=folder).SIZE == 1
    (folder / "api.h").write_text("#define SIZE 3\nint tally(int *count);\n")
    assert loading.load(spec, include=[folder]).SIZE == 3


def test_nothing_that_varies_by_run_gets_into_the_key(spec, monkeypatch):
    monkeypatch.setenv("CC", "cc -nostdinc")  # so stdint.h is ours, in a temporary folder
    spec.with_name("inner.h").write_text("#include <stdint.h>\nstatic char *made = __TIME__;\n")
    first = loading.load(spec)
    time.sleep(1)
    assert loading.load(spec) is first


def test_a_later_process_reuses_the_package_unless_it_is_damaged(spec, cache):
    code = f"import cuweld; print(cuweld.load({str(spec)!r}).tally())"
    run_python(code)
    (wrappers,) = cache.glob("*/package/_wrappers/other.py")
    written = wrappers.stat().st_mtime_ns
    assert run_python(code).stdout == "(1, 7)\n" and wrappers.stat().st_mtime_ns == written
    wrappers.write_text("damaged")
    assert run_python(code).stdout == "(1, 7)\n"


def test_a_loaded_package_runs_in_the_core_with_nothing_compiled(spec, cache, backend):
    code = f"""
        import cuweld, inspect
        tally = cuweld.load({str(spec)!r}).tally
        print(tally(), inspect.isbuiltin(tally))
    """
    printed = run_python(code, backend, env={"CFLAGS": "--no-such-option"}).stdout
    assert printed == f"(1, 7) {backend == 'native'}\n"
    assert not [*cache.rglob("*.so"), *cache.rglob("*.c")]


def test_mistakes_are_raised_with_their_lines(spec):
    spec.write_text(spec.read_text().replace('"out"', '"ou"'))
    with pytest.raises(cuweld.Error, match=r"api\.toml:8: .*did you mean 'out'"):
        cuweld.load(spec)


def test_a_cache_that_cannot_be_written_names_the_variable(spec, monkeypatch):
    monkeypatch.setenv("CUWELD_CACHE", str(spec))
    with pytest.raises(cuweld.Error, match="Set CUWELD_CACHE"):
        cuweld.load(spec)


def test_a_package_inside_another_finds_its_library_after_both_have_moved(spec, command, tmp_path):
    assert command("generate", spec, "--out", "app/vendored").status == 0
    moved = tmp_path / "moved"
    moved.mkdir()
    for name in ("app", "lib"):
        (tmp_path / name).rename(moved / name)
    code = "from app.vendored import api; print(api.tally())"
    assert run_python(code, path=[moved]).stdout == "(1, 7)\n"
    shutil.rmtree(moved / "lib")
    complaint = run_python(code, path=[moved], check=False).stderr
    assert f"LibraryNotFound: {moved / 'lib/libapi.so'} was not found" in complaint


@only_on_linux("it binds the system's zlib")
def test_the_zlib_example_agrees_with_pythons_zlib(cache, backend):
    example = str(ROOT / "examples/own_specs/zlib_round_trip.py")
    printed = run_python(f"import runpy; runpy.run_path({example!r}, None, '__main__')", backend)
    assert "and back, as in Python\nuncompress failed with status -3: data error" in printed.stdout
