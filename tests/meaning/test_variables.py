"""Exported variables are read and written in the library's own memory."""

import copy
import ctypes
import doctest
import gc
import re
import sys
from pathlib import Path
from unittest import mock

import pytest

from tests.format1.demo import documented
from tests.support import IS_WINDOWS, compile_library, fresh_cuweld
from tests.userspec.projects import EVERYTHING, Project, import_anew, only_on_linux

HEADER = """
#include <stddef.h>
typedef struct store_st *store;
typedef enum { LOW, HIGH } level;
typedef struct { int x, y; } point;
typedef struct {
    const char *name; char *note;
    point origin;
    const point *points; int count;
    unsigned flag : 1;
    union { long number; const char *text; } either;
} config;

extern int counter, raw, labelled __asm__("counter"), renamed_v2, absent;
extern volatile unsigned char small;
extern double ratio;
extern _Bool ready;
extern level current_level;
extern store default_store;
extern const int answer;
extern const char *greeting, *const fixed_greeting, *const words[];
extern const char version[], blob[];
extern char buffer[8], title[8], *zones[2];
extern int grid[2][3], open_ended[], cut[], completed[];
extern int completed[2];
extern const int primes[3];
extern config settings;
extern const config defaults;
extern const point corners[2];
extern void *cookie, *opaque, *room;
extern point *cursor;
extern int *last_number;
extern int (*hook)(int);
typedef struct { size_t size; const void *data; } slice;
extern slice motto;
#define renamed renamed_v2

void bump(void), move(point *p), move_all(point *all, int count), touch(config *c);
void wipe(void *data, size_t size);
int is_defaults(const config *c), note_is_own(void), by_value(point p);
const char *report(void);
int call_hook(void);
"""
UNTRUE = "extern int really_const, really_local; extern long really_small;"
SOURCE = """
#include <stdio.h>
#include <string.h>
int counter = 1, raw = 2, renamed_v2 = 3;
volatile unsigned char small;
double ratio = 0.5;
_Bool ready;
level current_level = HIGH;
store default_store = (store)16;
const int answer = 42;
const char *greeting = "hello", *const fixed_greeting = "fixed", *const words[] = {"a", "b", 0};
const char version[] = "1.2", blob[] = {1, 0, 2};
char buffer[8] = "abc", title[8] = "abc", own_note[] = "note", *zones[2] = {"east"};
int grid[2][3], open_ended[] = {1, 2, 3, 4, 5}, cut[] = {1, 2, 3}, completed[2];
const int primes[3] = {2, 3, 5};
const point corners[2] = {{1, 2}, {3, 4}};
config settings = {"first", own_note, {1, 2}, corners, 2, 0, {7}};
const config defaults = {"default", 0, {8, 9}};
void *cookie = (void *)64, *opaque = (void *)32, *room;
point *cursor = &settings.origin;
int *last_number = &counter;
slice motto = {3, "waste"};
int (*hook)(int);
int call_hook(void) { return hook ? hook(20) : -1; }
const int really_const = 5;
__thread int really_local;
char really_small;

void bump(void) {
    counter++, settings.origin.x++, grid[1][2]++, own_note[0]++;
    greeting = "bumped";
}
void move(point *p) { p->x += 100; }
void move_all(point *all, int count) { move(all); }
void touch(config *c) { c->origin.y++; }
void wipe(void *data, size_t size) { memset(data, 0, size); }
int is_defaults(const config *c) { return c == &defaults; }
int note_is_own(void) { return settings.note == own_note; }
int by_value(point p) { return p.y; }
const char *report(void) {
    static char text[200];
    sprintf(text, "%d %d %g %d %d %ld %s %s %d %s %d %d",
            counter, small, ratio, ready, current_level,
            (long)default_store, greeting, title, grid[0][1], settings.name, settings.flag,
            settings.points[settings.count - 1].x);
    return text;
}
"""
SPEC = """
[select]
functions = ["*"]
variables = ["*"]

[variables]
blob = "bytes"
title = "text"
zones = "text"
cut = { length = 2 }
opaque = { role = "handle", as = "store" }
room = { role = "host_out", size = 4 }
cursor = "in"
last_number = "in"
hook = "callback"

[types]
slice = { pointer = "data", size = "size" }

[structs.config]
note = "text"
points = { role = "array_in", length = "count" }

[functions]
move.p = "inout"
move_all.all = { role = "array_inout", length = "count" }
touch.c = "inout"
wipe.data = { role = "host_out", size = "size" }
is_defaults.c = "in"
"""
if IS_WINDOWS:  # a DLL does not record its variables' sizes
    LENGTHS = "words = { length = 3 }\nopen_ended = { length = 5 }\ncut ="
    SPEC = SPEC.replace("cut =", LENGTHS).replace('"bytes"', '{ role = "bytes", length = 3 }')


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("variables")).write(HEADER + UNTRUE, SPEC).generate()


