"""Has the C++ compiler confirm what a spec declares in place of a header that hides it from C."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from .declarations import Declaration, Declarations, Named, Pointer
from .diagnostics import Diagnostic, GenerationError
from .parse import size_and_align
from .parse.preprocess import find_compiler, include_line, run_limited, scratch_folder
from .spelling import spell

_COMPLAINT = re.compile(r"^<stdin>:(\d+):\d+: error: (.*)$", re.MULTILINE)


def confirm_hidden(
    declared: Declarations,
    hidden: Sequence[str],
    headers: Sequence[str],
    include: Sequence[Path],
    defines: Sequence[str],
) -> None:
    """`hidden` has the spec's own files, which are among the `headers` that gave `declared`."""
    includes = [include_line(header) for header in headers if header not in hidden]
    claims = list(_claims(declared, hidden))
    program = "".join([*includes, *(f"{code}\n" for _, code in claims)])
    options = [
        *(f"-I{os.path.abspath(folder)}" for folder in include),
        *(f"-D{d}" for d in defines),
    ]
    command = [*find_compiler(), "-fsyntax-only", "-x", "c++", "-w", *options, "-"]
    with scratch_folder() as scratch:
        source, output, errors = (Path(scratch, name) for name in ("in", "out", "errors"))
        source.write_bytes(os.fsencode(program))
        if not run_limited(command, source, output, errors):
            return
        complaints = errors.read_text("utf-8", "replace")
    problems: dict[int, Diagnostic] = {}
    for line, complaint in _COMPLAINT.findall(complaints):
        if 0 <= (index := int(line) - len(includes) - 1) < len(claims):
            each = claims[index][0]
            message = f"{each.name} is not what the headers declare for C++: {complaint[:300]}"
            problems.setdefault(index, Diagnostic(message, each.location))
    cause = f"'hidden' needs a C++ compiler for the headers (`apt install g++`): {complaints}"
    raise GenerationError(*problems.values() or [Diagnostic(cause.strip()[:1000])])


def _claims(declared: Declarations, hidden: Sequence[str]) -> Iterator[tuple[Declaration, str]]:
    for name, typedef in declared.typedefs.items():
        if typedef.location.file in hidden:
            size, align = size_and_align(Named(name), declared)
            fact = f"sizeof({name}) == {size} && alignof({name}) == {align}"
            yield typedef, f'static_assert({fact}, "its size or alignment differs");'
    for index, (name, function) in enumerate(declared.functions.items()):
        if function.location.file in hidden:
            # Declaring it again as C's fails if the function that matches has C++'s linkage.
            pointer = spell(Pointer(function.prototype), f"cuweld_{index}")
            yield function, f'{pointer} = {name}; extern "C" {spell(function.prototype, name)};'
