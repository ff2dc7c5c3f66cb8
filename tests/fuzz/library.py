"""A seed's header, spec and C library."""

import os
import shlex
import subprocess
from pathlib import Path

from tests.fuzz.dice import Dice
from tests.fuzz.random_constants import HELPERS, RandomConstants
from tests.fuzz.random_functions import RandomFunctions
from tests.fuzz.random_types import RandomTypes
from tests.support import IS_WINDOWS

HERE = Path(__file__).parent
COMPILER = shlex.split(os.environ.get("CC", "gcc"))
_MOST_LEAVES = 16  # that are tried in one record
_INCLUDES = "#include <stddef.h>\n#include <stdint.h>"
_SPEC = """[library]
name = "api"
headers = ["api.h"]
load = ["./libapi.so"]

[select]
functions = ["*"]
types = ["*"]
constants = ["*"]

[functions]
"""


class Library:
    def __init__(self, seed, size):
        """It has `size` each of types, macros and functions."""
        dice = Dice(seed)
        types = RandomTypes(dice)
        constants, functions = RandomConstants(dice, types), RandomFunctions(dice, types)
        makers = {types.record: 6, types.enum: 1, types.typedef: 1.3}
        self.declarations = [types.record(), *(dice.weighted(makers)() for _ in range(size - 1))]
        self.declarations += [constants.macro() for _ in range(size)]
        self.declarations += [functions.function() for _ in range(size)]
        self.constants = constants.leaves()
        self.functions = functions.made
        # Each record, with those of its leaves that are tried one by one.
        self.records = {
            record: dice.sample(record.leaves, min(len(record.leaves), _MOST_LEAVES))
            for record in types.records
        }
        self.header = _INCLUDES + HELPERS + "\n".join(self.declarations) + "\n"
        self.spec = _SPEC + "".join(function.entry() for function in self.functions)

    def write(self, folder):
        (folder / "api.h").write_text(self.header, "utf-8")
        (folder / "api.toml").write_text(self.spec)

    def compile(self, folder):
        constants = [f'judge_label("{n}"); {leaf.note(n)}' for n, leaf in self.constants.items()]
        head = ['#include "journal.h"\n#include "api.h"', *map(_helpers, self.records)]
        sources = {
            "api.c": [
                "#define JUDGE_DEFINING",
                *head,
                *(_of_record(record, leaves) for record, leaves in self.records.items()),
                *(function.definition() for function in self.functions),
            ],
            "caller.c": [
                *head,
                "void judge_constants(void) {\n    " + "\n    ".join(constants) + "\n}",
                *(function.rehearsal() for function in self.functions),
            ],
        }
        for name, parts in sources.items():
            (folder / name).write_text("\n".join(parts) + "\n", "utf-8")
        (folder / "versions").write_text("OLD {}; NEW {} OLD;")
        flags = ["-shared", "-fPIC", "-std=gnu11", "-w", "-Wno-psabi", "-fno-builtin", f"-I{HERE}"]
        flags += ["-static" if IS_WINDOWS else "-Wl,-Bsymbolic,--version-script=versions"]
        command = [*COMPILER, *flags, HERE / "journal.c", *sources, "-o", "libapi.so"]
        built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert built.returncode == 0, built.stderr[-3000:]


def _helpers(record):
    name, spelling = record.record, record.declare()
    return f"void judge_draw_a_{name}({spelling} *), judge_note_a_{name}(const {spelling} *);"


def _of_record(record, leaves):
    """Its layout's function notes the record's bytes, and again after it has set each leaf."""
    name, spelling, whole = record.record, record.declare(), "(*judge_p)"
    steps = [
        f'judge_label("{n}"); {leaf.draw("judge_s")} {leaf.note("judge_s")} '
        "JUDGE_NOTE_bytes(judge_s);"
        for n, leaf in enumerate(leaves)
    ]
    return "\n".join(
        [
            f"void judge_draw_a_{name}({spelling} *judge_p) {{",
            *(f"    {leaf.draw(whole)}" for leaf in record.sample),
            f"}}\nvoid judge_note_a_{name}(const {spelling} *judge_p) {{",
            *(f"    {leaf.note(whole)}" for leaf in record.sample),
            f"}}\nvoid judge_layout_{name}(void) {{",
            f"    static {spelling} judge_s; judge_bytes(&judge_s, sizeof judge_s);",
            '    judge_label("start"); JUDGE_NOTE_bytes(judge_s);',
            f"    JUDGE_NOTE_integer(__alignof__({spelling}));",
            *(f"    {step}" for step in steps),
            "}",
        ]
    )
