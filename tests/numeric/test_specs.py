"""What the generator makes of these keys, and of slips in them."""

import sys

import pytest

from tests.numeric.algebra import HERE, SPEC
from tests.support import IS_WINDOWS
from tests.userspec.conftest import on_backend, project  # noqa: F401
from tests.userspec.projects import EVERYTHING, import_anew


@pytest.fixture
def errors(project):  # noqa: F811
    """`errors(old, new)` are those of the page's spec or its hidden header, with that change."""

    def errors(old, new):
        texts = {"api.toml": SPEC, **{path.name: path.read_text() for path in HERE.glob("*.h")}}
        (changed,) = (name for name in ("api.toml", "hidden.h") if old in texts[name])
        texts[changed] = texts[changed].replace(old, new, 1)
        for name, text in texts.items():
            (project.folder / name).write_text(text)
        return [message for _, message in project.errors()]

    return errors


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("halve(int n,", "halve(long n,", "halve is not what the headers declare for C++"),
        ("unsigned short bits", "unsigned char bits[2]", "half is not what the headers declare"),
        ("status halve", "status made_up(void); status halve", "made_up is not what the headers"),
        ('["hidden.h"]', '["missing.h"]', "missing.h does not exist"),
        ('"CONFIG_DEFAULTS"', '"CONFIG_DEFAULT"', "did you mean 'CONFIG_DEFAULTS'?"),
        ("pair = { dtype", 'pair = { initializer = "CONFIG_DEFAULTS", dtype', "a field for each"),
        ('{ name = "text" }', '{ name = "text", depth = { at_most = 1 } }', "would lose the value"),
        ('set_stream = "use_stream"', 'set_stream = "use_steam"', "did you mean 'use_stream'?"),
        ('device_of = "team_device"', 'device_of = "nothing"', "'device_of' needs 'nothing'"),
        ('group_end = "end_group"', "", "'group_start' and 'group_end' go together"),
        ("[types]\n", "[types]\nway = { placed = true }\n", "'placed' is for handles"),
        ("job = { letter", "job = { anywhere = true, letter", "'anywhere' is for a handle"),
        ('sum = "out"', 'sum = { role = "out", on_host = true }', "'on_host' is for an \"out\""),
        ('sum = "out"', 'sum = { role = "out", late = true }', "'late' is for"),
        ('sum = "out"', 'sum = { role = "in", held_by = "m" }', "'held_by' is for memory"),
        ('held_by = "e"', 'slot = "e"', "'slot' needs 'held_by'"),
        ('held_by = "e"', 'held_by = "f"', "there is no parameter 'f'"),
        ('items = "n * n", when', "when", "'when' needs"),
        ("job != 'N'", "job", "'job' is no condition"),
        ("facts_of(x, 0)[0]", "facts_of(x, 0)[2]", "to return one integer"),
        ("facts_of(x, 0)[0]", "facts_of(x, 0)", "to return one integer"),
        ("facts_of(x, 0)[0]", "facts_of(x, ", "'bytes_in(x)' is no expression"),
        ('"bytes_in(x)"', '"bytes_in"', "must be a name and its parameters"),
        ("bytes_in(v)", "bytes_in(v, 1)", "needs 'bytes_in' to be bound"),
        ('WEIGHTS = { dtype = "float32",', "WEIGHTS = {", "must be a table with a 'dtype'"),
        ("WEIGHTS = { dtype", "WEIGHTS = { keep = 1, dtype", "'WEIGHTS' has no key 'keep'"),
        (', dtypes = "kind" }', " }", "so 'dtypes' must name its enum"),
        ('"float64 if k', '"float65 if k', "did you mean 'float64'?"),
        ("strict_enums = true", 'shares = { "a b" = ["way"] }', "from modules' names"),
        ("strict_enums = true", 'shares = { a = ["ways"] }', "did you mean 'way'?"),
    ],
)
def test_a_slip_is_named(errors, old, new, words):
    assert any(words in message for message in errors(old, new))