@pytest.fixture(scope="module")
def runtime(backend):
    with fresh_cuweld(backend) as cuweld:
        yield cuweld


@pytest.fixture
def api(generated, runtime, tmp_path, monkeypatch):
    """On a copy of the library, whose variables are as they started."""
    library = compile_library(HEADER + SOURCE, release=None, flags=["-w"])
    (tmp_path / "libapi.so").write_bytes(library.read_bytes())
    monkeypatch.setenv("CUWELD_API_LIBRARY", str(tmp_path / "libapi.so"))
    return import_anew(generated.package)


def test_each_kind_reads_as_its_python_value(api):
    assert (api.counter, api.ratio, api.answer, api.raw_) == (1, 0.5, 42, 2)
    assert api.ready is False and api.current_level is api.HIGH
    assert [repr(api.default_store), repr(api.opaque)] == ["store(0x10)", "store(0x20)"]
    assert (api.greeting, api.fixed_greeting, api.words) == ("hello", "fixed", ["a", "b", None])
    assert (api.version, api.blob, api.title) == ("1.2", b"\1\0\2", "abc")
    assert (api.buffer, api.zones) == (b"abc\0\0\0\0\0", ["east", None])
    assert (api.open_ended, api.cut, api.completed) == ([1, 2, 3, 4, 5], [1, 2], [0, 0])
    assert (api.settings.name, api.settings.points[1].y, api.corners[1].x) == ("first", 4, 3)
    assert (api.cookie, api.cursor, api.last_number) == (64, api.point(x=1, y=2), 1)
    assert (api.labelled, api.renamed, api.renamed_v2) == (1, 3, 3)


def test_a_pointer_and_a_size_are_bytes(api):
    assert api.motto == b"was"
    api.motto = b"not"
    assert api.motto == b"not"


def test_a_hook_takes_a_callable(api):
    assert api.hook is None
    api.hook = lambda number: number + 1
    gc.collect()
    assert (api.call_hook(), api.hook(1)) == (21, 2)
    api.hook = None
    assert api.call_hook() == -1


def test_a_string_in_a_union_is_not_followed(api):
    assert api.settings.either.text == 7


def test_reads_are_live_and_so_are_views(api):
    settings, row = api.settings, api.grid[1]
    assert (api.counter, api.greeting, settings.note) == (1, "hello", "note")
    api.bump()
    assert (api.counter, api.per_thread.counter, api.greeting) == (2, 2, "bumped")
    assert (settings.origin.x, settings.note, row[2], api.last_number) == (2, "oote", 1, 2)


def test_c_sees_every_kind_of_write(api):
    api.counter, api.small, api.ratio, api.ready = -5, 255, 0.25, True
    api.current_level, api.default_store = api.LOW, api.store(48)
    api.greeting, api.title = "".join(["made", "-now"]), "short"
    api.grid[0][1] = 9
    api.settings = api.config(name="second", points=[api.point(x=77)])
    api.settings.flag = 1
    gc.collect()
    assert api.report() == "-5 255 0.25 1 0 48 made-now short 9 second 1 77"
    api.per_thread.counter, api.grid, api.default_store = 6, [[1, 2]], None
    assert (api.counter, api.grid, api.default_store) == (6, [[1, 2, 0], [0, 0, 0]], 0)
    assert ctypes.c_int.from_address(api.address("counter")).value == 6


