"""Finds every file that a compile could read, and every place where a new one could matter.

This follows each directive, in every branch of `#if` and in comments too, to every folder that
could be searched. Finding too much costs a compile; too little is a stale hit. So the result is
checked against the front end's listing of what it read, which also has the names that macros gave.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from . import files, flags

_GAP = rb"(?:[^\S\n]|/\*(?s:.*?)\*/)*+"
_NAME = rb'(?:"([^"\n\0]+)"|<([^>\n\0]+)>)?'
_SPLICE = re.compile(rb"(?:\\|\?\?/)[^\S\n]*\n")
_DIRECTIVE = re.compile(
    rb"(?:#|%:|\?\?=)" + _GAP + rb"(?:include_next|include|import|embed)\b" + _GAP + _NAME
)
# With macros that wrap it and are named after it, as libcu++'s is.
_QUESTION = re.compile(
    rb"(?:has_include|HAS_INCLUDE|has_embed)\w*" + _GAP + rb"(\(" + _GAP + _NAME + rb")?"
)
_WRAPPER = re.compile(rb"define\s+\w*(?:has_include|HAS_INCLUDE)")
_CLOCK = re.compile(rb"__(?:DATE|TIME|TIMESTAMP)__")
# In the front end's listing: a line after its macros were expanded, and the start of a file.
_EXPANDED = re.compile(rb"^X(.*(?:include|import|embed).*)", re.M)
_ENTERED = re.compile(rb'^L 1 "(.*)" 1\b', re.M)


class Unit(NamedTuple):
    """What NVRTC is given."""

    source: str
    name: str
    headers: dict[str, str]
    options: list[str]


class Uncacheable(Exception):
    """The result depends on something that cannot be watched."""


class Includes:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        bundled = flags.take(unit.options, "--use-bundled-headers", "-use-bundled-headers")[0]
        self._path = flags.take(unit.options, *flags.INCLUDE_PATH)[0]
        self._path += [*bundled, *(f"{folder}/cccl" for folder in bundled)]
        self._present: dict[str, files.State] = {}
        self._absent: set[str] = set()
        self._tried: set[str] = set()
        self._scanned: set[tuple[str, str]] = set()
        self._waiting: list[tuple[str, bytes]] = []
        self._computing: set[str] = set()  # folders of the files that say `#include MACRO`

        texts = [(unit.name, unit.source), *unit.headers.items()]
        texts += [(unit.name, f"#define {macro}") for macro in _macros(unit.options)]
        self._waiting += [(name, text.encode(errors="surrogateescape")) for name, text in texts]
        for name in flags.take(unit.options, *flags.PRE_INCLUDE)[0]:
            self._look_for(name, ["", os.path.dirname(unit.name)])
        self._follow()

    def snapshot(self) -> files.Snapshot:
        return files.Snapshot(dict(self._present), sorted(self._absent))

    def learn(self, listing: bytes) -> bool:
        """Follows the names that macros gave. Says whether that led to more files."""
        count = len(self._present)
        names = [m for line in _EXPANDED.findall(listing) for m in _DIRECTIVE.findall(line)]
        folders: set[str] = set()
        while new := self._computing - folders:
            folders |= new
            for quoted, angled in names:
                self._look_for(os.fsdecode(quoted or angled), new)
            self._follow()
        if not (entered := set(_ENTERED.findall(listing))):  # it always has NVRTC's own header
            raise Uncacheable("this NVRTC does not say which headers it reads")
        known = {*self._unit.headers, *self._present}
        known |= set(map(os.path.realpath, known))
        for path in map(os.fsdecode, entered):
            if path not in known and os.path.isfile(path) and os.path.realpath(path) not in known:
                raise Uncacheable(f"it is not clear how {path} came to be included")
        return len(self._present) > count

    def _follow(self) -> None:
        while self._waiting:
            self._scan(*self._waiting.pop())

    def _scan(self, path: str, text: bytes) -> None:
        folder = os.path.dirname(path)
        text = _SPLICE.sub(b"", text.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
        if clock := _CLOCK.search(text):
            raise Uncacheable(f"{path} uses {clock[0].decode()}")
        names = _DIRECTIVE.findall(text)
        if (b"", b"") in names:
            self._computing.add(folder)
        for question in _QUESTION.finditer(text):
            line = text[text.rfind(b"\n", 0, question.start()) + 1 : question.end()]
            if question[2] or question[3]:
                names.append((question[2], question[3]))
            elif _asks_by_macro(line, is_call=bool(question[1])):
                raise Uncacheable(f"{path} gives __has_include a macro instead of a name")
        for quoted, angled in names:
            self._look_for(os.fsdecode(quoted or angled), [folder] if quoted else [])

    def _look_for(self, name: str, folders: Iterable[str]) -> None:
        for folder in (*folders, *self._path) if name else ():
            path = os.path.join(folder, name)
            # Beyond a symbolic link, `..` has two readings.
            for each in (path, os.path.normpath(path)) if ".." in path else (path,):
                self._try(each)

    def _try(self, path: str) -> None:
        if path in self._tried:
            return
        self._tried.add(path)
        if (found := files.read(path)) is None:
            self._absent.add(files.missing_part(path))
            return
        self._present[path] = found[0]
        # A header that includes itself through `..` has no end of spellings.
        place = (os.path.realpath(os.path.dirname(path)), os.path.normpath(path))
        if place not in self._scanned:
            self._scanned.add(place)
            self._waiting.append((path, found[1]))


def _macros(options: list[str]) -> list[str]:
    return [each.replace("=", " ", 1) for each in flags.take(options, "--define-macro", "-D")[0]]


def _asks_by_macro(line: bytes, *, is_call: bool) -> bool:
    """Of a line up to a `__has_include` with no name. `defined(__has_include)` asks for nothing."""
    if _WRAPPER.search(line) or re.match(rb"\s*//", line):
        return False
    return is_call or bool(re.search(rb"#\s*define\b", line) and b"defined" not in line)
