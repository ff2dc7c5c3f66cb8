"""The machine's own headers and libraries, from a spec to a call."""

import math
import os
from pathlib import Path

import pytest

from tests.support import IS_WINDOWS, run_python
from tests.userspec.projects import EVERYTHING, only_on_linux, touch_everything

STATUS = 'status = { type = "int", success = 0 }\n'
HAS_SQLITE = Path("/usr/include/sqlite3.h").exists()
needs_sqlite = pytest.mark.skipif(not HAS_SQLITE, reason="needs libsqlite3-dev")


@only_on_linux("it binds glibc")
def test_math_needs_no_status_and_names_what_it_skips(project, on_backend):
    spec = """
    [select]
    functions = ["cos", "cosl", "powf"]
    constants = ["M_PI", "signbit"]
    [functions]
    frexp = { __exponent = "out" }
    """
    libm = project.write("", spec, headers="math.h", load="libm.so.6").module()
    assert (libm.cos(libm.M_PI), libm.powf(x=2, y=0.5)) == (-1, pytest.approx(2**0.5))
    assert libm.frexp(24.0) == math.frexp(24.0)
    assert "cosl is skipped: long double has no Python form" in project.notes
    assert "signbit is skipped: it is a macro that takes arguments" in project.notes
    assert not hasattr(libm, "Error") and not hasattr(libm, "cosl")


@only_on_linux("it binds glibc")
def test_stat_fills_the_struct_of_the_same_name(project, on_backend):
    spec = STATUS + '[functions]\nstat = { __buf = "out" }'
    libc = project.write("four", spec, headers="sys/stat.h", load="libc.so.6").module()
    ours, pythons = libc.stat(project.folder / "api.h"), os.stat(project.folder / "api.h")
    assert (ours.st_size, ours.st_ino, ours.st_mode) == (4, pythons.st_ino, pythons.st_mode)
    assert ours.st_mtim.tv_sec * 10**9 + ours.st_mtim.tv_nsec == pythons.st_mtime_ns
    with pytest.raises(libc.Error, match="status -1"):
        libc.stat(project.folder / "nothing")


@only_on_linux("it binds glibc")
def test_a_defined_struct_can_be_a_handle_and_printf_is_in_raw(project, on_backend):
    spec = """
    [types]
    FILE = { handle = true }
    [select]
    functions = ["fopen", "fclose", "fprintf", "vfprintf"]
    [functions]
    fwrite = { __ptr = { role = "host_in", size = "__size * __n" } }
    """
    libc = project.write("", spec, headers="stdio.h", load="libc.so.6").module()
    file, ffi = libc.fopen(project.folder / "text", "w"), libc.ffi
    assert type(file) is libc.FILE
    assert libc.fwrite(b"abcd", 2, 2, file) == 2
    with pytest.raises(ValueError, match="'ptr'"):
        libc.fwrite(b"abcd", 2, 3, file)
    libc.raw.fprintf(ffi.cast("FILE *", file), b"%d", ffi.cast("int", 42))
    libc.fclose(file)
    assert (project.folder / "text").read_text() == "abcd42"
    assert "vfprintf is skipped: " in project.notes


@only_on_linux("it binds glibc")
def test_a_thread_runs_a_callback_and_a_union_locks(project, on_backend):
    spec = """
    [functions]
    pthread_mutex_lock = { __mutex = "inout" }
    pthread_mutex_trylock = { __mutex = "inout" }
    pthread_join = { __thread_return = { role = "out", as = "address" } }
    [functions.pthread_create]
    __newthread = "out"
    __attr = "null"
    __start_routine = { role = "callback", data = "__arg", keep = "once" }
    """
    libc = project.write("", STATUS + spec, headers="pthread.h", load="libc.so.6").module()
    assert libc.pthread_join(libc.pthread_create(len, "seven!!")) == 7
    mutex = libc.pthread_mutex_t()
    libc.pthread_mutex_lock(mutex)
    with pytest.raises(libc.Error, match="status 16"):
        libc.pthread_mutex_trylock(mutex)


