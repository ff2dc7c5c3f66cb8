"""Runs the machine's C preprocessor, within limits, and turns its complaints into diagnostics."""

from __future__ import annotations

import codecs
import functools
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..diagnostics import Diagnostic, GenerationError, Location
from ..host import kill_with_children, split_command, start_limited
from ..systems import HOST, System
from . import foreign, limits
from .source import files_named_in
from .stand_ins import write_stand_ins

_COMPILERS = ("cc", "gcc", "clang", "cpp")
_IGNORED_VARIABLES = (
    *("CPATH", "C_INCLUDE_PATH"),  # would add folders to the search
    *("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"),  # would make the compiler write files
    "LD_PRELOAD",  # a sanitizer there reserves more memory than the compiler is allowed
)
_DEFINE = re.compile(r"[A-Za-z_]\w*(\([\w\s,.]*\))?(=[^\0\r\n]*)?", re.ASCII)
_COMPLAINT = re.compile(r"^(.+?):(?:(\d+):(?:\d+:)?)? (?:fatal )?error: (.*)$", re.MULTILINE)
_NOT_FOUND = re.compile(r"(.*): No such file or directory|'(.*)' file not found.*")
_OWN_LINE = re.compile(r"^<stdin>:(\d+):", re.MULTILINE)
_MOST_COMPLAINTS = 20
_SAMPLE_BYTES = 4096
_END = "__cuweld_end__"


def _command_in(variable: str) -> list[str]:
    try:
        return split_command(os.environ.get(variable, ""))
    except ValueError as error:
        raise GenerationError(f"the {variable} variable is not a command: {error}") from None


def find_compiler() -> list[str]:
    chosen = _command_in("CC")
    # A CC that does not exist is a way to ask for no core, so the search goes on.
    for command in (chosen, *([name] for name in _COMPILERS)):
        if command and shutil.which(command[0]):
            return command
    raise GenerationError(
        f"reading headers needs a C preprocessor, and none of {', '.join(_COMPILERS)} is on PATH; "
        "install gcc (`apt install gcc`, `dnf install gcc`) or name a compiler in CC"
    )


def _own_compiler(system: System) -> list[str] | None:
    """A compiler for that system, which has its real headers."""
    if named := _command_in(variable := f"CC_{system.name}"):
        if not shutil.which(named[0]):
            raise GenerationError(f"{variable} names {named[0]}, which is not a program")
        return named
    if system is not HOST:
        return None
    compiler = find_compiler()
    return compiler if system is System.LINUX or _is_mingw(*compiler) else None


@functools.cache
def _is_mingw(*compiler: str) -> bool:
    """A clang for Windows may instead speak MSVC's dialect, which is not read."""
    machine = subprocess.run([*compiler, "-dumpmachine"], capture_output=True).stdout
    return machine.strip().endswith((b"mingw32", b"windows-gnu"))


def include_line(header: str) -> str:
    if header and not re.search(r"[\0\r\n]", header):
        if ">" not in header:
            return f"#include <{header}>\n"  # unlike quotes, never looks in the current folder
        if '"' not in header and os.path.isabs(header):
            return f'#include "{header}"\n'
    raise GenerationError(f"{header!r} cannot be the name of a header")


def _read_text(path: Path) -> str:
    return path.read_bytes().decode("utf-8", "surrogateescape").replace(os.linesep, "\n")


def _is_c_text(file: str) -> bool:
    """C text has no NUL, unless as padding at its end, and its blanks are ASCII's."""
    with open(file, "rb") as stream:
        start = stream.read(_SAMPLE_BYTES).removeprefix(codecs.BOM_UTF8)
    text = start.rstrip(b"\0") or start
    return b"\0" not in text and (text.isascii() or b" " in text or b"\n" in text)


def _refuse_unreadable(files: Iterable[str]) -> None:
    """The preprocessor takes any bytes, and would quietly find nothing in these."""
    # A line marker may also name <built-in>, or anything that #line said.
    real = (file for file in files if os.path.isfile(file) and os.access(file, os.R_OK))
    message = "this header cannot be read as C text; save it as UTF-8"
    if problems := [Diagnostic(message, Location(file)) for file in real if not _is_c_text(file)]:
        raise GenerationError(*problems)


