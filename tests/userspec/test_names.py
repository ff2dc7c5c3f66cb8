"""Whatever a header or a spec says stays a name or text in the generated code."""

import json
import re

import pytest

from tests.support import IS_WINDOWS
from tests.userspec.projects import EVERYTHING, Project, import_anew, touch_everything

STATUS = 'status = { type = "status", success = 0 }\n'
RENAMED = "lambda None raw ffi address available per_thread Error str list _x_"
PRIVATE = "_abi _types _call"  # and `_abi_` would be special too
KEPT = "max print len type self _exit __hidden support"
HEADER = """
typedef enum { GOOD, BAD } status;
int class(int from, int from_, int _call, int c_from, int lambda);
int class_(void);
status fail(void);
enum words { name, value, mro, _y_, __z__, True, real, bit_length };
enum words next_word(enum words word);
struct fields { int from, from_, self, from_bytes, _block, _size_, __init__, bytes, _pad0; };
struct stat { int size; };
int stat(struct stat *out);
struct GOOD { int a; };
struct pass;
struct pass *open_pass(void);
typedef int bool;
struct flags { bool a; char b; };
#define global 7
#define __all__ 8
int fill(char *data, int max, int least);
"""
SOURCE = """
int class(int a, int b, int c, int d, int e) { return a + 10 * (b + 10 * (c + 10 * (d + 10 * e))); }
int class_(void) { return -1; }
status fail(void) { return BAD; }
enum words next_word(enum words word) { return word + 1; }
int stat(struct stat *out) { out->size = 5; return 0; }
struct pass *open_pass(void) { return (struct pass *)16; }
int fill(char *data, int max, int least) { return max; }
"""
ROLES = """
[functions]
stat = { out = "out" }
fill = { data = { role = "host_out", size = "max(max, least)" } }
"""


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    names = f"{RENAMED} {PRIVATE} {KEPT}".split()
    header = HEADER + "".join(
        f'int {name}(void) asm("number{n}");\n' for n, name in enumerate(names)
    )
    source = SOURCE + "".join(
        f"int {name}(void) {{ return {n}; }}\n" for n, name in enumerate(names)
    )
    project = Project(tmp_path_factory.mktemp("names"))
    return project.write(header, STATUS + EVERYTHING + ROLES, source).generate()


@pytest.fixture
def module(awkward, on_backend):
    return import_anew(awkward.package)


def test_a_function_whose_name_has_another_use_gets_an_underscore(awkward, module):
    names = [f"{name}_" for name in RENAMED.split()]
    names += [f"{name}__" for name in PRIVATE.split()] + KEPT.split()
    assert [getattr(module, name)() for name in names] == list(range(len(names)))
    assert [getattr(module.raw, name)() for name in names] == list(range(len(names)))
    assert "raw is bound as raw_" in awkward.notes
    assert module.available("raw_") and module.address("ffi_")
    with pytest.raises(module.Error, match="BAD"):
        module.fail()


def test_a_name_that_is_free_is_never_given_to_another(module):
    assert (module.class_(), module.class__(1, 2, 3, 4, 5)) == (-1, 54321)
    assert module.class__(from__=1, from_=2, call=3, c_from=4, lambda_=5) == 54321
    assert bytes(module.fields(from__=1, from_=2))[:8] == b"\1\0\0\0\2\0\0\0"


def test_members_may_have_the_names_of_an_enums_own_attributes(module):
    names = ["name", "value", "mro_", "_y__", "__z___", "True_", "real", "bit_length"]
    assert [(member.name, member.value) for member in module.words] == list(
        zip(names, range(8), strict=True)
    )
    assert module.next_word(module.name) is module.value
    assert module.__z___ == 4


def test_fields_may_have_the_names_of_a_structs_own_attributes(module):
    names = ["self", "from_bytes_", "_block_", "_size__", "__init___", "bytes", "_pad0"]
    names[2] += "_"  # `_block_` would be special too
    made = module.fields(**dict.fromkeys(names, -1))
    assert bytes(made) == bytes(8) + b"\xff" * 28
    assert module.fields.from_bytes(bytes(made)) == made


def test_a_tag_gives_way_to_any_other_name(module):
    assert module.stat() == (0, module.struct_stat(size=5))
    assert (module.GOOD, module.struct_GOOD(a=1).a) == (0, 1)
    assert module.open_pass() == module.pass_(16)