def test_a_function_with_the_linkage_of_c_plus_plus_cannot_be_declared(project):  # noqa: F811
    (project.folder / "own.h").write_text("int f(int n);")
    project.write("#ifdef __cplusplus\nint f(int n);\n#endif\n", 'hidden = ["own.h"]\n')
    ((line, message),) = project.errors()
    assert line == 1 and "f is not what the headers declare for C++" in message


def test_without_a_compiler_for_c_plus_plus_that_is_said(errors, tmp_path, monkeypatch):
    script = tmp_path / "only-c"
    script.write_text('#!/bin/sh\ncase "$*" in *"-x c++"*) exit 1;; esac\nexec cc "$@"\n')
    script.chmod(0o755)
    if IS_WINDOWS:
        script = tmp_path / "only-c.bat"
        script.write_text('@for %%a in (%*) do @if "%%a" == "c++" exit 1\n@cc %*\n')
    monkeypatch.setenv("CC", str(script))
    (message,) = errors("[select]", "[select]")
    assert "'hidden' needs a C++ compiler" in message


def test_expressions_that_multiply_are_refused(project):  # noqa: F811
    lines = [f'"f{n + 1}(x)" = "f{n}(x) + f{n}(x) + f{n}(f{n}(x))"' for n in range(40)]
    spec = "\n".join(["[expressions]", '"f0(x)" = "x * x"', *lines])
    assert "is no expression of up to" in project.write("void f(void);", spec).errors()[0][1]


def test_rules_add_up_and_fill_in_the_parameters_name(project, on_backend):  # noqa: F811
    rules = """
        [rules]
        read = { types = ["const ... *"], role = "host_in" }
        written = { types = ["int *"], role = "host_out" }
        shape = { parameters = ["A", "B"], axes = [["n", "ld{lower}"]] }
    """
    header = "void f(int n, const int *A, int lda, int *B, int ldb);"
    api = project.write(header, EVERYTHING + rules, f"{header[:-1]} {{}}").module()
    a, b = (memoryview(bytearray(4 * count)).cast("i") for count in (3, 4))
    api.f(2, a.toreadonly(), 2, b, 3)
    with pytest.raises(ValueError, match="'B': holds 16 bytes, and the call needs 20"):
        api.f(2, a, 2, b, 4)


def test_shared_classes_are_those_of_their_home(project, on_backend, monkeypatch):  # noqa: F811
    header = "typedef enum { A, B } e; typedef struct { int x; } s; typedef struct h_st *h;"
    home = import_anew(project.write(header).generate().package.rename(project.folder / "home"))
    monkeypatch.setitem(sys.modules, "its_home", home)
    newer = header.replace("B }", "B, C }") + "e next(e a, s b, h c);"
    spec = f'shares = {{ "its_home" = ["?"] }}\n{EVERYTHING}'
    source = "e next(e a, s b, h c) { return a + b.x; }"
    api = import_anew(project.write(newer, spec, source).generate().package)
    assert (api.e, api.s, api.h, api.A) == (home.e, home.s, home.h, home.A)
    assert api.next(home.A, home.s(x=1), home.h(8)) is home.B
    assert api.C == 2 and {"e", "s", "h", "C"} <= set(dir(api))
    assert "from its_home._types import e as e" in (project.package / "_types.pyi").read_text()


def test_two_aligned_doubles_go_by_value_only_in_registers(project, on_backend):  # noqa: F811
    header = """
        typedef struct __attribute__((aligned(16))) { double x, y; } z;
        z mix(int n, float f, z a, z b);
        double spill(z a, z b, z c, double d, double e, z f);
    """
    source = "z mix(int n, float f, z a, z b) { return (z){n * a.x + b.y, f * a.y + b.x}; }"
    spec = EVERYTHING + '[types]\nz = { dtype = "complex128" }'
    api = project.write(header, spec, source).module()
    assert api.mix(10, 100, 1 + 2j, api.z(x=3, y=4)) == api.z(x=14, y=203)
    assert "spill is skipped: z is specially aligned" in project.notes