def test_what_is_assigned_to_a_pointer_is_kept_until_it_is_replaced(api):
    api.room = data = bytearray(4)
    with pytest.raises(BufferError):
        data.clear()
    api.room = None
    data.clear()
    api.cursor = point = api.point(x=5)
    assert api.cursor is point


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("small", 256, OverflowError),
        ("counter", "1", TypeError),
        ("greeting", "a\0b", ValueError),
        ("title", "far too long", ValueError),
        ("open_ended", range(6), ValueError),
        ("open_ended", [9, "x"], TypeError),
        ("room", bytearray(3), ValueError),
        ("settings", 0, TypeError),
        ("answer", 1, AttributeError),
        ("fixed_greeting", "", AttributeError),
        ("primes", [], AttributeError),
        ("defaults", {}, AttributeError),
        ("really_const", 1, AttributeError),
    ],
)
def test_a_refused_value_names_the_variable_and_changes_nothing(api, name, value, error):
    before = repr(getattr(api, name))
    with pytest.raises(error, match=rf"{api.__name__}\.{name}\b"):
        setattr(api, name, value)
    assert repr(getattr(api, name)) == before


@pytest.mark.parametrize(
    "change",
    [
        "api.primes[0] = 1",
        "api.words[0] = 'x'",
        "api.defaults.origin.x = 1",
        "api.defaults.flag = 1",
        "api.defaults.name = 'x'",
        "api.defaults.points = [api.point()]",
        "api.corners[1].x = 1",
        "api.move(api.corners[0])",
        "api.move_all(api.corners)",
        "api.wipe(api.corners[0])",
        "api.cursor.x = 1",
        "api.settings.points[0].x = 1",
    ],
)
def test_what_is_const_or_only_a_copy_refuses_every_change(api, change):
    with pytest.raises(TypeError, match="read-only"):
        exec(change)


def test_a_function_gets_the_variable_itself_and_leaves_its_pointers_alone(api):
    assert (api.is_defaults(api.defaults), api.by_value(api.corners[1])) == (1, 4)
    api.move(api.settings.origin)
    api.touch(api.settings)
    assert (api.settings.origin, api.note_is_own()) == (api.point(x=101, y=3), 1)


def test_a_copy_is_free_of_the_variable(api):
    saved, mine = copy.deepcopy(api.settings), copy.copy(api.defaults)
    mine.origin.x = 5
    api.settings = mine
    assert (api.settings.name, api.defaults.origin.x, saved.name) == ("default", 8, "first")
    api.settings = saved
    assert api.report().endswith("first 0 3")


def test_no_assignment_goes_unnoticed(api):
    for module in (api, api.per_thread):
        with pytest.raises(AttributeError, match="has no variable 'countr'"):
            module.countr = 1
    with pytest.raises(AttributeError, match="cannot be deleted"):
        del api.counter
    assert "counter" in dir(api) and "counter" not in api.__all__
    with mock.patch.object(api, "report", lambda: "patched"):
        assert api.report() == "patched"
    assert api.report().startswith("1 0")


def test_a_library_that_differs_from_its_header_is_an_error(api, runtime):
    assert (api.available("counter"), api.available("absent")) == (True, False)
    in_symbol_table = [
        ("really_small", r"takes 1 bytes in .*, and 8 in these bindings"),
        ("really_local", "is each thread's own"),
    ]
    for name, cause in [("absent", "has no symbol absent"), *in_symbol_table * (not IS_WINDOWS)]:
        with pytest.raises(runtime.Error, match=cause):
            getattr(api, name)
        with pytest.raises(runtime.Error, match=cause):
            setattr(api, name, 1)


