"""A mistake in a spec gets its line, its cause and the nearest cure."""

import codecs
import gzip

import pytest

HEADER = """
typedef enum { FINE, BROKEN } status;
typedef struct { int count; unsigned few : 3; int *items; } list;
status tally(int *count);
status fill(void *data, long size, float ratio);
status peek(const void *data, long size);
status name(char *text, const char *key);
void name_size(const char *key, long *size);
void *find(void);
__int128 precise(void);
#define SHOUT(text) name(text, "")
"""


def test_one_run_shows_every_mistake_with_its_line(project):
    spec = """keep_gill = []
    [select]
    functions = ["taly"]
    [functions]
    tally = { count = "ou" }
    peek = { data = { role = "host_in", size = "size", nulable = true } }
    fil = {}
    name_size = { size = "out", kee = { nullable = true } }
    name = { text = 3 }
    [functions.fill]
    data = { role = "host_out", size = "ratio" }
    size = "out"
    [variants]
    tally = "tally_v2"
    [structs]
    list = { item = "address" }
    """
    expected = [
        (5, "no key 'keep_gill'; did you mean 'keep_gil'?"),
        (7, "'taly' matches none of the headers' functions; did you mean 'tally'?"),
        (9, "no role 'ou'; did you mean 'out'?"),
        (10, "no key 'nulable'; did you mean 'nullable'?"),
        (11, "no usable function 'fil'; did you mean 'fill'?"),
        (12, "no parameter 'kee'; did you mean 'key'?"),
        (13, "'text' must be a role's name"),
        (15, "'ratio' is float, not an integer"),
        (16, "the role 'out' is for a pointer, not long"),
        (18, "no variant 'tally_v2'"),
        (20, "no field 'item'; did you mean 'items'?"),
    ]
    errors = project.write(HEADER, spec).errors()
    assert [line for line, _ in errors] == [line for line, _ in expected]
    for (_, message), (_, words) in zip(errors, expected, strict=True):
        assert words in message


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("[functions]\ntally = {}", 'fill in:\n    tally = { count = "?" }'),
        ("[functions]\nfind = {}", 'fill in:\n    find = { return = "?" }'),
        ('[functions]\nfind = { return = "adress" }', "did you mean 'address'?"),
        ('[functions]\nfind = { return = "string" }', "for char data, not void *"),
        ("[functions]\nprecise = {}", "__int128 has no Python form"),
        ("[functions]\nSHOUT = {}", "it is a macro that takes arguments"),
        ('[functions]\npeek = { data = { role = "host_out", size = 1 } }', "memory that C writes"),
        ('[functions]\nname = { text = { role = "text_out", ask = ["find"] } }', "one integer"),
        (
            '[functions]\nname_size.size = "out"\n'
            'name.text = { role = "text_out", ask = ["name_size"] }',
            "'ask' must give name_size what it takes: key",
        ),
        ('[structs]\nlist.items = { role = "array_in", length = "few" }', "is a bit-field"),
        ("[structs]\nlist.count = { default = 0x100000000 }", "int cannot hold 4294967296"),
        ('[functions]\ntally = { count = "OUT" }', "did you mean 'out'?"),
        (
            '[functions]\npeek = { data = { role = "host_in", size = "size" }, size = "null" }',
            "size: another role needs its value",
        ),
        ('[structs]\nlist.items = { role = "kernel_args", kernel = [] }', "there is no field"),
        ("[types]\nstatus = { nullable = true }", "is for handles"),
        ('status = { type = "status", success = -2147483649 }', "status cannot hold -2147483649"),
        ('status = { type = "status", success = "FINES" }', "did you mean 'FINE'?"),
        ('since = { header = "api.h", pattern = "(" }', "the pattern cannot be used"),
        ('defines = ["A B"]', '"NAME=value"'),
        ('wheels = ["--index-url=x==1"]', '"package==version"'),
        ("cuda = 12.6", 'in quotes, such as "12.6"'),
        ('[functions]\ntally = { count = "out"', "not valid TOML"),
        ("[functions]\ntally = {}\ntally = {}", "not valid TOML"),
        (f"keep_gil = {'9' * 5000}", "not valid TOML"),
        (f"keep_gil = {'[' * 5000}", "nested deeper than the limit of 32"),
        (f"{'a.' * 200_000}a = 1", "nested deeper than the limit of 32"),
        ('docs = "' + '\\"' * 200_000, "not valid TOML"),
    ],
    ids=lambda text: text[:50],
)
def test_a_mistake_is_explained_at_its_line(project, spec, words):
    ((line, message),) = project.write(HEADER, spec).errors()
    assert words in message
    assert line == 5 + spec.count("\n")


def test_a_missing_header_is_blamed_on_the_spec_beside_its_other_mistakes(project):
    errors = project.write("", "doc = 1", headers="nothing.h").errors()
    assert [(line, message[:26]) for line, message in errors] == [
        (5, "[library] has no key 'doc'"),
        (3, "the header nothing.h is no"),
    ]


def test_lines_are_counted_past_text_that_looks_like_keys(project):
    spec = 'docs = """\n[functions]\ntally = 1\n"""\n[functions]\n# tally =\ntally = {}'
    assert [line for line, _ in project.write(HEADER, spec).errors()] == [11]


def test_a_mistake_in_a_part_names_that_file(project, command):
    project.write(HEADER, "")
    project.spec.write_text('parts = ["*.toml"]\n' + project.spec.read_text())
    (project.folder / "more.toml").write_text("\n[functions]\ntaly = {}")
    result = command("generate", "api.toml")
    assert (result.status, result.out) == (1, "")
    assert result.err.startswith("error: more.toml:3: the headers have no usable function 'taly'")


def test_a_spec_past_the_limits_is_refused(project):
    assert "larger than the limit of 2 MiB" in project.write("", "#" * (2 << 20)).errors()[0][1]
    for entry in ("{}", "3"):
        spec = "[functions]\n" + "".join(f"f{n} = {entry}\n" for n in range(5000))
        errors = project.write(HEADER, spec).errors()
        assert (len(errors), errors[-1][1]) == (201, "stopped at the limit of 200 errors")


SAVED_AS = {
    "bom": lambda data: codecs.BOM_UTF8 + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
}


def test_how_and_where_files_are_saved_does_not_change_the_package(project, command):
    project.write(HEADER + "/* é */", '# é\n[functions]\ntally = { count = "out" }\n').generate()
    for name, save in SAVED_AS.items():
        folder = project.folder / f"mes données {name}"
        folder.mkdir()
        (folder / "api.toml").write_bytes(save(project.spec.read_bytes()))
        (folder / "api.h").write_bytes(save((HEADER + "/* é */").encode("latin-1")))
        assert command("generate", folder / "api.toml", "--out", "out", "--check").status == 0


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda text: text.encode("utf-16"), "is not UTF-8"),
        (lambda text: text.encode("utf-16-le"), "is not UTF-8"),
        (lambda text: text.replace("é", "e").encode("utf-16-le"), "NUL byte"),
        (lambda text: text.encode("utf-32"), "is not UTF-8"),
        (lambda text: text.encode("latin-1"), "0xe9 is not UTF-8"),
        (lambda text: gzip.compress(text.encode()), "is not UTF-8"),
    ],
)
def test_a_spec_that_is_not_utf_8_is_refused_with_the_cure(project, save, cause):
    project.write("", "# é").spec.write_bytes(save(project.spec.read_text("utf-8")))
    ((_, message),) = project.errors()
    assert cause in message
    assert message.endswith("save the spec as UTF-8")
