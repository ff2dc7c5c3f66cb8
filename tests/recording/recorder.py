"""Builds and drives the recording library of a header.

The compiler is the witness of the ABI. It checks each definition against the header's prototype,
takes the parameters from where the ABI puts them, and confirms each size that the test relies on.
"""

import ctypes
import functools
import os
from contextlib import contextmanager
from pathlib import Path

from cuweld._generator.declarations import Parameter, Primitive, Prototype, Tagged
from cuweld._generator.parse import size_and_align
from cuweld._generator.spelling import spell
from tests.support import IS_WINDOWS, compile_library

_FLAGS = (
    "-O0",
    "-g0",
    f"-I{Path(__file__).parent}",
    "-Wmissing-prototypes",
    "-Wno-deprecated-declarations",
    "-Wl,-Bsymbolic",  # or a real library in the process could take the calls
)
if IS_WINDOWS:  # it defines what the headers import, and they are written for MSVC
    _FLAGS += ("-Ddllimport=unused", "-D__pragma(x)=_Pragma(#x)", "-Dalign(x)=aligned(x)")
_PER_THREAD = "CUDA_API_PER_THREAD_DEFAULT_STREAM"
_Listener = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.POINTER(ctypes.c_void_p), ctypes.c_int)


class Step(ctypes.Structure):
    _fields_ = (
        ("symbol", ctypes.c_char_p),
        ("place", ctypes.c_int),
        ("user_data", ctypes.c_int),
        ("size", ctypes.c_size_t),
        ("data", ctypes.c_char_p),
    )

    def __init__(self, symbol, place, data=b"", *, user_data=0):
        super().__init__(symbol.encode(), place, user_data, len(data), data)


def read(address, size):
    assert address or not size, "C got a null pointer"
    return ctypes.string_at(address, size) if size else b""


def write(address, data):
    assert address or not data, "C got a null pointer"
    ctypes.memmove(address, data, len(data))


def integer_at(address, size=8):
    return int.from_bytes(read(address, size), "little")


def write_integer(address, number, size=8):
    write(address, (number % 256**size).to_bytes(size, "little"))


def number_type(headers, ctype):
    """The name of the primitive type under an integer, enum or float. None for any other type."""
    match headers.resolve(ctype):
        case Tagged("enum", tag):
            return headers.all.enums[tag].base.name
        case Primitive(name) if name != "void":
            return name
    return None


def is_signed(primitive):
    return not primitive.startswith(("unsigned", "_Bool", "char"))


class Recorder:
    """With `only`, it is an older library, which has just those symbols."""

    def __init__(self, interface, only=None):
        sources = [_definitions(interface, only or interface.declared)]
        sources += [] if only else [_callers(interface, False), _callers(interface, True)]
        folders = [flag for folder in interface.include for flag in ("-isystem", folder)]
        self.path = compile_library(sources, interface.release, [*_FLAGS, *folders])
        self._library = ctypes.CDLL(str(self.path))
        self._public = {name: i for i, name in enumerate(interface.public_names())}
        self._steps, self._script = [], None
        self.errno = ctypes.c_int.in_dll(self._library, "recorder_errno")

    @contextmanager
    def listening(self, listener):
        """Calls `listener(symbol, result, *parameters)`, each an address, in place of C."""
        problems = []

        @_Listener
        def relay(symbol, places, count):
            try:
                listener(symbol.decode(), *places[:count])
            except BaseException as problem:  # ctypes would only print it
                problems.append(problem)

        self._library.recorder_listen(relay)
        try:
            yield
        finally:
            self._library.recorder_listen(None)
            if problems:
                raise problems[0]

    @contextmanager
    def following(self, steps):
        """After the steps that it follows already."""
        before, script = self._steps, self._script
        self._steps = [*before, *steps]
        self._script = (Step * (len(self._steps) + 1))(*self._steps)
        self._library.recorder_follow(self._script)
        try:
            yield
        finally:
            self._steps, self._script = before, script
            self._library.recorder_follow(script)

    def reached(self, name, per_thread):
        """The symbol at which a C program arrives when it calls this name."""
        symbols = []
        with self.listening(lambda symbol, *places: symbols.append(symbol)):
            self._library[f"recorder_call_{per_thread}"](self._public[name])
        (symbol,) = symbols
        return symbol


recorder_of = functools.cache(Recorder)


def _for_compiler(header):
    """With no drive, which a cross compiler would not know."""
    return Path(os.path.splitdrive(header)[1]).as_posix()


def _preamble(interface, *defines):
    library = interface.library
    lines = [f"#define {define.replace('=', ' ', 1)}" for define in (*library.defines, *defines)]
    return lines + [f"#include <{_for_compiler(header)}>" for header in library.headers]


def _definitions(interface, names):
    headers = interface.headers
    lines = [*_preamble(interface, *interface.library.reveal), '#include "recorder.h"']
    types = {}
    for name, function in headers.revealed.functions.items():
        if function.system or function.symbol != name or name not in names:
            continue
        result = function.prototype.result
        parameters = [
            Parameter(f"p{i}", p.type) for i, p in enumerate(function.prototype.parameters)
        ]
        places = "".join(f", (void *)&{p.name}" for p in parameters)
        if headers.is_primitive(result, "void"):
            body = f"RECORD(NULL{places});"
        else:
            body = f"{spell(result, 'result')} = {{0}}; RECORD(&result{places}); return result;"
        head = spell(Prototype(result, tuple(parameters)), name, parameter_names=True)
        declared = "" if parameters else f"{head}; "  # `f()` in a header is no prototype
        lines.append(f"#undef {name}\n{declared}{head} {{ {body} }}")
        for ctype in (result, *(p.type for p in parameters)):
            while ctype is not None:
                types[spell(ctype)] = ctype
                ctype = headers.pointee(ctype)
    for text, ctype in types.items():
        lines += [f"CONFIRM({fact});" for fact in _facts(headers, text, ctype)]
    return "\n".join(lines) + "\n"


def _facts(headers, text, ctype):
    primitive = number_type(headers, ctype)
    if primitive or headers.record(ctype):
        size, align = size_and_align(ctype, headers.all)
        yield f"sizeof({text}) == {size} && _Alignof({text}) == {align}"
    if primitive and primitive != "char":
        yield f"IS_FLOAT({text}) == {int(primitive in ('float', 'double'))}"
        if IS_WINDOWS and isinstance(headers.resolve(ctype), Tagged):
            return  # MSVC's enums are ints, and mingw's are as on Linux
        yield f"IS_SIGNED({text}) == {int(is_signed(primitive))}"


def _callers(interface, per_thread):
    """A C program that calls each public name, so that the header's macros choose the symbol."""
    lines = _preamble(interface, *[_PER_THREAD] * per_thread)
    head = f"void recorder_call_{per_thread}(int which)"
    lines += [f"{head};", f"{head} {{ switch (which) {{"]
    public = interface.headers.public
    for number, name in enumerate(interface.public_names()):
        parameters = public.functions[public.renames.get(name, name)].prototype.parameters
        zeros = ", ".join(f"({spell(p.type)}){{0}}" for p in parameters)
        lines.append(f"case {number}: {name}({zeros}); break;")
    return "\n".join([*lines, "} }\n"])
