"""The cache of compiles, with the real NVRTC. A stale hit is the fault to look for."""

import os
import re
import shutil
import threading
from pathlib import Path

import pytest

from cuweld._objects.kernels.files import stamp_of
from tests.objects.helpers import on_threads
from tests.support import fresh_cuweld, real_library, run_python

KERNEL = "\n__device__ int value = VALUE;\n__global__ void k(const float *) { int unused; }"


@pytest.fixture(scope="module")
def cuweld():
    with fresh_cuweld("native", nvrtc=real_library("nvrtc")) as package:
        yield package


class Builder:
    """Compiles with a cache in the working folder, and counts what NVRTC is asked to do."""

    def __init__(self, cuweld, monkeypatch):
        self._cuweld, self.compiles, self.after = cuweld, 0, lambda: None
        real = cuweld.nvrtc.nvrtcCompileProgram

        def counted(*arguments):
            self.compiles += 1
            real(*arguments)
            self.after()

        monkeypatch.setattr(cuweld.nvrtc, "nvrtcCompileProgram", counted)

    def __call__(self, start="#define VALUE 1", *options, **more):
        more = {"arch": "compute_90", "cache": "cache", **more}
        return self._cuweld.compile(start + KERNEL, options=options, **more)

    def value(self, *arguments, **more):
        return int(re.search(rb"value = (\d+)", self(*arguments, **more).image)[1])

    def hits(self, *arguments, **more):
        before = self.compiles
        self(*arguments, **more)
        return self.compiles == before


