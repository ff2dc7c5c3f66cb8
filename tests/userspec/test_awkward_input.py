"""Small headers and specs of the kinds with which tests/fuzz has found faults."""

import itertools

import pytest

from tests.userspec.projects import EVERYTHING, only_on_linux, touch_everything


def test_the_call_that_libffi_gets_wrong_is_skipped(project):
    header = """
    typedef struct { long a; double b; } mixed;
    double last(double x, int, int, int, int, int, mixed m);
    double earlier(double x, int, int, int, int, mixed m);
    """
    project.write(header).generate()
    assert project.notes == "last is skipped: mixed stands where libffi passes it wrongly"


@only_on_linux("these names are the compiler's own on Windows")
def test_names_that_cffi_has_its_own_use_for_are_bound(project):
    header = """
    enum entry { FILE, FILE_, bool, size_t };
    typedef struct { int __stdcall, __cdecl; } WINAPI;
    int sum(WINAPI w, enum entry e);
    """
    source = "int sum(WINAPI w, enum entry e) { return w.__stdcall + w.__cdecl + e; }"
    module = project.write(header, source=source).module()
    touch_everything(module)
    assert (module.FILE, module.FILE_, module.size_t) == (0, 1, 3)
    assert module.sum(module.WINAPI(__stdcall=10, __cdecl=20), module.size_t) == 33
    assert module.raw.sum([10, 20], 1) == 31


def test_a_headers_own_typedef_of_a_standard_name_has_its_own_size(project):
    header = """
    typedef int ssize_t;
    typedef unsigned short wchar_t;
    struct span { ssize_t start; wchar_t letter; };
    ssize_t failure(void);
    """
    module = project.write(header, source="ssize_t failure(void) { return -1; }").module()
    assert (module.ffi.sizeof("struct span"), module.ffi.offsetof("struct span", "letter")) == (
        8,
        4,
    )
    assert module.raw.failure() == module.failure() == -1


@pytest.mark.parametrize("pragma", ["pack(push, 1);", "pack(1) junk", "pack(push, 1"])
def test_a_struct_after_a_pack_that_is_not_well_formed_is_skipped(project, pragma):
    project.write(f"int f(void);\n#pragma {pragma}\nstruct wire {{ char a; int b; }};").generate()
    assert "wire is skipped: it follows `#pragma pack(" in project.notes


def test_a_role_that_claims_a_parameter_and_then_fails_is_refused(project):
    header = "void name(char *text, int size);\nvoid f(char *text, float size);"
    spec = """[functions]
    name = { text = { role = "text_out", length = "size", capacity = "UNKNOWN" } }
    f = { text = { role = "text_out", length = "size", capacity = 8 } }
    """
    first, second = sorted(project.write(header, EVERYTHING + spec).errors())
    assert "UNKNOWN" in first[1]
    assert "integer" in second[1]


def test_a_function_type_may_take_an_undefined_struct_by_value(project):
    header = """
    struct hidden;
    typedef struct hidden maker(int);
    struct hooks { int (*take)(struct hidden); maker *make; int count; };
    """
    module = project.write(header + "int f(void);").module()
    touch_everything(module)
    assert module.ffi.offsetof("struct hooks", "count") == 16


def test_a_function_may_have_the_name_of_any_part_of_the_package(project, on_backend):
    names = [path.stem for path in project.write("int f(void);").generate().package.glob("_[!_]*")]
    assert "_plans" in names
    prototypes = [f"int {name}(void)" for name in dict.fromkeys(names)]
    source = "".join(f"{each} {{ return 7; }}" for each in prototypes)
    module = project.write(";".join([*prototypes, ""]), source=source).module()
    assert {getattr(module, f"{name}__")() for name in names} == {7}


def test_text_that_c_counts_from_stays_in_place_as_an_address(project, on_backend):
    header = (
        "typedef struct { const char *at, *end; } scan; void begin(scan *s); long left(scan s);"
    )
    source = """void begin(scan *s) { s->at = "hello world"; s->end = s->at + 5; }
    long left(scan s) { return s.end - s.at; }"""
    spec = '[functions]\nbegin.s = "out"\n[structs]\nscan = { at = "address", end = "address" }'
    module = project.write(header, EVERYTHING + spec, source).module()
    assert module.left(module.begin()) == 5


def test_a_name_that_is_declared_as_two_things_leaves_the_rest_bound(project):
    forms = ["enum { @ = 3 };", "typedef int (*@)(int);", "int @(int);", "extern int @;"]
    forms += ["struct @ { int a; };", "union @ { int a; };", "enum @ { @_member };"]
    pairs = enumerate(itertools.permutations(forms, 2))
    header = "".join(f"{one}\n{other}\n".replace("@", f"n{n}") for n, (one, other) in pairs)
    module = project.write(header + "#define LAST 7").module()
    touch_everything(module)
    assert module.LAST == 7
    assert "n0 is skipped: it is already an enum's member" in project.notes
