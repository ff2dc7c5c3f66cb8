"""Forms of libc's own variadic functions, its errno and its `free`."""

import os
import platform
import stat

import pytest

from tests.support import IS_SANITIZED, IS_WINDOWS, compile_library, run_python
from tests.userspec.projects import Project, has_run_wrappers

HEADER = """
    #include <stddef.h>
    int snprintf(char *text, size_t size, const char *format, ...);
    int asprintf(char **text, const char *format, ...);
    int sscanf(const char *text, const char *format, ...);
    int open(const char *path, int flags, ...);
    int close(int file);
    char *strdup(const char *text);
    int vector_registers(int count, ...);
"""
SOURCE = r"""
    #ifdef __x86_64__
    __asm__(".text; .globl vector_registers; vector_registers: movzbl %al, %eax; ret");
    #endif
    int needs_libc(int file) { return close(file); }
"""
# A DLL has none of the symbols of those that it needs, and Windows names these otherwise.
WINDOWS_SOURCE = """
    #include <stdarg.h>
    int __stdio_common_vsprintf(size_t how, char *, size_t, const char *, void *locale, va_list);
    int __stdio_common_vsscanf(size_t how, const char *, size_t, const char *, void *, va_list);
    int _open(const char *, int, ...), _close(int);
    void *malloc(size_t), free(void *);
    char *_strdup(const char *);
    enum { AS_IN_C99 = 2 };
    #define REST(last) va_list rest; va_start(rest, last)
    int snprintf(char *text, size_t size, const char *format, ...)
    { REST(format); return __stdio_common_vsprintf(AS_IN_C99, text, size, format, 0, rest); }
    int asprintf(char **text, const char *format, ...)
    { REST(format); return __stdio_common_vsprintf(0, *text = malloc(99), 99, format, 0, rest); }
    int sscanf(const char *text, const char *format, ...)
    { REST(format); return __stdio_common_vsscanf(0, text, -1, format, 0, rest); }
    int open(const char *path, int flags, ...)
    { REST(flags); return _open(path, flags, va_arg(rest, int)); }
    int close(int file) { return _close(file); }
    char *strdup(const char *text) { return _strdup(text); }
"""
MANY = ", ".join(f"long long n{i}, double x{i}" for i in range(10))
SPEC = f"""status = {{ type = "int", failure = "negative", null = true, errno = true }}
    [forms]
    open = "open(..., unsigned mode)"
    small = "snprintf(..., signed char a, unsigned short b, _Bool c, float d)"
    narrow = "snprintf(..., signed char a, unsigned short b, _Bool c)"
    many = "snprintf(..., {MANY})"
    bare = "snprintf(...)"
    longs = "snprintf(..., long a, long b)"
    padded = "asprintf(..., int width, const char *word)"
    scan = "sscanf(..., int *n, double *x)"
    registers = "vector_registers(...)"
    registers_for_two = "vector_registers(..., double x, double y)"
    [rules.texts]
    functions = ["small", "narrow", "many", "bare", "longs"]
    parameters = ["text"]
    role = "text_out"
    length = "size"
    capacity = 200
    [rules.formats]
    functions = ["!scan"]
    parameters = ["format"]
    role = "printf"
    [functions]
    close.return = {{ returned = false }}
    strdup.return = {{ role = "string", free = "free" }}
    padded.text = {{ role = "out", free = "free" }}
    scan = {{ n = "out", x = "out" }}
"""


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    source = WINDOWS_SOURCE if IS_WINDOWS else SOURCE
    return Project(tmp_path_factory.mktemp("libc")).write(HEADER, SPEC, source).generate()


@pytest.fixture(scope="module")
def libc(generated, load):
    return load(generated.package)


def test_arguments_go_on_to_the_stack_when_the_registers_are_full(libc, backend):
    values = [number for i in range(10) for number in (-(2**33) - i, i + 0.25)]
    assert libc.many("%lld %g " * 10, *values)[1] == "%d %g " * 10 % tuple(values)
    assert libc.narrow("%d %d %d", -128, 65535, True)[1] == "-128 65535 1"
    assert libc.scan("7 2.5", "%d %lf") == (2, 7, 2.5)
    assert libc.longs("%ld %li", -1, -2)[1] == "-1 -2"
    assert libc.bare("100%%") == (4, "100%")
    assert has_run_wrappers(libc) == (backend == "cffi")


def test_small_types_are_checked_as_declared_and_then_promoted(libc):
    assert libc.small("%d %d %d %.10f", -1, 65535, 1, 0.1)[1] == "-1 65535 1 0.1000000015"
    for wrong in [(128, 0, 0, 0), (0, -1, 0, 0), (0, 0, 2, 0), (0, 0, 0, 1e39)]:
        with pytest.raises(OverflowError):
            libc.small("%d %d %d %f", *wrong)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only its calls carry that count")
def test_the_callee_is_told_how_many_vector_registers_to_save(libc):
    for _ in range(3):
        assert 0 <= libc.registers(0) <= 8
        assert 2 <= libc.registers_for_two(0, 1.0, 2.0) <= 8


@pytest.mark.parametrize(
    "format",
    ["%s", "%d", "%d%s%d", "%lld%s", "%d%n", "%2$s%1$d", "%d%ls", "%d%s%", "%*d%s", "%d%%s"],
)
def test_a_format_that_reads_other_arguments_is_refused(libc, format):
    with pytest.raises(ValueError, match="argument 'format'"):
        libc.padded(format, 1, "word")


@pytest.mark.skipif(not IS_WINDOWS, reason="glibc takes these")
@pytest.mark.parametrize("format", ["%d%s%m", "%'d%s", "%I64d%s"])
def test_a_format_that_windows_reads_otherwise_is_refused(libc, format):
    with pytest.raises(ValueError, match="argument 'format'"):
        libc.padded(format, 1, "word")


def test_text_that_libc_allocates_comes_back(libc):
    assert (libc.padded("%-*s|", 5, "ab"), libc.strdup("größer")) == ((6, "ab   |"), "größer")


def test_open_takes_its_mode_and_raises_as_python_does(libc, tmp_path):
    flags = os.O_CREAT | os.O_EXCL | os.O_WRONLY
    assert libc.close(libc.open(tmp_path / "new", flags, 0o400)) is None
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == (0o444 if IS_WINDOWS else 0o400)
    with pytest.raises(FileExistsError):
        libc.open(tmp_path / "new", flags, 0o400)
    assert libc.raw.open.__doc__.endswith("...)")


@pytest.mark.skipif(IS_WINDOWS, reason="nothing is preloaded there")
@pytest.mark.skipif(IS_SANITIZED, reason="ASan must be the allocator")
def test_free_is_that_of_a_preloaded_allocator(generated, monkeypatch):
    """libc's own `free` would abort on this one's memory."""
    allocator = """
        void *__libc_malloc(unsigned long), __libc_free(void *);
        static char own[7777];
        int frees;
        void *malloc(unsigned long size) { return size == sizeof own ? own : __libc_malloc(size); }
        void free(void *block) { block == own ? (void)frees++ : __libc_free(block); }
    """
    monkeypatch.setenv("LD_PRELOAD", str(compile_library(allocator, release=None, flags=["-w"])))
    code = """
        import api, ctypes
        print(len(api.strdup("x" * 7776)), ctypes.c_int.in_dll(ctypes.CDLL(None), "frees").value)
    """
    assert run_python(code, "cffi", path=[generated.package.parent]).stdout == "7776 1\n"