def test_the_headers_meaning_of_a_name_beats_pythons_and_cffis(module):
    assert (module.global_, module.__all___) == (7, 8)
    assert module.ffi.sizeof("struct flags") == len(bytes(module.flags())) == 8
    assert module.fill(bytearray(3), max=2, least=3) == 2
    with pytest.raises(ValueError, match="'data'"):
        module.fill(bytearray(3), max=2, least=4)


def test_every_file_is_valid_and_every_name_exists(awkward, module):
    for path in awkward.package.rglob("*.py*"):
        if path.suffix != ".pyc":
            compile(path.read_bytes(), path, "exec")
    assert touch_everything(module) > 40


def test_a_function_can_have_the_name_of_anything_in_its_wrapper(project, on_backend):
    names = ["_lib", "_check", "_scope", "_status", "_result", "_HOST_DENSE", "Plan", "PLANS"]
    header = "".join(f"int {name}(const char *data, int size);" for name in names)
    source = "".join(f"int {name}(const char *d, int n) {{ return d[n - 1]; }}" for name in names)
    roles = "".join(
        f'{name} = {{ data = {{ role = "host_in", size = "size" }} }}\n' for name in names
    )
    module = project.write(header, f"[functions]\n{roles}", source).module()
    assert [getattr(module, name)(b"ab") for name in names] == [ord("b")] * len(names)


def test_two_things_of_one_name_are_refused_until_one_is_excluded(project):
    header = "int twice(int);\nenum { twice_v9 };\nint once(int);\n"
    spec = EVERYTHING + '[variants]\ntwice_v9 = "twice"\n'
    assert [message for _, message in project.write(header, spec).errors()] == [
        "two things would be named twice_v9; put one under [exclude]"
    ]
    assert project.write(header, spec + '[exclude]\ntwice_v9 = "clashes"').errors() == []


TEXT = 'a"\'\'\'""" \\ \\x \n\r */ /* ??/ {{ x }} %s é \u2028 😀 \\'


def test_text_from_a_spec_or_a_header_stays_text(project, on_backend):
    quoted = json.dumps(TEXT, ensure_ascii=False)
    octal = "".join(f"\\{byte:03o}" for byte in TEXT.encode())
    header = f'#define TEXT "{octal}"\ntypedef struct thing *thing;\nint poke(void *p, thing t);\n'
    spec = f"docs = {quoted}\n{EVERYTHING}[types]\nthing = {{ kind = {quoted} }}\n"
    spec += f'[functions]\npoke = {{ p = {{ role = "unsafe", reason = {quoted} }} }}'
    project.write(header, spec, "int poke(void *p, thing t) { return 3; }")
    odd = "'''" if IS_WINDOWS else "*\n'''\"\"\"\\"  # what a file's name may hold
    project.spec = project.spec.rename(project.folder / f"coding=utf-16 {odd}.toml")
    module = project.module()
    assert (module.TEXT, module.poke(1, module.thing(1))) == (TEXT, 3)
    assert re.sub(r"\s", "", module.poke.__doc__).count(re.sub(r"\s", "", TEXT)) == 2
    assert len((project.package / "api.txt").read_text("utf-8").splitlines()) == 4


@pytest.mark.parametrize(
    "name", ["../up", "/tmp/absolute", "a/b", "a.b", "", ".", "class", "{major}x", "é", "x" * 300]
)
def test_a_modules_name_is_one_importable_word(project, name):
    project.write("")
    project.spec.write_text(project.spec.read_text().replace('"api"', f'"{name}"'), "utf-8")
    ((line, message),) = project.errors()
    assert line == 2 and re.search("must be a letter|is a keyword", message)
    assert sorted(path.name for path in project.folder.iterdir()) == ["api.h", "api.toml"]


def test_a_name_that_python_has_too_is_pointed_out(project, command):
    project.write("")
    project.spec.write_text(project.spec.read_text().replace('"api"', '"zlib"'))
    assert "api.toml:2: Python has a module 'zlib' too" in command("generate", "api.toml").err


@pytest.mark.parametrize("name", ["raw", "class", "a b"])
def test_an_exceptions_name_must_be_free(project, name):
    spec = f'status = {{ type = "int", success = 0, error = "{name}" }}'
    ((line, message),) = project.write("", spec).errors()
    assert line == 5 and repr(name) in message
