import os
from pathlib import Path

import pytest

from tests.support import compile_library, include_dirs, run_python

HEADER = "int tally(int *count);\n"
SPEC = """
[library]
name = "tiny"
headers = ["tiny.h"]
load = ["libtiny.so.1"]
many_releases = true

[select]
functions = ["*"]

[functions]
tally = { count = "out" }
"""
RUNTIME_SPEC = """
[library]
name = "tinycudart{major}"
headers = ["cuda_runtime_api.h"]
load = ["libcudart.so.{major}"]

[functions]
cudaSetDevice = {}
"""


@pytest.fixture
def generate(command):
    def run(*options, header=HEADER, spec=SPEC):
        Path("tiny.h").write_text(header)
        Path("tiny.toml").write_text(spec)
        return command("generate", "tiny.toml", *options)

    return run


def test_a_generated_package_imports_and_calls(generate, backend, tmp_path):
    assert generate("--out", "a/b", "--build").status == 0
    library = compile_library("int tally(int *count) { *count = 7; return 1; }", release=None)
    code = "import tiny; print(tiny.tally())"
    assert run_python(code, backend, path=[tmp_path / "a/b"], tiny=library).stdout == "(1, 7)\n"


def test_check_writes_nothing_and_names_what_is_stale(generate):
    assert generate("--check").status == 1
    assert not Path("generated").exists()
    generate()
    assert generate("--check").status == 0
    stale = generate("--check", header=f"{HEADER}void more(void);")
    assert stale.status == 1
    assert f"{Path('generated/tiny/api.txt')} differs" in stale.err
    assert generate("--check").status == 0


def test_a_failing_run_leaves_the_previous_output(generate):
    generate()
    failed = generate("--strict", header=f"{HEADER}void more(int *n);")
    assert failed.status == 1
    assert failed.err.startswith("error: ")
    assert "tiny.h:2: more lacks a role" in failed.err
    assert generate("--check").status == 0


def test_a_bare_name_that_moves_is_reported_with_a_pin_that_mends_it(generate):
    generate()
    moved = f"{HEADER}int tally_v2(int *count, int flags);\n#define tally tally_v2\n"
    report = generate("--check", header=moved).out
    assert "1 line(s) would break a caller\n  - function tally() " in report
    pin = report.partition("add under [variants]: ")[2].splitlines()[0]
    assert pin == 'tally = "tally_v1"'
    mended = generate(header=moved, spec=f"{SPEC}[variants]\n{pin}")
    assert (mended.status, "break" in mended.out) == (0, False)


def test_a_renamed_parameter_is_reported_with_the_option_that_mends_it(generate):
    generate()
    renamed = HEADER.replace("count", "total")
    assert 'give count `aka = ["total"]`' in generate("--check", header=renamed).err
    spec = SPEC.replace('"out"', '{ role = "out", aka = ["total"] }')
    mended = generate(header=renamed, spec=spec)
    assert (mended.status, mended.err, "break" in mended.out) == (0, "", False)


def test_what_the_headers_lack_is_counted_then_listed(generate):
    assert "names 1 thing(s) that these headers lack" in generate(header="void f(void);").err
    assert "no usable function 'tally'" in generate("--verbose", header="void f(void);").err


def test_include_needs_no_network_and_tells_the_release(generate, monkeypatch, tmp_path):
    folders = include_dirs("11.8", ["cuda.h"])
    monkeypatch.setenv("CUWELD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    result = generate(*(f"--include={folder}" for folder in folders), spec=RUNTIME_SPEC)
    assert "tinycudart11: written, from release 11.8" in result.out
    assert not (tmp_path / "cache").exists()
    written = Path("generated/tinycudart11/_library.py").read_text()
    assert "libcudart.so.11.0" in written
    assert str(folders[0]) not in written


def test_a_spec_of_cudas_headers_takes_the_newest_release(generate):
    assert "tinycudart13: written" in generate(spec=RUNTIME_SPEC).out


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 2, "COMMAND"),
        (["generate", "--check", "--build"], 2, "not allowed with"),
        (["generate", "nothing.toml"], 1, "nothing.toml"),
        (["generate", "tiny.toml", "tiny.toml"], 1, "also named 'tiny'"),
        (["generate", "--cuda", "thirteen"], 1, "'thirteen' is not a release"),
        (["generate", "--include", "nowhere"], 1, "nowhere is not a folder"),
        (["generate", "--include", "."], 1, "none of the built-in specs' headers is in ."),
        (["generate", "tiny.toml", "--out", "tiny.h"], 1, "cannot write to tiny.h"),
        (["diff", "13.5"], 2, "NEW"),
        (["diff", "nowhere", "13.5"], 1, "nowhere is not a folder"),
    ],
)
def test_bad_input_gets_its_cause_and_status(generate, command, arguments, status, words):
    generate("--check")
    result = command(*arguments)
    assert (result.status, result.out) == (status, "")
    assert words in result.err
    assert sorted(os.listdir()) == ["tiny.h", "tiny.toml"]