@needs_sqlite
@only_on_linux("it binds the system's SQLite")
def test_sqlite_answers_a_query(project, on_backend):
    spec = """
    status = { type = "int", success = "SQLITE_OK", describe = "sqlite3_errstr" }
    [functions]
    sqlite3_libversion = {}
    sqlite3_open = { ppDb = "out" }
    sqlite3_prepare_v2 = { ppStmt = "out", pzTail = "null", nByte = { role = "fixed", value = -1 } }
    sqlite3_step = { return = { role = "ready", unless = "SQLITE_ROW" } }
    sqlite3_column_text = { return = "string" }
    """
    lite = project.write("", spec, headers="sqlite3.h", load="libsqlite3.so.0").module()
    database = lite.sqlite3_open(":memory:")
    query = lite.sqlite3_prepare_v2(database, "select sqlite_version()")
    lite.sqlite3_step(query)
    assert lite.sqlite3_column_text(query, 0) == lite.sqlite3_libversion()
    with pytest.raises(lite.Error, match="SQL logic error"):
        lite.sqlite3_prepare_v2(database, "selekt")


def test_a_long_chain_of_structs_does_not_exhaust_the_stack(project):
    header = "".join(f"struct s{n} {{ struct s{n + 1} *next; }};\n" for n in range(1200))
    assert "struct s1199:" in (project.write(header).generate().package / "api.txt").read_text()


@only_on_linux("Windows' form has neither type")
def test_pointers_to_what_cffi_lacks_still_work_in_raw(project):
    header = """
    enum __attribute__((packed)) small { ONE = 1 };
    int first(long double *values, enum small *last);
    """
    source = "int first(long double *values, enum small *last) { return last[1]; }"
    module = project.write(header, EVERYTHING, source).module()
    assert module.raw.first(module.ffi.NULL, [0, 1]) == 1


@pytest.mark.parametrize(("option", "kind"), [("", int), (", strings = true", str)])
def test_a_callbacks_writable_chars_are_text_only_if_the_spec_says_so(project, option, kind):
    header = "void ask(void (*answer)(char *room));\n"
    spec = f'[functions]\nask.answer = {{ role = "callback", keep = "call"{option} }}'
    source = 'void ask(void (*answer)(char *room)) { answer((char[]){"text"}); }'
    given = []
    project.write(header, spec, source).module().ask(given.append)
    assert list(map(type, given)) == [kind]


def test_a_struct_of_functions_that_take_it_does_not_abort_cffi(project):
    header = """
    struct plugin;
    typedef int (*hook)(struct plugin *);
    struct plugin { hook start; union { hook stops[2]; int id; }; int (*plain)(int); };
    int run(hook first, struct plugin *p);
    """
    source = "int run(hook first, struct plugin *p) { return first(p) + p->start(p); }"
    code = """
        from api import ffi, raw
        hook = ffi.callback("hook", lambda p: p.id)
        print(raw.run(hook, ffi.new("struct plugin *", {"start": hook, "id": 4})))
        print(ffi.new("struct plugin *").plain)
    """
    printed = run_python(
        code, path=[project.write(header, EVERYTHING, source).generate().package.parent]
    ).stdout
    assert printed == "8\n<cdata 'int(*)(int)' NULL>\n"


def test_a_struct_too_large_for_cffi_is_skipped(project):
    header = "typedef char all[1LL << 40];\nstruct huge { all x; };\nint size(struct huge *h);\n"
    assert touch_everything(project.write(header).module())
    assert "huge is skipped: struct huge takes 2 GiB or more" in project.notes


@pytest.mark.skipif(not IS_WINDOWS, reason="it binds Windows' C library")
def test_windows_own_c_library_is_bound_from_its_headers(project, on_backend):
    spec = """
    [select]
    functions = ["cos", "powf", "ldexp"]
    [functions]
    frexp = { _Y = "out" }
    """
    libm = project.write("", spec, headers="math.h", load="ucrtbase.dll").module()
    assert (libm.cos(math.pi), libm.powf(2, 0.5)) == (-1, pytest.approx(2**0.5))
    assert (libm.frexp(24.0), libm.ldexp(0.75, 5)) == ((0.75, 5), 24)