@pytest.fixture
def build(cuweld, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Builder(cuweld, monkeypatch)


@pytest.fixture
def stamps_are_trusted(monkeypatch):
    """As for headers that were written long ago."""
    monkeypatch.setattr("cuweld._objects.kernels.files._SETTLES_IN_NS", 0)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#define VALUE {text}\n" if isinstance(text, int) else text)


def entries():
    return sorted(Path("cache").iterdir())


def test_a_hit_is_the_fresh_program(build):
    more = {"kernels": ["k"], "variables": ["value"], "arch": "sm_90"}
    fresh, _, hit = (build(cache=cache, **more) for cache in (False, "cache", Path("cache")))
    assert build.compiles == 2 and hit == fresh and hit != build(arch="sm_90")
    assert "unused" in hit.log and hit._parameters["k"][0].spelling == "const float *"


def test_the_key_covers_all_that_is_given(build, monkeypatch):
    build()
    assert build.hits()
    assert not build.hits("#define VALUE 2")
    assert not build.hits("#define VALUE 1", "--use_fast_math")
    for change in (
        {"arch": "compute_80"},
        {"kernels": ["k"]},
        {"variables": ["value"]},
        {"name": "other.cu"},
        {"headers": {"a.h": "1"}},
        {"headers": {"a.h": "2"}},
        {"lto": True},
        {"relocatable": True},
    ):
        assert not build.hits(**change), change
    monkeypatch.setattr("cuweld._objects.kernels.toolkit.identity", lambda _: "another NVRTC")
    assert not build.hits()


@pytest.mark.parametrize(
    ("start", "options"),
    [
        ('#include "outer.h"', ["--include-path", "first", "-I last"]),
        ("/**/ %: /*\n*/ inc\\\nlude /**/ <sub/value.h>", ["-Ifirst", "-I=last"]),
        ("", ["-Ifirst", "-Ilast", "--pre-include=sub/value.h"]),
        ('#include "memory.h"', ["-Ifirst", "-Ilast"]),
        ("#define NAME(x) <sub/x.h>\n#include NAME(value)", ["-Ifirst", "-Ilast"]),
    ],
    ids=["nested", "oddly spelled", "by an option", "from memory", "by a macro"],
)
def test_a_header_that_changes_or_is_shadowed_is_seen(build, start, options):
    headers = {"memory.h": '#include "sub/value.h"'}
    write("last/outer.h", '#pragma once\n#include "../last/outer.h"\n#include <sub/value.h>')
    write("last/sub/value.h", 1)
    assert build.value(start, *options, headers=headers) == 1
    assert build.hits(start, *options, headers=headers)
    write("last/sub/value.h", 2)
    assert build.value(start, *options, headers=headers) == 2
    write("first/sub/value.h", 3)
    assert build.value(start, *options, headers=headers) == 3
    shutil.rmtree("first")
    assert build.value(start, *options, headers=headers) == 2


def test_a_header_beside_the_includer_shadows_too(build, tmp_path, monkeypatch):
    request = ('#include "outer.h"', f"-I{tmp_path}/one", f"-I{tmp_path}/two")
    write("two/outer.h", '#include "value.h"')
    write("one/value.h", 1)
    assert build.value(*request) == 1
    write("two/value.h", 2)
    assert build.value(*request) == 2
    write("elsewhere/outer.h", 3)
    monkeypatch.chdir("elsewhere")
    assert build.value(*request, cache=tmp_path / "cache") == 3


def test_a_header_that_was_only_asked_about_is_watched(build):
    start = "#define MY_HAS_INCLUDE(x) __has_include(x)\n"
    start += "#if MY_HAS_INCLUDE(<maybe>)\n#define VALUE 2\n#else\n#define VALUE 1\n#endif"
    assert build.value(start, "-I.") == 1 and build.hits(start, "-I.")
    write("maybe", "")
    assert build.value(start, "-I.") == 2


def test_content_decides_and_not_the_time_of_a_header(build, stamps_are_trusted):
    write("value.h", 1)
    assert build.value('#include "value.h"') == 1
    write("value.h", 1)
    assert build.hits('#include "value.h"')
    then, stamp = os.stat("value.h"), stamp_of("value.h")
    for _ in range(10_000):  # until the file system's clock has ticked
        write("value.h", 2)
        os.utime("value.h", ns=(then.st_atime_ns, then.st_mtime_ns))
        if stamp_of("value.h") != stamp:
            break
    assert build.value('#include "value.h"') == 2


def test_a_clock_that_has_not_ticked_hides_no_change(build, monkeypatch):
    write("value.h", 1)
    stamp = {"value.h": [0, 0, 0, stamp_of("value.h")[-1]]}
    monkeypatch.setattr("cuweld._objects.kernels.files.stamp_of", stamp.get)
    build('#include "value.h"')
    write("value.h", 2)
    assert build.value('#include "value.h"') == 2


def test_a_header_that_is_edited_during_the_compile(build):
    write("value.h", 1)
    build.after = lambda: write("value.h", 2)
    assert build.value('#include "value.h"') == 1
    assert build.value('#include "value.h"') == 2


@pytest.mark.parametrize(
    ("start", "option", "why"),
    [
        ("__device__ char made[] = __TIME__;", "-w", "__TIME__"),
        ("#if __has_include(NAME)\n#endif", "-DNAME=<a.h>", "__has_include a macro"),
        ("", "--time=-", "--time"),
    ],
)
def test_what_cannot_be_watched_is_compiled_with_a_warning(build, start, option, why):
    with pytest.warns(RuntimeWarning, match=f"not cached.*{why}"):
        assert build.value(start, option, "-DVALUE=4") == 4
    assert not Path("cache").exists()


def test_a_header_that_only_nvrtc_finds_prevents_caching(build, monkeypatch):
    monkeypatch.setattr("cuweld._objects.kernels.includes._SPLICE", re.compile(b"#include"))
    write("value.h", 1)
    with pytest.warns(RuntimeWarning, match=r"not clear how \S*value\.h"):
        assert build.value('#include "value.h"') == 1
    assert not Path("cache").exists()


def test_a_damaged_entry_is_made_again(build):
    build("#define VALUE 2")
    (other,) = entries()
    fresh = build()
    (entry,) = set(entries()) - {other}
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-9], whole.replace(b"value = 1", b"value = 7"), other.read_bytes()):
        assert damaged != whole
        entry.write_bytes(damaged)
        assert build() == fresh and entry.read_bytes() == whole


