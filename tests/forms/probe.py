"""Asks a compiler for Windows about what was read for it. Nothing runs: the answers are data."""

import shutil
import subprocess
from dataclasses import dataclass

import pytest

from cuweld._generator.declarations import Named, Tagged
from cuweld._generator.diagnostics import GenerationError
from cuweld._generator.parse import foreign, record_of, size_and_align
from cuweld._generator.systems import System

_SLOT = 1024  # the bytes for one struct with a bit-field set
_OBJCOPY = "x86_64-w64-mingw32-objcopy"


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    is_msvc: bool

    def require(self):
        for program in (self.command[0], _OBJCOPY):
            if not shutil.which(program):
                pytest.skip(f"needs {program}")
        return self


MINGW = Compiler(("x86_64-w64-mingw32-gcc",), is_msvc=False)
# clang has MSVC's layouts and dialect in this mode, so that it can link with what MSVC builds.
MSVC = Compiler(("clang", "--target=x86_64-pc-windows-msvc", "-nostdinc"), is_msvc=True)


def _claims(declarations, compiler):
    """C expressions with our values, and initialisers with the bits that we say they set."""
    numbers, bits = {}, {}

    def fields(spelling, record, start):
        for field in record.fields:
            offset = start + field.offset
            if field.name is None:
                fields(spelling, record_of(field.type, declarations), offset)
            elif field.bits:
                bits[spelling, field.name] = (1 << field.bits[1]) - 1 << 8 * offset + field.bits[0]
            else:
                numbers[f"__builtin_offsetof({spelling}, {field.name})"] = offset

    types = {name: Named(name) for name, each in declarations.typedefs.items() if not each.system}
    for each in (*declarations.records.values(), *declarations.enums.values()):
        if each.tagged and not each.system:
            keyword = getattr(each, "keyword", "enum")
            types[f"{keyword} {each.name}"] = Tagged(keyword, each.name)
    for spelling, ctype in types.items():
        try:
            size, align = size_and_align(ctype, declarations)
        except GenerationError:  # void, a function, or a struct that is never defined
            continue
        if size:
            numbers |= {f"sizeof({spelling})": size, f"__alignof__({spelling})": align}
        if record := record_of(ctype, declarations):
            fields(spelling, record, 0)
        enum = isinstance(ctype, Tagged) and declarations.enums.get(ctype.tag)
        if enum and compiler.is_msvc and enum.base.name == "int":
            numbers[f"({spelling})-1 < 0"] = 1
    for enum in declarations.enums.values():
        for name, value in enum.members:
            if name not in declarations.overridden:
                numbers[f"(unsigned)({name})"] = value % 2**32
    for name, constant in declarations.constants.items():
        if isinstance(constant.value, int) and not constant.member:
            numbers[name] = constant.value % 2**64
    return numbers, bits


def disagreements(declarations, compiler, headers, folder, include=(), defines=()):
    numbers, bits = _claims(declarations, compiler)
    assert numbers
    slots = "".join(
        f"union {{ {spelling} s; char b[{_SLOT}]; }} u{n};" for n, (spelling, _) in enumerate(bits)
    )
    values = [f"{{.s = {{.{name} = -1}}}},\n" for _, name in bits]
    values += ["{", *(f"(unsigned long long)({expression}),\n" for expression in numbers), "}"]
    (folder / "probe.c").write_text(
        "".join(f"#include <{header}>\n" for header in headers)
        + f'#pragma pack()\n__attribute__((section(".probe"))) const struct {{ {slots}'
        + f"unsigned long long n[{len(numbers)}]; }} probe = {{{''.join(values)}}};\n"
    )
    options = [*(f"-I{path}" for path in include), *(f"-D{define}" for define in defines)]
    if compiler.is_msvc:  # which has no headers here
        (folder / "libc").mkdir(exist_ok=True)
        foreign.write_headers(folder / "libc", System.WINDOWS)
        options += ["-isystem", "libc"]
    for command in (
        [*compiler.command, "-w", *options, "-c", "probe.c", "-o", "probe.o"],
        [_OBJCOPY, "-O", "binary", "-j", ".probe", "probe.o", "probe.bin"],
    ):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[:3000]
    data, found, at = (folder / "probe.bin").read_bytes(), [], 0
    for claims, size in ((bits, _SLOT), (numbers, 8)):
        for claim, ours in claims.items():
            if (theirs := int.from_bytes(data[at : at + size], "little")) != ours:
                found.append(f"{claim}: ours is {ours}, the compiler's {theirs}")
            at += size
    return found
