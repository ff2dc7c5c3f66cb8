"""Headers are read for Windows as its compilers read them, by any preprocessor."""

import random

import pytest

from cuweld._generator.diagnostics import GenerationError
from cuweld._generator.emit import emit
from cuweld._generator.jobs import Planner
from cuweld._generator.parse import preprocess, read_headers
from cuweld._generator.pipeline import bind_module
from cuweld._generator.systems import System
from tests.forms.probe import MINGW, MSVC, disagreements
from tests.support import IS_WINDOWS
from tests.support.family import FAMILY

pytestmark = pytest.mark.skipif(IS_WINDOWS, reason="the cross compilers are Linux's")
BOTH = pytest.mark.parametrize("compiler", [MINGW, MSVC], ids=["mingw", "msvc"])
INTEGERS = {"char": 8, "unsigned short": 16, "int": 32, "unsigned long": 32, "long long": 64}
INTEGERS |= {"enum small": 32, "_Bool": 1}


def read(folder, text):
    (folder / "api.h").write_text(text)
    return read_headers(["api.h"], [folder], system=System.WINDOWS)


def random_header(seed, *, with_declspec):
    choose = random.Random(seed)
    lines, types = ["enum small { ONE = 1 };"], [*INTEGERS, "long", "double", "void *"]
    for number in range(400):
        members = []
        for index in range(choose.randint(1, 7)):
            kind, dice = choose.choice(list(INTEGERS)), choose.random()
            if dice < 0.35 and number % 2:
                members.append(f"{kind} m{index} : {choose.randint(1, INTEGERS[kind])};")
            elif dice < 0.45 and number % 2:
                members.append(f"{kind} : {choose.choice([0, 0, 1])};")
            else:
                extra = choose.choice(["[3]", " __attribute__((aligned(16)))", *[""] * 20])
                members.append(f"{choose.choice(types)} m{index}{extra};")
        marks = ["__attribute__((packed))", "__attribute__((aligned(8)))", *[""] * 12]
        marks += ["__declspec(align(8))", "__declspec(align(32))"] * with_declspec
        keyword = "union" if number % 10 == 0 else "struct"
        lines.append(f"#pragma pack({choose.choice(['', '', '', 1, 2, 4, 8])})")
        lines.append(f"{keyword} {choose.choice(marks)} s{number} {{ {' '.join(members)} }};")
        if number < 24 and len(members) < 4 and number % 2 == 0:
            types.append(f"{keyword} s{number}")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("compiler", "with_declspec"),
    [(MINGW, False), (MSVC, False), (MSVC, True)],
    ids=["mingw", "msvc", "declspec"],
)
def test_random_structs_are_laid_out_as_there(compiler, with_declspec, tmp_path, pytestconfig):
    for seed in range(60 if pytestconfig.getoption("--long") else 2):
        found = read(tmp_path, random_header(seed, with_declspec=with_declspec))
        assert len(found.records) > 100
        assert all("compilers differ" in each.reason for each in found.skipped.values())
        assert disagreements(found, compiler.require(), ["api.h"], tmp_path, [tmp_path]) == []


@BOTH
def test_constants_and_types_have_windows_widths(compiler, tmp_path):
    found = read(
        tmp_path,
        """
        #include <limits.h>
        #include <stdarg.h>
        #include <stdint.h>
        #include <time.h>
        #include <windows.h>
        #define ALL_ONES (~0UL)
        #define WRAPS (0xffffffffUL + 1)
        #define WIDENS 0x100000000L
        #define MIXED (-1L < 1U)
        #define NEGATIVE_SIZE (-sizeof(long))
        #define MOST (LONG_MAX + (ULONG_MAX >> 31) * 0 + 1LL)
        enum plain { A, B };
        enum high { TOP = 0x80000000 };
        struct s { long a; wchar_t w; size_t n; time_t t; va_list v; DWORD d; HANDLE h; LUID l; };
        __declspec(dllimport) unsigned __int64 __stdcall count(enum plain, long);
        """,
    )
    values = {name: each.value for name, each in found.constants.items()}
    assert [values[name] for name in ("ALL_ONES", "WRAPS", "MIXED")] == [2**32 - 1, 0, 0]
    assert (found.records["s"].size, "count" in found.functions) == (56, True)
    assert [found.enums[name].base.name for name in ("plain", "high")] == ["int", "unsigned int"]
    assert disagreements(found, compiler.require(), ["api.h"], tmp_path, [tmp_path]) == []


