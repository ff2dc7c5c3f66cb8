"""Joins Linux's and Windows' forms of a package. What differs on Windows goes in `_windows/`."""

from __future__ import annotations

import ast
import difflib
import textwrap
from collections.abc import Iterator, Mapping
from itertools import groupby

from ..written import OVERLAY

# Its relative imports hold only once it stands in for its twin.
_UNCHECKED = "# mypy: ignore-errors\n"
_ALSO_BESIDE = '''# ruff: noqa: E501, RUF100
"""What is the same on Linux is kept once, in Linux's folder."""

from cuweld import _abi2 as _abi

_abi.add_common_folder(globals())
'''


def overlaid(linux: Mapping[str, str], windows: Mapping[str, str]) -> dict[str, str]:
    files = dict(linux)
    for name, text in windows.items():
        if name == "__init__.py" or text == linux.get(name):
            continue
        if name.endswith(".pyi"):  # type checkers look in one place
            files[name] = _joined_stub(linux[name], text)
        elif name.endswith(".txt"):
            files[f"{OVERLAY}/{name}"] = _changed_lines(linux.get(name, ""), text)
        else:
            banner, _, code = text.partition("\n")
            head = f"{banner}\n{_UNCHECKED}"
            files[f"{OVERLAY}/{name}"] = head + code.replace(_UNCHECKED, "", 1)
            if part := name.rpartition("/")[0]:
                files[f"{OVERLAY}/{part}/__init__.py"] = head + _ALSO_BESIDE
    return dict(sorted(files.items()))


def _changed_lines(linux: str, windows: str) -> str:
    before, after = (dict.fromkeys(text.splitlines()[1:]) for text in (linux, windows))
    lines = [f"- {line}\n" for line in before if line not in after]
    lines += [f"+ {line}\n" for line in after if line not in before]
    return windows.partition("\n")[0] + "\n" + "".join(sorted(lines, key=lambda line: line[2:]))


def _definitions(stub: str) -> list[str]:
    """Its top-level statements, each with the lines before it. Overloads stay together."""
    lines, start, found = stub.split("\n"), 0, []
    for _, nodes in groupby(ast.parse(stub).body, lambda node: getattr(node, "name", node)):
        end = list(nodes)[-1].end_lineno
        found.append("\n".join(lines[start:end]) + "\n")
        start = end or start
    return found


def _joined_stub(linux: str, windows: str) -> str:
    ours, theirs = _definitions(linux), _definitions(windows)

    def pieces() -> Iterator[str]:
        matcher = difflib.SequenceMatcher(None, ours, theirs, autojunk=False)
        for change, start, end, first, last in matcher.get_opcodes():
            here, there = "".join(ours[start:end]), "".join(theirs[first:last])
            if change == "equal":
                yield here
            elif here and there:
                yield _block('\nif sys.platform == "win32":', there) + _block("else:", here)
            else:
                yield _block(f'\nif sys.platform {"==" if there else "!="} "win32":', here or there)

    head, _, rest = "".join(pieces()).partition("\n\n")
    return f"{head}\n\nimport sys\n{rest}"


def _block(opening: str, statements: str) -> str:
    return opening + "\n" + textwrap.indent(statements.lstrip("\n"), "    ")
