"""Sorts the preprocessor's output into code and macros, and says which file each line is from."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..diagnostics import GenerationError, Location
from ..systems import HOST, System
from .literals import unescape

_MARKER = re.compile(r'^# (\d+) "((?:[^"\\\n]|\\.)*)"([ \d]*)$', re.MULTILINE)
_DEFINE = re.compile(r"#define ([^\s(]+)(\([^)]*\))? ?(.*)")
# The headers of ISO C, POSIX and glibc, where they lie in a system folder.
_LIBC = re.compile(
    r"""/include(?:-fixed)?/(?:[\w.]+-linux-\w+/)?(
        (?:sys|net|netinet|arpa)/\w+ | std\w+ | \w*intrin | arm_\w+
        | aio|alloca|assert|byteswap|complex|cpio|ctype|dirent|dlfcn|endian|errno|fcntl|features
        | fenv|float|fnmatch|ftw|getopt|glob|grp|iconv|inttypes|iso646|langinfo|libgen|limits
        | locale|malloc|math|memory|monetary|mqueue|netdb|nl_types|poll|pthread|pwd|regex|sched
        | search|semaphore|setjmp|signal|spawn|string|strings|syslog|tar|termios|tgmath|threads
        | time|uchar|ucontext|unistd|utime|utmpx|wchar|wctype|wordexp
    )\.h$""",
    re.VERBOSE,
)
_WINDOWS_SDK = re.compile(
    r"""/include/(
        windows|windef|winnt|winbase|winerror|winsock2?|ws2\w+|mswsock|basetsd|guiddef|objbase
        | unknwn|io|process|direct|conio|tchar|crtdefs|corecrt\w*|_mingw\w*|sal|vadefs|share
    )\.h$""",
    re.VERBOSE,
)


class Line(NamedTuple):
    text: str
    location: Location
    system: bool


class Macro(NamedTuple):
    takes_arguments: bool
    body: str
    location: Location
    system: bool


@dataclass(frozen=True)
class Target:
    """The few ways in which C differs between the machines that we support."""

    arm: bool
    unsigned_char: bool
    system: System = System.LINUX

    @property
    def windows(self) -> bool:
        return self.system is System.WINDOWS


def _file_name(quoted: str) -> str:
    return os.fsdecode(unescape(quoted)).replace("/", os.sep)


def files_named_in(output: str) -> list[str]:
    return [_file_name(name) for name in dict.fromkeys(m[2] for m in _MARKER.finditer(output))]


class Source:
    def __init__(self, output: str, headers: Sequence[str], system: System) -> None:
        self.lines: list[Line] = []  # code and pragmas
        self.macros: dict[str, Macro] = {}  # the last definition of each
        self._headers = [header.replace(os.sep, "/") for header in headers]
        self._libc = [_LIBC, _WINDOWS_SDK] if system is System.WINDOWS else [_LIBC]
        self._scan(output)
        if ("_WIN64" if system is System.WINDOWS else "__LP64__") not in self.macros:
            variable = "CC" if system is HOST else f"CC_{system.name}"
            raise GenerationError(
                f"the C compiler is not one for 64-bit {system}; name another in {variable}"
            )
        self.target = Target(
            "__aarch64__" in self.macros, "__CHAR_UNSIGNED__" in self.macros, system
        )

    def _scan(self, output: str) -> None:
        file, number, system = "", 0, True
        includers: list[bool] = []  # whether each file that is being included is a system file
        for text in output.split("\n"):
            number += 1
            if not text:
                continue
            if text[0] != "#" or text.startswith("#pragma"):
                self.lines.append(Line(text, Location(file, number), system))
            elif marker := _MARKER.match(text):
                name, flags = _file_name(marker[2]), marker[3].split()
                if "1" in flags:
                    inherited = includers[-1] if includers else file != "<stdin>"
                    includers.append(self._is_system(name, "3" in flags, inherited))
                elif "2" in flags and includers:
                    includers.pop()
                file, number = name, int(marker[1]) - 1
                system = includers[-1] if includers else True
            elif define := _DEFINE.match(text):
                location = Location(file, number)
                self.macros[define[1]] = Macro(bool(define[2]), define[3], location, system)

    def _is_system(self, file: str, in_system_folder: bool, inherited: bool) -> bool:
        """libc's files are, and what they include. Another library's are not, wherever they lie."""
        file = file.replace(os.sep, "/")
        found = (names.search(file) for names in self._libc if in_system_folder)
        libc = next(filter(None, found), None)
        if file in self._headers or (libc and f"{libc[1]}.h" in self._headers):
            return False
        return inherited or bool(libc) or file.startswith("<")