class Preprocessor:
    def __init__(
        self,
        headers: Sequence[str],
        include: Sequence[Path],
        defines: Sequence[str],
        system: System = HOST,
    ) -> None:
        for define in defines:
            if not _DEFINE.fullmatch(define):
                raise GenerationError(f'{define!r} is not a macro: write "NAME" or "NAME=value"')
        self._include = [os.path.abspath(folder) for folder in include]
        self._program = "".join(map(include_line, headers))
        own = _own_compiler(system)
        self._foreign = None if own else system
        self._command = own or [*find_compiler(), *foreign.options_for(system)]
        self._command += ["-E", "-x", "c", "-std=gnu11", "-w"]
        if system is System.WINDOWS:
            self._command.append("-D__pragma(x)=_Pragma(#x)")  # MSVC's, as in `#ifdef _WIN32`
        self._command += [f"-I{folder}" for folder in self._include]
        self._command += [f"-D{define}" for define in defines]

    def run(self) -> str:
        """The preprocessed headers, with line markers and the definitions of macros."""
        status, output, complaints = self._execute(self._program, "-dD")
        _refuse_unreadable(files_named_in(output))
        if status:
            raise GenerationError(*self._explain(status, complaints))
        return output

    def run_with(self, epilogue: Sequence[str]) -> tuple[str, set[int]]:
        """The output for the headers and then these lines, and the indices of lines in error."""
        program = self._program + "".join(f"{line}\n" for line in (*epilogue, _END))
        status, output, complaints = self._execute(program, "-P")
        output, end, _ = output.rpartition(_END)
        if not end:
            raise GenerationError(*self._explain(status, complaints))
        first = self._program.count("\n") + 1
        return output, {int(line) - first for line in _OWN_LINE.findall(complaints)}

    def _execute(self, program: str, option: str) -> tuple[int, str, str]:
        with scratch_folder() as scratch:
            folder = Path(scratch, "include")
            folder.mkdir()
            if self._foreign:
                foreign.write_headers(folder, self._foreign)
            else:
                write_stand_ins(folder)
            source, output, errors = (Path(scratch, name) for name in ("in", "out", "errors"))
            source.write_bytes(os.fsencode(program))
            command = [*self._command, option, "-idirafter", folder.as_posix(), "-"]
            status = run_limited(command, source, output, errors)
            if output.stat().st_size > limits.PREPROCESSED_BYTES:
                raise GenerationError(
                    f"the headers expand to more than the limit of "
                    f"{limits.PREPROCESSED_BYTES >> 20} MiB; look for a macro that multiplies, "
                    "or read fewer headers"
                )
            complaints = errors.read_text("utf-8", "replace")
            if re.search(r"out of memory|memory exhausted|bad_alloc", complaints):
                raise GenerationError(
                    f"the preprocessor needs more than the limit of "
                    f"{limits.PREPROCESSOR_MEMORY >> 20} MiB of memory; "
                    "look for a macro that multiplies"
                )
            # The same headers must give the same text, which keys the cache of `cuweld.load`.
            return (
                status,
                _read_text(output).replace(Path(scratch).as_posix(), "/cuweld"),
                complaints,
            )

    def _explain(self, status: int, complaints: str) -> list[Diagnostic]:
        problems: dict[Diagnostic, None] = {}
        for match in _COMPLAINT.finditer(complaints):
            file, line, message = match.groups()
            if missing := _NOT_FOUND.fullmatch(message):
                message = self._not_found(missing[1] or missing[2])
            location = Location(file, int(line)) if line and not file.startswith("<") else None
            problems[Diagnostic(message[:1000], location)] = None
            if len(problems) == _MOST_COMPLAINTS:
                break
        failure = f"{self._command[0]} -E failed with status {status}: {complaints.strip()[:1000]}"
        return list(problems) or [Diagnostic(failure)]

    def _not_found(self, header: str) -> str:
        if os.path.isabs(header):
            return f"the header {header} does not exist"
        if system := self._foreign:
            return (
                f"the header {header} is not in {', '.join(self._include)}. Name its folder with "
                f"--include, since this machine's own hold no headers for {system}. If it is one "
                f"of {system}'s own, name a gcc for {system} in CC_{system.name}"
            )
        places = ", ".join(self._include) + " or " if self._include else ""
        return (
            f"the header {header} is not in {places}the system's folders; "
            "install the package that has it, or name its folder with --include"
        )


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    # On Windows a file cannot go while another process, such as a virus scanner, has it open.
    return tempfile.TemporaryDirectory(prefix="cuweld-", ignore_cleanup_errors=True)


def run_limited(command: list[str], source: Path, output: Path, errors: Path) -> int:
    environment = {k: v for k, v in os.environ.items() if k not in _IGNORED_VARIABLES}
    with source.open("rb") as stdin, output.open("wb") as stdout, errors.open("wb") as stderr:
        process = start_limited(
            command,
            (stdin, stdout, stderr),
            environment | {"LC_ALL": "C", "SOURCE_DATE_EPOCH": "0"},
            file_bytes=limits.PREPROCESSED_BYTES,
            memory_bytes=limits.PREPROCESSOR_MEMORY,
        )
    try:
        return process.wait(limits.PREPROCESSOR_SECONDS)
    except subprocess.TimeoutExpired:
        raise GenerationError(
            f"the preprocessor ran past the limit of {limits.PREPROCESSOR_SECONDS} seconds; "
            "look for a macro that multiplies, or an #include that never ends"
        ) from None
    finally:
        if process.returncode is None:
            kill_with_children(process)  # the compiler proper is a child
            process.wait()
