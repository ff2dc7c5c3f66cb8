"""What a compiler for another system would bring: its macros, and the least of its headers.

With these any preprocessor reads a header as that system has it, and all give the same text.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ..systems import System
from .stand_ins import write_stand_ins

_GNU = (
    "__GNUC__=12 __GNUC_MINOR__=0 __GNUC_PATCHLEVEL__=0 __GNUC_STDC_INLINE__ __x86_64__ __amd64__ "
    "__CHAR_BIT__=8 __SIZEOF_POINTER__=8 __SIZEOF_SIZE_T__=8 __SIZEOF_SHORT__=2 __SIZEOF_INT__=4 "
    "__SIZEOF_LONG_LONG__=8 __ORDER_LITTLE_ENDIAN__=1234 __ORDER_BIG_ENDIAN__=4321 "
    "__BYTE_ORDER__=1234 __USER_LABEL_PREFIX__="
)
_OWN = {
    System.LINUX: "__linux__ __unix__ __ELF__ __LP64__ _LP64 __SIZEOF_LONG__=8",
    System.WINDOWS: "_WIN32 _WIN64 WIN32 WIN64 _M_X64=100 _M_AMD64=100 __SIZEOF_LONG__=4 "
    "__cdecl= __stdcall= __fastcall= _cdecl= _stdcall= __declspec(x)=__attribute__((x)) "
    "__vectorcall=__attribute__((vectorcall)) __int8=char __int16=short __int32=int",
}

_STDDEF = """
typedef __UINT64_TYPE__ size_t;
typedef __INT64_TYPE__ ptrdiff_t;
typedef __WCHAR_TYPE__ wchar_t;
#define NULL ((void *)0)
#define offsetof(type, member) __builtin_offsetof(type, member)
"""
_LIMITS = """
#define CHAR_BIT 8
#define SCHAR_MAX __INT8_MAX__
#define UCHAR_MAX __UINT8_MAX__
#define CHAR_MAX __INT8_MAX__
#define SHRT_MAX __INT16_MAX__
#define USHRT_MAX __UINT16_MAX__
#define INT_MAX __INT32_MAX__
#define UINT_MAX __UINT32_MAX__
#define LONG_MAX __LONG_MAX__
#define ULONG_MAX (__LONG_MAX__ * 2UL + 1)
#define LLONG_MAX 0x7fffffffffffffffLL
#define ULLONG_MAX 0xffffffffffffffffULL
""" + "".join(
    f"#define {name}_MIN (-{name}_MAX - 1)\n"
    for name in ("SCHAR", "CHAR", "SHRT", "INT", "LONG", "LLONG")
)
_WINDOWS_H = """
#include <stdarg.h>
#include <stddef.h>
#define WINAPI
#define APIENTRY
#define CALLBACK
#define MAX_PATH 260
#define FALSE 0
#define TRUE 1
typedef void *HANDLE, *PVOID, *LPVOID;
typedef const void *LPCVOID;
typedef char CHAR, *LPSTR;
typedef const char *LPCSTR;
typedef wchar_t WCHAR, *LPWSTR;
typedef const wchar_t *LPCWSTR;
typedef unsigned char BYTE, UCHAR, BOOLEAN;
typedef short SHORT;
typedef unsigned short WORD, USHORT;
typedef int BOOL, INT;
typedef unsigned int UINT;
typedef long LONG, HRESULT;
typedef unsigned long DWORD, ULONG, *LPDWORD;
typedef long long LONGLONG, LONG_PTR, INT_PTR, SSIZE_T;
typedef unsigned long long ULONGLONG, ULONG_PTR, UINT_PTR, DWORD_PTR, SIZE_T;
typedef struct HINSTANCE__ *HINSTANCE, *HMODULE;
typedef struct HWND__ *HWND;
typedef struct _LUID { DWORD LowPart; LONG HighPart; } LUID;
#define INVALID_HANDLE_VALUE ((HANDLE)(LONG_PTR)-1)
"""
_SIZES = "#include <stddef.h>\n"
_HEADERS = {
    "stddef.h": _STDDEF,
    "limits.h": _LIMITS,
    "stdarg.h": "typedef __builtin_va_list va_list;\n",
    "stdbool.h": "#define bool _Bool\n#define true 1\n#define false 0\n",
    "stdalign.h": "#define alignas _Alignas\n#define alignof _Alignof\n",
    "assert.h": "#define static_assert _Static_assert\n",
    "inttypes.h": "#include <stdint.h>\n",
    "time.h": f"{_SIZES}typedef __INT64_TYPE__ time_t;\n",
    "sys/types.h": "#include <time.h>\ntypedef long off_t;\ntypedef __INT64_TYPE__ ssize_t;\n",
    **dict.fromkeys(("string.h", "wchar.h", "math.h"), _SIZES),
}
_OWN_HEADERS = {
    System.LINUX: {"stdio.h": f"{_SIZES}typedef struct _IO_FILE FILE;\n"},
    System.WINDOWS: {"stdio.h": f"{_SIZES}typedef struct _iobuf FILE;\n", "windows.h": _WINDOWS_H},
}


def options_for(system: System) -> list[str]:
    """Those that put the system's macros in place of the preprocessor's own."""
    macros = [*_GNU.split(), *_OWN[system].split(), *_integers(system)]
    return ["-undef", "-nostdinc", *(f"-D{macro}" for macro in macros)]


def _integers(system: System) -> Iterator[str]:
    is_windows = system is System.WINDOWS
    wide = ("long long", "LL") if is_windows else ("long", "L")
    kinds = {"8": ("char", ""), "16": ("short", ""), "32": ("int", "")}
    for width, (name, suffix) in (kinds | dict.fromkeys(("64", "PTR", "MAX"), wide)).items():
        bits = int(width) if width.isdigit() else 64
        unsigned = f"U{suffix}" if bits >= 32 else ""
        yield f"__INT{width}_TYPE__=signed {name}"
        yield f"__UINT{width}_TYPE__=unsigned {name}"
        yield f"__INT{width}_MAX__={2 ** (bits - 1) - 1}{suffix}"
        yield f"__UINT{width}_MAX__={2**bits - 1}{unsigned}"
        yield f"__INT{width}_C(x)={f'x##{suffix}' if suffix else 'x'}"
        yield f"__UINT{width}_C(x)={f'x##{unsigned}' if unsigned else 'x'}"
    yield "__SIZE_MAX__=__UINT64_MAX__"
    yield f"__LONG_MAX__={2 ** (31 if is_windows else 63) - 1}L"
    yield f"__WCHAR_TYPE__={'unsigned short' if is_windows else 'int'}"
    if is_windows:
        yield "__int64=long long"


def write_headers(folder: Path, system: System) -> None:
    write_stand_ins(folder)
    (folder / "sys").mkdir(exist_ok=True)
    for name, text in (_HEADERS | _OWN_HEADERS[system]).items():
        (folder / name).write_text(f"#pragma once\n{text}")
