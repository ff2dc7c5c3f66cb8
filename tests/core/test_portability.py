"""The core is C that MSVC accepts, as far as that shows without MSVC.

clang in its MSVC mode compiles the branches that MSVC would, with Windows' sizes. That does not
show MSVC's own faults, its <stdatomic.h> and C headers, or the code that it would make.
"""

import ctypes
import itertools
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import IS_WINDOWS, ROOT, compile_library

CORE = ROOT / "src/cuweld/_core"

# What clang would let pass. Each has the one file that may hold it.
CONFINED = {
    r"\b__(attribute__|builtin_\w+|declspec|forceinline)\b": "compilers.h",
    r"\b(__(asm|typeof|extension|int128|thread|sync_|atomic_|auto_type)\w*|pthread\w+)": None,
    r"(?<!long )\blong\b(?! long)|\bPyLong_AsUnsignedLong\b": None,  # 32 bits on Windows
    r"<windows\.h>": "clock.c",
}

# clang's MSVC mode needs C's headers, and these two of mingw's macros are misplaced for it.
PRELUDE = """
#if __has_include(<_mingw.h>)
#include <_mingw.h>
#undef __MINGW_ATTRIB_NORETURN
#undef __MINGW_ATTRIB_DEPRECATED
#define __MINGW_ATTRIB_NORETURN
#define __MINGW_ATTRIB_DEPRECATED
#endif
"""
MSVC_MODE = [
    *("clang", "--target=x86_64-pc-windows-msvc", "-fms-compatibility-version=19.35", "-std=c11"),
    *("-fsyntax-only", "-Werror", "-Wall", "-Wgnu", "-Wvla", "-Wpointer-arith", "-Wc2x-extensions"),
    *("-Wzero-length-array", "-Wshorten-64-to-32", "-Wmicrosoft", "-DPy_LIMITED_API=0x030B0000"),
    *("-idirafter", "/usr/x86_64-w64-mingw32/include"),
]


def test_what_only_some_compilers_take_is_in_one_file():
    found = []
    for path in CORE.glob("*.[ch]"):
        code = re.sub(r"/\*.*?\*/", "", path.read_text("utf-8"), flags=re.DOTALL)
        for pattern in (each for each, home in CONFINED.items() if home != path.name):
            found += [f"{path.name}: {match[0]}" for match in re.finditer(pattern, code)]
    assert not found


@pytest.mark.skipif(not IS_WINDOWS, reason="needs the headers of Windows' Python")
def test_clang_takes_it_in_msvc_mode_and_refuses_what_msvc_would(tmp_path):
    assert shutil.which("clang"), "install clang"
    (tmp_path / "prelude.h").write_text(PRELUDE)
    wrong = [
        "int f(int n) { int a[n]; return a[0] = 1; }",
        "void *f(void *p) { return p + 1; }",
        "int f(void) { return ({ 1; }); }",
        "int f(int a) { return a ?: 1; }",
        "struct s { int a; } s = {};",
        "struct s {} s;",
        "long f(long long n) { return n; }",
        "__declspec(dllimport) extern int n; int *p = &n;",
    ]
    for number, code in enumerate(wrong):
        (tmp_path / f"wrong{number}.c").write_text(code + "\n")
    # mingw's windows.h is beyond that mode.
    sources = [path for path in CORE.glob("*.c") if path.name != "clock.c"]
    headers = ["-isystem", f"{sys.base_prefix}/include", "-include", tmp_path / "prelude.h"]
    command = [*MSVC_MODE, *headers, *sources, *tmp_path.glob("*.c")]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    refused = set(re.findall(r"(\w+)\.[ch]:\d+:\d+: (?:fatal )?error", said))
    assert refused == {f"wrong{number}" for number in range(len(wrong))}, said


def test_msvcs_form_of_checked_arithmetic_is_exact():
    operations = {"add": int.__add__, "subtract": int.__sub__, "multiply": int.__mul__}
    source = "#include <stdint.h>\n#define _MSC_VER 1935\n#undef __forceinline\n"
    source += '#define __forceinline inline\n#include "compilers.h"\n'
    for name in operations:
        source += f"int {name}(int64_t a, int64_t b, int64_t *out)"
        source += f"{{ return {name}_overflows(a, b, out); }}\n"
    library = ctypes.CDLL(str(compile_library(source, None, [f"-I{CORE}"])))
    near = (0, 2, 2**31, 2**32, 3037000500, 2**62, 2**63)  # with the root of 2**63
    edges = {sign * n + step for n in near for sign in (1, -1) for step in (-1, 0, 1)}
    edges = [n for n in edges if -(2**63) <= n < 2**63]
    out = ctypes.c_int64()
    for (name, exact), a, b in itertools.product(operations.items(), edges, edges):
        overflows = library[name](ctypes.c_int64(a), ctypes.c_int64(b), ctypes.byref(out))
        assert out.value == ctypes.c_int64(exact(a, b)).value
        assert overflows == (out.value != exact(a, b)), (name, a, b)