@BOTH
def test_the_probe_finds_linuxs_layout_wrong(compiler, tmp_path):
    (tmp_path / "api.h").write_text("struct s { char a : 2; int b : 3; long c; };")
    linux = read_headers(["api.h"], [tmp_path])
    found = disagreements(linux, compiler.require(), ["api.h"], tmp_path, [tmp_path])
    assert any("'b'" in line for line in found) and any("sizeof" in line for line in found)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("struct x { long double a; };", "differ over long double"),
        ("enum x { A = 1LL << 32 };", "not 32 bits wide"),
        ("enum __attribute__((packed)) x { A };", "not 32 bits wide"),
        ("struct x {};", "no data"),
        ("union x { int a : 3; };", "in a union"),
        ("struct s { int a; }; struct x { struct s; int b; };", "anonymous member"),
        ("typedef struct { int a; } s; struct x { s; int b; };", "anonymous member"),
        ("__declspec(align(16)) struct x { int a; };", "in this place"),
        ("struct __attribute__((gcc_struct)) x { int a : 1; };", "not supported"),
        ("void x(void) __attribute__((sysv_abi));", "not supported"),
        ("void __vectorcall x(float a);", "not supported"),
    ],
)
def test_what_cannot_be_known_is_skipped(text, reason, tmp_path):
    assert reason in read(tmp_path, text).skipped["x"].reason


def test_this_machines_own_headers_are_not_taken_for_windows(tmp_path):
    with pytest.raises(GenerationError, match=r"unistd\.h is not in .*CC_WINDOWS"):
        read(tmp_path, "#include <unistd.h>\n")


def test_a_cross_compiler_brings_the_real_headers(tmp_path, monkeypatch):
    monkeypatch.setenv("CC_WINDOWS", MINGW.require().command[0])
    found = read(tmp_path, "#include <winsock2.h>\nstruct x { SOCKET s; OVERLAPPED o; };\n")
    assert found.records["x"].size == 40 and not found.functions
    assert disagreements(found, MINGW, ["api.h"], tmp_path, [tmp_path]) == []


@pytest.mark.parametrize(("name", "cause"), [("gcc", "not one for"), ("no-such", "not a program")])
def test_a_wrong_cross_compiler_is_named(name, cause, tmp_path, monkeypatch):
    monkeypatch.setenv("CC_WINDOWS", name)
    with pytest.raises(GenerationError, match=f"(?=.*CC_WINDOWS).*{cause}"):
        read(tmp_path, "int f(void);")


def shipped_jobs(library):
    jobs = Planner().shipped([library] if library in FAMILY else [])
    return [job for job in jobs if job.spec.library.stem == library]


@pytest.mark.parametrize(
    "library",
    [
        *("driver", "runtime", "nvrtc", "nvjitlink", "nvml"),
        *(
            pytest.param(n, marks=pytest.mark.family(n))
            for n in FAMILY
            if n not in ("nccl", "cufile")
        ),
    ],
)
def test_nvidias_headers_are_read_as_msvc_reads_them(library, tmp_path):
    MSVC.require()
    job = shipped_jobs(library)[-1]
    said = job.spec.library
    found = read_headers(said.headers, job.include, said.defines, system=System.WINDOWS)
    assert disagreements(found, MSVC, said.headers, tmp_path, job.include, said.defines) == []


@pytest.mark.parametrize("system", System)
def test_the_stand_in_compiler_gives_what_the_real_one_does(system, monkeypatch):
    job = shipped_jobs("runtime")[-1]

    def files():
        module = bind_module(job.spec, job.include, job.release, system=system)
        return emit(module, "a test")

    monkeypatch.setenv("CC_WINDOWS", MINGW.require().command[0])
    real = files()
    monkeypatch.setattr(preprocess, "_own_compiler", lambda system: None)
    assert files() == real
