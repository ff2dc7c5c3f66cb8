"""What gcc sees in a header. Nothing here uses cuweld's parser, its specs or its model."""

import ast
import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tests.support import IS_WINDOWS

from .debug_info import read_types

# Prints a value of any constant type as a Python literal.
SHOW = r"""
int printf(const char *, ...);
static void show_signed(long long v) { printf("%lld\n", v); }
static void show_unsigned(unsigned long long v) { printf("%llu\n", v); }
static void show_real(double v) { printf("%.17e\n", v); }
static void show_pointer(const void *v) { show_unsigned((unsigned long long)v); }
static void show_text(const char *v) {
    for (printf("'"); *v; v++) printf("\\x%02x", (unsigned char)*v);
    printf("'\n");
}
#define SHOW(v) _Generic((v), char *: show_text, float: show_real, double: show_real, \
    unsigned long: show_unsigned, unsigned long long: show_unsigned, \
    default: __builtin_choose_expr(__builtin_classify_type(v) == 5, show_pointer, show_signed))(v)
"""
_REACHED = r"^to_(\w+):\n\s+\.(?:quad|xword)\s+(\w+)"
_OUT = "out.exe" if IS_WINDOWS else "out"
# MSVC's words, which some headers use for any compiler for Windows.
_MSVC = ("__pragma(x)=_Pragma(#x)", "align(x)=aligned(x)") if IS_WINDOWS else ()


class Rejected(Exception):
    """The compiler's complaint about a source."""


def _run(program):
    emulator = shlex.split(os.environ.get("EMULATOR", ""))
    return subprocess.check_output([*emulator, program], text=True)


def _listing(out):
    return out.with_name("listing").read_text(errors="replace")


def _debug_info(out):
    reader = ["objdump", "--dwarf=info,rawline"] if IS_WINDOWS else ["readelf", "-wil"]
    return subprocess.check_output([*reader, out], text=True)


@dataclass(frozen=True)
class Witness:
    headers: tuple[str, ...]
    includes: tuple[Path, ...]
    defines: tuple[str, ...] = ()
    follows_inline: bool = True  # else an inline function has no symbol
    undefines: tuple[str, ...] = ()  # after the headers

    def compile(self, source, *flags, compiler="gcc", then=None):
        """The compiler's output for the headers and `source`, or what `then` makes of its path."""
        with tempfile.TemporaryDirectory() as folder:
            text = "".join(f"#include <{header}>\n" for header in self.headers)
            text += "".join(f"#undef {macro}\n" for macro in self.undefines)
            Path(folder, "probe.c").write_text(f'{text}#line 1 "source"\n{source}\n')
            options = [f"-I{path}" for path in self.includes]
            options += [f"-D{define}" for define in (*self.defines, *_MSVC)]
            command = [compiler, "-w", *options, *flags, "probe.c", "-o", _OUT]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise Rejected(done.stderr)
            out = Path(folder, _OUT)
            return then(out) if then else out.read_text(errors="replace")

    def evaluate(self, expressions):
        """The value of each C expression, by running it."""
        expressions = list(expressions)
        body = "".join(f"SHOW({expression});\n" for expression in expressions)
        output = self.compile(f"{SHOW}int main(void) {{\n{body}}}", then=_run)
        return dict(zip(expressions, map(ast.literal_eval, output.splitlines()), strict=True))

    def owns(self, path):
        """Whether a file is one of the library's headers, rather than libc's or the compiler's."""
        return any(Path(path).absolute().is_relative_to(folder) for folder in self.includes)

    @cached_property
    def declared(self):
        """The names of the functions that the headers declare or define."""
        listing = self.compile("", "-S", "-aux-info", "listing", then=_listing)
        found = re.findall(r"^/\* (.+?):\d+:\w+ \*/ .*?(\w+) \((?!\*)", listing, re.M)
        return {name for path, name in found if self.owns(path)}

    @cached_property
    def macros(self):
        """The object-like macros that are defined after the headers."""
        macros, path = set(), ""
        for line in self.compile("", "-E", "-dD").splitlines():
            if marker := re.match(r'# \d+ "(.*)"', line):
                path = marker[1]
            elif (definition := re.match(r"#define (\w+) ", line)) and self.owns(path):
                macros.add(definition[1])
            elif line.startswith("#undef "):
                macros.discard(line.split()[1])
        return sorted(macros)

    @cached_property
    def expansions(self):
        source = "".join(f'"{name}" {name}\n' for name in self.macros)
        found = re.findall(r'^"(\w+)" ?(.*)$', self.compile(source, "-E", "-P"), re.M)
        return {name: text.strip() for name, text in found}

    @cached_property
    def symbols(self):
        """For each name that C can call, the symbol that the linker is asked for."""
        renamed = {name for name, text in self.expansions.items() if text in self.declared}
        names = sorted(self.declared | renamed)
        assembly = self.compile("".join(f"void *to_{n} = {n};\n" for n in names), "-S")
        reached = dict(re.findall(_REACHED, assembly, re.M))
        bodies = dict(re.findall(r"^(\w+):\n(?:\.LFB|\t[^.])(.*?)_endproc", assembly, re.M | re.S))
        symbols = {}
        for name in names:
            if reached[name] not in bodies:
                symbols[name] = reached[name]
            elif not self.follows_inline:
                continue
            # An inline function stands for the one that it calls. Others have no symbol.
            elif calls := re.findall(r"^\s+(?:call|bl)\s+(\w+)", bodies[reached[name]], re.M):
                (symbols[name],) = calls
        return symbols

    def symbols_in_cpp(self, names):
        """The same for functions that only C++ sees. One that it does not see is left out."""
        source = "".join(f"void *to_{name} = (void *){name};\n" for name in names)
        try:
            assembly = self.compile(source, "-S", compiler="g++") if names else ""
        except Rejected as complaint:
            lines = re.findall(r"^source:(\d+):\d+: error", str(complaint), re.M)
            if not lines:
                raise
            return self.symbols_in_cpp([n for i, n in enumerate(names, 1) if str(i) not in lines])
        return dict(re.findall(_REACHED, assembly, re.M))

    @cached_property
    def constants(self):
        """The value of each macro that the compiler takes as a static initialiser."""
        names = [n for n, text in self.expansions.items() if text and text not in self.declared]
        # Attributes and qualifiers would derail the parser for the lines after them.
        names = [name for name in names if not self.expansions[name].startswith("__attribute__")]
        source = "".join(f"void f_{n}(void) {{ static __auto_type v = ({n}); }}\n" for n in names)
        try:
            self.compile(source, "-S", "-ftrack-macro-expansion=0")
        except Rejected as complaint:
            lines = re.findall(r"^source:(\d+):\d+: error", str(complaint), re.M)
            refused = {names[int(line) - 1] for line in lines}
            names = [name for name in names if name not in refused]
        return self.evaluate(names)

    @cached_property
    def types(self):
        """The names of the structs, unions and enums, and of their members."""
        dump = self.compile(
            "",
            *("-c", "-gdwarf-4", "-fno-eliminate-unused-debug-types"),
            then=_debug_info,
        )
        return read_types(dump, self.owns)