def test_the_least_recently_used_go_and_other_files_stay(build, monkeypatch):
    for number in (1, 2):
        build(f"#define VALUE {number}")
    for entry in entries():
        os.utime(entry, (1, 1))
    size = entry.stat().st_size
    write("cache/mine.cuweld", "x" * 10 * size)
    monkeypatch.setenv("CUWELD_COMPILE_CACHE_MIB", f"{2.5 * size / 2**20:f}")
    assert build.hits("#define VALUE 1") and not build.hits("#define VALUE 3")
    assert len(entries()) == 3 and Path("cache/mine.cuweld").exists()
    assert build.hits("#define VALUE 1") and build.hits("#define VALUE 3")


def test_folders(build, cuweld, tmp_path, monkeypatch):
    monkeypatch.setenv("CUWELD_CACHE", str(tmp_path / "own"))
    build(cache=True)
    assert len(list(tmp_path.glob("own/compiled/*"))) == 1
    write("file", "")
    with pytest.warns(RuntimeWarning, match="not cached.*file"):
        assert build.value(cache="file/below") == 1
    with pytest.raises(TypeError, match="cache must be"):
        build(cache=1)
    with pytest.raises(cuweld.CompileError, match="VALUE"):
        build("")
    assert not Path("cache").exists()


def test_writers_readers_and_trimming_may_race(cuweld, tmp_path):
    from cuweld._objects.kernels.store import Built, Store, key_of

    store, hits = Store(str(tmp_path), 250_000), []

    def work(number):
        for turn in range(40):
            built = Built(bytes([(number + turn) % 3]) * 100_000, "", {})
            key = key_of(built.image[0])
            store.put(key, built, None)
            hits.extend(entry[0] == built for entry in [store.read(key)] if entry)

    on_threads(4, work)
    assert hits and all(hits)
    assert sum(entry.stat().st_size for entry in tmp_path.iterdir()) <= store.limit


def test_an_entry_is_replaced_while_another_reads_it(cuweld, tmp_path):
    from cuweld._objects.kernels.store import Built, Store, key_of

    store, key = Store(str(tmp_path), 1000), key_of()
    store.put(key, Built(b"old", "", {}), None)
    with next(tmp_path.iterdir()).open("rb") as reading:
        threading.Timer(0.02, reading.close).start()
        store.put(key, Built(b"new", "", {}), None)
    assert store.read(key)[0].image == b"new"


@pytest.mark.parametrize("name", ["Jane Doe", "Zoë", "张伟"])
def test_a_user_s_folder_may_have_spaces_and_any_letters(build, name, tmp_path, monkeypatch):
    home = tmp_path / name
    request = ('#include "value.h"', f"-I{home}")
    write(home / "value.h", "#warning its path is in the log\n#define VALUE 1")
    monkeypatch.setattr("tempfile.tempdir", str(home))
    assert build.value(*request, cache=home) == 1 and build.hits(*request, cache=home)
    write(home / "value.h", 2)
    assert build.value(*request, cache=home) == 2


def test_a_folder_to_search_may_be_on_no_drive(build):
    write("value.h", 1)
    request = ('#include "value.h"', "-IQ:/absent")
    assert build.value(*request) == 1 and build.hits(*request)


def test_the_next_process_hits(build):
    write("value.h", 5)
    fresh = build('#include "value.h"', kernels=["k"])
    source = '#include "value.h"' + KERNEL
    code = f"""
    import cuweld
    cuweld.nvrtc.nvrtcCreateProgram = None
    print(cuweld.compile({source!r}, kernels=["k"], arch="compute_90", cache="cache").image)
    """
    assert run_python(code, "cffi", nvrtc=real_library("nvrtc")).stdout == f"{fresh.image}\n"