def test_importing_opens_no_library(generated, runtime):
    api = import_anew(generated.package)
    with pytest.raises(runtime.LibraryNotFound):
        _ = api.counter


def test_the_stub_and_the_list_give_each_ones_type(generated):
    stub = set((generated.package / "__init__.pyi").read_text().splitlines())
    assert stub >= {
        "counter: int",
        "answer: _Final[int]",
        "greeting: str | None",
        "default_store: _t.store",
        "settings: _t.config",
        "primes: _Final[_abi.ArrayView[int]]",
        "cursor: _t.point | None",
    }
    assert "variable answer: read-only int = answer" in (generated.package / "api.txt").read_text()


@pytest.mark.parametrize(("flags", "used"), [([], 1), (["-Wl,-Bsymbolic"], 2)])
@only_on_linux("a DLL's variable is always its own")
def test_of_two_with_one_name_it_is_the_one_that_the_library_uses(project, flags, used):
    name = f"cuweld_test_twice_{used}"
    ctypes.CDLL(compile_library(f"int {name} = 1;", release=None), ctypes.RTLD_GLOBAL)
    source = f"int {name} = 2; int get(void) {{ return {name}; }}"
    library = compile_library(source, release=None, flags=flags)
    spec = '[select]\nfunctions = ["*"]\nvariables = ["*"]'
    api = project.write(f"extern int {name}; int get(void);", spec, load=library).module()
    assert getattr(api, name) == api.get() == used
    setattr(api, name, 7)
    assert api.get() == 7


def test_a_spec_that_asks_for_none_gets_the_package_that_it_would_without_them(project):
    def files(header):
        package = project.write("#include <stdio.h>\n" + header, EVERYTHING).generate().package
        return {path: path.read_text() for path in package.rglob("*") if path.is_file()}

    assert files("int f(int); extern FILE *log_to; extern int raw;") == files("int f(int);")


def test_mistakes_in_the_spec_are_named(project):
    header = "extern int number, row[2], open[]; extern __thread int own; extern long double wide;"
    spec = """[select]
        variables = ["nothing*"]
        [variables]
        numbr = {}
        own = {}
        wide = {}
        number = "out"
        row = { length = 3 }
        open = { length = 0 }
    """
    expected = [
        "'nothing*' matches none of the headers' variables",
        "no usable variable 'numbr'; did you mean 'number'?",
        "no usable variable 'own': it is a variable of which each thread has its own",
        "differ over long double" if IS_WINDOWS else "wide is skipped: long double has no Python",
        "number: a variable has no role 'out'",
        "row: 'length' is for an array that has none",
        "open: 'length' must be a constant from 1",
    ]
    for (_, message), part in zip(project.write(header, spec).errors(), expected, strict=True):
        assert part in message


OVEN = """
int degrees;
const char model[] = "Hearth 2";
programme current;
const programme bread = {"bread", 40};
short trays[3];
char *baker;
const programme *last_run;
void heat(void) { static const programme warm = {"warm", 1}; degrees += 10, last_run = &warm; }
"""


def test_the_manuals_examples_give_what_it_shows(project, runtime, tmp_path, monkeypatch):
    spec, session = documented(["variables.md"])
    header = Path(__file__).with_name("oven.h").read_text()
    assert set(re.findall(r"^# (.*)", spec, re.M)) <= set(header.splitlines())
    library = tmp_path / "liboven.so"
    library.write_bytes(compile_library(header + OVEN, release=None).read_bytes())
    (tmp_path / "oven.h").write_text(header)
    if IS_WINDOWS:
        spec = spec.replace("trays = {}", "trays = { length = 3 }")
    project.spec.write_text(spec.replace("liboven.so.1", library.as_posix()))
    monkeypatch.syspath_prepend(project.generate().package.parent)
    test = doctest.DocTestParser().get_doctest(session, {}, "variables.md", None, 0)
    try:
        assert tuple(doctest.DocTestRunner().run(test)) == (0, session.count(">>> "))
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "oven"]:
            del sys.modules[name]
